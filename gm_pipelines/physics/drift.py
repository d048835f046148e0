"""Keeping a generated record at rest at both ends, and its displacement from bowing between."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import kernel
from gm_pipelines.physics.intensity import husid_curve, tail_window, velocity_and_displacement
from gm_pipelines.physics.processing import local_power, taper_ends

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
    hop = max(longest_period / dt, samples / _MOST_WINDOWS)
    # The tail has a window of its own, so one that would straddle its start is left out.
    centres = [c for c in np.arange(0, samples - hop, hop) if not -hop / 2 < c - tail.start < hop]
    return _conditions(freedom, tail.start, min(tail.stop, samples), np.array(centres), hop)


@kernel
def _conditions(freedom: Array, tail: int, end: int, centres: Array, hop: float) -> Array:
    rows = np.zeros((len(centres) + 3, len(freedom)))
    for k in range(len(rows)):
        row = rows[k]
        if k < 2:
            row[-1] = 1
        elif k == 2:
            for n in range(tail, end):
                row[n] = 1
        else:
            for n in range(
                max(int(centres[k - 3] - hop) + 1, 0), min(int(centres[k - 3] + hop) + 1, len(row))
            ):
                row[n] = np.cos(np.pi / 2 * (n - centres[k - 3]) / hop) ** 2
        for _ in range(
            2 if k else 1
        ):  # from weights on a trapezoid integral to those on its signal
            total = 0.0
            for n in range(len(row) - 1, -1, -1):
                total += row[n]
                row[n] = total - row[n] / 2
        # Gram and Schmidt's method, twice over, since once leaves rounding. Its last turn scales.
        for turn in range(2 * k + 1):
            other, product = rows[turn % k if turn < 2 * k else k], 0.0
            for n in range(len(row)):
                product += row[n] * other[n] * freedom[n]
            share = product if turn < 2 * k else 0.0
            scale = 1.0 if turn < 2 * k else product**-0.5
            for n in range(len(row)):
                row[n] = (row[n] - share * other[n]) * scale
    return rows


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
