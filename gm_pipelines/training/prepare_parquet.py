"""The columns and the Parquet files of a strong-motion dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gm_pipelines.training.strong_motion.card import FORMAT_VERSION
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
    },
    metadata={"format_version": str(FORMAT_VERSION)},
)
_ROWS_PER_FILE, _ROWS_PER_GROUP = 4096, 128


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


def write_split(
    folder: Path, split: str, members: list[int], row: Callable[[int], dict[str, Any]]
) -> None:
    starts = range(0, len(members), _ROWS_PER_FILE)
    for number, start in enumerate(starts):
        shard = members[start : start + _ROWS_PER_FILE]
        path = folder / f"{split}-{number:05d}-of-{len(starts):05d}.parquet"
        # Neighbouring samples are close, so their differences pack far better than they do.
        packing = {"counts.list.element": "DELTA_BINARY_PACKED"}
        with pq.ParquetWriter(
            path, SCHEMA, use_dictionary=False, column_encoding=packing
        ) as writer:
            for first in range(0, len(shard), _ROWS_PER_GROUP):
                rows = [row(index) for index in shard[first : first + _ROWS_PER_GROUP]]
                writer.write_table(pa.Table.from_pylist(rows, SCHEMA))
