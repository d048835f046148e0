"""US NRC Standard Review Plan 3.7.1: one set of components (option 1), or several (option 2)."""

from collections.abc import Mapping
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.codes.base import Code, Limits
from gm_pipelines.targets.codes.power import target_power
from gm_pipelines.targets.codes.rules import Motions, Parts, by_part, components_of, mean_sa
from gm_pipelines.targets.findings import Finding, at_least, at_most
from gm_pipelines.targets.measurement import MeasuredComponent
from gm_pipelines.targets.strong_phase import POWER_FREQUENCIES, StrongPhaseGoal

_SHORTEST_STRONG_PHASE = 6.0
# Approach 1's frequencies in Hz: up to each of these, in these steps.
_STEPS = {3.0: 0.1, 3.6: 0.15, 5.0: 0.2, 8.0: 0.25, 15.0: 0.5, 18.0: 1.0, 22.0: 2.0, 34.0: 3.0}


class Srp371(Code):
    title = "US NRC SRP 3.7.1, option 1, approach 2"
    limits = Limits(0.9, 1.3)
    usual_count = fewest_records = 1
    usual_components = 3
    fewest_components = 2
    margin = 1.08
    shortest_duration = 8.0
    usual_duration = 12.0
    shortest_record = 20.0
    longest_dt = 0.01
    record_by_record = True
    band = (0.02, 10.0)
    unchecked: ClassVar[dict[str, str]] = {
        "Fit to the event": "Durations and the ratios PGV/PGA and PGA·PGD/PGV² suit the "
        "controlling events"
    }

    @cached_property
    def periods(self) -> Array:
        """From 0.1 to 50 Hz, 100 points a decade."""
        return np.geomspace(*self.band, 271)

    @cached_property
    def vertical_periods(self) -> Array:
        return self.periods

    @property
    def matching_band(self) -> tuple[float, float]:
        """The rules keep their own frequencies, even where more are matched."""
        ends = [*self.band, *(self.wider_range or ())]
        return self.required.band((min(ends), max(ends)), self.band)

    @property
    def further_conditions(self) -> dict[str, Any]:
        """The full target power, where 80% would pass, since checkers' windows differ."""
        least, (power, *upward) = 1.08 * _SHORTEST_STRONG_PHASE, self._target_powers
        vertical = StrongPhaseGoal(least, upward[0]) if upward else None
        return {"strong_phase": StrongPhaseGoal(least, power, vertical=vertical)}

    def _count(self, count: int) -> Finding:
        requirement = f"At least {self.fewest_records}, each with both horizontals"
        return at_least("Number of sets", requirement, self.fewest_records, "{}", [(count, "")])

    def _spectra(self, motions: Motions) -> list[Finding]:
        return []

    def _verticals(self, motions: Motions) -> list[Finding]:
        verticals = any(part.vertical for part in components_of(motions))
        if verticals and self.vertical:
            return []
        why = "no vertical spectrum given" if verticals else "no vertical component"
        return [Finding("Vertical spectrum", "The same rules, for the vertical", why)]

    def _each_record(self, motions: Motions) -> list[Finding]:
        singly = {part.name: [part] for part in components_of(motions)}
        return self._each_set(motions) + self._response_and_power(singly)

    def _each_set(self, motions: Motions) -> list[Finding]:
        parts = components_of(motions)
        sizes = [(len(motion.horizontals), f"in {motion.name}") for motion in motions]
        steps, lengths = by_part(parts, lambda p: p.dt), by_part(parts, lambda p: p.length)
        strong, least = by_part(parts, lambda p: p.measures.duration_5_75), _SHORTEST_STRONG_PHASE
        findings = [
            at_least("Horizontals", "Two in every set", self.fewest_components, "{}", sizes),
            at_most("Time step", "At most 0.01 s", self.longest_dt, "{:g} s", steps),
            at_least("Length", "At least 20 s", self.shortest_record, "{:.2f} s", lengths),
            at_least("Strong duration", "D5-75 at least 6 s", least, "{:.2f} s", strong),
        ]
        if found := [(m.correlation, f"in {m.name}") for m in motions if m.correlation is not None]:
            requirement = "At most 0.16 between any two components of a set"
            findings.append(at_most("Correlation", requirement, 0.16, "{:.3f}", found))
        return findings

    def _response_and_power(self, groups: Mapping[str, Parts]) -> list[Finding]:
        """The rules on the mean spectra of each named group of components."""
        ratios, powers = {}, {}
        for name, parts in groups.items():
            if target := self.required_vertical if parts[0].vertical else self.required:
                target.require(*self.band, self.title)
                ratios[name] = mean_sa(parts, self.periods) / target(self.periods)
                for damping in parts[0].other_sa if self.further_dampings else ():
                    sa = np.mean([part.other_sa[damping] for part in parts], axis=0)
                    wanted = target.at_damping(damping, parts[0].vertical)(self.periods)
                    label = f"{name} at {100 * damping:g}% damping"
                    ratios[label] = np.interp(self.periods, parts[0].periods, sa) / wanted
                power = np.mean([part.power for part in parts], axis=0)
                powers[name] = power / self._target_powers[parts[0].vertical]
        requirement = "At least 80% of the target power from 0.3 to 24 Hz"
        lows = _extremes(powers, POWER_FREQUENCIES, np.argmin)
        return [
            *self._response(ratios),
            at_least("Power spectrum", requirement, 0.8, "{:.1%}", lows),
        ]

    def _response(self, ratios: dict[str, Array]) -> list[Finding]:
        highs = _extremes(ratios, 1 / self.periods, np.argmax)
        runs = [
            (max((len(list(run)) for below, run in groupby(row < 1) if below), default=0), name)
            for name, row in ratios.items()
        ]
        runs = [(run, f"in {name}" if run else "") for run, name in runs]
        requirement = f"Sa at most 130% of the target {self._grid}"
        return [
            self._lower_limit(ratios),
            at_most("Upper limit", requirement, self.limits.highest, "{:.1%}", highs),
            at_most("Points below", "At most 9 adjacent points below the target", 9, "{}", runs),
        ]

    def _lower_limit(self, ratios: dict[str, Array]) -> Finding:
        lows = _extremes(ratios, 1 / self.periods, np.argmin)
        requirement = f"Sa at least 90% of the target {self._grid}"
        return at_least("Lower limit", requirement, self.limits.lowest, "{:.1%}", lows)

    @property
    def _grid(self) -> str:
        return f"at {len(self.periods)} points from {1 / self.band[1]:g} to {1 / self.band[0]:g} Hz"

    @cached_property
    def _target_powers(self) -> list[Array]:
        """Of the horizontals, and of any vertical."""
        return [target_power(s) for s in (self.required, self.required_vertical) if s]


