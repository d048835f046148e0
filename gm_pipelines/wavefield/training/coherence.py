"""How alike a network's traces are: between earthquakes, stations and components."""

import numpy as np
from scipy.spatial.distance import cdist

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import HYPOCENTRE, SITE, path_lengths
from gm_pipelines.physics.traces import causal_filter, correlations, cut
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.training.prior import Traces
from gm_pipelines.wavefield.training.regression import event_numbers

_MOST_PAIRS = 1500
_NEIGHBOURS_KM = 0.3  # between earthquakes, or more in a regional network
_PAIR_ERROR = 0.05  # of the squared correlation of two stations, over many earthquakes
_PRIOR_WIDTH = 0.5  # of the natural logarithm of the scatter about the slowness of S


def _around(axis: Axis, waveforms: Array, times: Array, frames: tuple[int, int]) -> Array:
    first = np.round((times - axis.times[0]) / axis.dt) + frames[0] * axis.stft.hop
    return cut(waveforms, first, (frames[1] - frames[0]) * axis.stft.hop)


def _likeness(waveforms: Array, pairs: Array, reach: int) -> Array:
    return np.abs(correlations(waveforms[pairs[:, 0]], waveforms[pairs[:, 1]], reach)).max(axis=-1)


def _pairs(among: Array, distances: Array, far: bool = False) -> Array:
    """The nearest, or the farthest, of the pairs of rows that `among` marks."""
    pairs = np.argwhere(np.triu(among, 1))
    order = np.argsort(distances[tuple(pairs.T)] * (-1 if far else 1), kind="stable")
    return pairs[order[: min(_MOST_PAIRS, (len(pairs) + 1) // 2)]]


def repeatability(axis: Axis, traces: Traces, unit_km: float) -> float:
    """The correlation of neighbouring earthquakes at a station, less what chance gives."""
    paths, reach = traces.paths, 2 * axis.stft.hop
    inner = causal_filter(traces.motion[:, 0], axis.dt, *axis.inner_band)
    windows = _around(axis, inner, traces.p_times, (-2, 100))
    apart, same = cdist(*[paths[:, HYPOCENTRE]] * 2), cdist(*[paths[:, SITE]] * 2) == 0
    near = np.argwhere(np.triu(same & (apart <= _NEIGHBOURS_KM * max(unit_km, 1)), 1))
    near = near[:: len(near) // _MOST_PAIRS + 1] if len(near) >= 20 else _pairs(same, apart)[:20]
    unrelated = np.c_[near[:, 0], np.random.default_rng(0).integers(len(paths), size=len(near))]
    alike, chance = (np.median(_likeness(windows, pairs, reach)) for pairs in (near, unrelated))
    return float(np.sqrt(np.clip((alike**2 - chance**2) / (1.001 - chance**2), 0, 0.9)))


def scatter_slowness(axis: Axis, traces: Traces) -> float:
    """The deviation of slowness that explains how S waves lose likeness between stations.

    Where no stations are close enough to tell, it stays near the slowness of S.
    """
    paths, events = traces.paths, event_numbers(traces.paths)
    usual = float(np.median(np.abs(traces.s_times) / path_lengths(paths)))
    apart, together = cdist(*[paths[:, SITE]] * 2), events[:, None] == events
    near, far = (_pairs(together & (apart > 0), apart, end) for end in (False, True))
    if not len(near):
        return usual
    spacings, group = np.unique(apart[tuple(near.T)], return_inverse=True)
    trials = usual * np.geomspace(0.25, 4, 81)
    misfit = (np.log(trials / usual) / _PRIOR_WIDTH) ** 2
    for low in axis.inner_band[0] * np.array([1, 2, 4]):
        octave = causal_filter(traces.motion[:, 0], axis.dt, low, min(2 * low, axis.band[1]))
        windows = _around(axis, octave, traces.s_times, (-2, 60))
        alike, chance = (_likeness(windows, pairs, 3 * axis.stft.hop) ** 2 for pairs in (near, far))
        shared = (np.bincount(group, alike) / np.bincount(group) - chance.mean()) / (
            1.001 - chance.mean()
        )
        power = np.abs(np.fft.rfft(windows)) ** 2
        centres = power @ np.fft.rfftfreq(windows.shape[1], axis.dt) / power.sum(axis=1)
        modelled = np.exp(-((2 * np.pi * np.median(centres) * np.outer(trials, spacings)) ** 2))
        errors = _PAIR_ERROR**2 * (1 + 4 / np.bincount(group))
        misfit += ((modelled - shared) ** 2 / errors).sum(axis=1)
    return float(trials[misfit.argmin()])


def polarisation(axis: Axis, traces: Traces) -> float:
    """The correlation of P's vertical and radial motion, over the sine of the ray's incidence."""
    whole = traces.recorded.all(axis=1)
    if traces.motion.shape[1] == 1:
        return 0.0
    paths, inner = (
        traces.paths[whole],
        causal_filter(traces.motion[whole], axis.dt, *axis.inner_band),
    )
    first = _around(axis, inner, traces.p_times[whole, None], (0, 5))
    observed = correlations(first[:, 1:], first[:, :1])[..., 0]
    rays = ((paths[:, SITE] - paths[:, :2]) / path_lengths(paths)[:, None])[:, ::-1]
    return float(np.clip((observed * rays).sum() / ((rays**2).sum() + 1e-9), 0, 0.95))
