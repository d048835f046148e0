"""Intensity measures and spectra of any records, as rows and columns that name their units."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gm_pipelines.io.recordings import Grouping, as_recording, place_of
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import IntensityMeasures, intensity_measures
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.pulses import classify_pulse
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY

# PGA, then 40 periods a decade, rounded so that they print exactly.
SPECTRUM_PERIODS = (0.0, *(float(f"{period:.3g}") for period in np.geomspace(0.01, 10, 121)))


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


def measures_row(
    record: Record, periods: Sequence[float] = (), damping: float = 0.05
) -> dict[str, str | float]:
    """The record's intensity measures, and its Sa at `periods`."""
    row: dict[str, str | float] = {
        "record": record.name,
        "dt_s": record.dt,
        "length_s": (len(record.acceleration) - 1) * record.dt,
        **measure_columns(intensity_measures(record.acceleration, record.dt)),
    }
    if len(periods):
        # Loading the compiled oscillator takes longer than all the rest, so only on demand.
        from gm_pipelines.physics.spectra import response_spectrum

        sa = response_spectrum(record.acceleration, record.dt, periods, damping) / GRAVITY
        row |= {f"sa_{period:g}s_g": value for period, value in zip(periods, sa, strict=True)}
    pulse = classify_pulse(record.acceleration, record.dt)
    row |= {"pulse_indicator": pulse.indicator, "pulse_period_s": pulse.period * pulse.is_pulse}
    return row | {flag: int(flag in record.metadata) for flag in ("uncorrected", "offset_removed")}


class Spectra:
    """Labelled columns: the periods, each record's Sa, and each pair's RotD50 and RotD100."""

    def __init__(self, damping: float) -> None:
        self.in_g = [("Period (s)", np.array(SPECTRUM_PERIODS))]
        self._damping, self._grouping, self._unpaired = damping, Grouping(), dict[int, Record]()

    def add(self, record: Record) -> None:
        from gm_pipelines.physics.spectra import response_spectrum, rotd50, rotd100

        self._column(f"{record.name} Sa", response_spectrum, [record.acceleration], record.dt)
        number = self._grouping.add(place_of(record))
        if not record.vertical and self._unpaired.setdefault(number, record) is not record:
            pair = as_recording([self._unpaired.pop(number), record])
            for name, rotated in (("RotD50", rotd50), ("RotD100", rotd100)):
                self._column(f"{pair.name} {name}", rotated, *on_one_axis(pair.horizontals))

    def _column(self, name: str, spectrum: Callable[..., Array], ground: Any, dt: float) -> None:
        sa = spectrum(*ground, dt, SPECTRUM_PERIODS, self._damping) / GRAVITY
        self.in_g.append((f"{name} (g) at {100 * self._damping:g}% damping", sa))
