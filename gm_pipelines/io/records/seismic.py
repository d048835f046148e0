"""miniSEED, SAC and K-NET, through ObsPy."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io import labels
from gm_pipelines.io.records.channel import Channel, identify, refuse_quantity
from gm_pipelines.io.text import WrongContent, as_text, read_bytes

_SAC_QUANTITIES = {6: "displacement", 7: "velocity", 50: "counts"}
_SAC_ACCELERATION = 8
_GAIN_TOLERANCE = 0.05
_MOST_SAMPLES_IN_FILE = 10 * limits.MAX_SAMPLES


def format_of(data: bytes) -> str | None:
    """ObsPy's name for the format. Left to guess, ObsPy would also try unpickling the file."""
    if re.match(rb"[\d \0]{6}[DRQM][ \0]", data) and b"\0" in data[:64]:
        return "MSEED"
    if data[304:308] in (b"\6\0\0\0", b"\0\0\0\6", b"\7\0\0\0", b"\0\0\0\7"):
        return "SAC"
    if data.count(b"-12345.0", 0, 1200) > 10:
        return "SACXY"
    return "KNET" if re.match(rb"(?:\xef\xbb\xbf)?Origin Time +\d", data) else None


def parse(data: bytes, format: str, folder: Path, has_units: bool) -> list[Channel]:
    import obspy

    if format == "KNET":
        data = as_text(data).encode()
    with _as_value_error(f"The {format} file is damaged"):
        if format == "MSEED":
            headers = obspy.read(io.BytesIO(data), format, headonly=True)
            if sum(trace.stats.npts for trace in headers) > _MOST_SAMPLES_IN_FILE:
                raise ValueError(f"it is over the limit of {_MOST_SAMPLES_IN_FILE:,} samples")
            if len(data) % min(trace.stats.mseed.record_length for trace in headers):
                raise ValueError("it is cut short in its last block")
        stream = obspy.read(io.BytesIO(data), format).merge(method=-1)
    for earlier, trace in pairwise(stream):  # merging leaves a channel's pieces side by side
        if trace.id == earlier.id:
            raise ValueError(f"{trace.id} has a gap or an overlap at {trace.stats.starttime}.")
    if format == "KNET":
        return [_knet(trace) for trace in stream]
    # Recorders put their logs and their seismometers' channels in the same file.
    kept = [trace for trace in stream if trace.data.dtype.kind in "if" and not _is_velocity(trace)]
    refuse_quantity(None if kept else "a seismometer's velocity")
    return [_channel(trace, folder, has_units) for trace in kept]


@contextmanager
def _as_value_error(what: str) -> Iterator[None]:
    """ObsPy raises bare exceptions, and only warns when it skips part of a miniSEED file."""
    from obspy.io.mseed import InternalMSEEDWarning

    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", InternalMSEEDWarning)
            yield
    except Exception as error:
        raise ValueError(f"{what}: {' '.join(str(error).split())[:200].rstrip('.')}.") from error


def _is_velocity(trace: Any) -> bool:
    """The second letter of a SEED channel is H for a seismometer, and P for a geophone."""
    is_acceleration = trace.stats.get("sac", {}).get("idep") == _SAC_ACCELERATION
    return not is_acceleration and re.fullmatch(r"[A-Z][HP]\w", trace.stats.channel) is not None


def _knet(trace: Any) -> Channel:
    stats, header = trace.stats, trace.stats.get("knet")
    if not header or not len(trace):
        raise ValueError("The K-NET file is cut short in its header.")
    # KiK-net's channels end in 1 in the borehole and in 2 at the surface.
    metadata = identify(str(header.evot), stats.station + stats.channel[2:])
    metadata |= {"magnitude": header.mag, "provider": "NIED", "uncorrected": True}
    metadata["start_time"] = stats.starttime.timestamp
    count = round(min(abs(header.duration * stats.sampling_rate), 1e12))
    values = (trace.data - trace.data.mean()) * stats.calib
    return Channel(values, "m/s2", stats.delta, count, stats.channel, metadata)


