"""Adjusting a recording to a target spectrum, keeping its character and its Husid curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.matching.goals import EnergyGoal
from gm_pipelines.physics.matching.solver import GENTLE
from gm_pipelines.physics.processing import correct_baseline
from gm_pipelines.physics.record import Record
from gm_pipelines.targets.assessment import Assessment
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.fit import Target
from gm_pipelines.targets.motion_request import DESIGN_BAND, checked_band, checked_steps
from gm_pipelines.targets.spectrum import Spectrum

_HUSID_BINS = 20


@dataclass(frozen=True, eq=False)
class MatchedRecord:
    """The adjusted record, how it meets the target, and its correlation with the recording."""

    record: Record
    assessment: Assessment
    correlation: float


def match_record(
    record: Record,
    spectrum: Spectrum,
    period_range: Sequence[float] = DESIGN_BAND,
    max_matching_steps: int | None = None,
) -> MatchedRecord:
    """Match `record` over `period_range`. One that meets the target already is left as it is."""
    husid = HusidCurve.from_record(record)
    limits.within("The record's length", husid.length, (1, limits.MAX_SECONDS), "s")
    limits.within("The record's time step", record.dt, (1e-4, 0.05), "s")
    measures = intensity_measures(record.acceleration, record.dt)
    times = np.r_[0, husid.arrival(np.arange(1, _HUSID_BINS) / _HUSID_BINS), husid.length]
    energy = EnergyGoal(measures.significant_duration, measures.onset, husid=(times, husid(times)))
    effort = GENTLE.limited_to(checked_steps(max_matching_steps))
    target = Target(spectrum, checked_band(period_range), record.dt, (energy,), effort)

    ground = record.acceleration[None]
    assessment = target.assess(ground)
    if not assessment.converged:
        ground = target.match(correct_baseline(ground, record.dt))
        assessment = target.assess(ground)
    correlation = float(np.corrcoef(ground[0], record.acceleration)[0, 1])
    return MatchedRecord(replace(record, acceleration=ground[0]), assessment, correlation)
