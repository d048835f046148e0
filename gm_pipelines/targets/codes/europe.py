"""Eurocode 8 in both generations, Italy's NTC 2018 and Türkiye's TBDY 2018."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.codes.base import Code, Limits
from gm_pipelines.targets.codes.rules import Motions
from gm_pipelines.targets.findings import Finding

_FIT_TO_THE_EVENT = {
    "Fit to the event": "Duration consistent with the magnitude and the other features of the event"
}


class Eurocode8(Code):
    title = "EN 1998-1:2004, 3.2.3.1.2"
    limits = Limits(0.9, pga=True)
    shortest_duration = 10.0
    usual_duration = 11.0
    unchecked = _FIT_TO_THE_EVENT

    def _each_record(self, motions: Motions) -> list[Finding]:
        return self._artificial_durations(motions)

    def _count(self, count: int) -> Finding:
        finding = super()._count(count)
        use = f", so design on the {'mean' if count >= self.usual_count else 'worst'}"
        requirement = "At least 3; at least 7 to design on the mean response"
        return replace(
            finding, requirement=requirement, found=f"{count}{use * bool(finding.passed)}"
        )


class Eurocode8AnnexD(Code):
    title = "EN 1998-1-1:2024, Annex D"
    limits = Limits(0.75, 1.3, average=0.95, each=0.5)
    fewest_records = 7
    margin = 1.0
    band_factors = (0.2, 1.5)
    scale_range = (0.5, 2.0)
    unchecked = _FIT_TO_THE_EVENT
    remarks = (
        "These are Annex D's rules for recorded motions. Any that it has for artificial or matched "
        "ones, or for pairs, are not checked.",
    )


class Ntc2018(Code):
    title = "NTC 2018, 3.2.3.6"
    shortest_duration = 10.0
    usual_duration = 11.0
    shortest_record = 25.0
    unchecked: ClassVar[dict[str, str]] = _FIT_TO_THE_EVENT | {
        "Use": "No artificial records in the dynamic analysis of geotechnical systems"
    }

    @property
    def limits(self) -> Limits:
        return Limits(0.9, 1.3) if self.scaled else Limits(0.9)

    def _own_band(self) -> tuple[float, float]:
        """That of the ultimate limit states, which holds those of the others."""
        return 0.15, max(2.0, super()._own_band()[1])

    def _each_record(self, motions: Motions) -> list[Finding]:
        return self._artificial_durations(motions)


class Tbdy2018(Code):
    title = "TBDY 2018, 2.5"
    limits = Limits(1.0)
    usual_count = fewest_records = 11
    margin = 1.05
    band_factors = (0.2, 1.5)
    most_per_event = 3

    @property
    def pair_measure(self) -> str:
        return "srss" if self.scaled else "mean"

    def of_pair(self, first: Array, second: Array, rotd100: Array) -> Array:
        return np.hypot(first, second) / 1.3 if self.scaled else (first + second) / 2

    def _own_band(self) -> tuple[float, float]:
        """Matched records must cover "all periods", which is taken as 0.05 s to TL."""
        shortest, longest = super()._own_band()
        return (shortest, longest) if self.scaled else (min(shortest, 0.05), max(longest, 6.0))

    @property
    def _mean_name(self) -> str:
        if self.scaled:
            return "Scaled suite: mean of single components, or of pairs' SRSS over 1.3,"
        return "Matched suite: mean of the horizontals"
