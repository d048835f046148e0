"""Formats of fixed-width Fortran blocks: CSMIP and RENADIC, COSMOS, USGS SMC and GeoNet."""

import re
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io import labels
from gm_pipelines.io.numerals import NUMBER, read_values, to_float
from gm_pipelines.io.records.channel import (
    Channel,
    identify,
    number_in,
    refuse_quantity,
    required,
    search,
    start_time,
    time_step_of,
)
from gm_pipelines.physics.arrays import Array

_FLAGS = re.IGNORECASE | re.MULTILINE
_START = r"^[ \t]{0,20}"
_CSMIP_TITLE = re.compile(_START + "corrected accelerogram", _FLAGS)
_VOLUME_1_TITLE = re.compile(_START + "uncorrected accelerogram data", _FLAGS)
_VOLUME_1_BLOCK = re.compile(_START + r"\d{1,12} accelerogram points at(.*)\n", _FLAGS)
_VOLUME_3_TITLE = re.compile(_START + r"(?:response|fourier)\b.{0,30} spectra", _FLAGS)
_CSMIP_BLOCK = re.compile(_START + r"(\d{1,12}) points of (accel|veloc|displ) data(.*)\n", _FLAGS)
_GEONET_TITLE = re.compile(_START + "(?:un)?corrected accelerogram.{0,80}GNS", _FLAGS)
_COSMOS_TITLE = re.compile(r"^.{0,40}\(Format v\d\d\.\d\d with +\d+ text lines\)", _FLAGS)
_COSMOS_BLOCK = re.compile(_START + r"(\d{1,12}) (.{0,30}) pts,(.{0,80})Format ?=(.*)\n", _FLAGS)
_SMC_TITLE = re.compile(
    _START + r"\d ((?:UN)?CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT|RESPONSE SPECTRA|FOURIER)",
    re.MULTILINE,
)
_SMC_INTEGERS = re.compile(_START + r"(?:-?\d{1,10}[ \t]{1,20}){7}-?\d{1,10}[ \t]*$", re.MULTILINE)
_SMC_UNKNOWN = 1e38
_MOST_CHANNELS = 200
_DIGITISED_STEP = 0.005


def is_csmip(head: str) -> bool:
    return bool(_CSMIP_TITLE.search(head) and re.search(r"(?i)\bchan +\d+ ?:", head))


def is_volume_1(head: str) -> bool:
    return bool(_VOLUME_1_TITLE.search(head) and re.search(r"(?i)\bchan +\d+ ?:", head))


def is_volume_3(head: str) -> bool:
    return _VOLUME_3_TITLE.match(head.lstrip()) is not None


def is_geonet(head: str) -> bool:
    return _GEONET_TITLE.search(head) is not None


def is_cosmos(head: str) -> bool:
    return _COSMOS_TITLE.search(head) is not None


def is_smc(head: str) -> bool:
    return bool(_SMC_TITLE.search(head) and _SMC_INTEGERS.search(head))


def parse_csmip(text: str) -> list[Channel]:
    """Each channel has a header, then blocks of acceleration, velocity and displacement."""
    channels: list[Channel] = []
    for part in _parts(_CSMIP_TITLE, text):
        block = _CSMIP_BLOCK.search(part)
        end = part.find("/&")
        if not block or end < block.end():
            raise ValueError(f"The file is cut short in channel {len(channels) + 1}.")
        if block[2].lower() != "accel":
            refuse_quantity("velocity or displacement")
        following = _CSMIP_BLOCK.search(part, block.end(), end)
        body = part[block.end() : following.start() if following else end]
        header, layout = part[: min(block.start(), 5000)], block[3][:200]
        component, metadata = _csmip_description(header)
        channels.append(
            Channel(
                read_values(body, int(search(r"\(\d+[fe](\d\d?)\.", layout) or 10)),
                labels.unit_in(layout),
                labels.stated_time_step([layout]),
                int(block[1]),
                component,
                metadata,
                number_in(search(r"^ *peak acceleration *=(.*)", header)),
            )
        )
    return channels


