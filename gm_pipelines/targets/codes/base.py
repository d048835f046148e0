"""What every code has: a required spectrum, a band, rules, and a plan for meeting them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.copies import SAME, find_copies
from gm_pipelines.targets.findings import Finding, at_least, at_most, failures
from gm_pipelines.targets.measurement import MeasuredComponent, MeasuredMotion
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Target

Motions = Sequence[MeasuredMotion]
ENGINEER = "for the engineer to judge"
# A mean this far above what a rule asks is more likely a slip than a choice.
_FAR_ABOVE = 1.5


@dataclass(frozen=True, eq=False)
class Code(ABC):
    """A code's rules for one site and structure.

    `wider_range` extends the band that the structure's periods give. `scaled` says that the
    records were only scaled, not matched.
    """

    spectrum: Spectrum
    vertical: Spectrum | None = None
    structure_periods: tuple[float, ...] = ()
    wider_range: tuple[float, float] | None = None
    scaled: bool = False

    title: ClassVar[str]
    #: The plan: how many records, of how many components, how far above the required spectrum.
    usual_count: ClassVar[int]
    fewest_records: ClassVar[int]
    usual_components: ClassVar[int]
    fewest_components: ClassVar[int] = 1
    margin: ClassVar[float]
    rotd100: ClassVar[bool] = False
    #: The shortest D5-95 and record, in s, and the longest time step, that can pass.
    shortest_duration: ClassVar[float] = 0.0
    #: A D5-95 that is not stated is at least this.
    usual_duration: ClassVar[float] = 0.0
    shortest_record: ClassVar[float] = 0.0
    longest_dt: ClassVar[float] = limits.DT_RANGE[1]
    #: A structure's vertical modes are not its horizontal ones, so verticals have their own band.
    vertical_band: ClassVar[tuple[float, float]]
    #: What a checker should know that no file can show.
    remarks: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for spectrum in filter(None, (self.spectrum, self.vertical)):
            if not np.isclose(spectrum.damping, 0.05):
                raise ValueError(
                    f"{self.title} is checked at 5% damping, "
                    f"but the spectrum is for {100 * spectrum.damping:g}%."
                )
        self.required.require(*self.band, self.title)

    @cached_property
    def required(self) -> Spectrum:
        """The horizontal spectrum that the rules speak of."""
        return self.spectrum

    @cached_property
    def required_vertical(self) -> Spectrum | None:
        return self.vertical

    @cached_property
    def band(self) -> tuple[float, float]:
        if not self.structure_periods:
            raise ValueError(
                f"{self.title} needs the structure's first-mode period: give `structure_periods`, "
                "in s, one for each direction."
            )
        ends = [0.2 * min(self.structure_periods), 2 * max(self.structure_periods)]
        ends += self.wider_range or ()
        return round(min(ends), 10), max(ends)

    @cached_property
    def periods(self) -> Array:
        """Where the spectral rules are checked: densely, and at the spectrum's own corners."""
        decades = np.log10(self.band[1] / self.band[0])
        dense = np.geomspace(*self.band, max(200, int(100 * decades) + 2))
        corners = self.required.periods if len(self.required.periods) <= len(dense) else dense
        return np.union1d(dense, np.clip(corners, *self.band))

    @cached_property
    def vertical_periods(self) -> Array:
        return np.geomspace(*self.vertical_band, 200)

    @property
    def target(self) -> Target:
        """What to measure for `judge`."""
        periods = (*self.periods, *(self.vertical_periods if self.vertical else ()))
        return Target((self.required,), self.required_vertical, self.band, self.rotd100, periods)

    @property
    def matching_band(self) -> tuple[float, float]:
        """The band to match. It is wider than the rules', since a structure has higher modes."""
        shortest, longest = self.required.band(None, (0.05, 4.0))
        return min(self.band[0], shortest), max(self.band[1], longest)

    @property
    def further_conditions(self) -> dict[str, Any]:
        """What else the pipeline is asked for."""
        return {}

    def check_plan(self, count: int, components: int, dt: float) -> None:
        """Refuse to generate a suite that could not pass."""
        for broken, need in (
            (count < self.fewest_records, f"{self.fewest_records} records or more"),
            (components < self.fewest_components, "pairs of horizontals"),
            (dt > self.longest_dt, f"a time step of {self.longest_dt:g} s or less"),
        ):
            if broken:
                raise ValueError(f"A suite for {self.title} needs {need}.")

    def check_duration(self, duration: float) -> None:
        if duration < self.shortest_duration:
            raise ValueError(
                f"A suite for {self.title} needs a D5-95 of {self.shortest_duration:g} s or more, "
                f"not {duration:.3g} s."
            )

    def duration_to_aim_at(self, duration: float, stated: bool) -> float:
        """D5-95 is met to a tolerance, so even a stated one is kept a little above the least."""
        return max(duration, 1.01 * self.shortest_duration, 0.0 if stated else self.usual_duration)

    @property
    @abstractmethod
    def spectral_limits(self) -> tuple[float, ...]:
        """The shares of the required spectrum at which the rules draw a line."""

    @abstractmethod
    def judge(self, motions: Motions) -> list[Finding]:
        """Every rule of the code, those that are not checked included."""

    def objections(self, motion: MeasuredMotion, earlier: Motions) -> list[str]:
        """Why `motion` should be drawn again, and not join the `earlier` ones."""
        broken = failures(self._judge_candidate(motion, earlier))
        return [f"{finding.rule.lower()}: {finding.found}" for finding in broken]

    def _judge_candidate(self, motion: MeasuredMotion, earlier: Motions) -> list[Finding]:
        return []

    def _mean_spectrum(self, what: str, held: Sequence[MeasuredComponent]) -> Finding:
        """The rule that the mean of `held` stays above the code's share of its spectrum."""
        limit = self.spectral_limits[0]
        return mean_above("Mean spectrum", what, held, self.required, self.periods, limit)

    def _vertical_spectrum(self, motions: Motions, limit: float) -> list[Finding]:
        if not (verticals := [part for m in motions for part in m.components if part.vertical]):
            return []
        rule, what, target = "Vertical spectrum", "Mean of the verticals", self.required_vertical
        if not target:
            return [Finding(rule, f"{what} covers its target", "no vertical spectrum given")]
        target.require(*self.vertical_band, "the rule on verticals")
        return [mean_above(rule, what, verticals, target, self.vertical_periods, limit)]

    def _counts(self, motions: Motions, what: str, requirement: str) -> list[Finding]:
        """The number of motions that are complete, and the rules that nothing is there twice."""
        motions = [motion for motion in motions if motion.horizontals]
        copies = find_copies([m.fingerprint.part(slice(len(m.horizontals))) for m in motions])
        count = sum(
            index not in copies and len(motion.horizontals) >= self.fewest_components
            for index, motion in enumerate(motions)
        )
        repeats = [f"{motions[i].name} repeats {motions[j].name}" for i, j in copies.items()]
        return [
            at_least(f"Number of {what}", requirement, self.fewest_records, "{}", [(count, "")]),
            Finding(
                "Records differ",
                "None is another one scaled, trimmed, resampled, delayed or rotated",
                "; ".join(repeats[:3]) + f", and {len(repeats) - 3} more" * (len(repeats) > 3)
                or "no copies",
                -len(copies) / max(len(motions), 1),
            ),
            components_differ(motions),
        ]


