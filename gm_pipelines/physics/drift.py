"""Keeping a generated record at rest at both ends, and its displacement from bowing between."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve, tail_window, velocity_and_displacement
from gm_pipelines.physics.processing import fade, local_power, taper_ends

LONGEST_PERIOD = 10.0
_MOST_WINDOWS = 12
_SMOOTH_SECONDS = 4.0
_QUIETEST = 1e-4


def drift_conditions(
    acceleration: Array, dt: float, freedom: Array, longest_period: float
) -> Array:
    """Rows whose products with a record that does not drift are all zero.

    They give the end velocity and displacement, the mean displacement after T95, and that over
    windows of twice the `longest_period`. Those are nearly parallel, so they come mixed to be
    orthonormal when weighted by `freedom`.
    """
    samples, tail = len(acceleration), tail_window(husid_curve(acceleration), dt)
    index, hop = np.arange(samples), max(longest_period / dt, samples / _MOST_WINDOWS)
    # The tail has a window of its own, so one that would straddle its start is left out.
    centres = [c for c in np.arange(0, samples - hop, hop) if not -hop / 2 < c - tail.start < hop]
    windows = np.zeros((len(centres) + 2, samples))
    windows[0, -1] = windows[1, tail] = 1
    for window, centre in zip(windows[2:], centres, strict=True):
        window[:] = fade(1 - np.abs(index - centre) / hop)
    velocity = _integral_weights(windows)
    rows = np.concatenate([velocity[:1], _integral_weights(velocity)])
    triangle = np.asarray(np.linalg.qr((np.sqrt(freedom) * rows).T, mode="r"))
    return np.linalg.inv(triangle.T) @ rows


def remove_drift(acceleration: Array, dt: float) -> Array:
    """One component with zero ends and no drift, changed slowly and mostly where it is strong."""
    freedom = taper_ends(np.sqrt(local_power(acceleration, dt, _SMOOTH_SECONDS) + _QUIETEST), dt)
    tapered = taper_ends(acceleration, dt)
    rows = drift_conditions(tapered, dt, freedom, LONGEST_PERIOD)
    return tapered - freedom * (rows @ tapered @ rows)


def end_drift(acceleration: Array, dt: float, permanent: float = 0.0) -> float:
    """The larger of the end velocity and the end displacement's error, each over its peak."""
    velocity, displacement = velocity_and_displacement(acceleration, dt)
    ends = abs(velocity[-1]), abs(displacement[-1] - permanent)
    return float(np.max(ends / np.abs([velocity, displacement]).max(axis=1)))


def _integral_weights(weights: Array) -> Array:
    """Weights on a signal that equal `weights` on its running trapezoid integral, for dt = 1."""
    return np.cumsum(weights[:, ::-1], axis=1)[:, ::-1] - weights / 2
