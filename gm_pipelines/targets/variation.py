"""One target for each record of a suite whose records differ in spectrum, duration or pulse."""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.draws import Draws
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.target import Target

# Recorded verticals shake this much longer than their horizontals.
_VERTICAL_LONGER = 1.15
# A drawn pulse's period may lie this far beyond the band.
_PULSE_REACH = 1.3


def record_targets(
    request: SuiteRequest, target: Target, seed: int, duration_deviation: float
) -> Callable[[int], Target]:
    """What gives each row's target. `target` is the request's, with its median duration.

    `duration_deviation`, of ln D5-95, serves a spectrum that states none.
    """
    if target.fit not in ("mean", "drawn"):
        return lambda row: target
    random, spectrum = np.random.default_rng(seed), target.horizontal[0]
    median, rules, pulses = target.energy.duration, request.rules, request.pulses
    draws = None
    if target.fit == "drawn":
        draws = Draws(spectrum, request.count, seed, target.period_range, median)
    if spectrum.scatter:
        duration_deviation = spectrum.scatter.duration_deviation
    durations = median * np.exp(duration_deviation * _normal_scores(request.count, random))
    periods = np.zeros(request.count)
    if pulses:
        drawn = pulses.period * np.exp(pulses.deviation * _normal_scores(pulses.count, random))
        longest = min(_PULSE_REACH * target.period_range[1], limits.PULSE_RANGE[1])
        rows = np.arange(pulses.count)
        if request.count > limits.BLOCK_RECORDS:  # each block needs records that have none
            rows = rows * request.count // max(pulses.count, 1)
        periods[rows] = drawn.clip(limits.PULSE_RANGE[0], longest)

    def target_of(row: int) -> Target:
        draw = draws[row] if draws else None
        own = replace(target, draw=draw, pulse_period=float(periods[row]) if pulses else None)
        if request.fixes_duration:
            return own
        duration = draw.significant_duration if draw else durations[row]
        duration = rules.duration_to_aim_at(duration, stated=False) if rules else duration
        across, upward = np.clip([duration, _VERTICAL_LONGER * duration], *limits.DURATION_RANGE)
        return own.with_duration(float(across), request.vertical_duration or float(upward))

    return target_of


def _normal_scores(count: int, random: np.random.Generator) -> Array:
    """Evenly spread quantiles in a random order, so that a small suite has the right median."""
    return random.permutation([NormalDist().inv_cdf((k + 0.5) / count) for k in range(count)])
