"""What every code has: a required spectrum, a band, rules, and a plan for meeting them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.findings import Finding, at_least, failures
from gm_pipelines.targets.measurement import Goal, MeasuredComponent, MeasuredMotion
from gm_pipelines.targets.spectrum import Spectrum

Motions = Sequence[MeasuredMotion]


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
    margin: ClassVar[float]
    rotd100: ClassVar[bool] = False
    #: The shortest D5-95 and record, in s, and the longest time step, that can pass.
    shortest_duration: ClassVar[float] = 0.0
    #: A D5-95 that is not stated is at least this.
    usual_duration: ClassVar[float] = 0.0
    shortest_record: ClassVar[float] = 0.0
    longest_dt: ClassVar[float] = limits.DT_RANGE[1]
    #: What a checker should know that no file can show.
    remarks: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for period in self.structure_periods:
            limits.within("The structure's period", period, (0.05, 10.0), "s")
        for spectrum in filter(None, (self.spectrum, self.vertical)):
            if not np.isclose(spectrum.damping, 0.05):
                raise ValueError(
                    f"{self.title} is checked at 5% damping, "
                    f"but the spectrum is for {100 * spectrum.damping:g}%."
                )
        _ = self.band, self.required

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
                f"{self.title} needs the structure's first-mode period: give --t1 SECONDS, "
                "once for each direction (structure_periods= in Python)."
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

    @property
    def goal(self) -> Goal:
        """What to measure for `judge`."""
        spectra = (self.required,)
        return Goal(spectra, self.required_vertical, self.band, self.rotd100, tuple(self.periods))

    @property
    def matching_band(self) -> tuple[float, float]:
        """The band to match. It is wider than the rules', since a structure has higher modes."""
        return min(self.band[0], 0.05), max(self.band[1], 4.0)

    @property
    def further_conditions(self) -> dict[str, Any]:
        """What else the pipeline is asked for."""
        return {}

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

    def _mean_spectrum(self, rule: str, what: str, held: Sequence[MeasuredComponent]) -> Finding:
        """The rule that the mean of `held` stays above the code's share of its spectrum."""
        limit, (shortest, longest) = self.spectral_limits[0], self.band
        requirement = (
            f"{what} at least {limit:.0%} of the target from {shortest:g} to {longest:g} s"
        )
        target = self.required_vertical if held and held[0].vertical else self.required
        if not held or not target:
            return Finding(
                rule, requirement, "no vertical spectrum given" if held else "no records"
            )
        ratios = mean_sa(held, self.periods) / target(self.periods)
        places = [f"at {period:.3g} s" for period in self.periods]
        return at_least(
            rule, requirement, limit, "{:.1%}", zip(ratios.tolist(), places, strict=True)
        )

    def _count(self, motions: Motions, what: str, requirement: str, remark: str = "") -> Finding:
        different = count_different(motions)
        copies = f" ({len(motions) - different} more are copies)" * (different < len(motions))
        form = "{}" + copies + remark * (different >= self.fewest_records)
        return at_least(
            f"Number of {what}", requirement, self.fewest_records, form, [(different, "")]
        )


def mean_sa(components: Sequence[MeasuredComponent], periods: Array) -> Array:
    return sum((part.sa_at(periods) for part in components), np.zeros(1)) / len(components)


def horizontals_of(motions: Motions) -> list[MeasuredComponent]:
    return [part for motion in motions for part in motion.horizontals]


def verticals_of(motions: Motions) -> list[MeasuredComponent]:
    return [part for motion in motions for part in motion.components if part.vertical]


def count_different(motions: Motions) -> int:
    """Motions with a horizontal, less those that only repeat another's, scaled or reversed."""

    def shape(part: MeasuredComponent) -> tuple[float, ...]:
        known = part.measures
        return known.significant_duration, known.duration_5_75, known.cav / known.pga

    shapes = np.array(sorted(min(map(shape, m.horizontals)) for m in motions if m.horizontals))
    repeats = np.isclose(shapes[1:], shapes[:-1], rtol=1e-4, atol=0).all(axis=-1)
    return len(shapes) - int(repeats.sum()) if len(shapes) else 0
