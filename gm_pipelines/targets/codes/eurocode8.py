"""EN 1998-1:2004, 3.2.3.1.2: artificial accelerograms."""

import numpy as np

from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.codes.base import (
    Code,
    Motions,
    count_different,
    horizontals_of,
    verticals_of,
)
from gm_pipelines.targets.findings import Finding, at_least, at_most
from gm_pipelines.targets.measurement import MeasuredMotion

# Two horizontals as alike as this are the same accelerogram, scaled, reversed or delayed.
_SAME_RECORD = 0.95


class Eurocode8(Code):
    title = "EN 1998-1:2004, 3.2.3.1.2"
    usual_count = 7
    fewest_records = 3
    usual_components = 2
    margin = 1.02
    shortest_duration = 10.0
    usual_duration = 11.0
    spectral_limits = (0.9,)

    def judge(self, motions: Motions) -> list[Finding]:
        horizontals, verticals = horizontals_of(motions), verticals_of(motions)
        use = "mean" if count_different(motions) >= self.usual_count else "worst"
        count = "At least 3; at least 7 to design on the mean response"
        findings = [
            self._count(motions, "records", count, f", so design on the {use}"),
            self._mean_spectrum("Mean spectrum", "Mean of the horizontals", horizontals),
            self._mean_pga(motions),
            self._duration(motions),
            self._horizontals_differ(motions),
        ]
        if verticals:
            findings.append(
                self._mean_spectrum("Vertical spectrum", "Mean of the verticals", verticals)
            )
        site = "Duration consistent with the magnitude and the other features of the event"
        return [*findings, Finding("Fit to the event", site, "for the engineer to judge")]

    def _judge_candidate(self, motion: MeasuredMotion, earlier: Motions) -> list[Finding]:
        return [self._duration([motion]), self._mean_pga([*earlier, motion])]

    def _mean_pga(self, motions: Motions) -> Finding:
        needed = float(self.required(0)) / GRAVITY
        mean = np.mean([part.measures.pga for part in horizontals_of(motions)]) / GRAVITY
        requirement = f"Mean of the horizontals at least ag·S = {needed:.4g} g"
        return at_least("Mean PGA", requirement, needed, "{:.4g} g", [(float(mean), "")])

    def _duration(self, motions: Motions) -> Finding:
        return at_least(
            "Duration",
            "Stationary part, taken as D5-95, at least 10 s in every horizontal",
            self.shortest_duration,
            "{:.2f} s",
            ((c.measures.significant_duration, f"in {c.name}") for c in horizontals_of(motions)),
        )

    def _horizontals_differ(self, motions: Motions) -> Finding:
        rule = "Horizontals differ"
        requirement = f"Not one accelerogram twice: correlation at most {_SAME_RECORD} at any lag"
        alike = [
            (motion.shifted_correlation, f"in {motion.name}")
            for motion in motions
            if motion.shifted_correlation is not None
        ]
        if not alike:
            return Finding(rule, requirement, "no pairs")
        return at_most(rule, requirement, _SAME_RECORD, "{:.2f}", alike)
