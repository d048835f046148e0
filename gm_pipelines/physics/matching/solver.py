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

PARTNER_CORRELATION = 0.03
_PULSE_SECONDS = 0.1
P = dict(
    rivals=4,
    near=0.96,
    sweeps=8,
    mu0=0.3,
    mu1=0.01,
    decay=0.7,
    loose=5,
    irls=0.01,
    floor=0.01,
    ep=0.5,
    beta=0.0,
    ramp=5,
    eta=0.0,
    leak=0.9,
    over=1.0,
    es=1.5,
)


@dataclass(frozen=True)
class Effort:
    """The loop ends at a mean and worst error of `enough`, or after `steps`.

    It goes on, to `most_steps`, for a record whose worst error is still over `tolerable`.
    `smoothings` are the widths, in ln frequency, of the rounds of smooth gains.
    """

    smoothings: tuple[float, ...] = (0.15, 0.06, 0.03)
    enough: tuple[float, float] = (0.002, 0.015)
    steps: int = 30
    tolerable: float = 0.03
    most_steps: int = 90
    periods_per_decade: float = 130

    def limited_to(self, steps: int | None) -> "Effort":
        return self if steps is None else replace(self, most_steps=steps)


DESIGN = Effort()
RECORDED = Effort(
    enough=(0.005, 0.04), steps=12, tolerable=0.15, most_steps=40, periods_per_decade=60
)
GENTLE = Effort(smoothings=(0.3, 0.2))


def match(
    seed: Array, dt: float, spectral: SpectralGoal, energies: Sequence[EnergyGoal], effort: Effort
) -> Array:
    """Adjust `seed` (components, samples). The spectrum of two components is their RotD100."""
    ground, onsets = shape(seed, dt, spectral, energies, effort.smoothings)
    freedom, pulse = _freedom(ground, dt), _pulse(ground, dt)
    conditions = [
        EnergyRows(component, dt, goal, onset, freedom)
        for component, goal, onset in zip(ground, energies, onsets, strict=True)
    ]
    samples, freedom = ground.shape[1], freedom.astype(np.float32)
    table, layout = projection.influence_table(
        pulse, dt, spectral.periods, spectral.damping, samples
    )
    pool = table
    looseness = np.where(spectral.in_band, 1.0, P["loose"])

    correction, bias = np.zeros(ground.shape, np.float32), np.zeros(len(looseness))
    best, best_cost, best_worst = ground, np.inf, np.inf
    for step in range(effort.most_steps + 1):
        peaks = largest_peaks(
            ground, dt, spectral.periods, spectral.damping, P["rivals"], P["near"] * spectral.upper
        )
        errors = np.abs(spectral.errors(peaks[:, 0, 0]))
        mean, worst = errors[spectral.in_band].mean(), (errors / looseness).max()
        misfit = max(rows.misfit(a) for rows, a in zip(conditions, ground, strict=True))
        cost = mean + 0.15 * worst + misfit
        if cost < best_cost:
            best, best_cost, best_worst = ground, cost, worst
        if mean < effort.enough[0] and worst < effort.enough[1] and misfit < 1e-3:
            break
        if step == effort.most_steps or (step >= effort.steps and best_worst < effort.tolerable):
            break

        # Stiffer rows as the record nears its goal, and stiffest where it is furthest from it.
        softness = max(P["mu0"] * P["decay"] ** step, P["mu1"]) * looseness
        softness /= 1 + np.minimum(errors / max(P["irls"], 2 * mean), 3) ** 2
        if step > 3:
            bias = (
                P["leak"] * bias
                - P["eta"]
                * np.clip(spectral.errors(peaks[:, 0, 0]), -0.03, 0.03)
                * spectral.in_band
            )
        rows = [
            projection.peak_rows(
                peaks,
                spectral.lower * (1 + bias),
                spectral.upper * (1 + bias),
                softness,
                layout,
                len(pulse) // 2,
                dt,
                samples,
                P["near"],
            )
        ]
        used = len(table)
        for index, (energy, component) in enumerate(zip(conditions, ground, strict=True)):
            partner = (ground[0], PARTNER_CORRELATION) if index else None
            values, own = energy.rows(component, _filter(component, pulse), partner)
            if len(pool) < used + len(values):
                pool = np.resize(pool, used + 4 * len(values))
            pool[used : used + len(values)] = values
            own[:, projection.OFFSET] += used
            own[:, projection.FIRST], own[:, projection.SECOND] = 1 - index, index
            rows.append(own)
            used += len(values)
        correction = projection.project(
            pool,
            np.concatenate(rows),
            freedom,
            np.float32(P["beta"] * min(1, step / P["ramp"])) * correction,
            P["sweeps"],
        )
        ground = ground + P["over"] * np.array([_filter(c, pulse) for c in correction])
        ground[:, 0] = ground[:, -1] = 0
    P["steps"] = step
    return np.array([rows.settle(a) for rows, a in zip(conditions, best, strict=True)])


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


def _filter(signal: Array, pulse: Array) -> Array:
    return np.convolve(signal, pulse, "same")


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
