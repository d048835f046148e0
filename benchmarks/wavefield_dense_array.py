"""Peaks between the stations of a dense array, from a model trained on every third station.

    python -m benchmarks.wavefield_dense_array DATASET WORK_FOLDER [--split test] [--set KEY=VALUE]

Each earthquake's mean error is taken out, since magnitude says little of these small ones' size.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import cdist

from benchmarks.table import Row, print_rows
from benchmarks.wavefield_cross_validation import at_stations, gathers_of, recipe_of, trained_on
from gm_pipelines.physics.geography import to_kilometres
from gm_pipelines.wavefield.evaluation.measures import CALIBRATED_REALISATIONS, Measures, peaks
from gm_pipelines.wavefield.training.selection import in_band


def errors(pipe, gather, generator):
    """Of log10 peaks: the median realisation's, every one's, and the nearest trained station's."""
    measures, gather = Measures(pipe.prior.axis), in_band(gather, pipe.prior.axis)
    trained = np.isin(gather.stations, list(pipe.prior.covered.stations))
    observed = np.log10(peaks(measures.comparable(gather.waveforms, gather.start)))
    options = {"num_realisations": CALIBRATED_REALISATIONS, "generator": generator}
    out = pipe(gather.source, gather.receivers[~trained], extrapolate=True, **options)
    ours = np.log10(peaks(measures.comparable(out.waveforms, out.start)))
    sites = to_kilometres(gather.receivers, gather.source.epicentre)
    nearest = observed[trained][cdist(sites[~trained], sites[trained]).argmin(axis=1)]
    misses = (x - observed[~trained] for x in (np.median(ours, axis=0), ours, nearest))
    return [(x - x.mean(axis=-1, keepdims=True)).ravel() for x in misses]


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    train = gathers_of(options.data, "train")
    codes = sorted({name.split(".")[-1] for gather in train for name in gather.stations})
    pipe = trained_on(at_stations(train, codes[::3]), recipe_of(options.set), options.work)
    generator = torch.Generator().manual_seed(0)
    each = (errors(pipe, gather, generator) for gather in gathers_of(options.data, options.split))
    median, single, nearest = (np.concatenate(x).std() for x in zip(*each, strict=True))
    note = f"{median:.3f} against {nearest:.3f}; a single realisation {single:.3f}"
    row = Row("Error over the nearest trained station's", median / nearest, "≤", 1, 0.8, note=note)
    sys.exit(not print_rows([row]))


if __name__ == "__main__":
    main()
