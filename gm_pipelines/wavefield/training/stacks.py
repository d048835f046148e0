"""Stacking the training traces of neighbouring earthquakes, station by station."""

import numpy as np
from scipy.spatial.distance import cdist

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import SITE
from gm_pipelines.physics.traces import cut
from gm_pipelines.wavefield.models.phase_stacks import PhaseStacks, best_fits, source_coordinates
from gm_pipelines.wavefield.models.texture import whiten
from gm_pipelines.wavefield.training.prior import Windows

FEWEST_TRACES = 3  # a checkpoint never holds the phase of one recording
_MOST_STACKS = 1400
_REACH = (3.0, 10.0)  # bins and frames of the whitening
_COMPARED = 40  # nearest earthquakes whose waveforms each is compared with


def _unlikeness(traces: Array, sources: Array) -> Array:
    """Distances between sources, shortened where waveforms agree: catalogues mislocate."""
    distances = cdist(sources, sources)
    likeness = np.zeros_like(distances)
    for i, nearest in enumerate(np.argsort(distances, axis=1)[:, :_COMPARED]):
        likeness[i, nearest] = np.abs(best_fits(traces[nearest], traces[i])[1])
    return distances * np.sqrt((1 - np.maximum(likeness, likeness.T)).clip(min=0))


def _groups(distances: Array, size: int) -> list[Array]:
    """Disjoint groups of `size` or more, tightest first; overlapping ones could be unmixed."""
    free, groups = np.arange(len(distances)), []
    while len(free) >= 2 * size:
        among = distances[np.ix_(free, free)]
        seed = np.partition(among, size - 1, axis=1)[:, size - 1].argmin()
        groups.append(free[np.argsort(among[seed])[:size]])
        free = np.setdiff1d(free, groups[-1])
    return [*groups, free]


def _stack(traces: Array) -> Array:
    """The mean, after giving each trace the timing and polarity of the most typical one."""
    lags, fits = best_fits(traces, traces[:, None])
    typical = np.abs(fits).sum(axis=1).argmax()
    aligned = cut(traces, lags[typical] - lags[typical].mean().round(), traces.shape[1])
    return np.where(fits[typical, :, None] < 0, -aligned, aligned).mean(axis=0)


def fit_stacks(windows: Windows) -> PhaseStacks:
    size = max(FEWEST_TRACES, -(-len(windows.paths) // _MOST_STACKS))
    stations = np.unique(windows.paths[:, SITE], axis=0, return_inverse=True)[1].ravel()
    paths: list[Array] = []
    waveforms, stack_of = [], np.full(len(stations), -1)
    for station in np.flatnonzero(np.bincount(stations) >= size):
        rows = np.flatnonzero(stations == station)
        own, traces = windows.paths[rows], whiten(windows.waveforms[rows], _REACH)
        for group in _groups(_unlikeness(traces, source_coordinates(own)), size):
            stack_of[rows[group]] = len(paths)
            paths.append(np.r_[own[group, :4].mean(axis=0), own[0, SITE]])
            waveforms.append(_stack(traces[group]))
    if not paths:
        raise ValueError(f"Training needs a station that recorded {size} earthquakes.")
    stacks = PhaseStacks(len(paths), len(stations), windows.waveforms.shape[1])
    stacks.store(paths=np.array(paths), waveforms=np.array(waveforms), stack_of=stack_of)
    return stacks