def mean_above(
    rule: str,
    what: str,
    held: Sequence[MeasuredComponent],
    target: Spectrum,
    periods: Array,
    limit: float,
) -> Finding:
    requirement = (
        f"{what} at least {limit:.0%} of the target from {periods[0]:g} to {periods[-1]:g} s"
    )
    if not held:
        return Finding(rule, requirement, "no records")
    ratios = mean_sa(held, periods) / target(periods)
    finding = at_least(rule, requirement, limit, "{:.1%}", by_period(ratios, periods))
    if (average := ratios.mean()) < _FAR_ABOVE * max(limit, 1):
        return finding
    remark = f"on average {average:.1f} times the target, so check the units and the scaling"
    return replace(finding, found=f"{finding.found}; {remark}")


def components_differ(motions: Motions) -> Finding:
    requirement = f"Not one accelerogram twice in a record: correlation at most {SAME} at any lag"
    alike = [(r, f"in {m.name}") for m in motions if (r := m.shifted_correlation) is not None]
    return at_most("Components differ", requirement, SAME, "{:.2f}", alike)


def by_period(values: Array, periods: Array) -> list[tuple[float, str]]:
    return [(float(v), f"at {period:.3g} s") for v, period in zip(values, periods, strict=True)]


def mean_sa(components: Sequence[MeasuredComponent], periods: Array) -> Array:
    return sum((part.sa_at(periods) for part in components), np.zeros(1)) / len(components)


def horizontals_of(motions: Motions) -> list[MeasuredComponent]:
    return [part for motion in motions for part in motion.horizontals]
