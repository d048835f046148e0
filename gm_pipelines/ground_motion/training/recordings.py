"""Rows of a strong-motion dataset as records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gm_pipelines.physics.processing import correct_baseline
from gm_pipelines.physics.record import Record

_COLUMNS = ("counts", "scale", "dt")


def row_to_record(row: Mapping[str, Any]) -> Record:
    """The row's acceleration, baseline corrected, with its other columns as metadata."""
    if missing := [column for column in _COLUMNS if column not in row]:
        raise ValueError(
            f"This is not a strong-motion dataset: it has no column {', '.join(missing)}. "
            "Make one with `gm-pipelines prepare`."
        )
    dt = float(row["dt"])
    return Record(
        correct_baseline(np.asarray(row["counts"], dtype=np.float64) * float(row["scale"]), dt),
        dt,
        name=str(row.get("record_id", "")),
        component=str(row.get("component") or ""),
        vertical=bool(row.get("is_vertical")),
        metadata={key: value for key, value in row.items() if key not in _COLUMNS},
    )
