"""djura's greedy search on given spectra, run by `selection.py` in djura's environment."""

import sys
import time

import numpy as np
from djura.record_selection.numba_utils import greedy_algorithm_fast

given = np.load(sys.argv[1])
logs, sigma = given["logs"].astype(float), given["sigma"]
ones, weights = np.ones(len(sigma)), np.array([1.0, 2.0, 0.3])


def exchanged(picks: np.ndarray, place: int) -> int:
    others, every = np.delete(picks, place), np.arange(len(logs))
    fixed = (logs[others], np.ones(len(logs)), 0 * sigma, sigma, others, logs, len(picks), weights)
    return greedy_algorithm_fast(*fixed, 0, every, ones, ones, picks[place], 1e6)[0]


exchanged(np.arange(40), 0)
started = time.process_time()
picks = np.full(len(given["first"]), -1)
for place, drawn in enumerate(given["first"]):
    nearest = np.argsort(((logs - drawn) ** 2).sum(axis=1))
    picks[place] = nearest[~np.isin(nearest, picks)][0]
for place in np.tile(np.arange(len(picks)), 4):
    picks[place] = exchanged(picks, place)
print(time.process_time() - started, started, *picks)
