"""Which records are components of one recording, and when each of them starts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gm_pipelines.io.directions import is_horizontal, split_component
from gm_pipelines.physics.processing import delay
from gm_pipelines.physics.record import Record

# Bounds the search when thousands of files carry one and the same header.
_MOST_OPEN = 100
_MOST_SECONDS_APART = 60.0
_VERTICAL = "V"


class Place(NamedTuple):
    """`instrument` is given where only it and the `start` tell what belongs together."""

    recording: str
    direction: str
    instrument: str = ""
    start: float | None = None


@dataclass(frozen=True)
class Recording:
    """Up to two horizontals and a vertical, from one instrument in one earthquake."""

    name: str
    horizontals: tuple[Record, ...]
    vertical: Record | None

    @property
    def components(self) -> tuple[Record, ...]:
        return self.horizontals + ((self.vertical,) if self.vertical else ())


def recording_name(record: Record) -> str:
    """What the components of one recording share: PEER's number, the header's, or the name's."""
    if number := re.match(r"RSN\d+(?=_)", record.name):
        return number[0]
    return str(record.metadata.get("recording") or split_component(record.name)[0])


def place_of(record: Record) -> Place:
    named, stated = record.component or split_component(record.name)[1], record.metadata.get
    direction = _VERTICAL if record.vertical else f"H {named.upper()}"
    return Place(recording_name(record), direction, stated("instrument", ""), stated("start_time"))


def check_directions(recording: str, directions: Sequence[str]) -> None:
    """Refuse three components that would all pass for horizontals without saying so."""
    if len(directions) == 3 and not all(map(is_horizontal, directions)):
        raise ValueError(
            f"{recording} has the components {', '.join(map(repr, directions))}, and nothing says "
            "which is the vertical. End the name of its column or file with _V."
        )


class Grouping:
    """Numbers recordings as their components go by, without keeping the records."""

    def __init__(self) -> None:
        self._members: list[list[Place]] = []
        self._numbers: dict[str, list[int]] = {}

    def add(self, place: Place) -> int:
        """A component that its recording already has, as in a scaled copy, starts another."""

        def apart(number: int) -> float:
            start = self._members[number][0].start
            return 0 if start is None or place.start is None else abs(start - place.start)

        numbers = self._numbers.setdefault(place.instrument or place.recording, [])
        full: list[str] = []
        for number in sorted(numbers[-_MOST_OPEN:], key=apart):
            taken = [member.direction for member in self._members[number]]
            if place.direction in taken or apart(number) > _MOST_SECONDS_APART:
                continue
            if place.direction == _VERTICAL or len(set(taken) - {_VERTICAL}) < 2:
                self._members[number].append(place)
                return number
            full = [*taken, place.direction]
        if _VERTICAL not in full:
            check_directions(place.recording, [name.removeprefix("H ") for name in full])
        numbers.append(len(self._members))
        self._members.append([place])
        return numbers[-1]


def starting_with(record: Record, first: Record) -> Record:
    """The record on the time axis of a component that starts no later, and under its recording."""
    start, own = first.metadata.get("start_time"), record.metadata.get("start_time")
    if start is None or own is None or own == start:
        return record
    shared = {"start_time": start, "recording": recording_name(first)}
    samples = delay(record.acceleration, (own - start) / record.dt)
    return replace(record, acceleration=samples, metadata={**record.metadata, **shared})


def as_recording(components: Sequence[Record]) -> Recording:
    """The components of one recording, aligned by their start times where they state them."""
    first = min(components, key=lambda record: record.metadata.get("start_time", float("inf")))
    aligned = [starting_with(record, first) for record in components]
    vertical = next((record for record in aligned if record.vertical), None)
    return Recording(recording_name(first), tuple(r for r in aligned if not r.vertical), vertical)


def group_components(records: Iterable[Record]) -> list[Recording]:
    """Group records into recordings, in the order in which each first appears."""
    grouping = Grouping()
    groups: dict[int, list[Record]] = {}
    for record in records:
        groups.setdefault(grouping.add(place_of(record)), []).append(record)
    return [as_recording(group) for group in groups.values()]
