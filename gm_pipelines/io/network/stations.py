"""A network's vertical channels, from a table or StationXML."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import obspy
from obspy import UTCDateTime
from obspy.core.inventory import Response

from gm_pipelines.io.network.tables import is_xml, read_rows, read_xml, station_name
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import checked_positions

_POSITION = {"latitude": ("lat",), "longitude": ("lon", "long", "lng")}
_COLUMNS = {
    "network": ("net",),
    "station": ("sta", "station_code", "code", "name"),
    **_POSITION,
    "channel": ("cha", "chan"),
    "sensitivity": ("scale", "gain"),
    "units": ("unit", "scale_units"),
    "start_time": ("start", "start_date"),
    "end_time": ("end", "end_date"),
}


@dataclass(frozen=True)
class Channel:
    """One epoch of a sensor. Counts over `sensitivity` are in `units`, positive upwards."""

    name: str
    latitude: float
    longitude: float
    code: str  # a pattern for LOCATION.CHANNEL
    sensitivity: float
    units: str
    span: tuple[float, float] = (-math.inf, math.inf)
    response: Response | None = field(default=None, compare=False)  # if it has stages

    def __post_init__(self) -> None:
        checked_positions([(self.latitude, self.longitude)], "station")
        if not math.isfinite(self.sensitivity) or not self.sensitivity:
            raise ValueError(f"{self.name} has a sensitivity of {self.sensitivity}.")


def _span(start: UTCDateTime | None, end: UTCDateTime | None) -> tuple[float, float]:
    return (
        -math.inf if start is None else start.timestamp,
        math.inf if end is None else end.timestamp,
    )


def _units(text: str) -> str:
    """The unit of ground motion in "M/S**2", "counts/(m/s)" and the like."""
    text = "".join(text.lower().split()).removeprefix("counts/").removeprefix("count/")
    return text.strip("()").replace("**", "").replace("^", "") or "unknown"


def _from_table(path: Path) -> Iterator[Channel]:
    for row in read_rows(path, _COLUMNS, required=("station", *_POSITION, "sensitivity")):
        if any(map(row.lacks, (*_POSITION, "sensitivity"))):
            continue  # its traces are then counted as those of an unknown station
        with row.located():
            times = (row.time(key) if row.text(key) else None for key in ("start_time", "end_time"))
            yield Channel(
                station_name(row.text("network"), row.text("station", required=True)),
                row.number("latitude"),
                row.number("longitude"),
                "*." + (row.text("channel").upper() or "*Z"),
                row.number("sensitivity"),
                _units(row.text("units")),
                _span(*times),
            )


def _from_xml(path: Path) -> Iterator[Channel]:
    for network in read_xml(path, obspy.read_inventory, "StationXML"):
        for station in network:
            for channel in station:
                total = channel.response and channel.response.instrument_sensitivity
                if total and total.value:
                    gains = [stage.stage_gain for stage in channel.response.response_stages]
                    yield Channel(
                        station_name(network.code, station.code),
                        float(channel.latitude),
                        float(channel.longitude),
                        f"{channel.location_code}.{channel.code}".upper(),
                        total.value * (-1 if (channel.dip or 0) > 0 else 1),
                        _units(total.input_units or ""),
                        _span(channel.start_date, channel.end_date),
                        channel.response if gains and all(gains) else None,
                    )


def read_stations(path: str | Path, channel: str = "*") -> dict[str, list[Channel]]:
    """The vertical channels whose code fits the pattern `channel`, by NETWORK.STATION."""
    stations: dict[str, list[Channel]] = {}
    for found in (_from_xml if is_xml(path) else _from_table)(Path(path)):
        code = found.code.split(".")[-1]
        if not code.endswith("Z") or not (code == "*Z" or fnmatchcase(code, channel.upper())):
            continue
        for other in stations.setdefault(found.name, []):
            if (other.code, other.span) == (found.code, found.span) and other != found:
                raise ValueError(f"{path} lists {found.name} twice, with different values.")
        stages = found.response.response_stages if found.response else ()
        product = math.prod(stage.stage_gain for stage in stages)
        if stages and not 0.5 < abs(product / found.sensitivity) < 2:
            raise ValueError(
                f"{path} gives {found.name}.{found.code} an overall sensitivity of "
                f"{found.sensitivity:g}, but stage gains that multiply to {product:g}."
            )
        stations[found.name].append(found)
    if not stations:
        raise ValueError(
            f"{path} lists no vertical channel that has a sensitivity and fits {channel!r}."
        )
    return stations


def find_channel(
    stations: Mapping[str, Sequence[Channel]], trace_id: str, time: UTCDateTime
) -> Channel | None:
    """The epoch that recorded a trace NETWORK.STATION.LOCATION.CHANNEL at `time`."""
    network, station, code = trace_id.upper().split(".", 2)
    for channel in stations.get(f"{network}.{station}") or stations.get(station, ()):
        if fnmatchcase(code, channel.code) and channel.span[0] <= time.timestamp < channel.span[1]:
            return channel
    return None


def read_receivers(path: str | Path) -> tuple[Array, list[str] | None]:
    """(latitude, longitude) pairs from a table or StationXML, and their names if all have one."""
    if is_xml(path):
        channels = [epochs[-1] for epochs in read_stations(path).values()]
        positions, names = [(c.latitude, c.longitude) for c in channels], [c.name for c in channels]
    else:
        columns = {key: _COLUMNS[key] for key in ("network", "station", *_POSITION)}
        positions, names = [], []
        for row in read_rows(Path(path), columns, required=tuple(_POSITION)):
            with row.located():
                positions.append((row.number("latitude"), row.number("longitude")))
                names.append(
                    row.text("station") and station_name(row.text("network"), row.text("station"))
                )
    return checked_positions(positions), names if all(names) else None
