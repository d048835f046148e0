"""The rows of station, event and pick tables, and the opening of their XML counterparts."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

from dateutil import parser
from obspy import UTCDateTime

from gm_pipelines.io.tables import Table, read_table
from gm_pipelines.io.text import excerpt, naming, read_bytes

_TIME_OF_DAY = re.compile(r"\d:\d\d:\d\d|T\d{6}")
# A cell may repeat its column's own unit.
_UNITS = {"depth_km": "km", "depth_m": "m"} | dict.fromkeys(
    ("latitude", "longitude", "azimuth"), "°"
)


def station_name(network: str, station: str) -> str:
    return f"{network.strip('.')}.{station}".upper().strip(".")


def parse_time(text: str) -> UTCDateTime:
    """A date and time to the second or better, in UTC unless it states an offset."""
    problem = f"{excerpt(text)} is not a time such as 2023-10-19T04:00:38.339Z."
    if len(text) > 60 or not _TIME_OF_DAY.search(text):
        raise ValueError(problem)
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        if re.match(r"\d\d?[-/.]\d\d?[-/.]", text):
            raise ValueError(f"{problem} Day and month could be either way round.") from None
        try:
            # An unknown zone only warns, and a missing part is taken from the default.
            with warnings.catch_warnings(action="error"):
                time, other = (parser.parse(text, default=datetime(n, n, n)) for n in (1, 2))
        except (ValueError, ArithmeticError, Warning):
            raise ValueError(problem) from None
        if time != other:
            raise ValueError(problem) from None
    try:
        return UTCDateTime(time.astimezone(UTC) if time.tzinfo else time)
    except OverflowError:
        raise ValueError(problem) from None


@dataclass(frozen=True)
class Row:
    """One line of a table, whose cells are asked for by their columns' main names."""

    path: Path
    table: Table
    columns: Mapping[str, int]
    index: int

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put the file and the line before the message of any ValueError."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.path}: {self.table.place(self.index)}: {error}") from None

    def has(self, name: str) -> bool:
        return name in self.columns

    def lacks(self, name: str) -> bool:
        """Whether the cell is empty, or marked as unknown in one of the usual ways."""
        return self.text(name).lower() in (
            "",
            "-",
            "--",
            "nan",
            "nat",
            "n/a",
            "null",
            "none",
            "-999",
        )

    def text(self, name: str, required: bool = False) -> str:
        cells, column = self.table.rows[self.index], self.columns.get(name)
        text = "" if column is None or column >= len(cells) else cells[column].strip()
        if required and not text:
            raise ValueError(f"The {name} is missing.")
        return text

    def number(self, name: str) -> float:
        text = self.text(name, required=True).removesuffix(_UNITS.get(name, "")).strip()
        try:
            return self.table.sheet.notation.read(text)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def time(self, name: str) -> UTCDateTime:
        return parse_time(self.text(name, required=True))


def read_rows(
    path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> Iterator[Row]:
    """`columns` gives the other names that each column goes by."""
    table = read_table(path, *((name, *columns[name]) for name in required))
    found = {name: table.find(name, *others) for name, others in columns.items()}
    present = {name: column for name, column in found.items() if column is not None}
    for index, cells in enumerate(table.rows):
        if not any(cells) or cells[0].startswith("#") or cells == table.labels:
            continue
        row = Row(path, table, present, index)
        if any(cells[len(table.labels) :]):
            with row.located():
                raise ValueError(f"It has {len(cells)} cells, and the header {len(table.labels)}.")
        yield row


def is_xml(path: str | Path) -> bool:
    with naming(Path(path)):
        return read_bytes(Path(path))[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def read_xml(path: Path, reader: Callable[..., Any], kind: str) -> Any:
    """Read StationXML or QuakeML with ObsPy's `reader`."""
    with naming(path):
        data = read_bytes(path)
        if b"<!ENTITY" in data:
            raise ValueError(f"It defines XML entities, which {kind} does not use.")
        try:
            return reader(BytesIO(data.lstrip()), format=kind.upper())
        except Exception as error:  # ObsPy raises whatever its parsing runs into
            raise ValueError(f"This is not valid {kind} ({error}).") from None