def _channel(trace: Any, folder: Path, has_units: bool) -> Channel:
    stats, values, units = trace.stats, trace.data.astype(np.float64), None
    station = ".".join(filter(None, (stats.network, stats.station, stats.location)))
    metadata: dict[str, Any] = {"station": station}
    if stats.station and stats.network != "XX":
        metadata["recording"] = f"{station}, {stats.starttime.strftime('%Y-%m-%d %H:%M')}"
        metadata["instrument"] = f"{station}.{stats.channel[:2] if stats.channel[2:] else ''}"
    if stats.starttime.timestamp or "instrument" in metadata:
        metadata["start_time"] = stats.starttime.timestamp
    described = _described(trace, folder)
    kind = stats.get("sac", {}).get("idep")
    refuse_quantity(_SAC_QUANTITIES.get(kind))
    if kind == _SAC_ACCELERATION:
        # SAC defines this as nm/s², but programs also use it for m/s² and g, which are small.
        units = "nm/s2" if np.abs(values).max(initial=0) > 1e4 and not has_units else None
    elif (values == np.round(values)).all() and (values.any() or trace.data.dtype.kind == "i"):
        sensitivity, units = _sensitivity(trace, described)
        values, metadata["uncorrected"] = (values - values.mean()) / sensitivity, True
    vertical = _is_upright(trace, described)
    return Channel(values, units, stats.delta, None, stats.channel, metadata, vertical=vertical)


def _described(trace: Any, folder: Path) -> list[Any]:
    """The trace's channel in the StationXML files beside it."""
    files = _xml_files(folder, folder.stat().st_mtime_ns)
    for path in sorted(files, key=lambda path: trace.stats.station not in path.name):
        inventory = _inventory(path, path.stat().st_mtime_ns)
        found = inventory.select(*trace.id.split(".")[:4], time=trace.stats.starttime)
        channels = [channel for network in found for station in network for channel in station]
        if any(channel.response for channel in channels) or (channels and len(files) == 1):
            return channels
    return []


def _is_upright(trace: Any, described: list[Any]) -> bool | None:
    """By StationXML's dip, or SAC's angle from straight up."""
    dips = [channel.dip for channel in described if channel.dip is not None]
    if (incidence := trace.stats.get("sac", {}).get("cmpinc")) is not None:
        dips.append(incidence - 90)
    if not dips:
        return None
    upright = bool(abs(dips[0]) > 45)
    if trace.stats.channel.endswith(("N", "E") if upright else "Z"):
        raise ValueError(f"The name {trace.id} contradicts its dip, {dips[0]:g}°: correct one.")
    return upright


def _sensitivity(trace: Any, described: list[Any]) -> tuple[float, str]:
    """The counts for one unit of acceleration, and that unit."""
    for response in (channel.response for channel in described if channel.response):
        if not (overall := response.instrument_sensitivity) or not overall.value:
            continue
        if not (units := labels.unit_in(f"({overall.input_units})")):
            raise WrongContent(f"The file holds counts of {overall.input_units}, not acceleration.")
        gains = [stage.stage_gain for stage in response.response_stages]
        # Stages that end in volts are only the sensor's part of the whole.
        in_volts = gains and str(response.response_stages[-1].output_units).upper()[:1] == "V"
        product = math.prod(gains) if gains and all(gains) and not in_volts else overall.value
        if abs(abs(product / overall.value) - 1) > _GAIN_TOLERANCE:
            raise ValueError(
                f"The StationXML gives {trace.id} an overall sensitivity of {overall.value:g}, "
                f"but its stage gains multiply to {product:g}: correct the wrong one."
            )
        return overall.value, units
    raise ValueError(
        f"{trace.id} holds raw counts, not acceleration. "
        "Put the station's StationXML file, with this channel's response, in the same folder."
    )


@lru_cache(maxsize=8)
def _xml_files(folder: Path, changed: int) -> list[Path]:
    """Cached until the folder changes, as is each inventory, since every record asks for them."""
    return sorted(path for path in folder.iterdir() if path.suffix.lower() == ".xml")


@lru_cache(maxsize=8)
def _inventory(path: Path, changed: int) -> Any:
    import obspy

    if b"FDSNStationXML" not in (data := read_bytes(path))[:5000]:
        return obspy.Inventory()
    with _as_value_error(f"{path.name}, beside it, is damaged"):
        return obspy.read_inventory(io.BytesIO(data), "STATIONXML")
