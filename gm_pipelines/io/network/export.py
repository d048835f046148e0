"""Gathers as ObsPy traces, and as miniSEED or SAC files with their coordinates."""

from pathlib import Path

import numpy as np
from obspy import Stream, Trace, UTCDateTime
from obspy.core import inventory
from obspy.core.util import AttribDict

from gm_pipelines.io.export import encoded
from gm_pipelines.physics.gather import Gather

FORMATS = ("mseed", "sac")
CHANNEL = "HXZ"  # SEED's instrument code X stands for a generated channel


def to_traces(gather: Gather, origin_time: UTCDateTime | str, location: str = "") -> list[Trace]:
    source, first = gather.source, UTCDateTime(origin_time) + gather.start
    traces = []
    for name, (latitude, longitude), samples, p_time in zip(
        gather.stations, gather.receivers.tolist(), gather.waveforms, gather.p_times, strict=True
    ):
        network, station = str(name).split(".")
        codes = {"network": network, "station": station, "location": location, "channel": CHANNEL}
        trace = Trace(samples.astype(np.float32), codes | {"starttime": first, "delta": gather.dt})
        trace.stats.units = gather.units
        trace.stats.coordinates = AttribDict(latitude=latitude, longitude=longitude)
        trace.stats.sac = AttribDict(
            stla=latitude,
            stlo=longitude,
            evla=source.latitude,
            evlo=source.longitude,
            evdp=source.depth_km,
            mag=source.magnitude,
            b=gather.start,  # which makes the origin SAC's reference time
            o=0.0,
            cmpinc=0.0,
            cmpaz=0.0,
            lcalda=True,
            kuser0=gather.units[:8],
            **({"a": float(p_time), "ka": "P"} if np.isfinite(p_time) else {}),
        )
        traces.append(trace)
    return traces


def write_gather(gather: Gather, origin_time: UTCDateTime, path: Path, format: str) -> None:
    """Write `path`.mseed, or a folder `path` with a SAC file for each receiver."""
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
        channel = inventory.Channel(
            CHANNEL,
            "",
            *position,
            0,
            0,
            azimuth=0,
            dip=-90,
            sample_rate=1 / gather.dt,
            response=response,
        )
        networks.setdefault(network, []).append(inventory.Station(station, *position, 0, [channel]))
    listed = [inventory.Network(code, stations) for code, stations in networks.items()]
    path.write_bytes(encoded(inventory.Inventory(listed, source="gm-pipelines"), "STATIONXML"))
