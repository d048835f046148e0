"""What a request asks of a selection, and whether some records give it."""

from collections.abc import Iterable

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.suites.selection.criteria import USUAL_SCALE_RANGE, Criteria
from gm_pipelines.suites.selection.mean import MeanGoal
from gm_pipelines.suites.selection.scatter import ScatterGoal
from gm_pipelines.suites.selection.spectra import Spectra, spectra_of
from gm_pipelines.targets.findings import Finding
from gm_pipelines.targets.request import SuiteRequest

Goal = MeanGoal | ScatterGoal

_SCATTER_PERIODS = 48


def goal_of(request: SuiteRequest, criteria: Criteria) -> Goal:
    code, spectrum, components = request.rules, request.spectrum, request.component_count
    assert spectrum
    scales = criteria.scale_range or (code and code.scale_range) or USUAL_SCALE_RANGE
    if code and (own := code.scale_range) and not own[0] <= scales[0] <= scales[1] <= own[1]:
        raise ValueError(f"{code.title} allows no `scale_range` beyond {own[0]:g} to {own[1]:g}.")
    target = code.target if code else request.target
    vertical = target.vertical if components == 3 else None
    if components == 3 and not vertical:
        raise ValueError("This spectrum has no vertical: give `vertical_spectrum`.")
    if code:
        upward = code.vertical_periods if vertical else np.zeros(0)
        return MeanGoal(code.required, code.periods, components, scales, code, vertical, upward)
    if spectrum.conditioning_period is not None:
        if request.count < 2:
            raise ValueError(
                "A conditional spectrum has a scatter: give `num_records`, such as 40."
            )
        band = np.geomspace(*target.period_range, _SCATTER_PERIODS)
        return ScatterGoal(spectrum, band, components, scales, target.rotd100, vertical)
    upward = target.band[target.band <= max(1.0, target.band[0])] if vertical else np.zeros(0)
    return MeanGoal(
        spectrum, target.band, components, scales, None, vertical, upward, target.rotd100
    )


def measured(goal: Goal, motions: Iterable[Recording]) -> Spectra:
    sa = [spectra_of(motion, goal.periods, goal.spectrum.damping) for motion in motions]
    return Spectra(goal.periods, np.array(sa))


def judge_selection(request: SuiteRequest, motions: Iterable[Recording]) -> list[Finding]:
    """What a selection promises where no code's rules say."""
    if request.rules:
        return []
    goal = goal_of(request, Criteria())
    return goal.findings(goal.rows(measured(goal, motions)))
