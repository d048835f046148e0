"""What a user asks for: checked once, before any model is loaded, and turned into a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gm_pipelines import limits
from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.record import Record
from gm_pipelines.targets.codes import Code, code_named
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.near_fault import (
    PULSE_PERIOD_DEVIATION,
    median_pulse_period,
    pulse_probability,
)
from gm_pipelines.targets.options import About, Options
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Energy, Fit, Target

DESIGN_BAND, RECORDED_BAND = (0.05, 4.0), (0.02, 10.0)
_LISTS = (list, tuple, np.ndarray)
_ENERGY = [field.name for field in fields(Energy) if field.name in Options.__annotations__]
_BY_RECORD = ("spectrum", "vertical_spectrum", "like", "husid", "vertical_duration", *_ENERGY)
_TIMING = ("significant_duration", "onset", "centroid", "vertical_duration")
_USUAL_COUNT = {"mean": 7, "drawn": 20}
# Of ln period, among pulses whose period is stated.
_STATED_PULSE_DEVIATION = 0.2


@dataclass(frozen=True)
class Pulses:
    """The median period, the deviation of its logarithm, and how many records have a pulse."""

    period: float
    deviation: float
    count: int


class SuiteRequest(BaseModel, Options):
    """The one request of the Python calls, the command line, the app and the manifest.

    `Options` has its plain fields. With a `code`, what is left out is chosen so that the suite
    passes, and the records are matched a little above `spectrum`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: A whole energy history, in place of the duration, onset and centroid.
    husid: HusidCurve | None = None
    spectrum: Spectrum | None = None
    second_spectrum: Spectrum | None = None
    #: By default, the vertical that comes with `spectrum`.
    vertical_spectrum: Spectrum | None = None
    #: In place of a spectrum, a record or a recording, which gives every condition.
    like: Annotated[InstanceOf[Recording] | None, Field(exclude=True)] = None

    def __init__(
        self, spectrum: Spectrum | Sequence[Spectrum] | None = None, **values: Any
    ) -> None:
        if isinstance(spectrum, list | tuple):
            if not 1 <= len(spectrum) <= 2:
                raise ValueError("Give one `spectrum`, or one for each of two horizontals.")
            spectrum, values["second_spectrum"] = (*spectrum, None)[:2]
        try:
            super().__init__(spectrum=spectrum, **values)
        except ValidationError as error:
            raise ValueError(explain(error)) from None

    @classmethod
    def batch(cls, **values: Any) -> list[Self]:
        """One request, or one for each item of the conditions that are lists.

        With two or three components, a list of two spectra is one for each horizontal.
        """
        lists = {name: values[name] for name in _BY_RECORD if isinstance(values.get(name), _LISTS)}
        several = values.get("components") in (2, 3)
        if several and [type(item) for item in lists.get("spectrum", ())] == [Spectrum] * 2:
            del lists["spectrum"]
        if len(lengths := {len(items) for items in lists.values()} or {1}) > 1:
            names = " and ".join(f"`{name}`" for name in lists)
            raise ValueError(f"The lists of {names} differ in length.")
        count = limits.count("The length of a list of conditions", max(lengths), limits.MAX_RECORDS)
        return [
            cls(**values | {n: items[row] for n, items in lists.items()}) for row in range(count)
        ]

    def changed(self, **values: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | values)

    @property
    def count(self) -> int:
        usual = self.rules.usual_count if self.rules else 1
        return self.num_records or max(usual, _USUAL_COUNT.get(self._fit, 1), self.pulse_count or 0)

    @property
    def component_count(self) -> int:
        if self.like:
            return len(self.like.components)
        paired = self.match == "rotd100" or self.second_spectrum
        usual = max(self.rules.usual_components if self.rules else 1, 2 if paired else 1)
        return self.components or (3 if self.vertical_spectrum else usual)

    @property
    def fixes_duration(self) -> bool:
        """Whether a condition makes D5-95 the same in every record."""
        return bool(
            self.significant_duration or self.husid or self.arias_intensity or self.centroid
        )

    @cached_property
    def pulses(self) -> Pulses | None:
        """As stated, and otherwise by published relations from the earthquake, if it is known."""
        if not self._has_pulses:
            return None
        earthquake = self.earthquake or (self.spectrum and self.spectrum.earthquake)
        if self.near_fault and not earthquake:
            raise ValueError(
                "`near_fault` needs a scenario, or the `earthquake` behind the spectrum."
            )
        # A code's own count must not be asked for here, since its rules ask for the pulses.
        usual = code_named(self.code).usual_count if self.code else 0
        records = self.num_records or max(usual, _USUAL_COUNT["mean"])
        share = pulse_probability(*earthquake) if earthquake and self.near_fault else 0.5
        count = self.pulse_count or int(share * records + 0.5)
        if self.pulse_period or not earthquake:
            return Pulses(self.pulse_period or 0.0, _STATED_PULSE_DEVIATION, count)
        return Pulses(median_pulse_period(earthquake[0]), PULSE_PERIOD_DEVIATION, count)

    @cached_property
    def time_step(self) -> float:
        return self.dt or (
            min(r.dt for r in self.like.components) if self.like else self.target.default_step()
        )

    @property
    def shortest_record(self) -> float:
        return max(self.min_length or 0.0, self.rules.shortest_record if self.rules else 0.0)

    @cached_property
    def rules(self) -> Code | None:
        if self.code is None or (spectrum := self.spectrum) is None:
            return None
        if self.level and spectrum.level not in (None, self.level):
            raise ValueError(f"`level` is {self.level}, but this is {spectrum.description}.")
        return code_named(self.code)(
            replace(spectrum, level=self.level) if self.level else spectrum,
            self.vertical_spectrum or spectrum.vertical,
            self.structure_periods,
            self.period_range,
            self.scaled,
            length=self.length,
            max_displacement=self.max_displacement,
            pulse_count=self.pulses.count if self.pulses else None,
        )

    @cached_property
    def target(self) -> Target:
        """What each record is matched to, with any code's margin. The duration may be left open."""
        if self.like:
            return Target.like(self.like, self.period_range or RECORDED_BAND)
        horizontal, vertical = self._spectra()
        band, own = self._band([*horizontal, *filter(None, [vertical])]), self._own_damping()
        if self.dampings:
            horizontal = [spectrum.at_damping(own) for spectrum in horizontal]
            vertical = vertical and vertical.at_damping(own, vertical=True)
        rules, energy = self.rules, self._energy()
        floors = energy.strong_phase and energy.strong_phase.vertical
        return Target(
            tuple(horizontal),
            vertical,
            band,
            rotd100=self.match == "rotd100" or bool(rules and rules.rotd100),
            more_periods=rules.target.more_periods if rules else (),
            energies=(energy,),
            vertical_energy=replace(
                energy,
                significant_duration=self.vertical_duration or energy.significant_duration,
                arias_intensity=None,
                strong_phase=floors,
            ),
            fit=self._fit,
            dampings=tuple(sorted(d for d in set(self.dampings) if not math.isclose(d, own))),
            pulse_period=0.0 if self._has_pulses else None,
            tolerance=self.tolerance,
            generated=True,
            band_limited=self.dt is None,
            polarised=self._fit != "tight" and not rules,
        )

    @property
    def _has_pulses(self) -> bool:
        return bool(self.pulse_period or self.pulse_count or self.near_fault)

    @property
    def _fit(self) -> Fit:
        conditional = self.spectrum and self.spectrum.conditioning_period is not None
        implied = "natural" if self._has_pulses else "target" if conditional else "none"
        fits: dict[str, Fit] = {"none": "tight", "natural": "mean", "target": "drawn"}
        return fits[self.variability or implied]

    def _spectra(self) -> tuple[list[Spectrum], Spectrum | None]:
        """Those of the horizontals, and that of any vertical."""
        assert self.spectrum
        triplet = self.component_count == 3
        if rules := self.rules:
            vertical = rules.required_vertical if triplet else None
            return [rules.aim(rules.required)], vertical and rules.aim(vertical)
        vertical = (self.vertical_spectrum or self.spectrum.vertical) if triplet else None
        return [self.spectrum, *filter(None, [self.second_spectrum])], vertical

    def _band(self, spectra: Sequence[Spectrum]) -> tuple[float, float]:
        """The code's, the stated one, or what the spectra cover of one that suits the request."""
        period = spectra[0].conditioning_period
        of_pulses = self.pulses.period if self.pulses and not self.pulse_period else 0.0
        if self.rules:
            band = self.rules.matching_band
            if of_pulses > band[1]:
                band = spectra[0].band(
                    None, (band[0], min(1.5 * of_pulses, limits.PERIOD_RANGE[1]))
                )
        else:
            shortest, longest = DESIGN_BAND
            longest = max(longest, 1.5 * (period or 0), 1.5 * of_pulses)
            band = min(shortest, period or shortest), min(longest, limits.PERIOD_RANGE[1])
            for spectrum in spectra:
                band = spectrum.band(self.period_range, band)
        if period and not band[0] <= period <= band[1]:
            raise ValueError(f"The conditioning period, {period:g} s, lies outside `period_range`.")
        return band

    def _own_damping(self) -> float:
        """The spectrum's gives way to the nearest of `dampings`, except a code's or a level's."""
        assert self.spectrum
        own = self.spectrum.damping
        if self.rules or self.spectrum.conditioning_period is not None:
            return own
        return min(self.dampings, key=lambda damping: abs(math.log(damping / own)), default=own)

    def _energy(self) -> Energy:
        energy = Energy(**{name: getattr(self, name) for name in _ENERGY})
        if self.rules:
            further = self.rules.further_conditions
            if "husid" in further:
                self._excludes("code", "husid", *_TIMING)
            energy = replace(energy, **further)
        if curve := self.husid or energy.husid:
            onset, span = curve.onset, curve.significant_duration
            # A table may stop the moment that it reaches 1; the ground needs time to come to rest.
            times = np.union1d(
                curve.times, max(curve.length, onset + 1.25 * span, self.shortest_record)
            )
            husid = HusidCurve(times, curve(times)).coarsened()
            return replace(energy, significant_duration=span, onset=onset, husid=husid)
        duration = self.significant_duration
        if self.spectrum and not (duration or self.arias_intensity):
            duration = self.spectrum.significant_duration
        if self.rules and duration:
            duration = self.rules.duration_to_aim_at(duration, bool(self.significant_duration))
        return replace(energy, significant_duration=duration)

    @field_validator("*", mode="before")
    @classmethod
    def _as_users_give_it(cls, value: Any, info: ValidationInfo) -> Any:
        if cls.model_fields[str(info.field_name)].default == ():
            return np.atleast_1d(() if value is None else value).tolist()
        if isinstance(value, Record) and info.field_name == "like":
            return Recording(value.name, (value,), None)
        if isinstance(value, str):
            return True if value.lower() == "each" else value.lower()
        return value

    @field_validator("*")
    @classmethod
    def _within_its_range(cls, value: Any, info: ValidationInfo) -> Any:
        for about in cls.model_fields[str(info.field_name)].metadata:
            if isinstance(about, About) and about.within and value is not None:
                for number in value if isinstance(value, tuple) else (value,):
                    limits.within(f"`{info.field_name}`", number, about.within, about.unit)
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.spectrum is None) == (self.like is None):
            raise ValueError("Give either a `spectrum` or a record to be `like`, and not both.")
        if self.period_range and self.period_range[0] >= self.period_range[1]:
            raise ValueError("`period_range` must rise, from the shortest period to the longest.")
        spectra = ("second_spectrum", "vertical_spectrum", "code", "min_length")
        varying = ("variability", "dampings", "pulse_period", "pulse_count", "near_fault")
        self._excludes(
            "like", *spectra, *varying, *_TIMING, "husid", "arias_intensity", "tolerance"
        )
        self._excludes("husid", *_TIMING)
        self._excludes("centroid", "vertical_duration")
        self._excludes("code", "second_spectrum")
        for name in ("structure_periods", "level", "scaled", "length", "max_displacement"):
            if getattr(self, name) and not self.code:
                raise ValueError(f"`{name}` belongs to a code: give `code` too.")
        if self.earthquake and not (
            self.near_fault or (self.pulse_count and not self.pulse_period)
        ):
            raise ValueError(
                "`earthquake` gives the pulses' period and count: give `near_fault` too."
            )
        if self.husid:
            limits.within("The length of `husid`", self.husid.length, (1, limits.MAX_SECONDS), "s")
            duration = self.husid.significant_duration
            limits.within("The D5-95 of `husid`", duration, limits.DURATION_RANGE, "s")
        components = self.component_count
        if self.like and (self.components not in (None, components) or self.match == "rotd100"):
            raise ValueError("`like` makes each component of its record, and no other.")
        if self._fit == "drawn" and self.spectrum:
            _ = self.spectrum.distribution
            if self.second_spectrum:
                raise ValueError(
                    'With `variability` "target" one spectrum holds the pair: leave out '
                    "`second_spectrum`."
                )
        if self.match == "rotd100" and (components < 2 or self.second_spectrum):
            raise ValueError("A RotD100 match needs one spectrum, and two or three components.")
        if self.match == "rotd100" and self.rules and not self.rules.rotd100:
            raise ValueError(f"{self.rules.title} judges each component, not RotD100.")
        if components < (3 if self.vertical_spectrum else 2 if self.second_spectrum else 1):
            raise ValueError(f"There are more spectra than `components`, which is {components}.")
        _ = self.target
        return self

    def _excludes(self, name: str, *others: str) -> None:
        for other in others:
            if getattr(self, name) and getattr(self, other):
                raise ValueError(f"`{name}` decides `{other}` too: give only one of them.")


def explain(error: ValidationError) -> str:
    """The first fault, in one sentence that names its field."""
    fault = error.errors()[0]
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    field = fault["loc"][0] if fault["loc"] else "the content"
    if fault["type"] in ("extra_forbidden", "missing"):
        return f"`{field}` is {'missing' if fault['type'] == 'missing' else 'not a known field'}."
    wanted = [
        f["msg"].removeprefix("Input should be ")
        for f in error.errors()
        if f["loc"][:1] == fault["loc"][:1]
    ]
    return f"`{field}` must be {' or '.join(dict.fromkeys(wanted))}, not {fault['input']!r:.60}."
