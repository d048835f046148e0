"""The window, rate and band of a network's dataset, as its recordings allow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.network.events import Event
from gm_pipelines.io.network.stations import Stations, find_channel
from gm_pipelines.io.network.waveforms import Waveforms, trace_id

_LEAD, _SHORTEST, _LONGEST = 2.0, 15.0, 600.0  # s, where the recordings are long enough
_SECONDS_PER_KM = 0.7  # about twice the travel time of S, where the coda is well under way
_FASTEST_RATE = 250.0  # Hz
_USABLE_BAND = 0.4  # of the rate, below any recorder's anti-alias filter
_EVENTS_SURVEYED = 100


@dataclass(frozen=True)
class Sampling:
    """`window` is in seconds after the origin, and `band` in Hz."""

    window: tuple[float, float]
    rate: float
    band: tuple[float, float]

    def __post_init__(self) -> None:
        limits.within("The start of `window`", self.window[0], (-_LONGEST, 0), "s")
        limits.within("The end of `window`", self.window[1], (1, _LONGEST), "s")
        limits.within("`rate`", self.rate, (1, 2000), "Hz")
        if not 0 < self.band[0] < self.band[1] <= 0.45 * self.rate:
            raise ValueError(
                f"`band` must rise from above 0 to at most {0.45 * self.rate:g} Hz, "
                f"not {self.band[0]:g} to {self.band[1]:g}."
            )

    def __str__(self) -> str:
        return "{:g} to {:g} s after the origin, at {:g} Hz, filtered to {:g}-{:g} Hz".format(
            *self.window, self.rate, *self.band
        )


def _survey(files: Waveforms, stations: Stations, events: Sequence[Event]) -> np.ndarray:
    """Start, end, rate and distance of each station's verticals for some of the earthquakes."""
    found = []
    for event in events[:: len(events) // _EVENTS_SURVEYED + 1]:
        spans: dict[str, list[float]] = {}
        near = (files.headers[i] for i in files.between(event.time - _LEAD, event.time + _LONGEST))
        for header in sorted(near, key=lambda header: header.starttime):
            channel = find_channel(stations, name := trace_id(header), event.time)
            if channel and name.endswith("Z"):
                start, end = header.starttime - event.time, header.endtime - event.time
                km = event.source.distances_km([(channel.latitude, channel.longitude)])[0]
                own = spans.setdefault(channel.name, [start, end, 0.0, km])
                own[2] = max(own[2], float(f"{header.sampling_rate:.5g}"))
                if start < own[1] + 1:  # the next piece, and not a later earthquake's cut
                    own[1] = max(own[1], end + header.delta)
        found += [span for span in spans.values() if span[0] < span[3] * _SECONDS_PER_KM + _LEAD]
    if not found:
        raise ValueError(
            "No vertical trace of a listed station lies at the time of an earthquake. "
            "Are the codes the same in both, and the times in UTC?"
        )
    return np.array(found).T


def sampling_of(
    files: Waveforms,
    stations: Stations,
    events: Sequence[Event],
    window: tuple[float, float] | None,
    rate: float | None,
    band: tuple[float, float] | None,
) -> Sampling:
    """What is given, and for the rest what keeps most of the recordings."""
    starts, ends, rates, distances = _survey(files, stations, events)
    if window is None:
        needed = np.clip(math.ceil(_SECONDS_PER_KM * distances.max()), _SHORTEST, _LONGEST)
        ends = np.sort(np.floor(10 * ends.clip(max=needed) + 0.01) / 10)
        # A longer window loses the traces that are too short, and those count for more.
        end = ends[(ends * np.arange(len(ends), 0, -1) ** 3.0).argmax()]
        window = float(np.clip(round(np.median(starts), 1), -_LEAD, -0.5)), float(end)
    rate = min(float(mode(rates)), _FASTEST_RATE) if rate is None else rate
    slow = float(np.quantile(rates, 0.1, method="lower"))
    return Sampling(window, rate, band or (0.01, _USABLE_BAND * min(rate, slow)))
