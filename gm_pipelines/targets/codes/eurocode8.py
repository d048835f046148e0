"""EN 1998-1:2004, 3.2.3.1: artificial, recorded and simulated accelerograms."""

from dataclasses import replace

import numpy as np

from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.codes.base import ENGINEER, Code, Motions, horizontals_of
from gm_pipelines.targets.findings import Finding, at_least
from gm_pipelines.targets.measurement import MeasuredMotion


class Eurocode8(Code):
    title = "EN 1998-1:2004, 3.2.3.1.2"
    usual_count = 7
    fewest_records = 3
    usual_components = 2
    margin = 1.02
    shortest_duration = 10.0
    usual_duration = 11.0
    spectral_limits = (0.9,)
    #: TB to TD of the vertical spectrum.
    vertical_band = (0.05, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.required.require(0, 0, "Eurocode 8's rule on the mean PGA")

    def judge(self, motions: Motions) -> list[Finding]:
        enough = "At least 3; at least 7 to design on the mean response"
        count, *differ = self._counts(motions, "records", enough)
        if count.passed:
            use = "mean" if int(count.found) >= self.usual_count else "worst"
            count = replace(count, found=f"{count.found}, so design on the {use}")
        site = "Duration consistent with the magnitude and the other features of the event"
        return [
            count,
            self._mean_spectrum("Mean of the horizontals", horizontals_of(motions)),
            self._mean_pga(motions),
            *self._duration(motions),
            *differ,
            *self._vertical_spectrum(motions, self.spectral_limits[0]),
            Finding("Fit to the event", site, ENGINEER),
        ]

    def _judge_candidate(self, motion: MeasuredMotion, earlier: Motions) -> list[Finding]:
        return [*self._duration([motion]), self._mean_pga([*earlier, motion])]

    def _mean_pga(self, motions: Motions) -> Finding:
        needed = float(self.required(0)) / GRAVITY
        mean = np.mean([part.measures.pga for part in horizontals_of(motions)]) / GRAVITY
        requirement = f"Mean of the horizontals at least ag·S = {needed:.4g} g"
        return at_least("Mean PGA", requirement, needed, "{:.4g} g", [(float(mean), "")])

    def _duration(self, motions: Motions) -> list[Finding]:
        """A recording is one that names its earthquake, or that the user says was only scaled."""
        artificial = horizontals_of([m for m in motions if not (self.scaled or m.event)])
        durations = [(part.measures.significant_duration, f"in {part.name}") for part in artificial]
        requirement = (
            "Stationary part, taken as D5-95, at least 10 s in every horizontal "
            "that is not known to be a recording"
        )
        if not durations:
            return []
        return [at_least("Duration", requirement, self.shortest_duration, "{:.2f} s", durations)]
