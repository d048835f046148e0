"""A network's channels, from a table or StationXML."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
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
    "azimuth": (),
    "sensitivity": ("scale", "gain"),
    "units": ("unit", "scale_units"),
    "start_time": ("start", "start_date"),
    "end_time": ("end", "end_date"),
}


@dataclass(frozen=True)
class Channel:
    """One epoch of a sensor. Counts over `sensitivity` are in `units`.

    A vertical is positive upwards, and a horizontal towards `azimuth`, in degrees from north.
    """

    name: str
    latitude: float
    longitude: float
    code: str  # a pattern for LOCATION.CHANNEL
    sensitivity: float
    units: str
    span: tuple[float, float] = (-math.inf, math.inf)
    response: Response | None = field(default=None, compare=False)  # if it has stages
    azimuth: float | None = None

    def __post_init__(self) -> None:
        checked_positions([(self.latitude, self.longitude)], "station")
        if not math.isfinite(self.sensitivity) or not self.sensitivity:
            raise ValueError(f"{self.name} has a sensitivity of {self.sensitivity}.")


Stations = dict[str, list[Channel]]  # by NETWORK.STATION


def _span(start: UTCDateTime | None, end: UTCDateTime | None) -> tuple[float, float]:
    return (
        -math.inf if start is None else start.timestamp,
        math.inf if end is None else end.timestamp,
    )


def unit_name(text: str) -> str:
    """The unit of ground motion in "M/S**2", "counts/(m/s)" and the like."""
    text = "".join(text.lower().split()).removeprefix("counts/").removeprefix("count/")
    return text.strip("()").replace("**", "").replace("^", "") or "unknown"


def _from_table(path: Path) -> Iterator[Channel]:
    for row in read_rows(path, _COLUMNS, required=("station", *_POSITION)):
        if any(row.has(name) and row.lacks(name) for name in (*_POSITION, "sensitivity")):
            continue  # its traces are then counted as those of an unknown station
        with row.located():
            if not row.has("sensitivity") and "/(" in row.text("units"):
                raise ValueError(f"Units of {row.text('units')} need a column of sensitivity.")
            times = (row.time(key) if row.text(key) else None for key in ("start_time", "end_time"))
            yield Channel(
                station_name(row.text("network"), row.text("station", required=True)),
                row.number("latitude"),
                row.number("longitude"),
                "*." + (row.text("channel").upper() or "*Z"),
                row.number("sensitivity") if row.has("sensitivity") else 1.0,
                unit_name(row.text("units")),
                _span(*times),
                azimuth=None if row.lacks("azimuth") else row.number("azimuth"),
            )


def _from_xml(path: Path) -> Iterator[Channel]:
    inventory = read_xml(path, obspy.read_inventory, "StationXML")
    listed = [(n.code, s.code, channel) for n in inventory for s in n for channel in s]
    totals = [each.response and each.response.instrument_sensitivity for *_, each in listed]
    totals = [total if total and total.value else None for total in totals]
    for (network, station, channel), total in zip(listed, totals, strict=True):
        if any(totals) and not total:
            continue  # its counts cannot stand beside the others' units
        stages = channel.response.response_stages if total else ()
        yield Channel(
            station_name(network, station),
            float(channel.latitude),
            float(channel.longitude),
            f"{channel.location_code}.{channel.code}".upper(),
            (total.value if total else 1.0) * (-1 if (channel.dip or 0) > 45 else 1),
            unit_name((total and total.input_units) or ""),
            _span(channel.start_date, channel.end_date),
            channel.response if stages and all(stage.stage_gain for stage in stages) else None,
            channel.azimuth and float(channel.azimuth),
        )


def read_stations(path: str | Path, channel: str = "*") -> Stations:
    """The channels of the sensors whose vertical fits the pattern `channel`."""
    found = list((_from_xml if is_xml(path) else _from_table)(Path(path)))
    if not is_xml(path):  # a table's row for a vertical serves horizontals that have none
        verticals = [each for each in found if each.code.endswith("Z")]
        found += [replace(each, code=each.code[:-1] + "?", azimuth=None) for each in verticals]
    return by_station(found, channel, str(path))


def by_station(channels: Iterable[Channel], pattern: str, source: str) -> Stations:
    stations: Stations = {}
    for found in channels:
        vertical = found.code.split(".")[-1][:-1] + "Z"
        if vertical != "*Z" and not fnmatchcase(vertical, pattern.upper()):
            continue
        for other in stations.setdefault(found.name, []):
            if (other.code, other.span) == (found.code, found.span) and other != found:
                raise ValueError(f"{source} lists {found.name} twice, with different values.")
        stages = found.response.response_stages if found.response else ()
        product = math.prod(stage.stage_gain for stage in stages)
        if stages and not 0.5 < abs(product / found.sensitivity) < 2:
            raise ValueError(
                f"{source} gives {found.name}.{found.code} an overall sensitivity of "
                f"{found.sensitivity:g}, but stage gains that multiply to {product:g}."
            )
        stations[found.name].append(found)
    stations = {name: own for name, own in stations.items() if any(c.code[-1] == "Z" for c in own)}
    if not stations:
        raise ValueError(f"{source} lists no vertical channel that fits `channel`, {pattern!r}.")
    return stations


def find_channel(stations: Stations, trace_id: str, time: UTCDateTime) -> Channel | None:
    """The epoch that recorded a trace NETWORK.STATION.LOCATION.CHANNEL at `time`."""
    network, station, code = trace_id.upper().split(".", 2)
    for channel in stations.get(f"{network}.{station}") or stations.get(station) or ():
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
