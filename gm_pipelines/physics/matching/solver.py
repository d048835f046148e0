"""The matching loop.

Smooth gains come first. Then, at fixed peak times, each oscillator's peak is linear in the record,
and so, locally, is each condition on its energy. Each step takes the smallest correction that
meets them all, measured so that it falls where the record already moves, in time and frequency.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.matching import projection
from gm_pipelines.physics.matching.energy_rows import EnergyRows
from gm_pipelines.physics.matching.goals import EnergyGoal, SpectralGoal
from gm_pipelines.physics.matching.shaping import shape_energy, shape_spectrum
from gm_pipelines.physics.oscillator import largest_peaks
from gm_pipelines.physics.processing import local_power, taper_ends

_PULSE_SECONDS = 0.1
P = dict(
    rivals=4,
    near=0.9,
    sweeps=8,
    mu0=0.3,
    mu1=0.01,
    decay=0.7,
    loose=5,
    irls=0.01,
    floor=0.01,
    ep=0.5,
    es=1.5,
    beta=0.85,
    ramp=5,
    relax=0.7,
    lift=1.0,
    gain=0.0,
    gain2=0.02,
    stride=3,
)


@dataclass(frozen=True)
class Effort:
    """The loop ends at a mean and worst error of `enough`, or after `steps`.

    It goes on, to `most_steps`, for a record whose worst error is still over `tolerable`.
    `smoothings` are the widths, in ln frequency, of the rounds of smooth gains.
    """

    smoothings: tuple[float, ...] = (0.15, 0.06, 0.03)
    coarse_steps: int = 16
    lift: float = 1.0
    steps: int = 28
    tolerable: float = 0.03
    most_steps: int = 90
    periods_per_decade: float = 220

    def limited_to(self, steps: int | None) -> "Effort":
        return self if steps is None else replace(self, most_steps=steps)


DESIGN = Effort()
RECORDED = Effort(
    coarse_steps=0, lift=0.0, steps=12, tolerable=0.15, most_steps=40, periods_per_decade=60
)
GENTLE = Effort(smoothings=(0.3, 0.2))


def match(
    seed: Array, dt: float, spectral: SpectralGoal, energies: Sequence[EnergyGoal], effort: Effort
) -> Array:
    """Adjust `seed` (components, samples). The spectrum of two components is their RotD100."""
    ground, onsets = shape(seed, dt, spectral, energies, effort.smoothings)
    corrector = _Corrector(ground, dt, spectral, energies, onsets)
    count, best, best_cost, best_worst = len(spectral.periods), ground, np.inf, np.inf
    for step in range(effort.most_steps + 1):
        # Early steps only need to find the way, so each takes a share of the oscillators.
        stride = P["stride"] if step < min(effort.coarse_steps, effort.most_steps) else 1
        active = np.flatnonzero(~spectral.in_band | (np.arange(count) % stride == step % stride))
        goal = spectral.subset(active)
        peaks = largest_peaks(
            ground, dt, goal.periods, goal.damping, P["rivals"], P["near"] * goal.upper
        )
        errors = np.abs(goal.errors(peaks[:, 0, 0]))
        looseness = np.where(goal.in_band, 1.0, P["loose"])
        mean, worst = errors[goal.in_band].mean(), (errors / looseness).max()
        if stride == 1:
            cost = mean + 0.15 * worst + corrector.misfit(ground)
            if cost < best_cost:
                best, best_cost, best_worst = ground, cost, worst
            if step == effort.most_steps or (
                step >= effort.steps and best_worst < effort.tolerable
            ):
                break

        # Stiffer rows as the record nears its goal, and stiffest where it is furthest from it.
        softness = max(P["mu0"] * P["decay"] ** step, P["mu1"]) * looseness
        softness /= 1 + np.minimum(errors / max(P["irls"], 2 * mean), 3) ** 2
        lifted = errors > (P["gain"] if stride > 1 else P["gain2"])
        lift = P["lift"] * effort.lift * lifted
        rows = corrector.peak_rows(peaks, goal, active, softness, lift)
        ground = corrector.step(ground, rows, P["beta"] * min(1, step / P["ramp"]))
    P["steps"] = step
    return corrector.settle(best)


class _Corrector:
    """The rows of one record, and the last correction, which gives the next its momentum."""

    def __init__(
        self,
        ground: Array,
        dt: float,
        spectral: SpectralGoal,
        energies: Sequence[EnergyGoal],
        onsets: Sequence[float],
    ) -> None:
        self.dt, self.samples = dt, ground.shape[1]
        freedom, self.pulse = _freedom(ground, dt), _pulse(ground, dt)
        self.freedom = freedom.astype(np.float32)
        self.correction = np.zeros(ground.shape, np.float32)
        self.energies = [
            EnergyRows(component, dt, goal, onset, freedom, spectral.longest_period)
            for component, goal, onset in zip(ground, energies, onsets, strict=True)
        ]
        table, self.layout = projection.influence_table(
            self.pulse, dt, spectral.periods, spectral.damping, self.samples
        )
        parts = [table, *(energy.values.ravel() for energy in self.energies)]
        self.pool, self.offsets = np.concatenate(parts), np.cumsum([len(part) for part in parts])
        for energy, values in zip(
            self.energies, np.split(self.pool, self.offsets)[1:], strict=False
        ):
            energy.values = values.reshape(energy.values.shape)

    def peak_rows(
        self, peaks: Array, goal: SpectralGoal, active: Array, softness: Array, lift: Array
    ) -> Array:
        bounds = np.stack([goal.lower, goal.upper, P["near"] * goal.upper, softness, lift], axis=1)
        lead = len(self.pulse) // 2
        return projection.peak_rows(peaks, bounds, self.layout[active], lead, self.dt, self.samples)

    def step(self, ground: Array, peak_rows: Array, momentum: float) -> Array:
        rows = [peak_rows]
        for index, (energy, component) in enumerate(zip(self.energies, ground, strict=True)):
            own = energy.rows(component, self._filter(component), ground[0] if index else None)
            own[:, projection.OFFSET] += self.offsets[index]
            own[:, projection.FIRST + index] = 1
            rows.append(own)
        self.correction *= momentum
        projection.project(
            self.pool, np.concatenate(rows), self.freedom, self.correction, P["sweeps"], P["relax"]
        )
        ground = ground + [self._filter(correction) for correction in self.correction]
        ground[:, 0] = ground[:, -1] = 0
        return ground

    def misfit(self, ground: Array) -> float:
        return max(map(EnergyRows.misfit, self.energies, ground))

    def settle(self, ground: Array) -> Array:
        return np.array(list(map(EnergyRows.settle, self.energies, ground)))

    def _filter(self, signal: Array) -> Array:
        return projection.convolve(signal.astype(np.float32), self.pulse.astype(np.float32))


def shape(
    seed: Array,
    dt: float,
    spectral: SpectralGoal,
    energies: Sequence[EnergyGoal],
    smoothings: Sequence[float],
) -> tuple[Array, list[float]]:
    """The record after rounds of smooth gains, and the onset that each component is to keep."""
    ground, onsets = seed, []
    for smoothing in smoothings:
        ground = shape_spectrum(ground, dt, spectral, smoothing)
        onsets = onsets or [_onset(a, dt, goal) for a, goal in zip(ground, energies, strict=True)]
        parts = zip(ground, energies, onsets, strict=True)
        ground = np.array([shape_energy(a, dt, goal, onset) for a, goal, onset in parts])
    return taper_ends(ground, dt), onsets


def _onset(acceleration: Array, dt: float, goal: EnergyGoal) -> float:
    if goal.onset is not None:
        return goal.onset
    latest = 0.8 * (len(acceleration) * dt - goal.significant_duration)
    return min(float(arrival_times(husid_curve(acceleration), dt, 0.05)), latest)


def _freedom(ground: Array, dt: float) -> Array:
    """The variance that a correction may have at each sample: large where the record is strong."""
    return taper_ends((local_power(ground, dt, P["es"]) + P["floor"] ** 2) ** P["ep"], dt)


def _pulse(ground: Array, dt: float) -> Array:
    """A short low-pass filter that keeps corrections out of frequencies that the record lacks."""
    half = min(round(_PULSE_SECONDS / dt), (ground.shape[1] - 1) // 2)
    power = (np.abs(fft.rfft(ground, fft.next_fast_len(ground.shape[1], real=True))) ** 2).sum(0)
    edges = np.linspace(0, len(power), 2 * half + 2).astype(int)[:-1]
    falling = np.maximum.accumulate(np.add.reduceat(power, edges)[::-1])[::-1]
    pulse = np.roll(fft.irfft((falling / falling[0]) ** 0.25), half)[: 2 * half + 1]
    pulse *= np.hanning(2 * half + 1)
    return pulse / pulse.sum()
