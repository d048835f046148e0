"""Intensity measures and spectra of any records, as rows and columns that name their units."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gm_pipelines.io.recordings import Grouping, as_recording, place_of
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import IntensityMeasures, intensity_measures
from gm_pipelines.physics.processing import on_one_axis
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
    return row | {flag: int(flag in record.metadata) for flag in ("uncorrected", "offset_removed")}


def spectra_in_g(
    records: Iterable[Record], periods: Sequence[float] = SPECTRUM_PERIODS, damping: float = 0.05
) -> Iterator[tuple[str, Array]]:
    """The label and Sa of each record, and RotD50 and RotD100 of each pair of horizontals."""
    from gm_pipelines.physics.spectra import response_spectrum, rotd50, rotd100

    ending = f"(g) at {100 * damping:g}% damping"
    grouping = Grouping()
    waiting: dict[int, Record] = {}
    for record in records:
        sa = response_spectrum(record.acceleration, record.dt, periods, damping)
        yield f"{record.name} Sa {ending}", sa / GRAVITY
        number = grouping.add(place_of(record))
        if record.vertical or (first := waiting.setdefault(number, record)) is record:
            continue
        del waiting[number]
        recording = as_recording([first, record])
        pair, dt = on_one_axis(recording.horizontals)
        for name, rotated in (("RotD50", rotd50), ("RotD100", rotd100)):
            sa = rotated(pair[0], pair[1], dt, periods, damping)
            yield f"{recording.name} {name} {ending}", sa / GRAVITY
