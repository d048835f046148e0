"""One channel as its file gives it, and what the readers of every format share."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.numerals import NUMBER, to_float
from gm_pipelines.io.text import WrongContent
from gm_pipelines.physics.arrays import Array

_HEAD_LENGTH = 6000


@dataclass(frozen=True)
class Channel:
    """`units`, `dt`, `count`, `peak` and `vertical` are what the file states, or None."""

    values: Array
    units: str | None
    dt: float | None
    count: int | None = None
    component: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    peak: float | None = None
    vertical: bool | None = None

    def check(self) -> None:
        """Refuse samples that the header contradicts."""
        count, swing = len(self.values), np.ptp(self.values) if len(self.values) else 0
        if self.count not in (None, count):
            raise ValueError(f"The header gives {self.count:,} samples, but there are {count:,}.")
        # Headers round the peak, and some take it before the mean is removed, so the room is wide.
        held = np.abs(self.values).max(initial=0)
        if self.peak and swing and not swing / 4 < abs(self.peak) < 2 * held:
            stated = f"The header gives a peak of {abs(self.peak):g} {self.units or ''}"
            raise ValueError(f"{stated}, but the samples reach {held:g}: correct the wrong one.")


class Header:
    """Each method takes a pattern, and gives what the first group of its first match holds."""

    def __init__(self, text: str) -> None:
        self.text = text[:20_000]

    def find(self, pattern: str) -> str:
        match = re.search(pattern, self.text, re.IGNORECASE | re.MULTILINE)
        return " ".join((match[1] or "").split()).strip(' ,;"') if match else ""

    def required(self, pattern: str, what: str) -> str:
        if found := self.find(pattern):
            return found
        raise ValueError(f"The header does not give {what}.")

    def number(self, pattern: str) -> float | None:
        match = re.match(NUMBER, self.find(pattern))
        return to_float(match[0]) if match else None

    def time(self, pattern: str) -> float | None:
        from dateutil.parser import parse

        with suppress(ValueError, OverflowError):
            return parse(self.find(pattern).replace("_", "T")).replace(tzinfo=UTC).timestamp()
        return None


def identify(
    event: str, station: str, epicentral_km: float | None = None, **facts: Any
) -> dict[str, Any]:
    """A channel's metadata, with the name by which the components of one recording meet."""
    if epicentral_km is not None:
        facts |= {"distance_km": epicentral_km, "distance_type": "Repi"}
    recording = f"{event}, {station}" if event and station else ""
    return {"event": event, "station": station, "recording": recording, **facts}


class TextFormat(NamedTuple):
    """Known by all of its `marks` near the top. If it `repeats`, the first opens each channel."""

    name: str
    marks: list[str]
    parse: Callable[[str], list[Channel]]
    repeats: bool = False

    def recognises(self, text: str) -> bool:
        return all(re.search(mark, text[:_HEAD_LENGTH]) for mark in self.marks)

    def channels(self, text: str) -> list[Channel]:
        starts = [m.start() for m in re.finditer(self.marks[0], text)] if self.repeats else [0]
        limits.count("The number of channels", len(starts), limits.MAX_CHANNELS)
        parts = (text[start:end] for start, end in pairwise([*starts, len(text)]))
        channels = [channel for part in parts for channel in self.parse(part)]
        refuse_quantity(None if channels else "spectra, velocity or displacement")
        return channels


def refuse_quantity(quantity: str | None) -> None:
    """Refuse a file that holds this in place of acceleration, if it is anything."""
    if quantity == "counts":
        raise ValueError("The file holds raw counts, not acceleration: use the processed record.")
    if quantity:
        raise WrongContent(f"The file holds {quantity}, not acceleration.")
