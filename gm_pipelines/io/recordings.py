"""Which records are components of one recording, and which of them is the vertical."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gm_pipelines.physics.record import Record

_VERTICAL = r"v|z|u-?d[12]?|up|dwn|down|vert(?:ical)?|ver|vrt|[behs][hnlg]z"
_HORIZONTAL = r"h[12]|[xyne]|n-?s[12]?|e-?w[12]?|f[np]|north|east|[behs][hnlg][en12]"
# Not digits alone: record_001 and record_002 are two recordings, not two azimuths.
_COMPONENT_AT_END = re.compile(rf"(?:^|[-_. ])({_HORIZONTAL}|{_VERTICAL})$", re.IGNORECASE)
# Bounds the search when thousands of files carry one and the same header.
_MOST_OPEN = 100


class Place(NamedTuple):
    recording: str
    direction: str


@dataclass(frozen=True)
class Recording:
    """Up to two horizontals and a vertical, from one instrument in one earthquake."""

    name: str
    horizontals: tuple[Record, ...]
    vertical: Record | None

    @property
    def components(self) -> tuple[Record, ...]:
        return self.horizontals + ((self.vertical,) if self.vertical else ())


def is_vertical(component: str) -> bool:
    pattern = rf"(?:.*[ _-])?(?:{_VERTICAL}|[a-z][a-z]z)(?:\d\d|[.-]+\d*)?"
    return re.fullmatch(pattern, component[-40:].strip().lower()) is not None


def split_component(name: str) -> tuple[str, str]:
    """A name such as `suite-03_H1` as its recording and its component, which may be empty."""
    match = _COMPONENT_AT_END.search(name)
    return (name[: match.start()], match[1]) if match else (name, "")


def recording_name(record: Record) -> str:
    """What the components of one recording share: PEER's number, the header's, or the name's."""
    if number := re.match(r"RSN\d+(?=_)", record.name):
        return number[0]
    return str(record.metadata.get("recording") or split_component(record.name)[0])


def place_of(record: Record) -> Place:
    direction = record.component or split_component(record.name)[1]
    return Place(recording_name(record), "V" if record.vertical else f"H {direction.upper()}")


class Grouping:
    """Numbers recordings as their components go by, without keeping the records."""

    def __init__(self) -> None:
        self._taken: list[tuple[str, ...]] = []
        self._numbers: dict[str, list[int]] = {}

    def add(self, place: Place) -> int:
        """A component that its recording already has, as in a scaled copy, starts another."""
        numbers = self._numbers.setdefault(place.recording, [])
        for number in numbers[-_MOST_OPEN:]:
            taken = self._taken[number]
            is_full = place.direction != "V" and len(set(taken) - {"V"}) == 2
            if place.direction not in taken and not is_full:
                self._taken[number] += (place.direction,)
                return number
        numbers.append(len(self._taken))
        self._taken.append((place.direction,))
        return numbers[-1]


def group_components(records: Iterable[Record]) -> list[Recording]:
    """Group records into recordings, in the order in which each first appears."""
    grouping = Grouping()
    groups: dict[int, list[Record]] = {}
    for record in records:
        groups.setdefault(grouping.add(place_of(record)), []).append(record)
    return [
        Recording(
            recording_name(group[0]),
            tuple(record for record in group if not record.vertical),
            next((record for record in group if record.vertical), None),
        )
        for group in groups.values()
    ]
