"""The recordings of one earthquake across a network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import Source

COMPONENTS = "ZNE"
_PER_TRACE = ("stations", "receivers", "waveforms", "p_times", "s_times", "left_out", "horizontals")


@dataclass(frozen=True, eq=False)
class Gather:
    """Traces on one time axis. Times count from the origin; a missing pick is NaN.

    `waveforms` are vertical. `horizontals` are (traces, 2, samples), north and east, and NaN at
    a station without them. `left_out` marks the stations that the training split does not hold.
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
    horizontals: Array | None = None
    band: tuple[float, float] = (0.01, 15.0)  # Hz

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Gather":
        """Read a row of a dataset that `prepare_network` made."""
        if "waveforms" not in row:
            raise ValueError(
                "This dataset holds no network's waveforms. Make one with `gm-pipelines prepare`, "
                "from waveforms, stations and events."
            )
        waveforms = np.array(list(row["waveforms"]), dtype=np.float64)
        horizontals = None
        if row.get("north") is not None:
            horizontals = np.stack([list(row["north"]), list(row["east"])], axis=1, dtype=float)
        return cls(
            event_id=str(row["event_id"]),
            source=Source(*(float(row[name]) for name in Source.__dataclass_fields__)),
            stations=np.asarray(row["stations"], dtype=str),
            receivers=np.column_stack([row["station_latitudes"], row["station_longitudes"]]),
            waveforms=waveforms,
            dt=float(row["dt"]),
            start=float(row["start"]),
            units=str(row["units"]),
            p_times=np.asarray(row["p_times"], dtype=np.float64),
            s_times=np.asarray(row["s_times"], dtype=np.float64),
            left_out=np.asarray(row["left_out"], dtype=bool),
            horizontals=horizontals,
            band=tuple(row.get("band", cls.band)),
        )

    def to_row(self) -> dict[str, Any]:
        north = east = None
        if self.horizontals is not None:
            north, east = map(list, self.horizontals.astype(np.float32).swapaxes(0, 1))
        return {
            "event_id": self.event_id,
            **vars(self.source),
            "stations": self.stations.tolist(),
            "station_latitudes": self.receivers[:, 0],
            "station_longitudes": self.receivers[:, 1],
            "waveforms": list(self.waveforms.astype(np.float32)),
            "north": north,
            "east": east,
            "band": list(self.band),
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

    @property
    def end(self) -> float:
        return self.start + self.dt * self.waveforms.shape[1]

    def motion(self, components: int = 3) -> Array:
        """(traces, components, samples) in the order Z, N, E, with NaN for what is missing."""
        vertical, horizontals = self.waveforms[:, None], self.horizontals
        if horizontals is None:
            horizontals = np.full_like(vertical, np.nan).repeat(2, axis=1)
        return np.concatenate([vertical, horizontals[:, : components - 1]], axis=1)

    def with_motion(self, motion: Array, **changes: Any) -> "Gather":
        horizontals = motion[:, 1:] if motion.shape[1] > 1 else None
        return replace(self, waveforms=motion[:, 0], horizontals=horizontals, **changes)

    def select(self, traces: Array) -> "Gather":
        """The gather of the traces that a mask or an index array picks."""
        columns = {name: getattr(self, name) for name in _PER_TRACE}
        return replace(self, **{name: x[traces] for name, x in columns.items() if x is not None})

    def within(self, distance_km: float) -> "Gather":
        return self.select(self.distances_km <= distance_km)
