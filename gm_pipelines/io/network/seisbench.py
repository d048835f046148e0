"""A dataset in SeisBench's format: metadata*.csv beside waveforms*.hdf5."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from obspy import Stream, Trace
from obspy.core import Stats

from gm_pipelines.io.network.events import Catalogue, Event, checked_catalogue
from gm_pipelines.io.network.stations import Channel, Stations, by_station, unit_name
from gm_pipelines.io.network.tables import parse_time, station_name
from gm_pipelines.io.network.waveforms import Waveforms
from gm_pipelines.io.text import naming
from gm_pipelines.physics.source import Source

_SOURCE = ("source_latitude_deg", "source_longitude_deg", "source_depth_km", "source_magnitude")
_SITE = ("station_latitude_deg", "station_longitude_deg")
_REQUIRED = ("trace_name", "trace_start_time", "source_origin_time", "station_code")
_PICK = re.compile(r"trace_([ps][gbn]?)_arrival_sample", re.IGNORECASE)
_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
_UNITS = {"mps": "m/s", "mps2": "m/s2", "cmps": "cm/s", "cmps2": "cm/s2", "counts": "unknown"}


def is_seisbench(folder: str | Path) -> bool:
    return any(Path(folder).glob("metadata*.csv")) and any(Path(folder).glob("waveforms*.hdf5"))


def _selection(name: str) -> tuple[str, tuple[Any, ...]]:
    """The array and the part of it that a name such as bucket0$7,:3,:6000 stands for."""
    array, _, parts = name.partition("$")
    bounds = ([int(x) if x.strip() else None for x in p.split(":")] for p in parts.split(",") if p)
    return array, tuple(slice(*each) if len(each) > 1 else each[0] for each in bounds)


def _read(path: Path, name: str, channels_first: bool, headers: list[Stats], **span: Any) -> Stream:
    array, part = _selection(name)
    with h5py.File(path) as file:
        samples = np.atleast_2d(file["data"][array][part])
    rows = samples if channels_first else samples.T
    return Stream(list(map(Trace, rows, headers))).slice(**span)


@dataclass(frozen=True)
class SeisBench:
    """`rows` are those of the metadata that state all that is needed."""

    waveforms: Waveforms
    rows: list[dict[str, Any]]

    @classmethod
    def open(cls, folder: str | Path) -> "SeisBench":
        waveforms: Any = Waveforms([], [], [])
        rows = []
        for table in sorted(Path(folder).glob("metadata*.csv")):
            path = table.with_name(table.stem.replace("metadata", "waveforms", 1) + ".hdf5")
            waveforms.paths.extend([table, path])
            with naming(table):
                try:
                    with h5py.File(path) as file:
                        rows += _index(table, file, waveforms)
                except (OSError, KeyError, TypeError, IndexError) as error:
                    raise ValueError(f"It does not fit {path.name} ({error}).") from None
        return cls(waveforms, rows)

    def stations(self, pattern: str = "*") -> Stations:
        sensors = {(row["station"], row["sensor"]): row for row in self.rows}
        each = [
            Channel(name, float(row[_SITE[0]]), float(row[_SITE[1]]), code + letter, 1, row["unit"])
            for (name, code), row in sensors.items()
            for letter in "Z?"
        ]
        return by_station(each, pattern, "The metadata")

    def events(self) -> Catalogue:
        catalogue, by_origin = Catalogue(), dict[str, list[dict[str, Any]]]()
        for row in self.rows:
            by_origin.setdefault(row["source_origin_time"], []).append(row)
        for origin, rows in by_origin.items():
            # Some sets split by trace, which would put one earthquake on both sides.
            splits = {_SPLITS.get(row.get("split", ""), "") for row in rows}
            source, time = Source(*(float(rows[0][key]) for key in _SOURCE)), parse_time(origin)
            name = rows[0].get("source_id", str(time))
            event = Event(name, time, source, splits.pop() if len(splits) == 1 else "")
            catalogue.events.append(event)
            for row in rows:
                for match in filter(None, map(_PICK.fullmatch, row)):
                    arrival = row["start"] + float(row[match[0]]) / row["rate"]
                    catalogue.add_pick(event, row["station"], match[1], arrival)
        return checked_catalogue(catalogue, "The metadata")


def _index(table: Path, file: h5py.File, waveforms: Any) -> list[dict[str, Any]]:
    """Add each row's traces to `waveforms`, and return the rows."""
    stated = {key: value[()] for key, value in file.get("data_format", {}).items()}
    stated = {key: x.decode() if isinstance(x, bytes) else x for key, x in stated.items()}
    channels_first, path, rows = stated.get("dimension_order", "CW") == "CW", file.filename, []
    frame = pd.read_csv(table, dtype=str, keep_default_na=False)  # NA is a network's code
    if missing := [key for key in (*_REQUIRED, *_SOURCE, *_SITE) if key not in frame]:
        raise ValueError(f"It has no column {missing[0]}.")
    for cells in frame.to_dict("records"):
        row: Any = {key: cell for key, cell in cells.items() if cell.lower() not in ("", "nan")}
        if not all(key in row for key in (*_REQUIRED, *_SOURCE, *_SITE)):
            waveforms.skipped["rows without a time, source or station"] += 1
            continue
        rate = row.get("trace_sampling_rate_hz", stated.get("sampling_rate"))
        order = row.get("trace_component_order", stated.get("component_order"))
        if not (rate or "trace_dt_s" in row) or not order:
            raise ValueError("Neither it nor the waveforms state the rate and the component order.")
        row["rate"] = float(rate) if rate else 1 / float(row["trace_dt_s"])
        row["start"] = start = parse_time(row["trace_start_time"])
        network, station = row.get("station_network_code", ""), row["station_code"]
        code = row.get("trace_channel", "XX")[:2]
        row["station"], row["sensor"] = station_name(network, station), f".{code}".upper()
        unit = unit_name(str(row.get("trace_unit", stated.get("unit", ""))))
        row["unit"] = _UNITS.get(unit, unit)
        array, part = _selection(row["trace_name"])
        shape = np.broadcast_to(0, file["data"][array].shape)[part].shape
        shared = {"network": network, "station": station, "starttime": start}
        shared |= {"sampling_rate": row["rate"], "npts": shape[-1 if channels_first else 0]}
        headers = [Stats(shared | {"channel": code + letter}) for letter in order]
        waveforms.headers.extend(headers)
        read = partial(_read, Path(path), row["trace_name"], channels_first, headers)
        waveforms.readers.extend([read] * len(headers))
        rows.append(row)
    return rows
