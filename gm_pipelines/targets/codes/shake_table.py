"""A shake table's motion: it covers a required spectrum, within the table's time and stroke."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.codes import rules
from gm_pipelines.targets.codes.base import Code, Limits
from gm_pipelines.targets.codes.rules import Motions, by_part
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.findings import Finding, at_least, at_most
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import StrongPhaseGoal

_USUAL_LENGTH, _STRONG_SHARE, _LENGTH_TOLERANCE = 30.0, 2 / 3, 0.02
# Beyond the band, Sd falls to this share of the limit on displacement, within so many times the
# band's longest period. An oscillator's Sd is at most so many times the table's.
_AIMED_DISPLACEMENT, _FALL, _MOST_AMPLIFICATION = 0.75, 2.5, 4.0
# Over the PGA, and the periods in s over which a plateau that is lower is raised to it.
_LEAST_PLATEAU, _RISE = 1.6, (0.03, 0.1)


class ShakeTable(Code):
    title = "a shake-table test"
    limits = Limits(1.0)
    usual_count = fewest_records = 1
    usual_components = 3
    margin = 1.08
    any_damping = record_by_record = True
    longest_dt = 0.01
    unchecked: ClassVar[dict[str, str]] = {
        "On the table": "The motion that the table achieves covers the spectrum too"
    }

    @cached_property
    def vertical_periods(self) -> Array:
        return self.periods

    @property
    def matching_band(self) -> tuple[float, float]:
        return self.band

    @property
    def further_conditions(self) -> dict[str, Any]:
        """Steady shaking between a rise and a decay, with D5-95 a little over its least."""
        times = np.linspace(0, self._length, 61)
        power = np.interp(times / self._length, (0, 0.08, 0.75, 1), (0.01, 1, 1, 0.01)) ** 2
        energy = np.cumsum(np.r_[0, power[1:] + power[:-1]])
        floors = None
        for spectrum in filter(None, (self.vertical, self.spectrum)):
            floors = StrongPhaseGoal(self._length / 4, peak=float(spectrum(0)), vertical=floors)
        return {"husid": HusidCurve(times, energy / energy[-1]), "strong_phase": floors}

    @property
    def _length(self) -> float:
        return self.length or _USUAL_LENGTH

    def _check_table_limits(self) -> None:
        """They are this code's own."""

    def _own_band(self) -> tuple[float, float]:
        """AC156's, and down to three quarters of the lowest resonance if that is lower."""
        return 1 / 33.3, max(1 / 1.3, *(period / 0.75 for period in (0, *self.structure_periods)))

    def aim(self, spectrum: Spectrum) -> Spectrum:
        """Above the spectrum over the band. Beyond it, where no rule holds, the table moves little.

        A plateau that is hardly above the PGA is raised, since only spikes could match it.
        """
        spectrum.require(*self.band, self.title)
        periods = np.union1d(spectrum.periods[spectrum.periods < self.band[0]], self.periods)
        sa = self.margin * spectrum(periods)
        lift = max(1, _LEAST_PLATEAU * sa[0] / sa.max())
        sa *= lift ** np.interp(np.log(periods.clip(1e-3)), np.log(_RISE), (0, 1))
        displacements = sa * (periods / (2 * np.pi)) ** 2
        limit = self.max_displacement or displacements.max() / 2
        if (least := displacements.max() / _MOST_AMPLIFICATION) > limit:
            raise ValueError(
                f"Covering this spectrum up to {self.band[1]:.3g} s takes a displacement of about "
                f"{least:.3g} m or more, and `max_displacement` is {limit:g} m."
            )
        fall = min(1, _AIMED_DISPLACEMENT * limit / displacements[-1]) / _FALL**2
        return Spectrum(
            np.append(periods, _FALL * periods[-1]),
            np.append(sa, fall * sa[-1]),
            "m/s2",
            spectrum.damping,
            tl=_FALL * periods[-1],
            description=f"a cover of {spectrum.description}, lowered beyond {periods[-1]:.3g} s",
        )

    def _spectra(self, motions: Motions) -> list[Finding]:
        return []

    def _verticals(self, motions: Motions) -> list[Finding]:
        return [] if self.vertical else super()._verticals(motions)

    def _each_record(self, motions: Motions) -> list[Finding]:
        parts = rules.components_of(motions)
        targets = {False: self.required, True: self.required_vertical}
        held = [(part, target) for part in parts if (target := targets[part.vertical])]
        for _, target in held:
            target.require(*self.band, self.title)
        lowest = np.min([p.sa_at(self.periods) / t(self.periods) for p, t in held], axis=0)
        peaks = [(p.half_cycles.third_peak / float(t(0)), f"in {p.name}") for p, t in held]
        errors = by_part(parts, lambda part: abs(part.length / self._length - 1))
        strong = by_part(parts, lambda part: part.measures.significant_duration)
        least = _STRONG_SHARE * self._length
        findings = [
            rules.covers("Spectrum", "Every component", lowest, self.periods, 1.0),
            at_least(
                "Peaks", "Three half-cycles reach 90% of the spectrum's PGA", 0.9, "{:.1%}", peaks
            ),
            at_most(
                "Length", f"Within 2% of {self._length:g} s", _LENGTH_TOLERANCE, "{:.1%}", errors
            ),
            at_least("Strong motion", f"D5-95 at least {least:.3g} s", least, "{:.2f} s", strong),
        ]
        if limit := self.max_displacement:
            strokes = by_part(parts, lambda part: part.measures.pgd)
            findings.append(
                at_most("Displacement", f"At most {limit:g} m", limit, "{:.3g} m", strokes)
            )
        return findings
