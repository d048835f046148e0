"""One record's corrections, measured so that they fall where it already moves.

A correction is pulse * z, and its size is Σ z² / freedom: `freedom` follows the record's envelope
in time, and `pulse` its spectrum at high frequency.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from gm_pipelines.matching import projection
from gm_pipelines.matching.energy_rows import EnergyRows, EnergyTables, energy_rows, shortfalls
from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import kernel
from gm_pipelines.physics.drift import LONGEST_PERIOD
from gm_pipelines.physics.processing import local_power, taper_ends
from gm_pipelines.targets.target import Energy

_SWEEPS = 10
_ENVELOPE_SECONDS, _LEAST_FREEDOM = 1.5, 0.01
_PULSE_SECONDS = 0.2
# A band that the record lacks can still be given motion, if the target asks for it.
_LEAST_GAIN = 0.003


class Tables(NamedTuple):
    """What compiled code needs of a `Corrector`. A lone component's `energies` come twice."""

    dt: float
    pool: Array
    freedom: Array
    pulse: Array
    correction: Array
    energies: tuple[EnergyTables, EnergyTables]
    pair_limit: float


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
        self.samples = ground.shape[1]
        power = local_power(ground, dt, _ENVELOPE_SECONDS)
        freedom = taper_ends(np.sqrt(power + _LEAST_FREEDOM**2), dt)
        pulse, correction = _pulse(ground, dt), np.zeros(ground.shape, np.float32)
        rests = np.zeros(ground.shape) if recording is None else recording
        slowest = max(spectral.longest_period, LONGEST_PERIOD)
        slowest = spectral.slowest_motion if recording is None else slowest
        self.energies = [
            EnergyRows(a, dt, goal, onset, freedom, slowest, correlation_limits, rest)
            for a, goal, onset, rest in zip(ground, energies, onsets, rests, strict=True)
        ]
        # Every row points into one pool, of which each component keeps its own part up to date.
        sizes = [energy.values.size for energy in self.energies]
        pool, self.layout = projection.influence_table(
            pulse, dt, spectral.periods, spectral.dampings, self.samples, sum(sizes)
        )
        own = [energy.place(pool, sum(sizes[:k]), k) for k, energy in enumerate(self.energies)]
        self.tables = Tables(
            dt, pool, freedom.astype(np.float32), pulse, correction, (own[0], own[-1]), pair_limit
        )

    def keep_from(self, others: Sequence[Array]) -> None:
        """Give the records, each of unit norm, that the correlation limits speak of."""
        for energy in self.energies:
            for values, other in zip(energy.values[energy.others], others, strict=False):
                values[: len(other)] = other[: self.samples]

    def update_floors(self, ground: Array) -> None:
        for energy, acceleration in zip(self.energies, ground, strict=True):
            energy.update_floors(acceleration, self.tables.pulse)

    def under_floors(self, ground: Array) -> float:
        return max(map(EnergyRows.under_floors, self.energies, ground))

    def settle(self, ground: Array) -> Array:
        return np.array(list(map(EnergyRows.settle, self.energies, ground)))


@kernel
def change(
    tables: Tables, ground: Array, peaks: Array, bounds: Array, layout: Array, momentum: float
) -> Array:
    """What to add to `ground`, starting from `momentum` times the last correction.

    `peaks`, `bounds` and `layout` are those of `projection.peak_rows`.
    """
    dt, pool, freedom, pulse, correction, energies, pair_limit = tables
    rows = projection.peak_rows(peaks, bounds, layout, len(pulse) // 2, dt, len(freedom))
    smoothed = projection.convolve(ground, pulse)
    for c in range(len(ground)):
        partner = ground[0, : c * len(freedom)]
        more = energy_rows(energies[c], ground[c], smoothed[c], partner, pair_limit)
        rows = np.concatenate((rows, more))
    projection.project(pool, rows, freedom, correction, momentum, _SWEEPS)
    return projection.convolve(correction, pulse)


@kernel
def energy_misfit(tables: Tables, ground: Array) -> float:
    """The largest miss of a quadratic condition, as a share of the energy."""
    largest = 0.0
    for c in range(len(ground)):
        own = tables.energies[c]
        largest = max(largest, shortfalls(own.quadratic, own.totals, ground[c])[1])
    return largest


def _pulse(ground: Array, dt: float) -> Array:
    """A short filter that is flat up to the record's strongest frequency, then falls as it does."""
    half = min(round(_PULSE_SECONDS / dt), (ground.shape[1] - 1) // 4)
    power = (np.abs(fft.rfft(ground, fft.next_fast_len(ground.shape[1], real=True))) ** 2).sum(0)
    edges = np.linspace(0, len(power), 2 * half + 2).astype(int)[:-1]
    falling = np.maximum.accumulate(np.add.reduceat(power, edges)[::-1])[::-1]
    gain = np.sqrt(falling / falling[0]) + _LEAST_GAIN
    pulse = np.roll(fft.irfft(gain), half)[: 2 * half + 1] * np.hanning(2 * half + 1)
    return (pulse / pulse.sum()).astype(np.float32)
