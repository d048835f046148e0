"""A wavefield checkpoint's figures beside their bars, and its CPU time a trace.

gm-pipelines evaluate CHECKPOINT --data DATASET --split test --out REPORT
python -m benchmarks.wavefield_bars CHECKPOINT REPORT/figures.json
"""

import json
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import torch

from benchmarks.table import Row, print_rows
from gm_pipelines import Source, WavefieldPipeline
from gm_pipelines.physics.geography import receiver_line, to_degrees
from gm_pipelines.wavefield.evaluation.results import NEAREST, NETWORK


def _values(group):
    return ({n: e["value"] for n, e in group["methods"][m].items()} for m in (NETWORK, NEAREST))


def accuracy(figures):
    trained = figures["scores"]["trained stations"]
    ours, nearest = _values(trained)
    for name in ("peak", "spectrogram"):
        yield Row(f"{name.capitalize()} error", ours[name], "≤", nearest[name], 0.8 * nearest[name])
    yield Row("P onset error", ours["onset"], "≤", 0.1, nearest["onset"], " s")
    envelope = nearest["envelope"]
    yield Row("Envelope correlation", ours["envelope"], "≥", 0.9 * envelope, envelope)
    yield Row("Waveform correlation", ours["waveform"], "≥", None, nearest["waveform"])
    if spread := trained["spread"]:
        low, high = spread["interval"]
        reach = max(
            0.05, high - spread["value"] if spread["value"] < 0.8 else spread["value"] - low
        )
        note = f"{spread['value']:.1%} ({low:.0%} to {high:.0%})"
        yield Row(
            "Spread, distance from 80%", abs(spread["value"] - 0.8), "≤", reach, 0.03, "%", note
        )
    if left_out := figures["scores"].get("left-out stations"):
        ours, nearest = _values(left_out)
        for name in ("peak", "spectrogram"):
            yield Row(f"Left-out stations: {name} error", ours[name], "≤", nearest[name])
        yield Row("Left-out stations: onset", ours["onset"], "≤", None, nearest["onset"], " s")
        yield Row("Left-out stations: envelope", ours["envelope"], "≥", None, nearest["envelope"])


def phase(figures):
    prm, plain = (
        figures["phase retrieval"][m]["spectral convergence"] for m in ("PRM", "Griffin-Lim")
    )
    yield Row(
        "PRM's spectral convergence",
        prm,
        "≤",
        min(0.03, plain),
        0.015,
        note=f"Griffin-Lim {plain:.3f}",
    )
    coherence = figures["coherence"]
    yield Row("Correlation 100 m apart", coherence["100 m apart"], "≥", 0.7, 0.9)
    yield Row(
        "Polarity flips", coherence["polarity flips"], "≤", 0, note=f"of {coherence['pairs']} pairs"
    )
    ours, real = coherence["far apart"], coherence["far apart, recorded"]
    if ours is not None:
        note = f"{ours:.3f} against {real:.3f}"
        yield Row(
            "Correlation from 2 km, less the recordings'", abs(ours - real), "≤", 0.15, note=note
        )


def cpu_time(pipe):
    covered = pipe.prior.covered
    source = Source(*covered.centre, np.mean(covered.depth_km), np.mean(covered.magnitude))
    line = receiver_line(*to_degrees([(-5, 0), (5, 0)], covered.centre), 100)
    torch.set_num_threads(1)
    seconds = []
    for _ in range(3):
        start = time.process_time()
        pipe(source, line, extrapolate=True)
        seconds.append((time.process_time() - start) / len(line))
    yield Row("CPU a trace, in a gather of 100", float(np.median(seconds)), "≤", 0.15, 0.03, " s")


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint")
    parser.add_argument("figures", type=Path)
    options = parser.parse_args()
    figures = json.loads(options.figures.read_text())
    pipe = WavefieldPipeline.from_pretrained(options.checkpoint)
    sys.exit(not print_rows([*accuracy(figures), *phase(figures), *cpu_time(pipe)]))


if __name__ == "__main__":
    main()
