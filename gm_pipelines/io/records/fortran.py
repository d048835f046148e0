"""Formats of fixed-width Fortran blocks: CSMIP and RENADIC, COSMOS, USGS SMC and GeoNet."""

import re
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io import labels
from gm_pipelines.io.numerals import NUMBER, read_values, to_float
from gm_pipelines.io.records.channel import Channel, Header, TextFormat, identify, refuse_quantity
from gm_pipelines.physics.arrays import Array

_START = r"(?im)^[ \t]{0,20}"
_CHANNEL = r"(?i)\bchan +\d+ ?:"
_VOLUME_1 = _START + "uncorrected accelerogram data"
_CSMIP_BLOCK = re.compile(_START + r"(\d{1,12}) points of (accel|veloc|displ) data(.*)\n")
_COSMOS_BLOCK = re.compile(_START + r"(\d{1,12}) (.{0,30}) pts,(.{0,80})Format ?=(.*)\n")
_SMC = _START + r"\d (?-i:((?:UN)?CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT|RESPONSE|FOURIER))"
_SMC_INTEGERS = _START + r"(?:-?\d{1,10}[ \t]{1,20}){7}-?\d{1,10}[ \t]*$"
_START_TIME = r"start time:([-\d/,:. ]+)"
_SMC_UNKNOWN = 1e38
_DIGITISED_STEP = 0.005


def _csmip(text: str) -> list[Channel]:
    """A header, then blocks of acceleration, velocity and displacement."""
    block, end = _CSMIP_BLOCK.search(text), text.find("/&")
    if not block or end < block.end():
        raise ValueError("The file is cut short.")
    if block[2].lower() != "accel":
        refuse_quantity("velocity or displacement")
    following = _CSMIP_BLOCK.search(text, block.end(), end)
    body = text[block.end() : following.start() if following else end]
    header, layout = Header(text[: block.start()]), Header(block[3][:200])
    values = read_values(body, int(layout.find(r"\(\d+[fe](\d\d?)\.") or 10))
    units, dt = labels.unit_in(layout.text), labels.stated_time_step([layout.text])
    peak = header.number(r"^ *peak acceleration *=(.*)")
    return [Channel(values, units, dt, int(block[1]), *_csmip_description(header), peak)]


def _volume_1(text: str) -> list[Channel]:
    """13 lines of text, 14 of numbers, then samples. The earlier layout gives each one's time."""
    header, body = _split(text.partition("/&")[0], 14)
    count = int(header.required(r"no\. of points *= *(\d{1,12})", "the number of points"))
    units = header.required(r"units of .* and +(g(?:/10)?)\b", "the unit, g or g/10")
    if block := re.search(_START + r"\d{1,12} accelerogram points at(.*)\n", body):
        values = read_values(body[block.end() :], 9)
        dt = labels.stated_time_step([block[1].replace("pts/", "samples/")])
    else:
        values, dt, count = _timed_samples(read_values(body, 7), count)
    in_g, peak = values / (10 if units.endswith("10") else 1), header.number(r"\bmax *=(.*)")
    return [Channel(in_g, "g", dt, count, *_csmip_description(header, uncorrected=True), peak)]


def _timed_samples(pairs: Array, count: int) -> tuple[Array, float, int]:
    """Film was digitised at uneven times, with straight lines between them."""
    times, values = pairs[::2], pairs[1::2]
    if (
        len(values) != max(count, 2)
        or np.ptp(np.diff(times)) < 0.0015
        or (np.diff(times) < 0).any()
    ):
        return values, labels.time_step_of(times), count
    count = limits.count("The length", int(np.ptp(times) / _DIGITISED_STEP), limits.MAX_SAMPLES)
    even = times[0] + _DIGITISED_STEP * np.arange(count)
    return np.interp(even, times, values), _DIGITISED_STEP, count


def _csmip_description(header: Header, **facts: Any) -> tuple[str, dict[str, Any]]:
    event = header.find(r"^ *uncorrected.*\n\s*(.{0,40})")
    facts["provider"] = "RENADIC" if "RENADIC" in header.text else "CSMIP"
    station = header.find(r"station no\. *(\w+)\s")
    metadata = identify(event, station, start_time=header.time(_START_TIME), **facts)
    if (location := header.find(r"location:(.*)")) and metadata["recording"]:
        metadata["recording"] += f", {location}"
    return header.find(r"chan +\d+ ?: *(\d+ +deg|\w+)"), metadata


