"""Floors under a record's strong phase, T5 to T75: on its length, and on its power spectrum.

Matching Sa leaves gaps in the power, often to a tenth of the mean, which nuclear rules forbid.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve

POWER_FREQUENCIES = np.geomspace(0.3, 24.0, 192)
_WINDOW = 0.2
# Neighbouring frequencies share most of their window, so the lowest of each few stands for all.
_NEIGHBOURS = 4
# A floor gets a row before it is reached, or a step for another row would go through it.
_NEAR = 1.2
_NO_CEILING = 100.0
_SHARES = (0.05, 0.75)


def strong_phase_power(acceleration: Array, dt: float) -> Array:
    """2|F|²/(2π·D5-75) in m²/s³, averaged over ±20% around each of POWER_FREQUENCIES."""
    strong, duration, size = _strong_phase(acceleration, dt, padding=8)
    power = np.abs(dt * fft.rfft(acceleration[strong], size)) ** 2 / (np.pi * duration)
    edges = np.outer((1 - _WINDOW, 1 + _WINDOW), POWER_FREQUENCIES)
    area = (np.cumsum(power) - power / 2) / (size * dt)
    low, high = np.interp(edges, fft.rfftfreq(size, dt), area)
    return (high - low) / (edges[1] - edges[0])


@dataclass(frozen=True, eq=False)
class StrongPhaseGoal:
    """The shortest D5-75, and any least power at POWER_FREQUENCIES."""

    duration: float
    power: Array | None = None

    def misfit(self, acceleration: Array, dt: float) -> float:
        """How far the record is under its floors, beyond what the rows' softness leaves."""
        share = _strong_phase(acceleration, dt)[1] / self.duration
        if self.power is not None:
            share = min(share, 1.03 * (strong_phase_power(acceleration, dt) / self.power).min())
        return 0.1 * max(0.0, 0.98 - share)

    @property
    def row_count(self) -> int:
        return 1 if self.power is None else 1 + len(POWER_FREQUENCIES) // _NEIGHBOURS

    def rows(
        self, gradients: Array, acceleration: Array, smoothed: Array, dt: float
    ) -> tuple[Array, Array]:
        """Fill `gradients`, and return the centre and half-width of each row's allowed change.

        `smoothed` is the record through the correction's filter. A floor that is far below is
        centred on no change.
        """
        strong, duration, size = _strong_phase(acceleration, dt, padding=4)
        late = np.arange(len(acceleration)) > strong.start + self.duration / dt
        weights = (late - (1 - _SHARES[1])) / (acceleration @ acceleration)
        gradients[0], gradients[1:] = 2 * weights * smoothed, 0
        centres, plays = np.zeros(self.row_count), np.full(self.row_count, _NO_CEILING)
        centres[0] = _NO_CEILING - weights @ acceleration**2
        if self.power is None:
            return centres, plays

        ratios = strong_phase_power(acceleration, dt) / self.power
        lowest = ratios.reshape(-1, _NEIGHBOURS).argmin(axis=1)
        lowest += np.arange(0, len(ratios), _NEIGHBOURS)
        rows, near = 1 + np.flatnonzero(ratios[lowest] < _NEAR), lowest[ratios[lowest] < _NEAR]
        windows = np.abs(fft.rfftfreq(size, dt) / POWER_FREQUENCIES[near, None] - 1) <= _WINDOW
        scale = size * dt**2 / (np.pi * duration * self.power[near] * windows.sum(axis=1).clip(1))
        spectra = fft.rfft(smoothed[strong], size) * windows * scale[:, None]
        gradients[rows, strong] = fft.irfft(spectra, size)[:, : strong.stop - strong.start]
        # Power is quadratic, so one step may at most double it.
        centres[rows] = _NO_CEILING + np.minimum(1 - ratios[near], ratios[near])
        return centres, plays


def _strong_phase(acceleration: Array, dt: float, padding: int = 1) -> tuple[slice, float, int]:
    """Its samples, its duration, and the size of a transform that is `padding` times as long."""
    start, end = arrival_times(husid_curve(acceleration), dt, _SHARES)
    strong = slice(round(start / dt), round(end / dt) + 1)
    size = fft.next_fast_len(padding * (strong.stop - strong.start), real=True)
    return strong, float(end - start), size
