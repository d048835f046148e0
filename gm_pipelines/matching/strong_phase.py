"""Floors under a record's strong phase, T5 to T75: on its length, power spectrum and peaks.

Matching Sa leaves gaps in the power, often to a tenth of the mean, which nuclear rules forbid.
"""

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.strong_phase import (
    POWER_FREQUENCIES,
    SHARES,
    WINDOW,
    StrongPhaseGoal,
    highest_half_cycles,
    strong_phase,
    strong_phase_power,
)

# Neighbouring frequencies share most of their window, so the lowest of each few stands for all.
_NEIGHBOURS = 4
# A floor gets a row before it is reached, or a step for another row would go through it.
_NEAR = 1.2
_NO_CEILING = 100.0
_PEAKS = 3


class StrongPhaseRows:
    def __init__(self, goal: StrongPhaseGoal) -> None:
        self.duration, self.power, self.peak = goal.duration, goal.power, goal.peak
        self.row_count = 1 if goal.power is None else 1 + len(POWER_FREQUENCIES) // _NEIGHBOURS
        self.row_count += _PEAKS if goal.peak else 0

    def misfit(self, acceleration: Array, dt: float) -> float:
        """How far the record is under its floors, beyond what the rows' softness leaves."""
        share = strong_phase(acceleration, dt)[1] / self.duration
        if self.power is not None:
            share = min(share, 1.03 * (strong_phase_power(acceleration, dt) / self.power).min())
        if self.peak:
            lowest = highest_half_cycles(acceleration, _PEAKS)[-1]
            share = min(share, 1.03 * np.abs(acceleration[lowest]).max() / self.peak)
        return 0.1 * max(0.0, 0.98 - share)

    def rows(
        self, gradients: Array, acceleration: Array, smoothed: Array, dt: float
    ) -> tuple[Array, Array]:
        """Fill `gradients`, and return the centre and half-width of each row's allowed change.

        `smoothed` is the record through the correction's filter. A floor that is far below is
        centred on no change.
        """
        strong, duration, size = strong_phase(acceleration, dt, padding=4)
        late = np.arange(len(acceleration)) > strong.start + self.duration / dt
        weights = (late - (1 - SHARES[1])) / (acceleration @ acceleration)
        gradients[0], gradients[1:] = 2 * weights * smoothed, 0
        centres, plays = np.zeros(self.row_count), np.full(self.row_count, _NO_CEILING)
        centres[0] = _NO_CEILING - weights @ acceleration**2
        if self.peak:  # each row is the share by which a half-cycle grows
            for row, half in enumerate(highest_half_cycles(acceleration, _PEAKS), -_PEAKS):
                cycle = acceleration[half]
                gradients[row, half] = cycle / (cycle @ cycle)
                centres[row] = _NO_CEILING + self.peak / np.abs(cycle).max() - 1
        if self.power is None:
            return centres, plays

        ratios = strong_phase_power(acceleration, dt) / self.power
        lowest = ratios.reshape(-1, _NEIGHBOURS).argmin(axis=1)
        lowest += np.arange(0, len(ratios), _NEIGHBOURS)
        rows, near = 1 + np.flatnonzero(ratios[lowest] < _NEAR), lowest[ratios[lowest] < _NEAR]
        windows = np.abs(fft.rfftfreq(size, dt) / POWER_FREQUENCIES[near, None] - 1) <= WINDOW
        scale = size * dt**2 / (np.pi * duration * self.power[near] * windows.sum(axis=1).clip(1))
        spectra = fft.rfft(smoothed[strong], size) * windows * scale[:, None]
        gradients[rows, strong] = fft.irfft(spectra, size)[:, : strong.stop - strong.start]
        # Power is quadratic, so one step may at most double it.
        centres[rows] = _NO_CEILING + np.minimum(1 - ratios[near], ratios[near])
        return centres, plays