def parse_volume_1(text: str) -> list[Channel]:
    """13 lines of text, 14 of numbers, then samples. The earlier layout gives each one's time."""
    channels: list[Channel] = []
    for part in _parts(_VOLUME_1_TITLE, text):
        lines = part.partition("/&")[0].split("\n")
        first = next((i for i, x in enumerate(lines) if re.fullmatch(r"[-\d \t]{20,}", x)), 0)
        header, body = "\n".join(lines[:first])[:5000], "\n".join(lines[first + 14 :])
        count = int(required(r"no\. of points *= *(\d{1,12})", header, "the number of points"))
        units = required(r"units of .* and +(g(?:/10)?)\b", header, "the unit, g or g/10")
        if block := _VOLUME_1_BLOCK.search(body):
            values = read_values(body[block.end() :], 9)
            dt = labels.stated_time_step([block[1].replace("pts/", "samples/")])
        else:
            values, dt, count = _timed_samples(read_values(body, 7), count)
        in_g = values / 10 if units.endswith("10") else values
        peak = number_in(search(r"\bmax *=(.*)", header))
        component, metadata = _csmip_description(header)
        metadata["uncorrected"] = True
        channels.append(Channel(in_g, "g", dt, count, component, metadata, peak))
    return channels


def _timed_samples(pairs: Array, count: int) -> tuple[Array, float, int]:
    """Film was digitised at uneven times, with straight lines between them."""
    if len(pairs) != 2 * count or count < 2:
        raise ValueError(f"The header gives {count:,} samples, but there are {len(pairs) // 2:,}.")
    times, values = pairs[::2], pairs[1::2]
    if np.ptp(np.diff(times)) < 0.0015 or (np.diff(times) < 0).any():
        return values, time_step_of(times), count
    count = limits.count("The length", int(np.ptp(times) / _DIGITISED_STEP), limits.MAX_SAMPLES)
    even = times[0] + _DIGITISED_STEP * np.arange(count)
    return np.interp(even, times, values), _DIGITISED_STEP, count


def _csmip_description(header: str) -> tuple[str, dict[str, Any]]:
    lines = [line.strip() for line in header.split("\n") if line.strip()]
    # A corrected file puts a line of its own above the header of the uncorrected.
    below = next((i + 1 for i, line in enumerate(lines) if _VOLUME_1_TITLE.match(line)), 2)
    event = " ".join("".join(lines[below : below + 1])[:40].split())
    metadata = identify(event, search(r"station no\. *(\w+)\s", header))
    if (location := search(r"location:(.*)", header)) and metadata["recording"]:
        metadata["recording"] += f", {location}"
    metadata |= start_time(search(r"start time:([-\d/,:. ]+)", header))
    provider = "RENADIC" if "RENADIC" in header else "CSMIP"
    return search(r"chan +\d+ ?: *(\d+ +deg|\w+)", header), metadata | {"provider": provider}


def parse_cosmos(text: str) -> list[Channel]:
    channels: list[Channel] = []
    for part in _parts(_COSMOS_TITLE, text):
        block = _COSMOS_BLOCK.search(part)
        if not block:
            raise ValueError(f"The file is cut short in channel {len(channels) + 1}.")
        units = search(r"units ?= ?([^(,]*)", block[3])
        if "count" in units.lower():
            refuse_quantity("counts")
        if "acc" not in block[2].lower():
            continue
        header = part[: min(block.start(), 20_000)]
        reals = re.search(r"Real-header.*\n([-+\d.Ee\s]*)\n", header)
        # The 62nd real is the step of these samples, in ms; the 34th is the recorder's.
        step = read_values(reals[1] if reals else "")[61:62]
        body = re.split("(?i)end-of-data|/&", part[block.end() :], maxsplit=1)[0]
        event, station = search("^Origin:(.{0,22})", header), search(r"Code: ?(\S+)", header)
        metadata = identify(event, station) | {
            "magnitude": number_in(search("Mw= ?(.*)", header)),
            "uncorrected": part.lstrip().lower().startswith(("uncor", "raw")),
            **start_time(search(r"start time:([-\d/,:. ]+)", header)),
        }
        channels.append(
            Channel(
                read_values(body, int(search(r"\(\d*[fei](\d\d?)", block[4]) or 0)),
                labels.unit_in(f"({units})"),
                float(step[0]) / 1000 if len(step) and step[0] > 0 else None,
                int(block[1]),
                search(r"Sta Chan?[ \d?]*:[ \d]{0,4}?:? *(\d+ *deg|[a-z]\w*)", header),
                metadata,
            )
        )
    return channels or refuse_quantity("velocity or displacement")


