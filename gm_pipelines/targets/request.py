"""What a user asks of a suite, checked and completed before any model is loaded."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.codes import Code, code_named
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.measurement import Goal
from gm_pipelines.targets.motion_request import MotionRequest, checked_band, covered_band
from gm_pipelines.targets.spectrum import Spectrum

_SPECTRA = ("spectrum", "second_spectrum", "vertical_spectrum")


@dataclass(frozen=True, eq=False)
class SuiteRequest:
    """The arguments of a GroundMotionPipeline call, a code to pass, and a seed.

    With a `code`, what is left as None is chosen so that the suite passes, and the records are
    matched a little above `spectrum`. `level` says whether a spectrum is ASCE 7's "design" or
    "mce" one. `second_spectrum` gives the second horizontal a target of its own.
    """

    spectrum: Spectrum
    _: KW_ONLY
    code: str | None = None
    structure_periods: Sequence[float] = ()
    level: str | None = None
    period_range: tuple[float, float] | None = None
    num_records: int | None = None
    components: int | None = None
    match: bool | str = True
    significant_duration: float | None = None
    arias_intensity: float | None = None
    onset: float | None = None
    centroid: float | None = None
    husid: HusidCurve | None = None
    second_spectrum: Spectrum | None = None
    vertical_spectrum: Spectrum | None = None
    dt: float | None = None
    min_length: float | None = None
    max_matching_steps: int | None = None
    num_inference_steps: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        self._complete()
        if self.match not in (True, "rotd100"):
            raise ValueError(f'A suite is matched: match is True or "rotd100", not {self.match!r}.')
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**63):
            raise ValueError(f"The seed must be a whole number, 0 or more, not {self.seed}.")
        if self.num_inference_steps is not None:
            limits.count("The number of inference steps", self.num_inference_steps, 1000)
        self._check_components()
        self._check_conditions()
        self._check_size()
        if self.rules:
            self._check_against(self.rules)

    @property
    def count(self) -> int:
        return self.num_records or 0

    @cached_property
    def time_step(self) -> float:
        return MotionRequest(**self.conditions()).time_step

    @cached_property
    def rules(self) -> Code | None:
        names = ("code", "vertical_spectrum", "structure_periods", "level", "period_range")
        return code_rules(self.spectrum, **{name: getattr(self, name) for name in names})

    @cached_property
    def goal(self) -> Goal:
        """What the records are matched to, with any code's margin."""
        rules, duration = self.rules, self._duration
        if rules:
            horizontal: tuple[Spectrum, ...] = (rules.required.scaled(rules.margin),)
            vertical = rules.required_vertical and rules.required_vertical.scaled(rules.margin)
        else:
            horizontal = tuple(filter(None, (self.spectrum, self.second_spectrum)))
            vertical = self.vertical_spectrum or self.spectrum.vertical
        if rules and duration and not self.husid:
            duration = rules.duration_to_aim_at(duration, stated=bool(self.significant_duration))
        vertical = vertical if self.components == 3 else None
        return Goal(
            horizontal,
            vertical,
            rules.matching_band
            if rules
            else covered_band((*horizontal, vertical), self.period_range),
            rotd100=self.match == "rotd100" or bool(rules and rules.rotd100),
            more_periods=tuple(rules.periods) if rules else (),
            significant_duration=duration,
            arias_intensity=self.arias_intensity,
            band_limited=self.dt is None,
        )

    def conditions(self) -> dict[str, Any]:
        """The keywords of the pipeline's call that say what each record must be."""
        goal = self.goal
        shortest = max(self.min_length or 0, self.rules.shortest_record if self.rules else 0)
        further = self.rules.further_conditions if self.rules else {}
        return (
            self._conditions_as_given()
            | further
            | {
                "spectrum": goal.horizontal,
                "vertical_spectrum": goal.vertical,
                "period_range": goal.period_range,
                "match": "rotd100" if goal.rotd100 else True,
                "significant_duration": None if self.husid else goal.significant_duration,
                "min_length": shortest or None,
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values that need no other file, with the long ones last."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        husid = values.pop("husid")
        values["husid"] = husid and {"times": husid.times.tolist(), "shares": husid.shares.tolist()}
        for name in _SPECTRA:
            spectrum = values.pop(name)
            values[name] = spectrum and spectrum.to_dict()
        return values

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "SuiteRequest":
        made: dict[str, Any] = {n: Spectrum.from_dict(values[n]) for n in _SPECTRA if values.get(n)}
        if values.get("husid"):
            made["husid"] = HusidCurve(**values["husid"])
        return cls(**values | made)

    @property
    def _duration(self) -> float | None:
        if self.husid:
            return self.husid.significant_duration
        if self.significant_duration or self.arias_intensity:
            return self.significant_duration
        return self.spectrum.significant_duration

    def _complete(self) -> None:
        if not isinstance(self.spectrum, Spectrum):
            raise ValueError(
                f"Give a Spectrum, such as Spectrum.read(path), not {self.spectrum!r}."
            )
        if isinstance(self.husid, Record):
            object.__setattr__(self, "husid", HusidCurve.from_record(self.husid))
        components = self.rules.usual_components if self.rules else 1
        if self.match == "rotd100" or self.second_spectrum:
            components = max(components, 2)
        defaults = {
            "num_records": self.rules.usual_count if self.rules else 1,
            "components": 3 if self.vertical_spectrum else components,
            "seed": secrets.randbelow(10**9),
        }
        for name, value in defaults.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)

    def _conditions_as_given(self) -> dict[str, Any]:
        shared = {f.name for f in fields(MotionRequest)} & {f.name for f in fields(self)}
        return {name: getattr(self, name) for name in shared - {"num_records"}}

    def _check_conditions(self) -> None:
        """As the pipeline will: first what the user gave, then what a code made of it."""
        for conditions in (self._conditions_as_given(), self.conditions()):
            MotionRequest(**conditions, num_records=self.count)

    def _check_components(self) -> None:
        if self.second_spectrum and (self.code or self.match == "rotd100"):
            raise ValueError("A code, or RotD100, has one target for both horizontals, not two.")
        if self.components == 3 and not (self.vertical_spectrum or self.spectrum.vertical):
            raise ValueError(
                "This spectrum has no vertical of its own. Give --vertical, as a spectrum or a "
                "ratio such as 2/3 (vertical_spectrum= in Python), or ask for --components 2."
            )
        if self.rules and (self.components or 1) < self.rules.fewest_components:
            raise ValueError(f"A suite for {self.rules.title} needs pairs of horizontals.")

    def _check_size(self) -> None:
        duration = self._duration or 0.0
        length = max(2 * duration, self.min_length or 0, 10.0)
        samples = self.count * (self.components or 1) * length / self.time_step
        if samples > limits.MAX_OUTPUT_SAMPLES:
            raise ValueError(
                f"The suite would hold over {samples:,.0f} samples, and the limit is "
                f"{limits.MAX_OUTPUT_SAMPLES:,}. Ask for fewer records, or a longer time step."
            )
        # A sine at the PGA bounds it. With a duration, the pipeline gives the feasible range.
        pga = float(self.goal.horizontal[0](0))
        most = math.pi / (4 * GRAVITY) * pga**2 * limits.DURATION_RANGE[1]
        if not duration and (self.arias_intensity or 0) > most:
            raise ValueError(
                f"An Arias intensity of {self.arias_intensity:g} m/s is not feasible with this "
                f"spectrum: steady shaking at its PGA for {limits.DURATION_RANGE[1]:g} s, the "
                f"longest duration, would give only {most:.3g} m/s."
            )

    def _check_against(self, rules: Code) -> None:
        if self.count < rules.fewest_records:
            raise ValueError(
                f"A suite for {rules.title} needs {rules.fewest_records} records or more."
            )
        if self.time_step > rules.longest_dt:
            raise ValueError(f"{rules.title} needs a time step of {rules.longest_dt:g} s or less.")
        if self.match == "rotd100" and not rules.rotd100:
            raise ValueError(f"{rules.title} judges each component, not RotD100.")
        if self.significant_duration or self.husid:
            rules.check_duration(self._duration or 0.0)


def code_rules(
    spectrum: Spectrum,
    code: str | None = None,
    vertical_spectrum: Spectrum | None = None,
    structure_periods: Sequence[float] = (),
    level: str | None = None,
    period_range: tuple[float, float] | None = None,
    scaled: bool = False,
) -> Code | None:
    """The rules of the code of that name, or None for no code."""
    periods = tuple(np.atleast_1d(structure_periods).tolist())
    if code is None:
        if periods or level or scaled:
            raise ValueError("--t1, --level and --scaled belong to a code: give --code too.")
        return None
    if level:
        stated, spectrum = spectrum.level, replace(spectrum, level=level.lower())
        if stated not in (None, spectrum.level):
            raise ValueError(f"The level is given as {level}, but this is {spectrum.description}.")
    band = checked_band(period_range) if period_range else None
    return code_named(code)(spectrum, vertical_spectrum or spectrum.vertical, periods, band, scaled)
