"""PEER's AT2 files, of every vintage, and those written in their likeness."""

import re

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io import directions, labels
from gm_pipelines.io.numerals import NUMBER, read_values, to_float
from gm_pipelines.io.records.channel import Channel, TextFormat, identify, refuse_quantity

_GAP = r'[ \t,;"]{0,40}'
_COUNT_LINE = (
    rf"(?im)^{_GAP}(?:NPTS{_GAP}={_GAP}(\d{{1,12}}){_GAP}DT[ \t]{{0,9}}=[ \t]{{0,40}}({NUMBER})"
    rf"|(\d{{1,12}})[ \t,;]{{1,40}}?({NUMBER}){_GAP}NPTS{_GAP}DT)(?!\d| ?ms).*+\n?+"
    # Under the same line, some programs put a labelled table of time and acceleration.
    r"(?!\s*[A-Za-z])"
)
_TRAILER = re.compile(r"^[ \t\"]*(?:[*#$/`]|end\b)", re.IGNORECASE | re.MULTILINE)
_DATE = r"\d\d?/\d\d?/\d\d(?:\d\d)?"


def _parse(text: str) -> list[Channel]:
    match = re.search(_COUNT_LINE, text)
    assert match
    header = [bare for line in text[: match.start()].split("\n") if (bare := line.strip(' \t,;"'))]
    # PEER says what the file holds in its third line; an event's name above may say anything.
    said = [line for line in header[-1:] if re.search("(?i)time (series|hist)", line)] or header
    refuse_quantity(labels.other_motion(said))
    body = text[match.end() :]
    if trailer := _TRAILER.search(body, max(len(body) - 1000, 0)):
        body = body[: trailer.start()]
    component, metadata = _description(header[-2][:300] if len(header) > 2 else "")
    if header and header[0].startswith("PEER"):
        metadata["provider"] = "PEER"
    elif header and header[0].startswith("GM-PIPELINES "):
        metadata["description"] = header[0].partition(" ")[2].lower()
    component = component or "".join(directions.in_notes(header, 1))
    count, dt = int(match[1] or match[3]), to_float(match[2] or match[4])
    limits.count("NPTS", count, limits.MAX_SAMPLES)
    values = read_values(body)
    if len(values) == 2 * count > 2 and np.allclose(np.diff(values[::2]), dt, rtol=0.1, atol=0):
        values = values[1::2]  # each sample follows its time
    return [Channel(values, labels.stated_unit(said), dt, count, component, metadata)]


def _description(line: str) -> tuple[str, dict[str, str]]:
    """`Loma Prieta, 10/18/1989, Gilroy, 67`, or `KOBE 01/16/95 2046, NISHI-AKASHI, 090 (CUE)`."""
    match = re.fullmatch(rf"(.*?),? +({_DATE}(?:,? +\d[\d:]{{3,7}})?|-) *, *(.*),([^,]*)", line)
    if not match:
        return "", {}
    event, date, station = (part.strip() for part in match.groups()[:3])
    component = match[4].partition("(")[0].strip()
    if date == "-":  # one of our own, which names its recording in the station's place
        return component, {"recording": station, "event": event.strip("-")}
    return component, identify(f"{event} {date}", station)


FORMAT = TextFormat("PEER", [_COUNT_LINE], _parse)
