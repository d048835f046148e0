"""Arrival times from Akaike's information criterion (Maeda 1985)."""

from collections.abc import Callable

import numpy as np
from obspy.signal.trigger import aic_simple

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.traces import envelope

# A picker takes one trace and its time step, and gives (P, S) in seconds after the first sample.
Picker = Callable[[Array, float], tuple[float, float]]

_PAST_HALF_PEAK = 0.1  # s
_SHORTEST_S_DELAY = 0.2  # s
_EDGE = 4  # samples; the variance of fewer is too unsteady to split on


def aic_index(samples: Array) -> int:
    """Where `samples` split best into two stationary parts."""
    if len(samples) <= 2 * _EDGE or not np.ptp(samples):
        return len(samples) // 2
    criterion = aic_simple(samples / np.abs(samples).max())[_EDGE:-_EDGE]
    # A perfectly silent lead-in has no finite criterion; its last sample is the onset.
    silent = np.flatnonzero(~np.isfinite(criterion))
    return _EDGE + int(silent[-1] if len(silent) else criterion.argmin())


def pick_p(trace: Array, dt: float) -> float:
    """The P onset in seconds after the first sample, searched to just past the first half-peak."""
    size = np.abs(trace)
    end = int(np.argmax(size >= 0.5 * size.max())) + round(_PAST_HALF_PEAK / dt)
    return aic_index(trace[:end]) * dt


def aic_picker(trace: Array, dt: float) -> tuple[float, float]:
    """P, and S as the best split between P and the envelope's peak; NaN if there is no room."""
    p_time = pick_p(trace, dt)
    first = round((p_time + _SHORTEST_S_DELAY) / dt)
    search = round(2 * _SHORTEST_S_DELAY / dt)
    if first + search >= len(trace):
        return p_time, np.nan
    peak = first + search + int(envelope(trace, dt, 0.25)[first + search :].argmax())
    return p_time, (first + aic_index(trace[first : peak + round(_PAST_HALF_PEAK / dt)])) * dt
