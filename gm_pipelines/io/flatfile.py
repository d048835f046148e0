"""A flatfile: the earthquake, station, magnitude, distance and Vs30 of each recording."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from gm_pipelines.io.tables import Table, read_table
from gm_pipelines.io.text import naming

_NUMBER = ("Record Sequence Number", "RSN")
_FIRST_FILE = ("File Name (Horizontal 1)", "Horizontal-1 Acc. Filename", "file_h1")
_FILES = (
    _FIRST_FILE,
    ("File Name (Horizontal 2)", "Horizontal-2 Acc. Filename", "file_h2"),
    ("File Name (Vertical)", "Vertical Acc. Filename", "file_v"),
    ("file", "file name", "record", "record_id"),
)
_EVENT = ("event", "Earthquake Name", "earthquake", "event name", "event_id", "EQID")
_STATION = ("station", "Station Name", "station code")
_MAGNITUDE = ("magnitude", "Earthquake Magnitude", "Mw", "mag", "M")
_VS30 = ("Vs30", "Vs30 (m/s) selected for analysis", "vs30_m_s")
_DISTANCES = {
    "Rrup": ("Rrup", "ClstD", "rrup_km"),
    "Rjb": ("Rjb", "Joyner-Boore Dist.", "rjb_km"),
    "Rhyp": ("Rhyp", "HypD", "rhyp_km"),
    "Repi": ("Repi", "EpiD", "repi_km"),
    "": ("distance_km", "distance"),
}
_UNKNOWN = re.compile(r"(?i)-|n/?a|nan|-999+(?:[.,]\d*)?")


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of a recording. `first_horizontal` is the name of that component's file."""

    event: str | None = None
    station: str | None = None
    magnitude: float | None = None
    distance_km: float | None = None
    distance_type: str | None = None
    vs30: float | None = None
    first_horizontal: str | None = None


@dataclass
class Flatfile:
    """Facts by the name of a record's file, and by PEER's record sequence number."""

    facts: dict[str, Facts] = field(default_factory=dict)

    def add(self, path: str | Path) -> None:
        """Read the NGA-West2 flatfile, PEER's search results, or a plain table."""
        distances = (name for names in _DISTANCES.values() for name in names)
        any_fact = (*_EVENT, *_MAGNITUDE, *_VS30, *distances)
        table = read_table(path, (*_FILES[-1], *_NUMBER, *_FIRST_FILE), any_fact)
        if table.find("Result ID") is not None:  # the search's spectra follow its records
            table = table.only(range(len(list(takewhile(str.isdigit, table.texts(0))))))
        with naming(Path(path)):
            if not table.rows:
                raise ValueError("The flatfile has no rows.")
            self.facts.update(_entries(table))

    def look_up(self, file: str) -> Facts | None:
        name = file_key(file)
        number = re.match(r"rsn\d+(?=_)", name)
        return self.facts.get(name) or (self.facts.get(number[0]) if number else None)


def file_key(file: str) -> str:
    """A file's name without its folder, its extension or its case."""
    name = re.split(r"[/\\]", file.strip().lower())[-1]
    return re.sub(r"\.(?:at2|txt|csv|asc|acc|smc|v2[ac]?|mseed|sac|dat|xlsx)$", "", name)


def _entries(table: Table) -> Iterator[tuple[str, Facts]]:
    def texts(names: tuple[str, ...]) -> list[str]:
        column = table.find(*names)
        cells = [""] * len(table.rows) if column is None else table.texts(column)
        return ["" if _UNKNOWN.fullmatch(cell) else cell for cell in cells]

    def numbers(names: tuple[str, ...]) -> list[float | None]:
        column = table.find(*names) or 0
        known = replace(table, rows=[[""] * column + [cell] for cell in texts(names)])
        return [None if math.isnan(x) else x for x in known.numbers(column, math.nan).tolist()]

    files = [texts(names) for names in _FILES]
    distances = {kind: numbers(names) for kind, names in _DISTANCES.items()}
    columns = texts(_NUMBER), texts(_EVENT), texts(_STATION), numbers(_MAGNITUDE), numbers(_VS30)
    for row, (number, event, station, magnitude, vs30) in enumerate(zip(*columns, strict=True)):
        kind = next((kind for kind in distances if distances[kind][row] is not None), "")
        first, distance = file_key(files[0][row]) or None, distances[kind][row]
        names = event or None, station or None
        facts = Facts(*names, magnitude, distance, kind or None, vs30, first)
        if number:
            yield f"rsn{number.removesuffix('.0')}", facts
        # The flatfile's names, such as HELENA.A\A-HMC180, recur from one earthquake to the next.
        yield from ((file_key(f[row]), facts) for f in (files[-1:] if number else files) if f[row])
