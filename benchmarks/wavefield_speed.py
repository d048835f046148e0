"""The CPU time of a wavefield's trace, and what a second core gains.

python -m benchmarks.wavefield_speed [--receivers N]
"""

import sys
import time
from argparse import ArgumentParser

import numpy as np
import torch

from benchmarks.table import Row, print_rows
from gm_pipelines import Source, WavefieldPipeline, receiver_line
from gm_pipelines.physics.threads import side_by_side, thread_count

EARLIER_VERTICAL = 0.007  # CPU-seconds a trace, with the model of checkpoint format 2


def timed(pipe, receivers, threaded):
    """Waveforms, and the least wall and CPU seconds of three calls."""
    request, times = (Source(40.827, 14.139, 2.5, 3.0), receivers), []
    with side_by_side(threaded):
        for _ in range(3):
            wall, cpu = time.perf_counter(), time.process_time()
            out = pipe(*request, components=3, generator=torch.Generator().manual_seed(0))
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return out.waveforms, *np.min(times, axis=0)


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--receivers", type=int, default=500)
    count = parser.parse_args().receivers
    pipe = WavefieldPipeline.from_pretrained("wavefield-campi-flegrei")
    pipe.set_progress_bar_config(disable=True)
    line = receiver_line((40.82, 14.10), (40.83, 14.17), count)
    (alone, one, cpu), (together, many, _) = (timed(pipe, line, each) for each in (False, True))
    bars = 3 * EARLIER_VERTICAL, EARLIER_VERTICAL
    rows = [
        Row("CPU for a three-component trace", cpu / count, "≤", *bars, " s"),
        Row(f"{thread_count()} cores against one", one / many, "≥", 1.6, 1.9),
        Row("Largest difference between the two", np.abs(alone - together).max(), "≤", 0),
    ]
    sys.exit(not print_rows(rows))


if __name__ == "__main__":
    main()