def parse_smc(text: str) -> list[Channel]:
    """Eleven lines of text, six of integers, ten of reals, comments, and samples in cm/s²."""
    title, start = _SMC_TITLE.search(text), _SMC_INTEGERS.search(text)
    assert title and start
    if "ACCELEROGRAM" not in title[1]:
        refuse_quantity(title[1].lower())
    header = text[: start.start()]
    lines = [line for line in text[start.start() :].split("\n") if line.strip(" \t`")]
    integers, reals = read_values("\n".join(lines[:6])), read_values("\n".join(lines[6:16]))
    if (len(integers), len(reals)) != (48, 50) or not abs(integers[16]) < _SMC_UNKNOWN:
        raise ValueError("The header is cut short or damaged: it needs 48 integers and 50 reals.")
    if not 0 < reals[1] < _SMC_UNKNOWN:
        raise ValueError("The samples are unevenly spaced: use the corrected record.")
    body = "\n".join(line for line in lines[16:] if not line.lstrip().startswith("|"))
    event = search(r"^ *(\d{4} +\d\d? +\d\d? .*)", header)
    metadata = identify(event, search("station ?=(.*?)component", header)) | {
        "magnitude": float(reals[5]) if reals[5] < _SMC_UNKNOWN else None,
        "distance_km": float(reals[16]) if reals[16] < _SMC_UNKNOWN else None,
        "distance_type": "Repi",
        "provider": "USGS",
        "uncorrected": title[1].startswith("UN"),
    }
    component = search(r"component ?= *(\S*)", header)
    # The 13th integer is the sensor's angle from straight up.
    component = {0.0: "UP", 180.0: "DOWN"}.get(integers[12], component)
    dt = float(1 / reals[1])
    return [Channel(read_values(body, 10), "cm/s2", dt, int(integers[16]), component, metadata)]


def parse_geonet(text: str) -> list[Channel]:
    """Each channel has 16 lines of text, ten of numbers, and then its three series in a row."""
    channels: list[Channel] = []
    for part in _parts(_GEONET_TITLE, text):
        lines = [line for line in part.split("\n") if line.strip(" \t`")]
        first = next((i for i, x in enumerate(lines) if re.fullmatch(r"[-\d \t]{20,}", x)), 0)
        header = "\n".join(lines[:first])[:5000]
        count = int(required(r"Number of points +(\d{1,12})", header, "the number of points"))
        values = read_values("\n".join(lines[first + 10 :]), 8)
        if len(values) != 3 * count and (len(values) != count or part.lstrip()[0] in "Cc"):
            raise ValueError(
                f"Channel {len(channels) + 1} should hold {count:,} samples each of acceleration, "
                f"velocity and displacement, but has {len(values):,} values in all."
            )
        event = search(r"^(\d{4} +[a-z]+ +\d.*UT)", header)
        metadata = identify(event, search(r"^Site +(\S+)", header)) | {
            "magnitude": number_in(search(r"^Epicentre.*km +M\w? *(.*)", header)),
            "distance_km": number_in(search(r"Dist *(\d.*)", header)),
            "distance_type": "Repi",
            "provider": "GeoNet",
            "uncorrected": part.lstrip()[0] in "Uu",
        }
        step = required(rf"(?:data at|intervals of) +({NUMBER}) s", header, "the time step")
        peak = search(rf"^Acceleration: +peak +({NUMBER} +\S+)", header)
        units, dt = labels.unit_in(peak.partition(" ")[2]), to_float(step)
        component = search(r"^Component +(\S+)", header)
        channels.append(
            Channel(values[:count], units, dt, count, component, metadata, number_in(peak))
        )
    return channels


def _parts(title: re.Pattern[str], text: str) -> list[str]:
    """The text of each channel, from its title to the next."""
    starts = [match.start() for match in title.finditer(text)]
    if len(starts) > _MOST_CHANNELS:
        raise ValueError(f"The file is over the limit of {_MOST_CHANNELS} channels.")
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
