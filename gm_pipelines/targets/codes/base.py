"""What every code has: a required spectrum, a band, rules, and a plan for meeting them."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from math import inf
from typing import Any, ClassVar

import numpy as np

from gm_pipelines import limits as input_limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.codes import rules
from gm_pipelines.targets.codes.rules import ENGINEER, Motions, by_part, by_period
from gm_pipelines.targets.findings import Finding, at_least, at_most, failures
from gm_pipelines.targets.measurement import MeasuredMotion
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Target


@dataclass(frozen=True)
class Limits:
    """A code's rules on horizontal spectra, as shares of the required one."""

    #: On the suite's mean: at every period, and on its average over the band.
    lowest: float
    highest: float = inf
    average: float = 0.0
    #: On any one record, at every period.
    each: float = 0.0
    #: How far the mean of either direction may lie from the mean of both.
    directions: float | None = None
    #: Whether the mean PGA must reach the required spectrum's.
    pga: bool = False


@dataclass(frozen=True, eq=False)
class Code:
    """A code's rules for one site and structure.

    `wider_range` extends the band that the structure's periods give. `scaled` says that the
    records were only scaled, not matched. `pulse_count` of them should hold a pulse. `length`, in
    s, and `max_displacement`, in m, are a shake table's.
    """

    spectrum: Spectrum
    vertical: Spectrum | None = None
    structure_periods: tuple[float, ...] = ()
    wider_range: tuple[float, float] | None = None
    scaled: bool = False
    _: KW_ONLY
    pulse_count: int | None = None
    length: float | None = None
    max_displacement: float | None = None

    title: ClassVar[str]
    #: The plan: how many records, of how many components, how far above the required spectrum.
    usual_count: ClassVar[int] = 7
    fewest_records: ClassVar[int] = 3
    usual_components: ClassVar[int] = 2
    fewest_components: ClassVar[int] = 1
    margin: ClassVar[float] = 1.02
    rotd100: ClassVar[bool] = False
    #: The band's ends, over the structure's shortest and longest first-mode period.
    band_factors: ClassVar[tuple[float, float]] = (0.2, 2.0)
    #: A structure's vertical modes are not its horizontal ones, so verticals have their own band.
    vertical_band: ClassVar[tuple[float, float]] = (0.05, 1.0)
    #: The shortest D5-95 and record, in s, and the longest time step, that can pass.
    shortest_duration: ClassVar[float] = 0.0
    #: A D5-95 that is not stated is at least this.
    usual_duration: ClassVar[float] = 0.0
    shortest_record: ClassVar[float] = 0.0
    longest_dt: ClassVar[float] = input_limits.DT_RANGE[1]
    #: Whether the spectrum may have any damping, and whether further ones are judged too.
    any_damping: ClassVar[bool] = False
    further_dampings: ClassVar[bool] = False
    #: Whether each record must follow the spectrum, and not only the suite's mean.
    record_by_record: ClassVar[bool] = False
    #: Of recordings: their least share of a suite, their factors, and how many share an earthquake.
    recorded_share: ClassVar[float] = 0.0
    scale_range: ClassVar[tuple[float, float] | None] = None
    most_per_event: ClassVar[int | None] = None
    #: What a checker should know that no file can show, and the rules that are left to them.
    remarks: ClassVar[tuple[str, ...]] = ()
    unchecked: ClassVar[dict[str, str]] = {}

    def __post_init__(self) -> None:
        for spectrum in filter(None, (self.spectrum, self.vertical)):
            if not (self.any_damping or np.isclose(spectrum.damping, 0.05)):
                raise ValueError(
                    f"{self.title} is checked at 5% damping, "
                    f"but the spectrum is for {100 * spectrum.damping:g}%."
                )
        self._check_table_limits()
        self.required.require(*self.band, self.title)
        if self.limits.pga:
            self.required.require(0, 0, "the rule on the mean PGA")

    @cached_property
    def required(self) -> Spectrum:
        """The horizontal spectrum that the rules speak of."""
        return self.spectrum

    @cached_property
    def required_vertical(self) -> Spectrum | None:
        return self.vertical

    @property
    def limits(self) -> Limits:
        raise NotImplementedError

    def lines(self, vertical: bool) -> tuple[tuple[float, float], tuple[float, ...]]:
        """A band, and the shares of the required spectrum at which the rules draw a line there."""
        if vertical and self.vertical_periods is not self.periods:
            return self.vertical_band, (self.vertical_limit,)
        return self.band, tuple(x for x in (self.limits.lowest, self.limits.highest) if x < inf)

    @cached_property
    def band(self) -> tuple[float, float]:
        ends = [*self._own_band(), *(self.wider_range or ())]
        return round(min(ends), 10), round(max(ends), 10)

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

    def aim(self, spectrum: Spectrum) -> Spectrum:
        """What records are matched to, for a required spectrum."""
        return spectrum.scaled(self.margin)

    @property
    def further_conditions(self) -> dict[str, Any]:
        """What else the pipeline is asked for."""
        return {}

    def check_plan(self, count: int, components: int, dt: float) -> None:
        """Refuse to generate a suite that could not pass."""
        for broken, need in (
            (self.recorded_share, "recordings: select them, and fill the places that are left"),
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
    def pair_measure(self) -> str:
        return "rotd100" if self.rotd100 else "mean"

    def of_pair(self, first: Array, second: Array, rotd100: Array) -> Array:
        """The ordinate that the rules hold against the required spectrum."""
        return rotd100 if self.rotd100 else (first + second) / 2

    def room(self, mean: Array) -> Array:
        """The least margin of the rules on a suite's mean Sa, given (..., `periods`) in m/s²."""
        target, limits = self.required(self.periods), self.limits
        ratios = mean / target
        room = np.minimum(ratios.min(-1) / limits.lowest - 1, 1 - ratios.max(-1) / limits.highest)
        return np.minimum(room, self.average(mean) / limits.average - 1) if limits.average else room

    def judge(self, motions: Motions) -> list[Finding]:
        """Every rule of the code, those that are not checked included."""
        placed = [motion for motion in motions if motion.horizontals]
        copies = rules.copies_among(placed)
        complete = [m for m in placed if len(m.horizontals) >= self.fewest_components]
        repeated = {placed[index] for index in copies}
        return [
            self._count(sum(motion not in repeated for motion in complete)),
            *self._spectra(complete or placed),
            *self._own_rules(motions),
            rules.records_differ(placed, copies),
            rules.components_differ(placed),
            *self._verticals(motions),
            *self._origins(placed),
            *(Finding(*rule, ENGINEER) for rule in self.unchecked.items()),
        ]

    def admits(self, motion: MeasuredMotion) -> bool:
        """Whether it meets the rules that do not depend on the rest of a suite."""
        return not failures([*self._each_record([motion]), rules.components_differ([motion])])

    def objections(self, motion: MeasuredMotion, earlier: Motions) -> list[str]:
        """Why `motion` should be drawn again, and not join the `earlier` ones."""
        so_far = [*earlier, motion]
        findings = [
            *self._each_record([motion]),
            *self._mean_pga(so_far),
            *self._directions(so_far, min(len(so_far) / self.fewest_records, 1)),
        ]
        return [f"{finding.rule.lower()}: {finding.found}" for finding in failures(findings)]

    def _check_table_limits(self) -> None:
        if (self.length, self.max_displacement) != (None, None):
            raise ValueError("`length` and `max_displacement` belong to the code shake-table.")

    def _own_band(self) -> tuple[float, float]:
        if not self.structure_periods:
            raise ValueError(
                f"{self.title} needs the structure's first-mode period: give `structure_periods`, "
                "in s, one for each direction."
            )
        below, above = self.band_factors
        return below * min(self.structure_periods), above * max(self.structure_periods)

    def _own_rules(self, motions: Motions) -> list[Finding]:
        """The code's rules, apart from those that its `limits` and class attributes state."""
        return self._each_record(motions)

    def _each_record(self, motions: Motions) -> list[Finding]:
        """Those of them that a record meets or breaks whatever the others are."""
        return []

    def _count(self, count: int) -> Finding:
        what, least = "pairs" if self.fewest_components > 1 else "records", self.fewest_records
        return at_least(f"Number of {what}", f"At least {least}", least, "{}", [(count, "")])

    def _ordinates(self, motion: MeasuredMotion) -> Array:
        first, *others = motion.horizontals
        sa = self.of_pair(first.own_sa, others[0].own_sa, first.sa) if others else first.sa
        return np.interp(self.periods, first.periods, sa)

    def average(self, mean: Array) -> Array:
        """What `limits.average` is held against."""
        return (mean / self.required(self.periods)).mean(-1)

    def _spectra(self, motions: Motions) -> list[Finding]:
        limits, target, band = self.limits, self.required(self.periods), rules.span(self.periods)
        held = np.array([self._ordinates(motion) for motion in motions])
        ratios, what = held.mean(axis=0) / target, self._mean_name
        findings = [rules.covers("Mean spectrum", what, ratios, self.periods, limits.lowest)]
        if limits.highest < inf:
            requirement = f"{what} at most {limits.highest:.0%} of the target {band}"
            values = by_period(ratios, self.periods)
            findings.append(at_most("Upper limit", requirement, limits.highest, "{:.1%}", values))
        if limits.average:
            requirement = f"{what} at least {limits.average:.0%} of the target on average {band}"
            values = [(float(self.average(held.mean(axis=0))), "")]
            rule = "Mean over the band"
            findings.append(at_least(rule, requirement, limits.average, "{:.1%}", values))
        if limits.each:
            requirement = f"Every record at least {limits.each:.0%} of the target {band}"
            lows = zip((held / target).min(axis=1).tolist(), motions, strict=True)
            values = [(low, f"in {motion.name}") for low, motion in lows]
            findings.append(at_least("Each record", requirement, limits.each, "{:.1%}", values))
        return findings + self._mean_pga(motions) + self._directions(motions)

    @property
    def _mean_name(self) -> str:
        return "Mean of the horizontals"

    def _mean_pga(self, motions: Motions) -> list[Finding]:
        if not self.limits.pga:
            return []
        needed = float(self.required(0)) / GRAVITY
        mean = np.mean([part.measures.pga for part in rules.horizontals_of(motions)]) / GRAVITY
        requirement = f"Mean of the horizontals at least ag·S = {needed:.4g} g"
        return [at_least("Mean PGA", requirement, needed, "{:.4g} g", [(float(mean), "")])]

    def _directions(self, motions: Motions, share: float = 1.0) -> list[Finding]:
        """The `motions` may be only a `share` of a suite, whose rest is taken as even."""
        if not (limit := self.limits.directions):
            return []
        if not (pairs := [motion for motion in motions if len(motion.horizontals) == 2]):
            return []
        first, second = np.sum([[part.own_sa for part in pair.horizontals] for pair in pairs], 0)
        apart = share * np.abs(first - second) / (first + second)
        apart = np.interp(self.periods, pairs[0].components[0].periods, apart)
        requirement = (
            "Away from faults: the mean of the pairs' first components, and that of their second, "
            f"within {limit:.0%} of the mean of all"
        )
        return [at_most("Directions", requirement, limit, "{:.1%}", by_period(apart, self.periods))]

    @property
    def vertical_limit(self) -> float:
        return self.limits.lowest

    def _verticals(self, motions: Motions) -> list[Finding]:
        if not (verticals := rules.verticals_of(motions)):
            return []
        rule, what, target = "Vertical spectrum", "Mean of the verticals", self.required_vertical
        if not target:
            return [Finding(rule, f"{what} covers its target", "no vertical spectrum given")]
        target.require(*self.vertical_band, "the rule on verticals")
        periods = self.vertical_periods
        ratios = rules.mean_sa(verticals, periods) / target(periods)
        return [rules.covers(rule, what, ratios, periods, self.vertical_limit)]

    def _is_recording(self, motion: MeasuredMotion) -> bool:
        """One that names its earthquake, or that the user says was only scaled."""
        return not motion.synthetic and bool(self.scaled or motion.event)

    def _origins(self, motions: Motions) -> list[Finding]:
        findings, natural = [], [motion for motion in motions if not motion.synthetic]
        if self.recorded_share:
            share = sum(map(self._is_recording, motions)) / len(motions)
            requirement = f"At least {self.recorded_share:.0%} are known to be recordings"
            values = [(share, "")]
            findings.append(
                at_least("Recordings", requirement, self.recorded_share, "{:.0%}", values)
            )
        if self.most_per_event and natural:
            findings.append(rules.from_one_earthquake(natural, self.most_per_event))
        if self.scale_range and natural:
            requirement = "Recordings are scaled by {:g} to {:g}".format(*self.scale_range)
            findings.append(
                Finding("Scale factors", requirement, "a record's file does not show it")
            )
        return findings

    def _artificial_durations(self, motions: Motions) -> list[Finding]:
        """The least stationary part and length, for what is not known to be a recording."""
        parts = rules.horizontals_of([m for m in motions if not self._is_recording(m)])
        least = [
            ("Duration", "Stationary part, taken as D5-95,", self.shortest_duration,
             by_part(parts, lambda part: part.measures.significant_duration)),
            ("Length", "Length", self.shortest_record, by_part(parts, lambda part: part.length)),
        ]  # fmt: skip
        whom = "in every horizontal that is not known to be a recording"
        return [
            at_least(rule, f"{what} at least {limit:g} s {whom}", limit, "{:.2f} s", values)
            for rule, what, limit, values in least
            if limit and values
        ]