def _cosmos(text: str) -> list[Channel]:
    if not (block := _COSMOS_BLOCK.search(text)):
        raise ValueError("The file is cut short.")
    units = Header(block[3]).find(r"units ?= ?([^(,]*)")
    if "count" in units.lower():
        refuse_quantity("counts")
    if "acc" not in block[2].lower():
        return []
    header = Header(text[: block.start()])
    # The 62nd real is the step of these samples, in ms; the 34th is the recorder's.
    step = read_values(header.find(r"Real-header.*\n([-+\d.Ee\s]*)\n"))[61:62]
    dt = float(step[0]) / 1000 if len(step) and step[0] > 0 else None
    body = re.split("(?i)end-of-data|/&", text[block.end() :], maxsplit=1)[0]
    values = read_values(body, int(Header(block[4]).find(r"\(\d*[fei](\d\d?)") or 0))
    metadata = identify(
        header.find("^Origin:(.{0,22})"),
        header.find(r"Code: ?(\S+)"),
        magnitude=header.number("Mw= ?(.*)"),
        uncorrected=text.lstrip().lower().startswith(("uncor", "raw")),
        start_time=header.time(_START_TIME),
    )
    component = header.find(r"Sta Chan?[ \d?]*:[ \d]{0,4}?:? *(\d+ *deg|[a-z]\w*)")
    return [Channel(values, labels.unit_in(f"({units})"), dt, int(block[1]), component, metadata)]


def _smc(text: str) -> list[Channel]:
    """Eleven lines of text, six of integers, ten of reals, comments, and samples in cm/s²."""
    title, start = re.search(_SMC, text), re.search(_SMC_INTEGERS, text)
    assert title and start
    if "ACCELEROGRAM" not in title[1]:
        refuse_quantity(title[1].lower())
    header = Header(text[: start.start()])
    lines = [line for line in text[start.start() :].split("\n") if line.strip(" \t`")]
    integers, reals = read_values("\n".join(lines[:6])), read_values("\n".join(lines[6:16]))
    if (len(integers), len(reals)) != (48, 50) or not abs(integers[16]) < _SMC_UNKNOWN:
        raise ValueError("The header is cut short or damaged: it needs 48 integers and 50 reals.")
    if not 0 < reals[1] < _SMC_UNKNOWN:
        raise ValueError("The samples are unevenly spaced: use the corrected record.")
    values = read_values("\n".join(x for x in lines[16:] if not x.lstrip().startswith("|")), 10)
    metadata = identify(
        header.find(r"^ *(\d{4} +\d\d? +\d\d? .*)"),
        header.find("station ?=(.*?)component"),
        magnitude=float(reals[5]) if reals[5] < _SMC_UNKNOWN else None,
        epicentral_km=float(reals[16]) if reals[16] < _SMC_UNKNOWN else None,
        provider="USGS",
        uncorrected=title[1].startswith("UN"),
    )
    # The 13th integer is the sensor's angle from straight up.
    component = {0.0: "UP", 180.0: "DOWN"}.get(integers[12], header.find(r"component ?= *(\S*)"))
    return [Channel(values, "cm/s2", float(1 / reals[1]), int(integers[16]), component, metadata)]


def _geonet(text: str) -> list[Channel]:
    """16 lines of text, ten of numbers, and then up to three series in a row."""
    header, body = _split(text, 10)
    count = int(header.required(r"Number of points +(\d{1,12})", "the number of points"))
    values, is_raw = read_values(body, 8), text.lstrip()[0] in "Uu"
    if len(values) != 3 * count and not (is_raw and len(values) == count):
        raise ValueError(
            f"There should be {count:,} samples each of acceleration, velocity and displacement, "
            f"but there are {len(values):,} values in all."
        )
    metadata = identify(
        header.find(r"^(\d{4} +[a-z]+ +\d.*UT)"),
        header.find(r"^Site +(\S+)"),
        magnitude=header.number(r"^Epicentre.*km +M\w? *(.*)"),
        epicentral_km=header.number(r"Dist *(\d.*)"),
        provider="GeoNet",
        uncorrected=is_raw,
    )
    dt = to_float(header.required(rf"(?:data at|intervals of) +({NUMBER}) s", "the time step"))
    units = labels.unit_in(header.find(rf"^Acceleration: +peak +{NUMBER} +(\S+)"))
    component, peak = header.find(r"^Component +(\S+)"), header.number("^Acceleration: +peak(.*)")
    return [Channel(values[:count], units, dt, count, component, metadata, peak)]


def _split(text: str, lines_of_numbers: int) -> tuple[Header, str]:
    """The lines of text, and what follows the header's lines of numbers."""
    lines = [line for line in text.split("\n") if line.strip(" \t`")]
    first = next((i for i, line in enumerate(lines) if re.fullmatch(r"[-\d \t]{20,}", line)), 0)
    return Header("\n".join(lines[:first])), "\n".join(lines[first + lines_of_numbers :])


VOLUME_3 = TextFormat("V3", [r"(?i)\A\s*(?:response|fourier)\b.{0,30} spectra"], lambda _: [])
FORMATS = [
    TextFormat("GeoNet", [_START + "(?:un)?corrected accelerogram.{0,80}GNS"], _geonet, True),
    TextFormat("COSMOS", [r"(?im)^.{0,40}\(Format v[\d.]{5} with +\d+ text lines"], _cosmos, True),
    TextFormat("CSMIP", [_START + "corrected accelerogram", _CHANNEL], _csmip, True),
    TextFormat("CSMIP V1", [_VOLUME_1, _CHANNEL], _volume_1, True),
    TextFormat("SMC", [_SMC, _SMC_INTEGERS], _smc),
]
