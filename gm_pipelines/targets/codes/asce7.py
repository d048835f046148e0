"""ASCE 7-16 and 7-22, chapter 16: nonlinear response history analysis."""

from functools import cached_property

import numpy as np

from gm_pipelines.targets.codes.base import ENGINEER, Code, Motions, by_period, mean_sa
from gm_pipelines.targets.findings import Finding, at_least, at_most
from gm_pipelines.targets.measurement import MeasuredMotion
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
    def spectral_limits(self) -> tuple[float, ...]:
        return (0.9,) if self.scaled else (1.1,)

    def judge(self, motions: Motions) -> list[Finding]:
        pairs = [motion for motion in motions if len(motion.horizontals) == 2]
        what = f"{'Scaled' if self.scaled else 'Matched'} suite: mean RotD100, against MCE_R,"
        count, *differ = self._counts(motions, "pairs", "At least 11 pairs of horizontals")
        findings = [count, self._mean_spectrum(what, [pair.components[0] for pair in pairs])]
        if pairs:
            findings += [self._on_average(pairs)] * self.scaled + [self._directions(pairs)]
        unchecked = {
            "Modal mass": "The band reaches down to the modes that make up 90% of the mass",
            "Simulated records": "They only supplement recorded motions",
            "Near a fault": "Pulses are present, and matching has kept them",
        }
        return [
            *findings,
            *differ,
            *self._vertical_spectrum(motions, 1.0),
            *(Finding(*rule, ENGINEER) for rule in unchecked.items()),
        ]

    def _judge_candidate(self, motion: MeasuredMotion, earlier: Motions) -> list[Finding]:
        pairs = [*earlier, motion]
        return [self._directions(pairs, min(len(pairs) / self.fewest_records, 1))]

    def _on_average(self, pairs: Motions) -> Finding:
        mean = mean_sa([pair.components[0] for pair in pairs], self.periods)
        ratio = float(mean.mean() / self.required(self.periods).mean())
        requirement = "Scaled suite: mean RotD100, averaged over the band, at least the target's"
        return at_least("Mean over the band", requirement, 1.0, "{:.1%}", [(ratio, "")])

    def _directions(self, pairs: Motions, share: float = 1.0) -> Finding:
        """16.2.4. The `pairs` may be only a `share` of a suite, whose rest is taken as even."""
        first, second = np.sum([[part.own_sa for part in pair.horizontals] for pair in pairs], 0)
        apart = share * np.abs(first - second) / (first + second)
        apart = np.interp(self.periods, pairs[0].target.periods, apart)
        requirement = (
            "Away from faults: the mean of the pairs' first components, and that of their second, "
            "within 10% of the mean of all"
        )
        return at_most("Directions", requirement, 0.1, "{:.1%}", by_period(apart, self.periods))
