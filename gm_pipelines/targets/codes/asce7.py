"""ASCE 7-16 and 7-22, chapter 16: nonlinear response history analysis."""

from functools import cached_property

from gm_pipelines.targets.codes.base import Code, Motions, verticals_of
from gm_pipelines.targets.findings import Finding
from gm_pipelines.targets.spectrum import Spectrum

MCE_OVER_DESIGN = 1.5


class Asce7(Code):
    title = "ASCE 7-16 and 7-22, chapter 16"
    usual_count = 11
    fewest_records = 11
    usual_components = 2
    margin = 1.13
    rotd100 = True
    remarks = (
        "ASCE 7 lets simulated records only supplement recorded ones, where too few exist.",
        "Near a fault, ASCE 7 allows spectral matching only if it keeps the velocity pulse. "
        "Records made by gm-pipelines are not given one.",
    )

    @cached_property
    def required(self) -> Spectrum:
        if self.spectrum.level is None:
            raise ValueError(
                "ASCE 7 chapter 16 takes the MCE_R spectrum, 1.5 times the design spectrum. "
                "Say which this one is: --level mce or --level design (level= in Python)."
            )
        return self.spectrum.scaled(self._to_mce)

    @cached_property
    def required_vertical(self) -> Spectrum | None:
        if not self.vertical:
            return None
        level = self.vertical.level or self.spectrum.level
        return self.vertical.scaled(MCE_OVER_DESIGN if level == "design" else 1.0)

    @property
    def _to_mce(self) -> float:
        return MCE_OVER_DESIGN if self.spectrum.level == "design" else 1.0

    @property
    def spectral_limits(self) -> tuple[float, ...]:
        return (0.9,) if self.scaled else (1.1,)

    def judge(self, motions: Motions) -> list[Finding]:
        pairs = [motion for motion in motions if len(motion.horizontals) == 2]
        what = f"{'Scaled' if self.scaled else 'Matched'} suite: mean RotD100, against MCE_R,"
        findings = [
            self._count(pairs, "pairs", "At least 11 pairs of horizontal components"),
            self._mean_spectrum("Mean spectrum", what, [pair.components[0] for pair in pairs]),
        ]
        unchecked = {
            "Modal mass": "The band reaches down to the modes that make up 90% of the mass",
            "Simulated records": "They only supplement recorded motions",
            "Near a fault": "Pulses are present, and matching has kept them",
        }
        if verticals_of(motions):
            unchecked["Vertical spectrum"] = "The verticals cover their target"
        judged_elsewhere = "for the engineer to judge"
        return findings + [Finding(*rule, judged_elsewhere) for rule in unchecked.items()]
