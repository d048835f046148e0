"""A request for ground motions, checked once and before any model is loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.record import Record
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import StrongPhaseGoal
from gm_pipelines.targets.time_step import default_step

DESIGN_BAND = (0.05, 4.0)
RECORDED_BAND = (0.02, 10.0)
_MOST_MATCHING_STEPS = 1000
# Where the centroid may lie between T5 and T95. Recordings stay well inside this.
_CENTROID_PLACE = (0.2, 0.7)
# From 0.0001 g to 10 g: beyond these, the unit is wrong.
_PGA_RANGE = (0.001, 100.0)


def checked_band(period_range: Sequence[float]) -> tuple[float, float]:
    if np.shape(period_range) != (2,):
        raise ValueError("The period range must be two periods: the shortest and the longest.")
    first, last = (limits.within("A period", t, limits.PERIOD_RANGE, "s") for t in period_range)
    if first >= last:
        raise ValueError(
            f"The period range must rise: give {last:g} {first:g}, not {first:g} {last:g}."
            if first > last
            else f"The period range is empty: both ends are {first:g} s."
        )
    return first, last


def covered_band(
    spectra: Iterable[Spectrum | None], stated: Sequence[float] | None
) -> tuple[float, float]:
    """The stated band, which every table must cover, or else what they cover of the usual one."""
    band = DESIGN_BAND if stated is None else checked_band(stated)
    for spectrum in filter(None, spectra):
        band = spectrum.band(None if stated is None else band, band)
    return band


def checked_steps(steps: int | None) -> int | None:
    return (
        steps if steps is None else limits.count("max_matching_steps", steps, _MOST_MATCHING_STEPS)
    )


@dataclass(frozen=True, eq=False)
class MotionRequest:
    """The conditions of a call of `GroundMotionPipeline`, whose docstring describes them."""

    spectrum: Spectrum | Sequence[Spectrum] | None = None
    like: Record | Sequence[Record] | None = None
    significant_duration: float | None = None
    arias_intensity: float | None = None
    onset: float | None = None
    centroid: float | None = None
    husid: HusidCurve | Record | None = None
    period_range: Sequence[float] | None = None
    num_records: int = 1
    components: int = 1
    vertical_spectrum: Spectrum | None = None
    dt: float | None = None
    match: bool | str = True
    min_length: float | None = None
    max_matching_steps: int | None = None
    #: Floors that SRP 3.7.1 sets. That on power holds for the horizontals alone.
    strong_phase: StrongPhaseGoal | None = None

    def __post_init__(self) -> None:
        limits.count("The number of records", self.num_records, limits.MAX_RECORDS)
        limits.count("The number of components", self.components, 3)
        checked_steps(self.max_matching_steps)
        if self.match not in (True, False, "rotd100"):
            raise ValueError(f'match must be True, False or "rotd100", not {self.match!r}.')
        if (self.spectrum is None) == (self.like is None):
            raise ValueError("Give either a spectrum or a record to be like, and not both.")
        if self.like is None:
            self._check_spectra()
            self._check_energy()
        else:
            self._check_like()
        limits.within("The time step", self.time_step, limits.DT_RANGE, "s")
        checked_band(self.band)

    @property
    def records(self) -> tuple[Record, ...]:
        return _several("like", self.like, Record)

    @property
    def spectra(self) -> tuple[Spectrum, ...]:
        """One for each component."""
        horizontal = _several("spectrum", self.spectrum, Spectrum)
        vertical = self.vertical_spectrum or horizontal[0].vertical
        both = (horizontal[0], horizontal[-1])
        return (*both, vertical) if self.components == 3 and vertical else both[: self.components]

    @property
    def band(self) -> tuple[float, float]:
        if self.like is None:
            return covered_band(self.spectra, self.period_range)
        return checked_band(RECORDED_BAND if self.period_range is None else self.period_range)

    @property
    def time_step(self) -> float:
        if self.dt is not None:
            return self.dt
        return default_step(self.spectra, self.band) if self.like is None else self.records[0].dt

    @property
    def curve(self) -> HusidCurve | None:
        return HusidCurve.from_record(self.husid) if isinstance(self.husid, Record) else self.husid

    def _check_spectra(self) -> None:
        given = _several("spectrum", self.spectrum, Spectrum)
        if self.match == "rotd100" and (self.components < 2 or len(given) > 1):
            raise ValueError("A RotD100 match needs one spectrum, and two or three components.")
        if len(given) > min(self.components, 2):
            raise ValueError("Give one spectrum, or one for each of two horizontal components.")
        if self.vertical_spectrum is not None and self.components != 3:
            raise ValueError("A vertical spectrum needs three components.")
        if len(self.spectra) < self.components:
            raise ValueError("Three components need a vertical spectrum, and this target has none.")
        for spectrum in _several("vertical_spectrum", self.spectra, Spectrum):
            limits.within(
                "The spectrum's PGA (check its unit)", float(spectrum(0)), _PGA_RANGE, "m/s²"
            )

    def _check_energy(self) -> None:
        if self.arias_intensity is not None:
            limits.positive("The Arias intensity", self.arias_intensity)
        duration = self.significant_duration
        for name, time in (
            ("The onset", self.onset),
            ("The centroid", self.centroid),
            ("The least length", self.min_length),
        ):
            if time is not None:
                limits.within(name, time, (0.2, limits.MAX_SECONDS / 2), "s")
        if self.husid is not None:
            if not isinstance(curve := self.curve, HusidCurve):
                raise ValueError("husid must be a HusidCurve(times, shares) or a Record.")
            if (duration, self.onset, self.centroid) != (None, None, None):
                raise ValueError(
                    "A Husid curve sets the duration, onset and centroid: give it alone."
                )
            limits.within("The Husid curve's length", curve.length, (1, limits.MAX_SECONDS), "s")
            duration = curve.significant_duration
        if duration is not None:
            limits.within("The duration (D5-95)", duration, limits.DURATION_RANGE, "s")

    def _check_like(self) -> None:
        stated = ("significant_duration", "arias_intensity", "onset", "centroid", "husid")
        for name in (*stated, "vertical_spectrum", "min_length"):
            if getattr(self, name) is not None:
                raise ValueError(f"like= takes every condition from its record: leave out {name}.")
        if self.components != 1 or self.match == "rotd100":
            raise ValueError("like= makes one component for each record.")
        records = self.records
        limits.count("The number of records", len(records), limits.MAX_RECORDS)
        if len(records) > 1 and self.num_records > 1:
            raise ValueError("A list of records gives one row each: leave out num_records.")
        if self.dt is None and not np.allclose([r.dt for r in records], records[0].dt, 1e-6, 0):
            raise ValueError("The records differ in time step: give dt= for the output.")
        for record in records:
            limits.within("A record's length", record.times[-1], (1, limits.MAX_SECONDS), "s")
            if not record.acceleration.any():
                raise ValueError("A record has no motion: every sample is zero.")


def check_centroid(centroid: float, onset: float, duration: float) -> None:
    bounds = (onset + _CENTROID_PLACE[0] * duration, onset + _CENTROID_PLACE[1] * duration)
    name = f"With T5 at {onset:.3g} s and a D5-95 of {duration:.3g} s, the centroid"
    limits.within(name, centroid, bounds, "s")


def _several(name: str, given: Any, kind: type) -> tuple[Any, ...]:
    items = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not items or not all(isinstance(item, kind) for item in items):
        raise ValueError(f"{name} must be a {kind.__name__}, or a list of them.")
    return items
