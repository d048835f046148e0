"""The match of one component, or of a pair by its RotD100, step by step.

Smooth gains come first. Then, at fixed peak times, each oscillator's peak is linear in the record,
and so, locally, is each condition on its energy. Each step takes the smallest correction that
meets them all, and the best record seen is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines.matching import shaping
from gm_pipelines.matching.corrector import Corrector, energy_misfit
from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.matching.steps import Oscillators, Run, take_steps
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.physics.oscillator import largest_peaks
from gm_pipelines.physics.processing import taper_ends
from gm_pipelines.physics.spectra import peak_spectrum
from gm_pipelines.targets.target import Energy

# Each oscillator's largest peaks, down to this share of the target, are all held under it.
_RIVAL = 0.9
# Rows start soft, while peaks still jump about, and stiffen by this factor each step.
_FIRST_SOFTNESS, _LAST_SOFTNESS, _STIFFENING = 0.3, 0.015, 0.55
_MOMENTUM_RAMP_STEPS = 5
_RESCUE_LIFT, _RESCUE_MOMENTUM, _RESCUE_CYCLE = 2.0, 0.95, 12
# In a rescue, the bounds beyond the band's long end give way by this share.
_RESCUE_GIVE = 0.05
_UNJUDGED = 1e30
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

    def at(self, step: int) -> tuple[float, float, float, float]:
        """A row of the `schedule` of a `Run`."""
        softness, late = max(_FIRST_SOFTNESS * _STIFFENING**step, _LAST_SOFTNESS), step - self.steps
        if late < 0:
            lift, tolerable = self.lift * (step < self.coarse_steps), 0.0
            momentum = self.momentum * min(1, step / _MOMENTUM_RAMP_STEPS)
        else:
            lift = _RESCUE_LIFT * (late % _RESCUE_CYCLE < _RESCUE_CYCLE / 2)
            momentum = _RESCUE_MOMENTUM
            tolerable = self.tolerable * (1 + min(late / _PATIENCE_STEPS, _MOST_YIELD))
        return softness, lift, momentum, 2 * _UNJUDGED if step >= self.most_steps else tolerable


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
        self._best, self._scores = np.zeros(seed.shape), np.full(2, _UNJUDGED)

    @property
    def sa(self) -> Array:
        """Of the ground as it stands, for every row of the goal."""
        if self._peaks is None:
            goal = self.goal
            rows, followed = (goal.periods, goal.dampings), (self.effort.peaks, _RIVAL * goal.upper)
            self._peaks = largest_peaks(self.ground, self.dt, *rows, *followed, self._ends)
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
        effort, last = self.effort, self.step + steps
        fine_from = min(effort.coarse_steps, effort.most_steps)
        # Floors and a recording's band need Python between one step and the next.
        singly = self.recording is not None or any(e.strong_phase for e in self.energies)
        while self.step < last and not self.done:
            if self.step == effort.steps:
                self.goal = self.goal.widened(_RESCUE_GIVE)
            ends = last, fine_from, effort.steps, self.step + singly
            self._run(min(end for end in ends if end > self.step), self.step < fine_from, keep_best)

    @property
    def misfit(self) -> float:
        """The largest miss of a condition on the energy, as a share of it."""
        corrector = self._corrector
        assert corrector
        return energy_misfit(corrector.tables, self.ground) + corrector.under_floors(self.ground)

    def result(self) -> Array:
        assert self._corrector
        return self._corrector.settle(self._best if self._scores[0] < _UNJUDGED else self.ground)

    def _run(self, end: int, coarse: bool, keep_best: bool) -> None:
        corrector, before, goal = self._corrector, self.ground, self.goal
        assert corrector

        def oscillators(turn: int) -> Oscillators:
            own = goal.share(3, self.step + turn) if coarse else goal
            bounds, rows = (own.target, own.lower, own.upper, own.in_band), own.rows
            followed = _RIVAL * own.upper, self._ends[rows], corrector.layout[rows]
            return Oscillators(*bounds, own.periods, own.dampings, *followed)

        first, judged = oscillators(0), keep_best and not coarse
        rotates = coarse and end > self.step + 1
        run = Run(
            (first, oscillators(1), oscillators(2)) if rotates else (first, first, first),
            np.array(list(map(self.effort.at, range(self.step, end)))),
            self.effort.peaks,
            coarse,
            judged,
            corrector.under_floors(before) if judged else 0.0,
        )
        corrector.update_floors(before)
        peaks = np.zeros((0, 0, 0)) if self._peaks is None or coarse else self._peaks
        ground = before.copy()
        taken = take_steps(run, corrector.tables, ground, peaks, self._best, self._scores)
        self.step += taken
        self.done = self.step < end
        if taken:
            self.ground, self._peaks = self._as_a_recording(before, ground), None

    def _as_a_recording(self, before: Array, after: Array) -> Array:
        """The step, kept to the band and to the ratio of a pair if the record is a recording."""
        if self.recording is None:
            return after
        if len(after) == 2:  # lowering a pair's peaks takes most from its stronger component
            after = np.sqrt(self._shares / _energy_shares(after)) * after
        after = before + self._confine(after - before)
        after[:, 0] = after[:, -1] = 0
        return after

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
