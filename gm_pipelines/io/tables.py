"""Tables in delimited text or Excel: found among titles and notes, read, and written."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from gm_pipelines.io.labels import Quantity, quantity_of, seconds_per_unit
from gm_pipelines.io.numerals import is_numeral, plain_numbers
from gm_pipelines.io.sheets import SPACES, Sheet, read_sheets
from gm_pipelines.io.strays import without_strays
from gm_pipelines.io.text import PROSE_LENGTH, excerpt, naming, read_bytes
from gm_pipelines.physics.arrays import Array

_MOST_NOTES = 200
_MOST_TABLES = 1000
_COMMENT_MARKS = "#$%!*"
# Cells that stand where a number should. They belong to the data, to be refused there by line.
_SPOILED = re.compile(
    r"[-+]?(?:nan|inf(?:inity)?|n/?a|null|none|#[a-z/0]++[!?]|#n/a|#{3,}|-|\?)"
    r"|[-+~<>(]?[\dol]*+[.,]\d[\dol]*+[^\s.,~]{0,6}(?: [^\s\d]\S{0,6})?|\d++ ?(?:%|m?s|hz)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    """Rows of cells under their column labels. `notes` are the lines of text above them."""

    sheet: Sheet
    labels: list[str]
    rows: list[list[str]]
    lines: list[int]
    notes: list[str]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case, spacing or unit."""
        for key in (_key, lambda label: _key(re.sub(r"[(\[][^()\[\]]*[)\]]\s*$", "", label))):
            keys = [key(label[:PROSE_LENGTH]) for label in self.labels]
            for name in names:
                if _key(name) in keys:
                    return keys.index(_key(name))
        return None

    def texts(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.rows]

    def numbers(self, column: int, missing: float | None = None) -> Array:
        """A column of finite numbers. An empty cell is an error unless `missing` stands for it."""
        cells = self.texts(column)
        if (values := plain_numbers(cells)) is not None:
            return values
        unit = re.search(r"[(\[]([^()\[\]]+)[)\]]", self.labels[column][:PROSE_LENGTH])
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                bare = cell.removesuffix(unit[1] if unit else "").rstrip()
                number = (
                    missing if missing is not None and not cell else self.sheet.notation.read(bare)
                )
                if cell and not math.isfinite(number):
                    raise ValueError(f"{excerpt(cell)} is too large.")
            except ValueError as error:
                raise ValueError(f"{self.place(row, column)}: {error}") from None
            values[row] = number
        return values

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, for a message."""
        sheet = f" of sheet {excerpt(self.sheet.name)}" if self.sheet.name else ""
        cell = "" if column is None else f", column {column + 1}"
        return f"Line {self.lines[row]}{sheet}{cell}"

    def only(self, rows: Sequence[int]) -> "Table":
        return replace(self, rows=[self.rows[i] for i in rows], lines=[self.lines[i] for i in rows])

    def down_to_last(self, column: int) -> "Table":
        """The rows as far as this column goes, as columns side by side may differ in length."""
        cells = self.texts(column)
        end = next((row for row in range(len(cells), 0, -1) if cells[row - 1]), 0)
        return replace(self, rows=self.rows[:end], lines=self.lines[:end])

    @cached_property
    def quantities(self) -> dict[int, Quantity]:
        """What the label says of each column that holds numbers."""
        sample = self.rows[:: len(self.rows) // 50 + 1] + self.rows[:3]
        numeric = {i for row in sample for i, cell in enumerate(row) if _looks_numeric(cell)}
        return {column: quantity_of(self.labels[column]) for column in sorted(numeric)}

    def columns_of(self, *quantities: Quantity) -> list[int]:
        return [column for column, held in self.quantities.items() if held in quantities]


def read_table(path: str | Path, *required: Sequence[str]) -> Table:
    """The table under the first row that names every required column, by one of its names."""
    with naming(Path(path)):
        nearest = list(required)
        for sheet in read_sheets(read_bytes(Path(path))):
            for start, row in enumerate(sheet.rows[:_MOST_NOTES], start=1):
                labels = [row[0].lstrip("# "), *row[1:]]
                notes = list(map(sheet.joined, sheet.rows[: start - 1]))
                table = Table(sheet, labels, [], [], notes)
                absent = [names for names in required if table.find(*names) is None]
                if not absent:
                    body = start + any(map(_is_row_of_units, sheet.rows[start : start + 1]))
                    return replace(table, rows=sheet.rows[body:], lines=sheet.lines[body:])
                nearest = min(nearest, absent, key=len)
        wanted = "; ".join(" or ".join(map(repr, names[:3])) for names in nearest)
        raise ValueError(f"The table has no column named {wanted}.")


def numeric_tables(sheet: Sheet) -> Iterator[Table]:
    """Each run of rows of numbers, with the labels and notes that stand above it."""
    sample = sheet.rows[:: -(len(sheet.rows) // 200 + 1)]
    firsts = (next((i for i, c in enumerate(row) if _looks_numeric(c)), None) for row in sample)
    leads = Counter(first for first in firsts if first is not None)
    if not leads:
        return
    lead = leads.most_common(1)[0][0]

    def is_data(row: list[str]) -> bool:
        if lead == 0 and len(row) < 5 and all(map(is_numeral, row)):
            return True  # the usual row, decided quickly
        if len(row) <= lead or (row[0][:1] in "#$%" and row[0] and not _SPOILED.fullmatch(row[0])):
            return False
        if row[lead] == "-" and len(row) > 1 and _is_row_of_units(row):
            return False
        if sheet.delimiter == SPACES:
            may_be_title = re.fullmatch(r"(?:19|20)\d\d|[\d.,]+%", row[0])
            needed = len(row) if may_be_title else len(row) / 2
            return _looks_numeric(row[lead]) and sum(map(_looks_numeric, row)) >= needed
        if _looks_numeric(row[lead]):
            return True
        # Its first number is blank or has a word before it.
        spoiled = not row[lead] or re.fullmatch(r"[a-z~.]{1,8} [\d.,]+", row[lead])
        return bool(spoiled) and len(row) > lead + 1 and all(map(is_numeral, row[lead + 1 :]))

    above: list[list[str]] = []
    start, count = 0, 0
    for numeric, run in groupby(sheet.rows, is_data):
        rows = list(run)
        if not numeric:
            above = (above + rows)[-_MOST_NOTES:]
        elif (count := count + 1) > _MOST_TABLES:
            raise ValueError(f"The file holds over {_MOST_TABLES:,} separate runs of numbers.")
        else:
            labels, used = _labels(sheet, above, rows)
            lines = sheet.lines[start : start + len(rows)]
            notes = list(map(sheet.joined, above[: len(above) - used]))
            yield without_strays(Table(sheet, labels, rows, lines, notes))
        start += len(rows)


def _looks_numeric(cell: str) -> bool:
    return is_numeral(cell) or _SPOILED.fullmatch(cell) is not None


def _key(label: str) -> str:
    return re.sub(r"[\W_]+", "", label).lower()


def _labels(sheet: Sheet, above: list[list[str]], rows: list[list[str]]) -> tuple[list[str], int]:
    """A label for each column, and how many of the rows above were used for them."""
    width = max(map(len, rows))
    usual = Counter(map(len, rows[:100])).most_common(1)[0][0]
    headers: list[list[str]] = []
    for row in above[:-3:-1]:
        cells = _header_cells(sheet, row, usual)
        if cells is None or (headers and not _is_row_of_units(headers[0])):
            break
        headers.insert(0, cells)
    if headers and len(headers[0]) == usual - 1 and [row[0] for row in rows[:2]] == ["1", "2"]:
        headers = [["", *cells] for cells in headers]  # R gives its row numbers no label
    if len(headers) == 2:
        headers[1] = [cell if cell[:1] in "([" else f"({cell})" for cell in headers[1]]
    labels = [" ".join(row[i] for row in headers if i < len(row)) for i in range(width)]
    return [re.sub(r"</?\w{1,4}>", "", label).strip() for label in labels], len(headers)


def _is_row_of_units(cells: list[str]) -> bool:
    unit = r"[(\[]?(?:|-|%? ?m?g|gal|%|m?s|sec\w*|hz|[cmk]?m|deg\w*|°|\w{1,2}/s\S{0,8})[)\]]?"
    return all(re.fullmatch(unit, cell.lower()) for cell in cells)


def _header_cells(sheet: Sheet, row: list[str], width: int) -> list[str] | None:
    """The row as one label a column, or None if it is a title."""
    if sheet.delimiter != SPACES and len(row) > 1:
        cells = [row[0].lstrip(_COMMENT_MARKS + " "), *row[1:]]
        fits = len(cells) >= width or _names_a_column(cells)
        # A key and its value, such as `dt, 0.01`; but `T, 475, 2475` names return periods.
        is_pair = (
            any(map(is_numeral, cells)) and len(cells) == 2 and quantity_of(cells[0]) != "period"
        )
        return cells if fits and not is_pair and not row[0].endswith((":", "=")) else None
    line = " ".join(row)[: 10 * PROSE_LENGTH].lstrip(_COMMENT_MARKS + " ")
    if width == 1:
        return None if re.search(r"[=:]|\d\s|\s\d", line) or len(line) > 40 else [line]
    splits = (
        [cell.strip() for cell in re.split("[,;]", line)],
        re.findall(r"[^\s(\[]+(?: ?[(\[][^)\]]{0,30}[)\]])*|[(\[][^)\]]{0,30}[)\]]", line),
        re.split(r"(?<=[)\]]) ?(?=[^\s(\[])", line),
        re.findall(r"\S+", line),
        re.split(r"(?i)(?<=[\s)])(?=p?sa\b|acc|vel|disp|spectral|pseudo)", line),
    )
    for cells in splits:
        # Words that merely number as many as the columns are a title.
        if len(cells) == width and (_names_a_column(cells) or _is_row_of_units(cells)):
            return [cell.strip() for cell in cells]
    return None


def _names_a_column(cells: list[str]) -> bool:
    axes = ("time", "period", "frequency")
    short = all(re.fullmatch(r"[A-Za-z]-?[A-Za-z\d]{0,2}(?: ?[(\[].*)?", cell) for cell in cells)
    known = [quantity_of(cell) for cell in cells]
    all_known = "unknown" not in known and all(cell.count(" ") < 2 for cell in cells)
    return short or known[0] in axes or all_known


def check_unbroken(tables: Sequence[Table]) -> None:
    """Refuse numbers that a line of text cuts in two, since either half would read as the whole."""
    if len(tables) > 1:
        sheet = tables[0].sheet
        row = sheet.lines.index(tables[0].lines[-1]) + 1
        words = excerpt(" ".join(sheet.rows[row]))
        raise ValueError(f"Line {sheet.lines[row]} interrupts the numbers: {words}.")


def check_width(table: Table) -> None:
    """Refuse a row with more numbers than the others, as when a decimal comma splits a cell."""
    labelled = max((i + 1 for i, label in enumerate(table.labels) if label), default=0)
    width = labelled
    if table.sheet.delimiter != "," or labelled < 2:
        width = max(labelled, Counter(map(len, table.rows)).most_common(1)[0][0])
    for number, row in enumerate(table.rows if width < len(table.labels) else ()):
        if len(row) > width and row[width - 1] and is_numeral(row[width]):
            raise ValueError(f"{table.place(number)} has {len(row)} values, not {width}.")


def read_husid_table(path: str | Path) -> tuple[Array, Array]:
    """Times in seconds, and the share of the Arias intensity that has arrived by each."""
    with naming(Path(path)):
        found = (list(numeric_tables(sheet)) for sheet in read_sheets(read_bytes(Path(path))))
        tables = max(found, key=lambda runs: sum(len(run.rows) for run in runs), default=[])
        check_unbroken(tables)
        if not tables or len(tables[0].quantities) < 2:
            raise ValueError("A Husid curve needs two columns of numbers: time and share.")
        table = tables[0]
        check_width(table)
        columns = [column for column, held in table.quantities.items() if held != "index"]
        time = next(iter(table.columns_of("time", "period") or columns), 0)
        others = [column for column in columns if column != time]
        named = [c for c in others if re.search("(?i)husid|share|arias|energy", table.labels[c])]
        if len(named or others) != 1:
            raise ValueError("Name the column that holds the curve 'share' or 'Husid'.")
        times = table.numbers(time) * seconds_per_unit(table.labels[time])
        order = np.argsort(times, kind="stable")
        return times[order], _shares(table, (named or others)[0])[order]


def _shares(table: Table, column: int) -> Array:
    label = table.labels[column].lower()
    if all(cell.endswith("%") for cell in table.texts(column)):
        return replace(table, labels=["(%)"] * len(table.labels)).numbers(column) / 100
    values = table.numbers(column)
    largest = values.max()
    if re.search("m/s", label) and largest > 0:
        return values / largest
    if re.search("%|percent", label) or 90 <= largest <= 100:
        return values / 100
    if not 0 < largest <= 1 + 1e-6:
        raise ValueError(
            f"The curve ends at {largest:g}. Give shares up to 1, percentages, "
            "or Arias intensity with its unit in the header, as 'Arias (m/s)'."
        )
    return np.minimum(values, 1)


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table whose text no spreadsheet takes for a formula."""
    with Path(path).open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_cell, header))
        writer.writerows(map(spreadsheet_cell, row) for row in rows)


def spreadsheet_cell(value: object) -> object:
    """Text that starts like a formula gets the apostrophe that marks it as text."""
    if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") and not is_numeral(value):
        return "'" + value
    return f"{value:.9g}" if isinstance(value, float | np.floating) else value
