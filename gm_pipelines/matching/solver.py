"""The matching loop.

Smooth gains come first. Then, at fixed peak times, each oscillator's peak is linear in the record,
and so, locally, is each condition on its energy. Each step takes the smallest correction that
meets them all, and the best record seen is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines.matching.corrector import Corrector
from gm_pipelines.matching.goals import Restraints, SpectralGoal
from gm_pipelines.matching.shaping import shape
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.oscillator import largest_peaks
from gm_pipelines.targets.target import Energy

# Each oscillator's largest peaks, down to this share of the target, are all held under it.
_PEAKS, _RIVAL = 4, 0.9
_COARSE_STRIDE = 3
# Rows start soft, while peaks still jump about, and stiffen by this factor each step.
_FIRST_SOFTNESS, _LAST_SOFTNESS, _STIFFENING = 0.3, 0.01, 0.7
_OUT_OF_BAND_LOOSENESS = 4.0
_MOMENTUM_RAMP_STEPS = 5
# An error beyond this stiffens its row and, in a rescue, lifts its rivals.
_NOTABLE_ERROR = 0.01
_RESCUE_LIFT, _RESCUE_MOMENTUM, _RESCUE_CYCLE = 2.0, 0.85, 12
_WORST_ERROR_WEIGHT = 0.15


@dataclass(frozen=True)
class Effort:
    """How hard to match. Lift and momentum gain accuracy, and cost likeness to the seed.

    `smoothings` are the widths, in ln frequency, of the rounds of smooth gains. The first
    `coarse_steps` of the `steps` take a share of the oscillators each, with `lift`. A record whose
    worst error is then over `tolerable` is shaken out of its local minimum, up to `most_steps`.
    """

    smoothings: tuple[float, ...] = (0.15, 0.06, 0.03)
    periods_per_decade: float = 220
    coarse_steps: int = 16
    steps: int = 28
    lift: float = 1.0
    momentum: float = 0.85
    tolerable: float = 0.033
    most_steps: int = 100

    def limited_to(self, steps: int | None) -> "Effort":
        return self if steps is None else replace(self, most_steps=steps)

    def lift_and_momentum(self, step: int) -> tuple[float, float]:
        if step < self.steps:
            lift = self.lift * (step < self.coarse_steps)
            return lift, self.momentum * min(1, step / _MOMENTUM_RAMP_STEPS)
        shaking = (step - self.steps) % _RESCUE_CYCLE < _RESCUE_CYCLE / 2
        return _RESCUE_LIFT * shaking, _RESCUE_MOMENTUM


# For a smooth spectrum, a record's own jagged one, and a user's recording that must keep its look.
DESIGN = Effort()
RECORDED = Effort(
    periods_per_decade=60, coarse_steps=0, steps=10, momentum=0.5, tolerable=0.2, most_steps=40
)
GENTLE = Effort((0.3, 0.2), steps=36, lift=0.0, momentum=0.6, tolerable=0.04, most_steps=200)


def match(
    seed: Array,
    dt: float,
    spectral: SpectralGoal,
    energies: Sequence[Energy],
    effort: Effort,
    restraints: Restraints,
) -> Array:
    """Adjust `seed` (components, samples). The spectrum of two components is their RotD100."""
    ground, onsets = shape(seed, dt, spectral, energies, effort.smoothings)
    corrector = Corrector(ground, dt, spectral, energies, onsets, restraints)
    best, best_cost, best_worst = ground, np.inf, np.inf
    for step in range(effort.most_steps + 1):
        coarse = step < min(effort.coarse_steps, effort.most_steps)
        active = spectral.share(_COARSE_STRIDE if coarse else 1, step)
        goal = spectral.subset(active)
        rivals = _RIVAL * goal.upper
        peaks = largest_peaks(ground, dt, goal.periods, goal.damping, _PEAKS, rivals)
        errors = np.abs(goal.errors(peaks[:, 0, 0]))
        looseness = np.where(goal.in_band, 1.0, _OUT_OF_BAND_LOOSENESS)
        mean, worst = errors[goal.in_band].mean(), (errors / looseness).max()
        if not coarse:
            cost = mean + _WORST_ERROR_WEIGHT * worst + corrector.misfit(ground)
            if cost < best_cost:
                best, best_cost, best_worst = ground, cost, worst
            done = step >= effort.steps and best_worst < effort.tolerable
            if done or step == effort.most_steps:
                break

        softness = max(_FIRST_SOFTNESS * _STIFFENING**step, _LAST_SOFTNESS) * looseness
        softness /= 1 + np.minimum(errors / max(_NOTABLE_ERROR, 2 * mean), 3) ** 2
        lift, momentum = effort.lift_and_momentum(step)
        lifts = lift * (coarse | (errors > _NOTABLE_ERROR))
        bounds = np.column_stack([goal.lower, goal.upper, rivals, softness, lifts])
        ground = corrector.step(ground, peaks, bounds, active, momentum)
    return corrector.settle(best)
