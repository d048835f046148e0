"""One record file as the waveforms of a strong-motion dataset."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gm_pipelines import limits
from gm_pipelines.io.flatfile import Facts
from gm_pipelines.io.recordings import Place, place_of
from gm_pipelines.io.records import read_records
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.physics.processing import correct_baseline, resample, taper
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import DT
from gm_pipelines.training.strong_motion.sources import File

MOST_SAMPLES = 16_384
_FEWEST_SAMPLES = 200
_LEAD_IN = 1000  # samples kept before the motion, when a record is cut
_FADE = 100
_LEAST_ENERGY_KEPT = 0.9
_FULL_SCALE = np.iinfo(np.int16).max
_FACTS = ("event", "station", "magnitude", "distance_km", "distance_type", "vs30")

SCHEMA = pa.schema(
    dict.fromkeys(("record_id", "recording_id", "event", "station", "component"), pa.string())
    | {"is_vertical": pa.bool_(), "magnitude": pa.float64(), "distance_km": pa.float64()}
    | {"distance_type": pa.string(), "vs30": pa.float64(), "provider": pa.string()}
    | dict.fromkeys(("original_dt", "dt", "scale"), pa.float64())
    | {"counts": pa.list_(pa.int16())}
)


@dataclass(slots=True)
class Entry:
    """A dataset's row without its samples, which is small enough to keep for every record."""

    file: str
    name: str
    component: str
    place: Place
    facts: Facts
    provider: str | None
    original_dt: float
    scale: float

    @property
    def is_vertical(self) -> bool:
        return self.place.direction == "V"

    @property
    def columns(self) -> dict[str, Any]:
        own = ("component", "is_vertical", "provider", "original_dt", "scale")
        columns = asdict(self.facts) | {name: getattr(self, name) for name in own} | {"dt": DT}
        return columns | ({"distance_type": None} if self.facts.distance_km is None else {})


def prepare_file(
    file: File, units: str | None, dt: float | None
) -> tuple[list[tuple[Entry, Array]], list[str]]:
    """The entry and the 16-bit counts of each good channel, and the cause of each rejection."""
    path, shown = file
    try:
        with warnings.catch_warnings(action="ignore"):  # that a file's own unit is used
            records = read_records(path, units, dt)
    except ValueError as error:
        return [], [str(error).removeprefix(f"{path}: ")]
    prepared, causes = [], []
    for record in records:
        try:
            samples = _processed(record)
        except ValueError as error:
            causes.append(f"{record.component}: {error}" if len(records) > 1 else str(error))
            continue
        scale = float(np.abs(samples).max()) / _FULL_SCALE
        facts = Facts(**{key: record.metadata.get(key) for key in _FACTS})
        origin = record.metadata.get("provider"), record.dt
        entry = Entry(shown, record.name, record.component, place_of(record), facts, *origin, scale)
        prepared.append((entry, np.round(samples / scale).astype(np.int16)))
    return prepared, causes


def _processed(record: Record) -> Array:
    length = len(record.acceleration) * record.dt
    if not _FEWEST_SAMPLES <= length / DT <= limits.MAX_SAMPLES:
        raise ValueError(
            f"The record lasts {length:g} s, outside {_FEWEST_SAMPLES * DT:g} to "
            f"{limits.MAX_SAMPLES * DT:,g} s."
        )
    # An offset would ring at the ends in resampling, and would count as energy in cutting.
    centred = record.acceleration - record.acceleration.mean()
    samples = correct_baseline(_strongest_part(resample(centred, record.dt, DT)), DT)
    if not np.abs(samples).max() > 1e-6 * np.abs(record.acceleration).max():
        raise ValueError("The record has no motion.")
    return samples


def _strongest_part(samples: Array) -> Array:
    """A long record loses its quiet start first, and then its end."""
    if len(samples) <= MOST_SAMPLES or not samples.any():
        return samples[:MOST_SAMPLES]
    husid = husid_curve(samples)
    onset = int(np.searchsorted(husid, 0.005))
    start = int(np.clip(onset - _LEAD_IN, 0, len(samples) - MOST_SAMPLES))
    if (kept := husid[start + MOST_SAMPLES - 1] - husid[start]) < _LEAST_ENERGY_KEPT:
        raise ValueError(
            f"Cut to {MOST_SAMPLES * DT:g} s, the record would keep only {kept:.0%} of the energy."
        )
    return taper(samples[start : start + MOST_SAMPLES], _FADE, _FADE)
