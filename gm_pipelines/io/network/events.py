"""A network's earthquakes and picks, from tables or QuakeML."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import obspy
from obspy import UTCDateTime

from gm_pipelines.io.network.tables import is_xml, read_rows, read_xml, station_name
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


@dataclass(frozen=True)
class Pick:
    """An arrival as a file gives it, `delay` seconds after its event's origin."""

    event: str
    station: str
    phase: str
    delay: float


@dataclass
class Catalogue:
    """Earthquakes, their picks, and a count by cause of what could not be used."""

    events: list[Event] = field(default_factory=list)
    picks: list[Pick] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def add_pick(self, event: Event, station: str, phase: str, time: UTCDateTime) -> None:
        if phase.upper() in _DIRECT_PHASES:
            self.picks.append(Pick(event.name, station, phase[0].upper(), time - event.time))

    def arrivals(self, stations: Collection[str]) -> dict[tuple[str, str, str], float]:
        """The earliest sound delay by event, station and phase. The other picks are counted."""
        strays = [pick for pick in self.picks if not 0 < pick.delay <= _LATEST_PICK]
        if 2 * len(strays) > len(self.picks):
            raise ValueError(
                f"Most picks are far from their origin, or before it: {strays[0].station} is "
                f"{strays[0].delay:,.1f} s from {strays[0].event}. Are both times in UTC?"
            )
        listed = {name: _listed(name, stations) for name in {pick.station for pick in self.picks}}
        delays: dict[tuple[str, str, str], float] = {}
        for pick in self.picks:
            if pick.delay <= 0:
                self.left_out["picks, before their origin"] += 1
            elif pick.delay > _LATEST_PICK:
                self.left_out[f"picks, over {_LATEST_PICK:g} s after their origin"] += 1
            elif station := listed[pick.station]:
                key = pick.event, station, pick.phase
                delays[key] = min(pick.delay, delays.get(key, math.inf))
            else:
                self.left_out["picks, fit no station or several"] += 1
        for event, station, _ in [key for key in delays if key[2] == "S"]:
            if delays[event, station, "S"] <= delays.get((event, station, "P"), 0):
                del delays[event, station, "S"], delays[event, station, "P"]
                self.left_out["picks, S not after P"] += 2
        return delays


def _listed(name: str, stations: Iterable[str]) -> str | None:
    """The station of that name, or the only one with its code: bulletins rename networks."""
    namesakes = [each for each in stations if each.split(".")[-1] == name.split(".")[-1]]
    return name if name in namesakes else namesakes[0] if len(namesakes) == 1 else None


def _from_table(path: Path) -> Catalogue:
    catalogue = Catalogue()
    required = ("origin_time", "latitude", "longitude", "magnitude")
    for row in read_rows(path, _EVENT_COLUMNS, required):
        with row.located():
            if not (row.has("depth_km") or row.has("depth_m")):
                raise ValueError("Name the depth column with its unit: depth_km or depth_m.")
            column, per_km = ("depth_km", 1) if row.has("depth_km") else ("depth_m", 1000)
            if missing := [name for name in (*required, column) if row.lacks(name)]:
                catalogue.left_out[f"earthquakes, no {missing[0]}"] += 1
                continue
            epicentre = row.number("latitude"), row.number("longitude")
            source = Source(*epicentre, row.number(column) / per_km, row.number("magnitude"))
            if (split := row.text("split").lower()) not in _SPLITS:
                raise ValueError(f"The split must be train, validation or test, not {split!r}.")
            time = row.time("origin_time")
            catalogue.events.append(Event(row.text("event_id") or str(time), time, source, split))
    return catalogue


def _from_xml(path: Path) -> Catalogue:
    catalogue = Catalogue()
    for entry in read_xml(path, obspy.read_events, "QuakeML"):
        name = str(entry.resource_id).replace("=", "/").rsplit("/", 1)[-1]
        origin: Any = entry.preferred_origin() or next(iter(entry.origins), None)
        magnitude: Any = entry.preferred_magnitude() or next(iter(entry.magnitudes), None)
        facts = {
            key: getattr(origin, key, None) for key in ("time", "latitude", "longitude", "depth")
        }
        facts["magnitude"] = getattr(magnitude, "mag", None)
        if missing := [key for key, value in facts.items() if value is None]:
            catalogue.left_out[f"earthquakes, no {missing[0]}"] += 1
            continue
        source = Source(origin.latitude, origin.longitude, origin.depth / 1000, magnitude.mag)
        catalogue.events.append(event := Event(name, origin.time, source))
        phases = {arrival.pick_id: arrival.phase for arrival in origin.arrivals}
        for pick in entry.picks:
            if (where := pick.waveform_id) and pick.time and pick.evaluation_status != "rejected":
                station = station_name(where.network_code or "", where.station_code or "")
                phase = phases.get(pick.resource_id) or pick.phase_hint or ""
                catalogue.add_pick(event, station, phase, pick.time)
    return catalogue


def _picks_from_table(path: Path) -> Iterator[tuple[str, str, str, UTCDateTime] | None]:
    required = ("event_id", "station", "phase", "time")
    for row in read_rows(path, _PICK_COLUMNS, required):
        if any(map(row.lacks, required)):
            yield None
            continue
        with row.located():
            station = station_name(row.text("network"), row.text("station"))
            yield row.text("event_id"), station, row.text("phase"), row.time("time")


def _picks_from_xml(path: Path) -> Iterator[tuple[str, str, str, UTCDateTime] | None]:
    found = _from_xml(path)
    origins = {event.name: event.time for event in found.events}
    return ((p.event, p.station, p.phase, origins[p.event] + p.delay) for p in found.picks)


def read_events(path: str | Path) -> Catalogue:
    """The catalogue of a table, or of QuakeML with its picks."""
    catalogue = (_from_xml if is_xml(path) else _from_table)(Path(path))
    return checked_catalogue(catalogue, str(path))


def checked_catalogue(catalogue: Catalogue, source: str) -> Catalogue:
    if not catalogue.events:
        causes = "".join(f" Left out, {why}: {n}." for why, n in catalogue.left_out.items())
        raise ValueError(f"{source} holds no earthquake.{causes}")
    names, times = set(), set()
    for event in catalogue.events:
        # A repeat could land in two splits, and the test would then be on training data.
        if event.name in names or (event.time.ns, event.source) in times:
            raise ValueError(f"{source} lists the earthquake {event.name} twice.")
        names.add(event.name)
        times.add((event.time.ns, event.source))
    return catalogue


def with_picks(catalogue: Catalogue, path: str | Path) -> Catalogue:
    """The catalogue with the picks of a table or QuakeML in place of its own."""
    found = Catalogue(catalogue.events, left_out=catalogue.left_out.copy())
    by_name = {event.name: event for event in catalogue.events}
    for pick in (_picks_from_xml if is_xml(path) else _picks_from_table)(Path(path)):
        if pick is None:
            found.left_out["picks, incomplete"] += 1
        elif event := by_name.get(pick[0]):
            found.add_pick(event, *pick[1:])
        else:
            found.left_out["picks, of no earthquake in the catalogue"] += 1
    if not found.picks:
        raise ValueError(f"{path} has no P or S pick whose event_id is in the catalogue.")
    return found
