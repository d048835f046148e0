"""Stations, earthquakes and picks from the headers of SAC files."""

from collections.abc import Iterator, Sequence

from obspy.core import Stats
from obspy.io.sac.header import ENUM_VALS

from gm_pipelines.io.network.events import Catalogue, Event, checked_catalogue
from gm_pipelines.io.network.stations import Channel, Stations, by_station
from gm_pipelines.io.network.tables import station_name
from gm_pipelines.physics.source import DEPTH_RANGE_KM, Source

_SOURCE = ("evla", "evlo", "evdp", "mag")
_SAME_ORIGIN = 0.5  # s; headers hold times in single precision
_MARKERS = {"a": "P", "t0": "S"} | {f"t{number}": "" for number in range(1, 10)}  # if unlabelled


def sac_stations(headers: Sequence[Stats], pattern: str = "*") -> Stations:
    """The samples are taken as they stand, in a unit that is not known."""
    channels = [
        Channel(
            station_name(header.network, header.station),
            round(float(sac.stla), 6),
            round(float(sac.stlo), 6),
            f"{header.location}.{header.channel}".upper(),
            -1.0 if sac.get("cmpinc", 0) > 135 else 1.0,
            "unknown",
            azimuth=float(sac.cmpaz) if "cmpaz" in sac else None,
        )
        for header in headers
        if (sac := header.get("sac")) and "stla" in sac and "stlo" in sac
    ]
    if not channels:
        raise ValueError("Give `stations`: no SAC header has a station's stla and stlo.")
    return by_station(dict.fromkeys(channels), pattern, "The set of SAC headers")


def _picks(header: Stats) -> Iterator[tuple[str, float]]:
    for marker, unlabelled in _MARKERS.items():
        if marker in header.sac:
            label = header.sac.get(f"k{marker}", "").strip().upper() or unlabelled
            # As in IPU0, a label may wrap the phase in the onset's kind, polarity and weight.
            yield label.lstrip("IE").rstrip("UDC+-_ 01234"), float(header.sac[marker])


def sac_events(headers: Sequence[Stats]) -> Catalogue:
    catalogue, located = Catalogue(), []
    for header in headers:
        sac = header.get("sac", {})
        origin = sac.get("o", 0.0 if sac.get("iztype") == ENUM_VALS["io"] else None)
        if origin is not None and all(key in sac for key in _SOURCE):
            reference = header.starttime - float(sac.b)
            located.append((reference + float(origin), reference, header))
        else:
            catalogue.left_out["headers, without one of o, evla, evlo, evdp and mag"] += 1
    if not located:
        raise ValueError("Give `events`: no SAC header has all of o, evla, evlo, evdp and mag.")
    # SAC's depths are in km, and were once in metres: no earthquake could be this deep in km.
    per_km = 1000 if max(header.sac.evdp for *_, header in located) > DEPTH_RANGE_KM[1] else 1
    events = catalogue.events
    for time, reference, header in sorted(located, key=lambda each: each[0]):
        if not events or time - events[-1].time > _SAME_ORIGIN:
            latitude, longitude, depth, size = (round(float(header.sac[k]), 6) for k in _SOURCE)
            events.append(Event(str(time), time, Source(latitude, longitude, depth / per_km, size)))
        station = station_name(header.network, header.station)
        for phase, seconds in _picks(header):
            catalogue.add_pick(events[-1], station, phase, reference + seconds)
    return checked_catalogue(catalogue, "The set of SAC headers")
