"""One record's corrections, measured so that they fall where it already moves.

A correction is pulse * z, and its size is Σ z² / freedom: `freedom` follows the record's envelope
in time, and `pulse` its spectrum at high frequency.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from gm_pipelines.matching import projection
from gm_pipelines.matching.energy_rows import EnergyRows
from gm_pipelines.matching.goals import Restraints, SpectralGoal
from gm_pipelines.matching.shaping import confiner
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import local_power, taper_ends
from gm_pipelines.targets.target import Energy

_SWEEPS = 8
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
        restraints: Restraints,
    ) -> None:
        self.dt, self.samples = dt, ground.shape[1]
        power = local_power(ground, dt, _ENVELOPE_SECONDS)
        freedom = taper_ends(np.sqrt(power + _LEAST_FREEDOM**2), dt)
        self.freedom, self.pulse = freedom.astype(np.float32), _pulse(ground, dt)
        self._confine = confiner(spectral, dt, self.samples)
        self.correction = np.zeros(ground.shape, np.float32)
        rests = np.zeros(ground.shape) if restraints.recording is None else restraints.recording
        self.energies = [
            EnergyRows(
                component, dt, goal, onset, freedom, spectral.longest_period, restraints, rest
            )
            for component, goal, onset, rest in zip(ground, energies, onsets, rests, strict=True)
        ]
        table, self.layout = projection.influence_table(
            self.pulse, dt, spectral.periods, spectral.damping, self.samples
        )
        # Every row points into one pool, of which each component keeps its own part up to date.
        parts = [table, *(energy.values.ravel() for energy in self.energies)]
        self.pool, self.offsets = np.concatenate(parts), np.cumsum([len(part) for part in parts])
        own_parts = np.split(self.pool, self.offsets[:-1])[1:]
        for energy, values in zip(self.energies, own_parts, strict=True):
            energy.values = values.reshape(energy.values.shape)

    def step(
        self, ground: Array, peaks: Array, bounds: Array, active: Array, momentum: float
    ) -> Array:
        """Correct `ground`, starting from `momentum` times the last correction.

        `peaks` and `bounds` are those of `projection.peak_rows`, for the `active` oscillators.
        """
        layout, lead = self.layout[active], len(self.pulse) // 2
        rows = [projection.peak_rows(peaks, bounds, layout, lead, self.dt, self.samples)]
        for index, (energy, component) in enumerate(zip(self.energies, ground, strict=True)):
            own = energy.rows(component, self._filter(component), ground[0] if index else None)
            own[:, projection.OFFSET] += self.offsets[index]
            own[:, projection.FIRST + index] = 1
            rows.append(own)
        self.correction *= momentum
        projection.project(self.pool, np.concatenate(rows), self.freedom, self.correction, _SWEEPS)
        change = np.array([self._filter(correction) for correction in self.correction])
        ground = ground + self._confine(change)
        ground[:, 0] = ground[:, -1] = 0
        return ground

    def misfit(self, ground: Array) -> float:
        return max(map(EnergyRows.misfit, self.energies, ground))

    def settle(self, ground: Array) -> Array:
        return np.array(list(map(EnergyRows.settle, self.energies, ground)))

    def _filter(self, signal: Array) -> Array:
        return projection.convolve(signal.astype(np.float32, copy=False), self.pulse)


def _pulse(ground: Array, dt: float) -> Array:
    """A short filter that is flat up to the record's strongest frequency, then falls as it does."""
    half = min(round(_PULSE_SECONDS / dt), (ground.shape[1] - 1) // 4)
    power = (np.abs(fft.rfft(ground, fft.next_fast_len(ground.shape[1], real=True))) ** 2).sum(0)
    edges = np.linspace(0, len(power), 2 * half + 2).astype(int)[:-1]
    falling = np.maximum.accumulate(np.add.reduceat(power, edges)[::-1])[::-1]
    gain = np.sqrt(falling / falling[0]) + _LEAST_GAIN
    pulse = np.roll(fft.irfft(gain), half)[: 2 * half + 1] * np.hanning(2 * half + 1)
    return (pulse / pulse.sum()).astype(np.float32)
