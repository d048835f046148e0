"""One record's corrections, measured so that they fall where it already moves.

A correction is pulse * z, and its size is Σ z² / freedom: `freedom` follows the record's envelope
in time, and `pulse` its spectrum at high frequency.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from gm_pipelines.matching import projection
from gm_pipelines.matching.energy_rows import EnergyRows
from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import LONGEST_PERIOD
from gm_pipelines.physics.processing import local_power, taper_ends
from gm_pipelines.targets.target import Energy

_SWEEPS = 10
_ENVELOPE_SECONDS, _LEAST_FREEDOM = 1.5, 0.01
_PULSE_SECONDS = 0.2
# A band that the record lacks can still be given motion, if the target asks for it.
_LEAST_GAIN = 0.003


class Corrector:
    def __init__(
        self,
        ground: Array,
        dt: float,
        spectral: SpectralGoal,
        energies: Sequence[Energy],
        onsets: Sequence[float],
        correlation_limits: Array,
        pair_limit: float,
        recording: Array | None,
    ) -> None:
        self.dt, self.samples = dt, ground.shape[1]
        power = local_power(ground, dt, _ENVELOPE_SECONDS)
        freedom = taper_ends(np.sqrt(power + _LEAST_FREEDOM**2), dt)
        self.freedom, self.pulse = freedom.astype(np.float32), _pulse(ground, dt)
        self.correction = np.zeros(ground.shape, np.float32)
        rests = np.zeros(ground.shape) if recording is None else recording
        slowest = max(spectral.longest_period, LONGEST_PERIOD)
        slowest = spectral.slowest_motion if recording is None else slowest
        self.energies = [
            EnergyRows(a, dt, goal, onset, freedom, slowest, correlation_limits, rest)
            for a, goal, onset, rest in zip(ground, energies, onsets, rests, strict=True)
        ]
        self.pair_limit = pair_limit
        # Every row points into one pool, of which each component keeps its own part up to date.
        sizes = [energy.values.size for energy in self.energies]
        self.pool, self.layout = projection.influence_table(
            self.pulse, dt, spectral.periods, spectral.dampings, self.samples, sum(sizes)
        )
        for index, energy in enumerate(self.energies):
            energy.place(self.pool, sum(sizes[:index]), index)

    def keep_from(self, others: Sequence[Array]) -> None:
        """Give the records, each of unit norm, that the correlation limits speak of."""
        for energy in self.energies:
            for values, other in zip(energy.values[energy.others], others, strict=False):
                values[: len(other)] = other[: self.samples]

    def change(
        self, ground: Array, peaks: Array, bounds: Array, active: Array, momentum: float
    ) -> Array:
        """What to add to `ground`, starting from `momentum` times the last correction.

        `peaks` and `bounds` are those of `projection.peak_rows`, for the `active` oscillators.
        """
        layout, lead = self.layout[active], len(self.pulse) // 2
        rows = [projection.peak_rows(peaks, bounds, layout, lead, self.dt, self.samples)]
        smoothed = projection.convolve(ground, self.pulse)
        for index, energy in enumerate(self.energies):
            partner = ground[0] if index else ground[0, :0]
            rows.append(energy.rows(ground[index], smoothed[index], partner, self.pair_limit))
        projection.project(
            self.pool, np.concatenate(rows), self.freedom, self.correction, momentum, _SWEEPS
        )
        return projection.convolve(self.correction, self.pulse)

    def misfit(self, ground: Array) -> float:
        return max(map(EnergyRows.misfit, self.energies, ground))

    def settle(self, ground: Array) -> Array:
        return np.array(list(map(EnergyRows.settle, self.energies, ground)))


def _pulse(ground: Array, dt: float) -> Array:
    """A short filter that is flat up to the record's strongest frequency, then falls as it does."""
    half = min(round(_PULSE_SECONDS / dt), (ground.shape[1] - 1) // 4)
    power = (np.abs(fft.rfft(ground, fft.next_fast_len(ground.shape[1], real=True))) ** 2).sum(0)
    edges = np.linspace(0, len(power), 2 * half + 2).astype(int)[:-1]
    falling = np.maximum.accumulate(np.add.reduceat(power, edges)[::-1])[::-1]
    gain = np.sqrt(falling / falling[0]) + _LEAST_GAIN
    pulse = np.roll(fft.irfft(gain), half)[: 2 * half + 1] * np.hanning(2 * half + 1)
    return (pulse / pulse.sum()).astype(np.float32)
