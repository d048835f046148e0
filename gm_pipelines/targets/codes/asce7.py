"""ASCE 7-16 and 7-22, chapter 16: nonlinear response history analysis."""

from functools import cached_property
from typing import ClassVar

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.codes.base import Code, Limits
from gm_pipelines.targets.codes.rules import ENGINEER, Motions, with_pulses
from gm_pipelines.targets.findings import Finding
from gm_pipelines.targets.spectrum import Spectrum

MCE_OVER_DESIGN = 1.5


class Asce7(Code):
    title = "ASCE 7-16 and 7-22, chapter 16"
    usual_count = 11
    fewest_records = 11
    usual_components = fewest_components = 2
    margin = 1.13
    rotd100 = True
    vertical_band = (0.1, 2.0)
    remarks = ("ASCE 7 lets simulated records only supplement recorded ones, where too few exist.",)
    unchecked: ClassVar[dict[str, str]] = {
        "Modal mass": "The band reaches down to the modes that make up 90% of the mass",
        "Simulated records": "They only supplement recorded motions",
    }
    vertical_limit = 1.0

    @cached_property
    def required(self) -> Spectrum:
        if self.spectrum.level is None:
            raise ValueError(
                "ASCE 7 chapter 16 takes the MCE_R spectrum, 1.5 times the design spectrum. "
                "Say which this one is: give `level` as mce or design."
            )
        return self._as_mce(self.spectrum)

    @cached_property
    def required_vertical(self) -> Spectrum | None:
        return self.vertical and self._as_mce(self.vertical)

    def _as_mce(self, spectrum: Spectrum) -> Spectrum:
        level = spectrum.level or self.spectrum.level
        return spectrum.scaled(MCE_OVER_DESIGN if level == "design" else 1.0)

    @property
    def limits(self) -> Limits:
        """Near a fault the directions are the fault's, and need not be even."""
        directions = None if self.pulse_count else 0.1
        if self.scaled:
            return Limits(0.9, average=1.0, directions=directions)
        return Limits(1.1, directions=directions)

    @property
    def _mean_name(self) -> str:
        return f"{'Scaled' if self.scaled else 'Matched'} suite: mean RotD100, against MCE_R,"

    def average(self, mean: Array) -> Array:
        return mean.mean(-1) / self.required(self.periods).mean()

    def _own_rules(self, motions: Motions) -> list[Finding]:
        rule, requirement = "Near a fault", "Pulses are present, and matching has kept them"
        if not self.pulse_count:
            return [Finding(rule, requirement, ENGINEER)]
        return [with_pulses(rule, requirement, motions, self.pulse_count)]
