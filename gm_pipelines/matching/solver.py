"""The match of one component, or of a pair by its RotD100, step by step.

Smooth gains come first. Then, at fixed peak times, each oscillator's peak is linear in the record,
and so, locally, is each condition on its energy. Each step takes the smallest correction that
meets them all, and the best record seen is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines.matching import shaping
from gm_pipelines.matching.corrector import Corrector
from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import brief_kernel
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.physics.oscillator import largest_peaks
from gm_pipelines.physics.processing import taper_ends
from gm_pipelines.physics.spectra import peak_spectrum
from gm_pipelines.targets.target import Energy

# Each oscillator's largest peaks, down to this share of the target, are all held under it.
_RIVAL = 0.9
_COARSE_STRIDE = 3
# Rows start soft, while peaks still jump about, and stiffen by this factor each step.
_FIRST_SOFTNESS, _LAST_SOFTNESS, _STIFFENING = 0.3, 0.015, 0.55
_OUT_OF_BAND_LOOSENESS = 4.0
_MOMENTUM_RAMP_STEPS = 5
# An error beyond this stiffens its row and, in a rescue, lifts its rivals.
_NOTABLE_ERROR = 0.01
_RESCUE_LIFT, _RESCUE_MOMENTUM, _RESCUE_CYCLE = 2.0, 0.95, 12
# In a rescue, the bounds beyond the band's long end give way by this share.
_RESCUE_GIVE = 0.05
_WORST_ERROR_WEIGHT = 0.3
# A long rescue seldom gains, so the tolerable error grows by one part in this many a step, to this.
_PATIENCE_STEPS, _MOST_YIELD = 48, 0.35
# The coda starts at this share of the energy, and is quiet under this share of the target.
_CODA_SHARE, _QUIET_CODA, _OVERLAP_SECONDS = 0.96, 0.65, 1.5


@dataclass(frozen=True)
class Effort:
    """How hard to match. Lift and momentum gain accuracy, and cost likeness to the seed.

    `smoothings` are the widths, in ln frequency, of the rounds of smooth gains. The first
    `coarse_steps` of the `steps` take a share of the oscillators each, with `lift`. A record whose
    worst error is then over `tolerable` is shaken out of its local minimum, up to `most_steps`.
    """

    smoothings: tuple[float, ...] = (0.15, 0.06, 0.03)
    periods_per_decade: float = 260
    coarse_steps: int = 18
    steps: int = 28
    lift: float = 1.0
    momentum: float = 0.85
    tolerable: float = 0.033
    most_steps: int = 100
    #: So many of each oscillator's largest peaks are followed.
    peaks: int = 4

    def limited_to(self, steps: int | None) -> "Effort":
        return self if steps is None else replace(self, most_steps=steps)

    def lift_and_momentum(self, step: int) -> tuple[float, float]:
        if step < self.steps:
            lift = self.lift * (step < self.coarse_steps)
            return lift, self.momentum * min(1, step / _MOMENTUM_RAMP_STEPS)
        shaking = (step - self.steps) % _RESCUE_CYCLE < _RESCUE_CYCLE / 2
        return _RESCUE_LIFT * shaking, _RESCUE_MOMENTUM


class Solver:
    """Call `shape` for each of `smoothings`, `begin`, `advance` until `done`, then `result`.

    `goal` may be replaced between calls. A `recording` (components, samples) is kept as it is
    outside the band, and the ground comes to rest where it does.
    """

    #: The largest correlation between two components that are matched together.
    pair_limit = 1.0

    def __init__(
        self,
        seed: Array,
        dt: float,
        goal: SpectralGoal,
        energies: Sequence[Energy],
        effort: Effort,
        recording: Array | None = None,
    ) -> None:
        self.ground, self.dt, self.goal, self.effort = seed, dt, goal, effort
        self.energies, self.recording = energies, recording
        self.smoothings, self.step, self.done = list(effort.smoothings), 0, False
        self._confine = shaping.confiner(goal, dt, seed.shape[1])
        self._onsets: list[float] = []
        self._corrector: Corrector | None = None
        self._peaks: Array | None = None
        self._ends = np.full(len(goal.rows), seed.shape[1])
        self._best, self._cost, self._worst = seed, np.inf, np.inf

    @property
    def sa(self) -> Array:
        """Of the ground as it stands, for every row of the goal."""
        if self._peaks is None:
            self._peaks = self._measure(self.goal)
        return self._peaks[:, 0, 0]

    def shape(self, balance: Array | None = None) -> None:
        """A round of smooth gains. `balance` moves a pair's motion from one to the other."""
        ground, dt = self.ground, self.dt
        shaped = shaping.shape_spectrum(ground, dt, self.goal, self.smoothings.pop(0), balance)
        parts = list(zip(shaped, self.energies, strict=True))
        self._onsets = self._onsets or [shaping.onset(a, dt, energy) for a, energy in parts]
        timed = [
            shaping.shape_energy(a, dt, energy, onset)
            for (a, energy), onset in zip(parts, self._onsets, strict=True)
        ]
        self.ground, self._peaks = ground + self._confine(timed - ground), None

    def begin(self, limits: Sequence[float] = ()) -> None:
        """Lay out what the steps need. `limits` are on the correlations with other components."""
        self.ground = taper_ends(self.ground, self.dt)
        self._corrector = Corrector(
            self.ground,
            self.dt,
            self.goal,
            self.energies,
            self._onsets,
            np.array(limits),
            self.pair_limit,
            self.recording,
        )
        self._cut_short()
        self._shares = _energy_shares(self.ground)

    def keep_from(self, others: Sequence[Array]) -> None:
        """Give the components, each of unit norm, that the `limits` speak of."""
        assert self._corrector
        self._corrector.keep_from(others)

    def advance(self, steps: int, keep_best: bool = True) -> None:
        assert self._corrector
        effort = self.effort
        for step in range(self.step, self.step + steps):
            coarse = step < min(effort.coarse_steps, effort.most_steps)
            if step == effort.steps:
                self.goal = self.goal.widened(_RESCUE_GIVE)
            goal = self.goal.share(_COARSE_STRIDE, step) if coarse else self.goal
            peaks = self._measure(goal) if self._peaks is None or coarse else self._peaks
            lift, momentum = effort.lift_and_momentum(step)
            softness = max(_FIRST_SOFTNESS * _STIFFENING**step, _LAST_SOFTNESS)
            bounds, mean, worst = _bounds(
                peaks, goal.target, goal.lower, goal.upper, goal.in_band, softness, lift, coarse
            )
            if keep_best and not coarse:
                cost = mean + _WORST_ERROR_WEIGHT * worst + self.misfit
                if cost < self._cost:
                    self._best, self._cost, self._worst = self.ground, cost, worst
                patience = 1 + min((step - effort.steps) / _PATIENCE_STEPS, _MOST_YIELD)
                self.done = step >= effort.steps and self._worst < patience * effort.tolerable
            if self.done or step == effort.most_steps:
                self.done = True
                return
            change = self._corrector.change(self.ground, peaks, bounds, goal.rows, momentum)
            if self.recording is not None and len(change) == 2:
                # Lowering a pair's peaks takes most from its stronger component.
                moved = self.ground + change
                change = np.sqrt(self._shares / _energy_shares(moved)) * moved - self.ground
            self.ground, self._peaks, self.step = (
                self.ground + self._confine(change),
                None,
                step + 1,
            )
            self.ground[:, 0] = self.ground[:, -1] = 0

    @property
    def misfit(self) -> float:
        """The largest miss of a condition on the energy, as a share of it."""
        return self._corrector.misfit(self.ground) if self._corrector else np.inf

    def result(self) -> Array:
        assert self._corrector
        return self._corrector.settle(self._best if self._cost < np.inf else self.ground)

    def _measure(self, goal: SpectralGoal) -> Array:
        rows, rivals = (goal.periods, goal.dampings), _RIVAL * goal.upper
        return largest_peaks(
            self.ground, self.dt, *rows, self.effort.peaks, rivals, self._ends[goal.rows]
        )

    def _cut_short(self) -> None:
        """Follow an oscillator into the coda only if it might peak there."""
        husid, goal = husid_curve(np.linalg.norm(self.ground, axis=0)), self.goal
        coda = int(np.searchsorted(husid, _CODA_SHARE))
        if self.ground.shape[1] - coda > (overlap := round(_OVERLAP_SECONDS / self.dt)):
            late = peak_spectrum(self.ground[:, coda:].copy(), self.dt, goal.periods, goal.dampings)
            quiet = (late < _QUIET_CODA * goal.target) & (goal.periods < _OVERLAP_SECONDS)
            self._ends[quiet] = coda + overlap


