"""A network's earthquakes and picks, from tables or QuakeML."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import obspy
from obspy import UTCDateTime

from gm_pipelines.io.network_tables import is_xml, read_rows, read_xml, station_name
from gm_pipelines.physics.source import Source

_EVENT_ID = {"event_id": ("id", "event", "evid")}
_EVENT_COLUMNS = {
    **_EVENT_ID,
    "origin_time": ("time", "datetime", "origin", "date_time"),
    "latitude": ("lat",),
    "longitude": ("lon", "long", "lng"),
    "depth_km": (),
    "depth_m": (),
    "depth": (),
    "magnitude": ("mag",),
    "split": (),
}
_PICK_COLUMNS = {
    **_EVENT_ID,
    "network": ("net",),
    "station": ("sta",),
    "phase": ("phase_hint", "phase_type"),
    "time": ("pick_time", "phase_time", "arrival_time"),
}
_SPLITS = ("", "train", "validation", "test")
_DIRECT_PHASES = ("P", "PG", "PB", "PN", "S", "SG", "SB", "SN")
_LATEST_PICK = 600.0  # s after the origin


@dataclass(frozen=True)
class Event:
    """An earthquake of the catalogue; `split` is empty unless the catalogue names one."""

    name: str
    time: UTCDateTime
    source: Source
    split: str = ""


@dataclass
class Picks:
    """The earliest P and S of each event at each station, in seconds after the origin."""

    delays: dict[tuple[str, str, str], float] = field(default_factory=dict)

    def add(self, event: Event, station: str, phase: str, time: UTCDateTime) -> None:
        if phase.upper() not in _DIRECT_PHASES:
            return
        if abs(delay := time - event.time) > _LATEST_PICK:
            raise ValueError(
                f"The pick at {station} is {delay:,.0f} s from the origin of {event.name}. "
                "Are both times in UTC?"
            )
        key = event.name, station, phase[0].upper()
        self.delays[key] = min(delay, self.delays.get(key, math.inf))

    def delay(self, event: Event, station: str, phase: str) -> float:
        """NaN without a pick. A pick that names no network fits any."""
        without_network = self.delays.get((event.name, station.split(".")[-1], phase), math.nan)
        return self.delays.get((event.name, station, phase), without_network)


def _from_table(path: Path) -> list[Event]:
    events = []
    required = ("origin_time", "latitude", "longitude", "magnitude")
    for row in read_rows(path, _EVENT_COLUMNS, required):
        with row.located():
            if not (row.has("depth_km") or row.has("depth_m")):
                raise ValueError("Name the depth column with its unit: depth_km or depth_m.")
            depth = row.number("depth_km") if row.has("depth_km") else row.number("depth_m") / 1000
            source = Source(
                row.number("latitude"), row.number("longitude"), depth, row.number("magnitude")
            )
            if (split := row.text("split").lower()) not in _SPLITS:
                raise ValueError(f"The split must be train, validation or test, not {split!r}.")
            time = row.time("origin_time")
            events.append(Event(row.text("event_id") or str(time), time, source, split))
    return events


def _from_xml(path: Path) -> tuple[list[Event], Picks]:
    events, picks = [], Picks()
    for entry in read_xml(path, obspy.read_events, "QuakeML"):
        name = str(entry.resource_id).replace("=", "/").rsplit("/", 1)[-1]
        origin = entry.preferred_origin() or next(iter(entry.origins), None)
        magnitude = entry.preferred_magnitude() or next(iter(entry.magnitudes), None)
        if not origin or not magnitude or None in (origin.time, origin.depth, magnitude.mag):
            raise ValueError(f"{path}: event {name} lacks an origin time, a depth or a magnitude.")
        source = Source(origin.latitude, origin.longitude, origin.depth / 1000, magnitude.mag)
        events.append(event := Event(name, origin.time, source))
        phases = {arrival.pick_id: arrival.phase for arrival in origin.arrivals}
        for pick in entry.picks:
            if (where := pick.waveform_id) and pick.time and pick.evaluation_status != "rejected":
                station = station_name(where.network_code or "", where.station_code or "")
                phase = phases.get(pick.resource_id) or pick.phase_hint or ""
                picks.add(event, station, phase, pick.time)
    return events, picks


def read_events(path: str | Path) -> tuple[list[Event], Picks]:
    """The catalogue, and the picks that QuakeML holds."""
    events, picks = _from_xml(Path(path)) if is_xml(path) else (_from_table(Path(path)), Picks())
    if not events:
        raise ValueError(f"{path} holds no earthquake.")
    names, times = set(), set()
    for event in events:
        # A repeat could land in two splits, and the test would then be on training data.
        if event.name in names or (event.time.ns, event.source) in times:
            raise ValueError(f"{path} lists the earthquake {event.name} twice.")
        names.add(event.name)
        times.add((event.time.ns, event.source))
    return events, picks


def read_picks(path: str | Path, events: Sequence[Event]) -> Picks:
    """The picks of these events; those of others are passed over."""
    if is_xml(path):
        picks = _from_xml(Path(path))[1]
    else:
        picks, by_name = Picks(), {event.name: event for event in events}
        for row in read_rows(Path(path), _PICK_COLUMNS, ("event_id", "station", "phase", "time")):
            with row.located():
                if event := by_name.get(row.text("event_id", required=True)):
                    station = station_name(row.text("network"), row.text("station", required=True))
                    picks.add(event, station, row.text("phase", required=True), row.time("time"))
    if not {key[0] for key in picks.delays} & {event.name for event in events}:
        raise ValueError(f"{path} has no P or S pick whose event_id is in the catalogue.")
    return picks
