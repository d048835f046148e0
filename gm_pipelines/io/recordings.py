"""Which records are components of one recording, and which of them is the vertical."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gm_pipelines.physics.record import Record

_VERTICAL = r"v|z|u-?d[12]?|up|dwn|down|vert(?:ical)?|ver|vrt|[a-z][a-z]z"
_HORIZONTAL = r"h[12]|[xyne]|n-?s[12]?|e-?w[12]?|f[np]|north|east|[hbe][nlg][en12]"
# Not digits alone: record_001 and record_002 are two recordings, not two azimuths.
_COMPONENT_AT_END = re.compile(
    rf"(?:^|[-_. ])({_HORIZONTAL}|[hbe][nlg]z|{_VERTICAL.rpartition('|')[0]})$", re.IGNORECASE
)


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
    pattern = rf"(?:.*[ _-])?(?:{_VERTICAL})(?:\d\d|[.-]+\d*)?"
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


def group_components(records: Iterable[Record]) -> list[Recording]:
    """Group records into recordings, in the order in which each first appears.

    A component that its recording already has, as in a scaled copy, starts another recording.
    """
    groups: list[list[Record]] = []
    open_groups: dict[str, list[list[Record]]] = {}
    for record in records:
        candidates = open_groups.setdefault(recording_name(record), [])
        group = next((group for group in candidates if _has_room(group, record)), None)
        if group is None:
            groups.append(group := [])
            candidates.append(group)
        group.append(record)
    return [
        Recording(
            recording_name(group[0]),
            tuple(record for record in group if not record.vertical),
            next((record for record in group if record.vertical), None),
        )
        for group in groups
    ]


def _has_room(group: list[Record], record: Record) -> bool:
    alike = [other for other in group if other.vertical == record.vertical]
    if record.vertical:
        return not alike
    return len(alike) < 2 and all(_direction(other) != _direction(record) for other in alike)


def _direction(record: Record) -> str:
    return (record.component or split_component(record.name)[1]).upper()