class Srp371Approach1(Srp371):
    title = "US NRC SRP 3.7.1, option 1, approach 1"
    limits = Limits(0.9)
    band = (1 / 34, 5.0)
    further_dampings = True

    @cached_property
    def periods(self) -> Array:
        hertz = [0.2]
        for last, step in _STEPS.items():
            hertz += np.linspace(hertz[-1], last, round((last - hertz[-1]) / step) + 1)[1:].tolist()
        return 1 / np.array(hertz[::-1])

    def _response(self, ratios: dict[str, Array]) -> list[Finding]:
        below = [(int((row < 1).sum()), f"in {name}") for name, row in ratios.items()]
        requirement = "At most 5 points below the target"
        return [self._lower_limit(ratios), at_most("Points below", requirement, 5, "{}", below)]


class Srp371Option2(Srp371):
    title = "US NRC SRP 3.7.1, option 2"
    usual_count = fewest_records = 4
    record_by_record = False

    def _each_record(self, motions: Motions) -> list[Finding]:
        return self._each_set(motions)

    def _own_rules(self, motions: Motions) -> list[Finding]:
        directions: dict[str, list[MeasuredComponent]] = {}
        for motion in motions:
            for number, part in enumerate(motion.components, start=1):
                name = "V" if part.vertical else f"H{number}"
                directions.setdefault(f"the mean of {name}", []).append(part)
        return self._each_set(motions) + self._response_and_power(directions)


def _extremes(rows: dict[str, Array], hertz: Array, pick: Any) -> list[tuple[float, str]]:
    return [
        (float(row[pick(row)]), f"at {hertz[pick(row)]:.3g} Hz in {name}")
        for name, row in rows.items()
    ]
