"""One channel as its file gives it, and the checks that every format shares."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any, NoReturn

import numpy as np

from gm_pipelines.io.numerals import NUMBER, to_float
from gm_pipelines.io.text import WrongContent
from gm_pipelines.physics.arrays import Array

# Times are printed with few digits, but one missing row shifts some by at least half a step.
_TIME_TOLERANCE_IN_STEPS = 0.2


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


def identify(event: str, station: str) -> dict[str, Any]:
    """The metadata by which the components of one recording find each other."""
    recording = f"{event}, {station}" if event and station else ""
    return {"event": event, "station": station, "recording": recording}


def refuse_quantity(quantity: str) -> NoReturn:
    if quantity == "counts":
        raise ValueError("The file holds raw counts, not acceleration: use the processed record.")
    raise WrongContent(f"The file holds {quantity}, not acceleration.")


def search(pattern: str, text: str) -> str:
    """The first group of the pattern's first match in a header, or an empty string."""
    match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return " ".join((match[1] or "").split()) if match else ""


def required(pattern: str, text: str, what: str) -> str:
    if found := search(pattern, text):
        return found
    raise ValueError(f"The header does not give {what}.")


def number_in(text: str) -> float | None:
    """The number that a header's optional field starts with."""
    match = re.match(NUMBER, text.strip())
    return to_float(match[0]) if match else None


def start_time(text: str) -> dict[str, Any]:
    """The metadata for the date and time of the first sample, if the text is that."""
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        return {"start_time": parse(text.replace("_", "T")).replace(tzinfo=UTC).timestamp()}
    return {}


def time_step_of(times: Array) -> float:
    """The step of a column of times, which must be even."""
    if len(times) < 2:
        raise ValueError("A record needs at least two samples.")
    steps = np.diff(times)
    dt = (times[-1] - times[0]) / len(steps)
    drift = np.abs(times - times[0] - dt * np.arange(len(times))).max()
    if not dt > 0 or not drift <= _TIME_TOLERANCE_IN_STEPS * dt:
        worst = int(np.abs(steps - np.median(steps)).argmax())
        raise ValueError(
            f"The times are not evenly spaced: {times[worst]:g} s is followed by "
            f"{times[worst + 1]:g} s, where the usual step is {np.median(steps):g} s."
        )
    return float(f"{dt:.9g}")
