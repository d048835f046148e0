"""Gathers as ObsPy traces, and as miniSEED or SAC files with their coordinates."""

from pathlib import Path

import numpy as np
from obspy import Stream, Trace, UTCDateTime
from obspy.core import inventory
from obspy.core.util import AttribDict

from gm_pipelines.io.export import encoded
from gm_pipelines.physics.gather import COMPONENTS, Gather

FORMATS = ("mseed", "sac")
_SENSOR = "HX"  # SEED's instrument code X stands for a generated channel
_DIRECTIONS = {"Z": (0.0, -90.0), "N": (0.0, 0.0), "E": (90.0, 0.0)}  # azimuth and dip


def _components(gather: Gather) -> str:
    return "Z" if gather.horizontals is None else COMPONENTS


def _sac_header(gather: Gather, receiver: int, component: str) -> AttribDict:
    source, (azimuth, dip) = gather.source, _DIRECTIONS[component]
    header = AttribDict(
        stla=float(gather.receivers[receiver, 0]),
        stlo=float(gather.receivers[receiver, 1]),
        evla=source.latitude,
        evlo=source.longitude,
        evdp=source.depth_km,
        mag=source.magnitude,
        b=gather.start,  # which makes the origin SAC's reference time
        o=0.0,
        cmpinc=dip + 90,
        cmpaz=azimuth,
        lcalda=True,
        kuser0=gather.units[:8],
    )
    for marker, phase, times in (("a", "P", gather.p_times), ("t0", "S", gather.s_times)):
        if np.isfinite(times[receiver]):
            header.update({marker: float(times[receiver]), f"k{marker}": phase})
    return header


def to_traces(gather: Gather, origin_time: UTCDateTime | str, location: str = "") -> list[Trace]:
    timing = {"starttime": UTCDateTime(origin_time) + gather.start, "delta": gather.dt}
    components, traces = _components(gather), []
    for receiver, motion in enumerate(gather.motion(len(components))):
        network, station = str(gather.stations[receiver]).split(".")
        codes = {"network": network, "station": station, "location": location}
        for component, samples in zip(components, motion, strict=True):
            trace = Trace(
                samples.astype(np.float32), codes | timing | {"channel": _SENSOR + component}
            )
            trace.stats.units = gather.units
            trace.stats.sac = sac = _sac_header(gather, receiver, component)
            trace.stats.coordinates = AttribDict(latitude=sac.stla, longitude=sac.stlo)
            traces.append(trace)
    return traces


def write_gather(gather: Gather, origin_time: UTCDateTime, path: Path, format: str) -> None:
    """Write `path`.mseed, or a folder `path` with a SAC file for each trace."""
    traces = to_traces(gather, origin_time)
    if format == "mseed":
        Path(f"{path}.mseed").write_bytes(encoded(Stream(traces), "MSEED", reclen=512))
        return
    path.mkdir()
    for trace in traces:
        (path / f"{trace.id}.sac").write_bytes(encoded(trace, "SAC"))


def write_station_xml(gather: Gather, path: Path) -> None:
    """The coordinates and the unit, which miniSEED has no place for."""
    sensitivity = inventory.InstrumentSensitivity(1.0, 1.0, gather.units, "count")
    response = inventory.Response(instrument_sensitivity=sensitivity)
    networks: dict[str, list[inventory.Station]] = {}
    for name, position in zip(gather.stations, gather.receivers.tolist(), strict=True):
        network, station = str(name).split(".")
        channels = [
            inventory.Channel(
                _SENSOR + component,
                "",
                *position,
                0,
                0,
                *_DIRECTIONS[component],
                sample_rate=1 / gather.dt,
                response=response,
            )
            for component in _components(gather)
        ]
        networks.setdefault(network, []).append(inventory.Station(station, *position, 0, channels))
    listed = [inventory.Network(code, stations) for code, stations in networks.items()]
    path.write_bytes(encoded(inventory.Inventory(listed, source="gm-pipelines"), "STATIONXML"))
