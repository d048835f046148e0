"""The columns of a strong-motion dataset."""

from typing import Any

import pyarrow as pa

from gm_pipelines.training.strong_motion.waveform import DT, Entry

SCHEMA = pa.schema(
    {
        "record_id": pa.string(),
        "recording_id": pa.string(),
        "event": pa.string(),
        "station": pa.string(),
        "component": pa.string(),
        "is_vertical": pa.bool_(),
        "magnitude": pa.float64(),
        "distance_km": pa.float64(),
        "distance_type": pa.string(),
        "vs30": pa.float64(),
        "provider": pa.string(),
        "original_dt": pa.float64(),
        "dt": pa.float64(),
        "scale": pa.float64(),
        "counts": pa.list_(pa.int16()),
    }
)


def columns_of(entry: Entry) -> dict[str, Any]:
    facts = entry.facts
    return {
        "event": facts.event,
        "station": facts.station,
        "component": entry.component,
        "is_vertical": entry.is_vertical,
        "magnitude": facts.magnitude,
        "distance_km": facts.distance_km,
        "distance_type": None if facts.distance_km is None else facts.distance_type,
        "vs30": facts.vs30,
        "provider": entry.provider,
        "original_dt": entry.original_dt,
        "dt": DT,
        "scale": entry.scale,
    }
