"""Stacking the training traces of neighbouring earthquakes, station by station."""

import numpy as np
import torch
from scipy import ndimage

from gm_pipelines.models.phase_stacks import PhaseStacks, source_coordinates
from gm_pipelines.models.stft import istft, stft
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import SITE
from gm_pipelines.physics.traces import correlations, cut
from gm_pipelines.training.wavefield_prior import Windows

FEWEST_TRACES = 3  # a checkpoint never holds the phase of one recording
_MOST_STACKS = 1400
_NEIGHBOURS = 6
_MAX_LAG = 5  # samples
_DIRECT_WAVES = slice(100, 520)  # samples of a window


def _whiten(waveforms: Array) -> Array:
    """Keep each STFT cell's phase, and its amplitude relative to the cells around it."""
    scaled = torch.from_numpy(waveforms / np.abs(waveforms).max(axis=1, keepdims=True)).float()
    spectra = stft(scaled)
    around = ndimage.gaussian_filter(spectra.abs().numpy() ** 2, (0, 1.2, 4)) ** 0.5
    whitened = istft(spectra / torch.from_numpy(around + 1e-4)).numpy()
    whitened[:, :20] = whitened[:, -20:] = 0  # where the inverse is poorly conditioned
    return whitened / whitened.std(axis=1, keepdims=True)


def _align(traces: Array, distances: Array) -> Array:
    """Take out picking errors, by shifting each trace towards its neighbours' mean."""
    neighbours = np.argsort(distances, axis=1)[:, 1 : _NEIGHBOURS + 1]
    aligned, lags = traces, np.zeros(len(traces))
    for _ in range(4):
        for half in (slice(0, None, 2), slice(1, None, 2)):  # or two traces would swap places
            others = aligned[:, _DIRECT_WAVES][neighbours[half]].mean(axis=1)
            fits = correlations(traces[half, _DIRECT_WAVES], others, _MAX_LAG)
            lags[half] = fits.argmax(axis=1) - _MAX_LAG
            aligned = cut(traces, lags, traces.shape[1])
    return aligned


def _groups(distances: Array, size: int) -> list[Array]:
    """Disjoint groups of `size` or more, tightest first; overlapping ones could be unmixed."""
    free, groups = np.arange(len(distances)), []
    while len(free) >= 2 * size:
        among = distances[np.ix_(free, free)]
        seed = np.partition(among, size - 1, axis=1)[:, size - 1].argmin()
        groups.append(free[np.argsort(among[seed])[:size]])
        free = np.setdiff1d(free, groups[-1])
    return [*groups, free]


def fit_stacks(windows: Windows) -> PhaseStacks:
    size = max(FEWEST_TRACES, -(-len(windows.paths) // _MOST_STACKS))
    stations = np.unique(windows.paths[:, SITE], axis=0, return_inverse=True)[1].ravel()
    paths: list[Array] = []
    waveforms, stack_of = [], np.full(len(stations), -1)
    for station in np.flatnonzero(np.bincount(stations) >= size):
        own = windows.paths[stations == station]
        sources = source_coordinates(own)
        distances = np.linalg.norm(sources[:, None] - sources, axis=-1)
        traces = _align(_whiten(windows.waveforms[stations == station]), distances)
        for group in _groups(distances, size):
            stack_of[np.flatnonzero(stations == station)[group]] = len(paths)
            paths.append(np.r_[own[group, :4].mean(axis=0), own[0, SITE]])
            waveforms.append(traces[group].mean(axis=0))
    if not paths:
        raise ValueError(f"Training needs a station that recorded {size} earthquakes.")
    stacks = PhaseStacks(len(paths), len(stations), windows.waveforms.shape[1])
    stacks.store(paths=np.array(paths), waveforms=np.array(waveforms), stack_of=stack_of)
    return stacks
