"""The recordings of one earthquake across a network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import Source

_PER_TRACE = ("stations", "receivers", "waveforms", "p_times", "s_times", "left_out")


@dataclass(frozen=True, eq=False)
class Gather:
    """Vertical traces on one time axis. Times count from the origin; a missing pick is NaN.

    `left_out` marks the traces of stations that the training split does not hold.
    """

    event_id: str
    source: Source
    stations: Array
    receivers: Array
    waveforms: Array
    dt: float
    start: float
    units: str
    p_times: Array
    s_times: Array
    left_out: Array

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Gather":
        """Read a row of a dataset that `prepare_network` made."""
        if "waveforms" not in row:
            raise ValueError(
                "This dataset holds no network's waveforms. Make one with `gm-pipelines prepare`, "
                "from waveforms, stations and events."
            )
        return cls(
            event_id=str(row["event_id"]),
            source=Source(*(float(row[name]) for name in Source.__dataclass_fields__)),
            stations=np.asarray(row["stations"], dtype=str),
            receivers=np.column_stack([row["station_latitudes"], row["station_longitudes"]]),
            waveforms=np.asarray(row["waveforms"], dtype=np.float64),
            dt=float(row["dt"]),
            start=float(row["start"]),
            units=str(row["units"]),
            p_times=np.asarray(row["p_times"], dtype=np.float64),
            s_times=np.asarray(row["s_times"], dtype=np.float64),
            left_out=np.asarray(row["left_out"], dtype=bool),
        )

    def to_row(self) -> dict[str, Any]:
        return {
            "event_id": self.event_id,
            **vars(self.source),
            "stations": self.stations.tolist(),
            "station_latitudes": self.receivers[:, 0],
            "station_longitudes": self.receivers[:, 1],
            "waveforms": list(self.waveforms.astype(np.float32)),
            "dt": self.dt,
            "start": self.start,
            "units": self.units,
            "p_times": self.p_times,
            "s_times": self.s_times,
            "left_out": self.left_out,
        }

    def __len__(self) -> int:
        return len(self.stations)

    @property
    def distances_km(self) -> Array:
        return self.source.distances_km(self.receivers)

    def select(self, traces: Array) -> "Gather":
        """The gather of the traces that a mask or an index array picks."""
        return replace(self, **{name: getattr(self, name)[traces] for name in _PER_TRACE})

    def within(self, distance_km: float) -> "Gather":
        return self.select(self.distances_km <= distance_km)
