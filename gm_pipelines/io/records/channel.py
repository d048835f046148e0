"""One channel as its file gives it, and the checks that every format shares."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.text import WrongContent
from gm_pipelines.physics.arrays import Array

_HEAD_LENGTH = 6000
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
