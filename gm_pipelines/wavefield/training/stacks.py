"""Stacking the training traces of neighbouring earthquakes, station by station."""

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.distance import cdist

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import SITE
from gm_pipelines.physics.traces import cut
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.models.phase_stacks import (
    LEAD,
    LENGTH,
    PhaseStacks,
    best_fits,
    source_coordinates,
)
from gm_pipelines.wavefield.models.stft import Stft, power
from gm_pipelines.wavefield.training import coherence
from gm_pipelines.wavefield.training.prior import Traces

FEWEST_TRACES = 3  # a checkpoint never holds the phase of one recording
_MOST_STACKED = 1400  # components
_REACH = (1.0, 4.0)  # bins and frames of the whitening
_COMPARED = 40  # nearest earthquakes whose waveforms each is compared with


def _whitened(waveforms: Array, stft: Stft) -> Array:
    """Waveforms of unit variance, with each STFT cell divided by the amplitude around it."""
    spectra = stft(torch.from_numpy(waveforms / np.abs(waveforms).max(-1, keepdims=True)).float())
    around = ndimage.gaussian_filter(power(spectra).numpy(), _REACH, axes=(-2, -1)) ** 0.5
    whitened = stft.inverse(spectra / torch.from_numpy(around + 1e-6)).numpy()
    whitened[..., : 2 * stft.hop] = whitened[..., -2 * stft.hop :] = 0  # poorly conditioned
    return whitened / whitened.std(axis=-1, keepdims=True)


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
    lags, fits = best_fits(traces[:, 0], traces[:, None, 0])
    typical = np.abs(fits).sum(axis=1).argmax()
    shifts = lags[typical] - lags[typical].mean().round()
    aligned = cut(traces, shifts[:, None], traces.shape[-1])
    return np.where(fits[typical, :, None, None] < 0, -aligned, aligned).mean(axis=0)


def fit_stacks(traces: Traces, axis: Axis, unit_km: float) -> PhaseStacks:
    count, components = traces.recorded.shape
    size, samples = (
        max(FEWEST_TRACES, -(-count * components // _MOST_STACKED)),
        LENGTH * axis.stft.hop,
    )
    stations = np.unique(traces.paths[:, SITE], axis=0, return_inverse=True)[1].ravel()
    firsts = (traces.p_times - LEAD * axis.step - axis.times[0]) / axis.dt
    rng, paths = np.random.default_rng(0), list[Array]()
    waveforms, stack_of = [], np.full(count, -1)
    for station in np.flatnonzero(np.bincount(stations) >= size):
        rows = np.flatnonzero(stations == station)
        own, cuts = traces.paths[rows], cut(traces.motion[rows], firsts[rows, None], samples)
        cuts = np.where(traces.recorded[rows, :, None], cuts, rng.standard_normal(cuts.shape))
        white = _whitened(cuts, axis.stft)
        for group in _groups(_unlikeness(white[:, 0], source_coordinates(own)), size):
            stack_of[rows[group]] = len(paths)
            paths.append(np.r_[own[group, :4].mean(axis=0), own[0, SITE]])
            waveforms.append(_stack(white[group]).ravel())
    if not paths:
        raise ValueError(f"Training needs a station that recorded {size} earthquakes.")
    stacks = PhaseStacks(
        len(paths),
        count,
        samples,
        components,
        repeatability=round(coherence.repeatability(axis, traces, unit_km), 3),
        scatter_slowness=round(coherence.scatter_slowness(axis, traces), 3),
        polarisation=round(coherence.polarisation(axis, traces), 3),
        source_km=0.15 * unit_km,
    )
    stacks.store(paths=np.array(paths), waveforms=np.array(waveforms), stack_of=stack_of)
    return stacks
