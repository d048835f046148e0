"""A run of the solver's steps as one kernel, so that other threads have Python to themselves."""

from typing import NamedTuple

import numpy as np

from gm_pipelines.matching.corrector import Tables, change, energy_misfit
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import kernel
from gm_pipelines.physics.oscillator import largest_peaks

_OUT_OF_BAND_LOOSENESS = 4.0
# An error beyond this stiffens its row and, in a rescue, lifts its rivals.
_NOTABLE_ERROR = 0.01
_WORST_ERROR_WEIGHT = 0.3


class Oscillators(NamedTuple):
    """Those of a `SpectralGoal`, with what `largest_peaks` and `peak_rows` need of each."""

    target: Array
    lower: Array
    upper: Array
    in_band: Array
    periods: Array
    dampings: Array
    rivals: Array
    ends: Array
    layout: Array


class Run(NamedTuple):
    """Steps that take turns among three sets of oscillators.

    For each, `schedule` has the rows' softness, the lift, the momentum, and the worst error under
    which the match is done. `penalty` is added to the cost of a record.
    """

    turns: tuple[Oscillators, Oscillators, Oscillators]
    schedule: Array
    peaks: int
    coarse: bool
    keeps_best: bool
    penalty: float


@kernel
def take_steps(
    run: Run, tables: Tables, ground: Array, peaks: Array, best: Array, scores: Array
) -> int:
    """Correct `ground` in place, and return how many steps came before the match was done.

    `peaks` are those of the ground, or empty. `best` is kept up to date, and so are its `scores`:
    its cost and its worst error.
    """
    for step in range(len(run.schedule)):
        own = run.turns[step % len(run.turns)]
        softness, lift, momentum, tolerable = run.schedule[step]
        if step or not len(peaks):
            peaks = largest_peaks(
                ground, tables.dt, own.periods, own.dampings, run.peaks, own.rivals, own.ends
            )
        bounds, mean, worst = _bounds(peaks, own, softness, lift, run.coarse)
        if run.keeps_best:
            cost = mean + _WORST_ERROR_WEIGHT * worst + energy_misfit(tables, ground) + run.penalty
            if cost < scores[0]:
                scores[0], scores[1] = cost, worst
                for c in range(len(ground)):
                    for n in range(ground.shape[1]):
                        best[c, n] = ground[c, n]
        if scores[1] < tolerable:
            return step
        correction = change(tables, ground, peaks, bounds, own.layout, momentum)
        for c in range(len(ground)):
            for n in range(1, ground.shape[1] - 1):
                ground[c, n] += correction[c, n]
    return len(run.schedule)


@kernel
def _bounds(
    peaks: Array, oscillators: Oscillators, softness: float, lift: float, coarse: bool
) -> tuple[Array, float, float]:
    """The `bounds` of `projection.peak_rows`, then the mean error in the band and the worst."""
    target, lower, upper, in_band = oscillators[:4]
    errors, bounds = np.empty(len(target)), np.empty((len(target), 5))
    total, count, worst = 0.0, 0, 0.0
    for k in range(len(target)):
        errors[k] = max(lower[k] - peaks[k, 0, 0], peaks[k, 0, 0] - upper[k], 0.0) / target[k]
        total, count = total + errors[k] * in_band[k], count + in_band[k]
    for k in range(len(target)):
        looseness = 1.0 if in_band[k] else _OUT_OF_BAND_LOOSENESS
        worst = max(worst, errors[k] / looseness)
        urgency = min(errors[k] / max(_NOTABLE_ERROR, 2 * total / count), 3.0)
        bounds[k, 0], bounds[k, 1], bounds[k, 2] = lower[k], upper[k], oscillators.rivals[k]
        bounds[k, 3] = softness * looseness / (1 + urgency**2)
        bounds[k, 4] = lift if coarse or errors[k] > _NOTABLE_ERROR else 0.0
    return bounds, total / count, worst
