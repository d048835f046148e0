"""A record's strong phase, T5 to T75: its power spectrum, and the floors that a code may set."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve

POWER_FREQUENCIES = np.geomspace(0.3, 24.0, 192)
WINDOW = 0.2
SHARES = (0.05, 0.75)


@dataclass(frozen=True, eq=False)
class StrongPhaseGoal:
    """The shortest D5-75, any least power at POWER_FREQUENCIES, and a level for three peaks."""

    duration: float
    power: Array | None = None
    peak: float | None = None
    #: The vertical's, where these are the horizontals'.
    vertical: "StrongPhaseGoal | None" = None


@dataclass(frozen=True)
class HalfCycles:
    """The third highest peak between zero crossings, and the span of those above 10% of the PGA."""

    third_peak: float
    bracketed_duration: float

    @classmethod
    def of(cls, acceleration: Array, dt: float) -> "HalfCycles":
        size = np.abs(acceleration)
        third = size[highest_half_cycles(acceleration, 3)[-1]].max()
        return cls(float(third), float(dt * np.ptp(np.flatnonzero(size >= 0.1 * size.max()))))


def highest_half_cycles(acceleration: Array, count: int) -> list[slice]:
    starts = np.r_[0, 1 + np.flatnonzero(np.diff(acceleration > 0))]
    order = np.argsort(-np.maximum.reduceat(np.abs(acceleration), starts))
    ends = np.append(starts[1:], len(acceleration))
    return [slice(starts[index], ends[index]) for index in order[:count]]


def strong_phase_power(acceleration: Array, dt: float) -> Array:
    """2|F|²/(2π·D5-75) in m²/s³, averaged over ±20% around each of POWER_FREQUENCIES."""
    strong, duration, size = strong_phase(acceleration, dt, padding=8)
    power = np.abs(dt * fft.rfft(acceleration[strong], size)) ** 2 / (np.pi * duration)
    edges = np.outer((1 - WINDOW, 1 + WINDOW), POWER_FREQUENCIES)
    area = (np.cumsum(power) - power / 2) / (size * dt)
    low, high = np.interp(edges, fft.rfftfreq(size, dt), area)
    return (high - low) / (edges[1] - edges[0])


def strong_phase(acceleration: Array, dt: float, padding: int = 1) -> tuple[slice, float, int]:
    """Its samples, its duration, and the size of a transform that is `padding` times as long."""
    start, end = arrival_times(husid_curve(acceleration), dt, SHARES)
    strong = slice(round(start / dt), round(end / dt) + 1)
    size = fft.next_fast_len(padding * (strong.stop - strong.start), real=True)
    return strong, float(end - start), size
