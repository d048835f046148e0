"""US NRC Standard Review Plan 3.7.1, option 1, approach 2: each set of components on its own."""

from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.codes.base import ENGINEER, Code, Motions, horizontals_of
from gm_pipelines.targets.findings import Finding, at_least, at_most
from gm_pipelines.targets.measurement import MeasuredComponent, MeasuredMotion
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import POWER_FREQUENCIES, StrongPhaseGoal

_SHORTEST_STRONG_PHASE = 6.0


class Srp371(Code):
    title = "US NRC SRP 3.7.1, option 1, approach 2"
    usual_count = 1
    fewest_records = 1
    usual_components = 3
    fewest_components = 2
    margin = 1.08
    shortest_duration = 8.0
    usual_duration = 12.0
    shortest_record = 20.0
    longest_dt = 0.01
    spectral_limits = (0.9, 1.3)
    band = matching_band = vertical_band = (0.02, 10.0)

    @cached_property
    def periods(self) -> Array:
        """From 0.1 to 50 Hz, 100 points a decade."""
        return np.geomspace(*self.band, 271)

    @property
    def further_conditions(self) -> dict[str, Any]:
        """The full target power, where 80% would pass, since checkers' windows differ."""
        return {"strong_phase": StrongPhaseGoal(1.08 * _SHORTEST_STRONG_PHASE, self._target_power)}

    def judge(self, motions: Motions) -> list[Finding]:
        parts = [part for motion in motions for part in motion.components]
        steps = [(part.dt, f"in {part.name}") for part in parts]
        lengths = [(part.length, f"in {part.name}") for part in parts]
        strong = [(part.measures.duration_5_75, f"in {part.name}") for part in parts]
        site = "Durations and the ratios PGV/PGA and PGA·PGD/PGV² suit the controlling events"
        alike = [(m.correlation, f"in {m.name}") for m in motions if m.correlation is not None]
        _, *differ = self._counts(motions, "sets", "")
        sizes = [(len(motion.horizontals), f"in {motion.name}") for motion in motions]
        return [
            at_least("Horizontals", "Two in every set", self.fewest_components, "{}", sizes),
            at_most("Time step", "At most 0.01 s", self.longest_dt, "{:g} s", steps),
            at_least("Length", "At least 20 s", self.shortest_record, "{:.2f} s", lengths),
            at_least(
                "Strong duration", "D5-75 at least 6 s", _SHORTEST_STRONG_PHASE, "{:.2f} s", strong
            ),
            *self._spectra(parts),
            at_most("Correlation", "At most 0.16 within a set", 0.16, "{:.3f}", alike),
            *differ,
            *self._power(motions),
            Finding("Fit to the event", site, ENGINEER),
        ]

    def _judge_candidate(self, motion: MeasuredMotion, earlier: Motions) -> list[Finding]:
        return self.judge([motion])

    def _spectra(self, parts: list[MeasuredComponent]) -> list[Finding]:
        ratios = {}
        for part in parts:
            if target := self.required_vertical if part.vertical else self.required:
                target.require(*self.band, self.title)
                ratios[part.name] = part.sa_at(self.periods) / target(self.periods)
        ends, (lowest, highest) = _extremes(ratios, 1 / self.periods), self.spectral_limits
        runs = [
            (len(list(run)), f"in {name}")
            for name, row in ratios.items()
            for below, run in groupby(row < 1)
            if below
        ] or [(0, "")]
        grid = "of the target from 0.1 to 50 Hz, at 100 points a decade"
        findings = [
            at_least("Lower limit", f"Sa at least 90% {grid}", lowest, "{:.1%}", ends),
            at_most("Upper limit", f"Sa at most 130% {grid}", highest, "{:.1%}", ends),
            at_most("Points below", "At most 9 adjacent points below the target", 9, "{}", runs),
        ]
        verticals = any(part.vertical for part in parts)
        if not (verticals and self.vertical):
            why = "no vertical spectrum given" if verticals else "no vertical component"
            findings.append(Finding("Vertical spectrum", "The same rules, for the vertical", why))
        return findings

    def _power(self, motions: Motions) -> list[Finding]:
        rule = "Power spectrum"
        requirement = "Horizontals at least 80% of the RG 1.60 target power from 0.3 to 24 Hz"
        if self._target_power is None:
            return [Finding(rule, "No gaps", "only RG 1.60 has a target power spectrum here")]
        ratios = {part.name: part.power / self._target_power for part in horizontals_of(motions)}
        lows = _extremes(ratios, POWER_FREQUENCIES)
        findings = [at_least(rule, requirement, 0.8, "{:.1%}", lows)]
        if any(part.vertical for motion in motions for part in motion.components):
            findings.append(Finding("Vertical power", "No gaps", "the vertical has no target here"))
        return findings

    @cached_property
    def _target_power(self) -> Array | None:
        """In m²/s³, if the spectrum has the shape of RG 1.60, wherever it came from."""
        pga = self.required(self.periods) / Spectrum.rg160(1.0)(self.periods)
        if np.ptp(np.log(pga)) > 0.05:
            return None
        f = POWER_FREQUENCIES
        at_one_g = np.select(
            [f <= 2.5, f <= 9, f <= 16],
            [0.419 * (f / 2.5) ** 0.2, 0.419 * (2.5 / f) ** 1.8, 0.0418 * (9 / f) ** 3],
            0.00742 * (16 / f) ** 8,
        )
        return np.median(pga) ** 2 * at_one_g


def _extremes(rows: dict[str, Array], hertz: Array) -> list[tuple[float, str]]:
    ends = ((name, i) for name, row in rows.items() for i in (row.argmin(), row.argmax()))
    return [(float(rows[name][i]), f"at {hertz[i]:.3g} Hz in {name}") for name, i in ends]
