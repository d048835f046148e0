"""Elastic-perfectly-plastic oscillators, the simplest structures that yield."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines.physics.arrays import Array

PERIODS = np.array([0.3, 1.0, 3.0])
STRENGTH_REDUCTION = 4.0
_STEPS_A_PERIOD = 100


@dataclass(frozen=True)
class YieldingResponse:
    """One value an oscillator. `slip` is the plastic path over the yield displacement."""

    ductility: Array
    slip: Array
    hysteretic_energy: Array  # per unit mass, in m²/s²


def yielding_response(
    acceleration: Array, dt: float, periods: ArrayLike, strengths: ArrayLike, damping: float = 0.05
) -> YieldingResponse:
    """The response to one record of oscillators that yield at `strengths` (per unit mass, m/s²)."""
    periods, strengths = np.broadcast_arrays(np.atleast_1d(periods), strengths)
    samples = np.ascontiguousarray(acceleration, dtype=np.float64)
    ductility, slip = np.transpose(
        [
            _shake(samples, float(dt), float(period), float(strength), float(damping))
            for period, strength in zip(periods, strengths, strict=True)
        ]
    )
    return YieldingResponse(ductility, slip, slip * (strengths * periods / (2 * np.pi)) ** 2)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _shake(
    acceleration: Array, dt: float, period: float, strength: float, damping: float
) -> tuple[float, float]:
    """Central differences, with lengths in yield displacements and one period of free vibration."""
    substeps = math.ceil(_STEPS_A_PERIOD * dt / period)
    phase = 2 * math.pi * dt / (substeps * period)
    keep = (1 - damping * phase) / (1 + damping * phase)
    push = phase**2 / (1 + damping * phase)
    displacement = move = elastic = peak = slip = 0.0
    last = len(acceleration) - 1
    for i in range(last + math.ceil(period / dt)):
        load = acceleration[i] / strength if i < last else 0.0
        rise = (acceleration[i + 1] / strength - load) / substeps if i < last else 0.0
        for j in range(substeps):
            move = keep * move - push * (load + j * rise + elastic)
            displacement += move
            trial = elastic + move
            elastic = min(max(trial, -1.0), 1.0)
            slip += abs(trial - elastic)
            peak = max(peak, abs(displacement))
    return peak, slip
