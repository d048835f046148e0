"""Intensity measures and spectra of any records, as rows and columns that name their units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gm_pipelines.io.recordings import Grouping, as_recording, place_of
from gm_pipelines.io.tables import write_csv
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import (
    IntensityMeasures,
    cav5,
    integrate,
    intensity_measures,
    rotated_peaks,
)
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.pulses import classify_pulse
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY

# PGA, then 40 periods a decade, rounded so that they print exactly.
SPECTRUM_PERIODS = (0.0, *(float(f"{period:.3g}") for period in np.geomspace(0.01, 10, 121)))
#: Each ordinate's unit, and its value from Sa in m/s² and the period over 2π.
ORDINATES: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    "sa": ("g", lambda sa, _: sa / GRAVITY),
    "sv": ("m/s", lambda sa, over_omega: sa * over_omega),
    "sd": ("m", lambda sa, over_omega: sa * over_omega**2),
}
_OF_A_PAIR = ("pgv_rotd50_m_s", "pgv_rotd100_m_s", "pair_pulse_period_s")

Row = dict[str, str | float | None]


@dataclass
class RecordTables:
    """A row of measures for each record that is added and, `with_spectra`, a column of spectra."""

    periods: Sequence[float] = ()
    damping: float = 0.05
    ordinates: Sequence[str] = ("sa",)
    with_spectra: bool = False
    rows: list[Row] = field(default_factory=list)
    spectra: dict[str, Array] = field(default_factory=dict)
    _grouping: Grouping = field(default_factory=Grouping)
    _unpaired: dict[int, tuple[Record, Row]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.ordinates or set(self.ordinates) - set(ORDINATES):
            raise ValueError(f"`ordinates` takes any of {', '.join(ORDINATES)}.")

    def add(self, record: Record) -> None:
        row: Row = {"record": record.name, "dt_s": record.dt, "length_s": record.times[-1]}
        row |= measure_columns(intensity_measures(record.acceleration, record.dt))
        self.rows.append(row)
        if self.periods or self.with_spectra:
            # Loading the compiled oscillator takes longer than all the rest, so only on demand.
            from gm_pipelines.physics.spectra import response_spectrum

            periods = (*self.periods, *SPECTRUM_PERIODS * self.with_spectra)
            sa = response_spectrum(record.acceleration, record.dt, periods, self.damping)
            for name, unit, values in self._converted(sa, periods):
                labels = (f"{name}_{t:g}s_{unit.replace('/', '_')}" for t in self.periods)
                row.update(zip(labels, values.tolist(), strict=False))
            if self.with_spectra:
                self._add_spectrum(f"{record.name} ", "", sa[len(self.periods) :])
        row |= {"cav5_m_s": cav5(record.acceleration, record.dt)} | dict.fromkeys(_OF_A_PAIR)
        pulse = classify_pulse(record.acceleration, record.dt)
        row |= {"pulse_indicator": pulse.indicator, "pulse_period_s": pulse.period * pulse.is_pulse}
        row |= {flag: int(flag in record.metadata) for flag in ("uncorrected", "offset_removed")}
        number = self._grouping.add(place_of(record))
        if not record.vertical and number in self._unpaired:
            self._add_pair(*self._unpaired.pop(number), record, row)
        elif not record.vertical:
            self._unpaired[number] = record, row

    def write(self, measures: Path | None, spectra: Path | None) -> None:
        if spectra:
            lines = zip(SPECTRUM_PERIODS, *self.spectra.values(), strict=True)
            write_csv(spectra, ["Period (s)", *self.spectra], lines)
        if measures:
            write_csv(measures, list(self.rows[0]), (row.values() for row in self.rows))

    def _add_pair(self, first: Record, first_row: Row, second: Record, second_row: Row) -> None:
        recording = as_recording([first, second])
        pair, dt = on_one_axis(recording.horizontals)
        peaks, pulse = rotated_peaks(integrate(pair, dt)), classify_pulse(pair, dt)
        values = float(np.median(peaks)), float(peaks.max()), pulse.period * pulse.is_pulse
        for row in (first_row, second_row):
            row.update(zip(_OF_A_PAIR, values, strict=True))
        if self.with_spectra:
            from gm_pipelines.physics.spectra import rotd50, rotd100

            for name, rotated in (("RotD50", rotd50), ("RotD100", rotd100)):
                sa = rotated(pair[0], pair[1], dt, SPECTRUM_PERIODS, self.damping)
                self._add_spectrum(f"{recording.name} ", name, sa)

    def _add_spectrum(self, whose: str, rotated: str, sa: Array) -> None:
        for name, unit, values in self._converted(sa, SPECTRUM_PERIODS):
            what = rotated if rotated and name == "sa" else f"{rotated} {name.title()}".strip()
            label = f"{whose}{what} ({unit}) at {100 * self.damping:g}% damping"
            self.spectra[label + f" #{len(self.rows)}" * (label in self.spectra)] = values

    def _converted(self, sa: Array, periods: Sequence[float]) -> list[tuple[str, str, Array]]:
        over_omega = np.array(periods) / (2 * np.pi)
        return [(n, ORDINATES[n][0], ORDINATES[n][1](sa, over_omega)) for n in self.ordinates]


def measure_columns(measures: IntensityMeasures) -> dict[str, float]:
    return {
        "pga_g": measures.pga / GRAVITY,
        "pgv_m_s": measures.pgv,
        "pgd_m": measures.pgd,
        "arias_m_s": measures.arias_intensity,
        "cav_m_s": measures.cav,
        "t5_s": measures.onset,
        "d5_75_s": measures.duration_5_75,
        "d5_95_s": measures.significant_duration,
        "centroid_s": measures.centroid,
    }