def _energy_shares(ground: Array) -> Array:
    energies = (ground**2).sum(axis=1, keepdims=True)
    return energies / energies.sum()


@brief_kernel
def _bounds(
    peaks: Array,
    target: Array,
    lower: Array,
    upper: Array,
    in_band: Array,
    softness: float,
    lift: float,
    coarse: bool,
) -> tuple[Array, float, float]:
    """The `bounds` of `projection.peak_rows`, then the mean error in the band and the worst."""
    errors, bounds = np.empty(len(target)), np.empty((len(target), 5))
    total, count, worst = 0.0, 0, 0.0
    for k in range(len(target)):
        errors[k] = max(lower[k] - peaks[k, 0, 0], peaks[k, 0, 0] - upper[k], 0.0) / target[k]
        total, count = total + errors[k] * in_band[k], count + in_band[k]
    for k in range(len(target)):
        looseness = 1.0 if in_band[k] else _OUT_OF_BAND_LOOSENESS
        worst = max(worst, errors[k] / looseness)
        urgency = min(errors[k] / max(_NOTABLE_ERROR, 2 * total / count), 3.0)
        bounds[k, 0], bounds[k, 1], bounds[k, 2] = lower[k], upper[k], _RIVAL * upper[k]
        bounds[k, 3] = softness * looseness / (1 + urgency**2)
        bounds[k, 4] = lift if coarse or errors[k] > _NOTABLE_ERROR else 0.0
    return bounds, total / count, worst
