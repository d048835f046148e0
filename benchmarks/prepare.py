"""`gm-pipelines prepare` on 2,000 and on 20,000 AT2 files, as whole commands.

    python -m benchmarks.prepare [--samples 2000]

The files are made here, at 200 Hz, and deleted afterwards.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.process import COMMAND, run
from benchmarks.table import Row, print_rows
from gm_pipelines import Record
from gm_pipelines.io.export import write_record

FEW, MANY = 2_000, 20_000


def write_files(folder, count, samples):
    rng = np.random.default_rng(0)
    for number in range(count):
        noise = np.convolve(rng.normal(size=samples), np.hanning(20), "same")
        name = f"RSN{number // 3}_{('H1', 'H2', 'V')[number % 3]}"
        metadata = {"event": f"Quake {number // 60}"}
        motion = noise * np.hanning(samples) / 5
        yield write_record(Record(motion, 0.005, name, "", name[-1] == "V", metadata), folder)


def rows(scratch, samples):
    (scratch / "few").mkdir()
    for path in list(write_files(scratch / "many", MANY, samples))[:FEW]:
        os.link(path, scratch / "few" / path.name)

    def prepare(name):
        words = [*COMMAND, "prepare", scratch / name, "--out", scratch / "out", "--overwrite"]
        usage = run(words)
        assert "rejected" not in usage.output, usage.output
        return usage

    few, many = prepare("few"), prepare("many")
    times = f"{few.cpu:.1f} and {many.cpu:.1f} CPU-seconds"
    yield Row("Time, 20,000 files over 2,000", many.cpu / few.cpu, must=11, note=times)
    sizes = f"{few.megabytes:.0f} and {many.megabytes:.0f} MB"
    yield Row("Peak memory, the same", many.megabytes / few.megabytes, must=1.5, note=sizes)
    yield Row("Files a CPU-second", MANY / many.cpu, "≥", aim=100, note=f"{samples:,} samples each")
    list(write_files(scratch / "long", 600, 12_000))
    long = prepare("long")
    yield Row("Files a CPU-second", 600 / long.cpu, "≥", aim=100, note="600 of 12,000 samples")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2000)
    with tempfile.TemporaryDirectory() as folder:
        held = print_rows(rows(Path(folder), parser.parse_args().samples))
    sys.exit(not held)
