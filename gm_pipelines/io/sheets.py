"""Delimited text and workbooks, split into cells."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from gm_pipelines import limits
from gm_pipelines.io.numerals import Notation
from gm_pipelines.io.text import MAX_CELLS, WrongContent, as_text, plain

MAX_COLUMNS = 5_000
SPACES = " "

_MAX_WORKBOOK_BYTES = 3 * limits.MAX_FILE_BYTES
_LINES_SAMPLED = 400
# A row whose quoted cells hold line breaks, as a spreadsheet's headers often do.
_BROKEN_CELL = re.compile(
    r'^(?:[^"\n]*+(?<![^,;\t\n ])(?:"[^"\n]*+(?:\n[^"\n]{0,200}+){0,3}+")++'
    r'(?![^,;\t\n ]))++[^"\n]*+$',
    re.MULTILINE,
)
_TOUCHING = re.compile(r"-(?<=\d-)(?=\d*+\.\d)")
_DECIMAL_COMMA = re.compile(r"[-+]?\d++(?:,\d++)?(?:[Ee][-+]?\d++)?")


@dataclass(frozen=True)
class Sheet:
    """The rows that are not empty, without their empty last cells, and their line numbers."""

    name: str
    rows: list[list[str]]
    lines: list[int]
    delimiter: str

    @cached_property
    def notation(self) -> Notation:
        # Spreadsheets write semicolons where the comma marks decimals.
        return Notation.of(chain.from_iterable(self.rows), "," if self.delimiter == ";" else ".")

    def joined(self, row: list[str]) -> str:
        # Where commas part the cells, they may also have parted a note's decimals.
        return ("," if self.delimiter == "," else " ").join(row)


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(data: bytes) -> list[Sheet]:
    return _workbook_sheets(data) if is_workbook(data) else [text_sheet(as_text(data))]


def text_sheet(text: str) -> Sheet:
    if '"' in text:
        text = _BROKEN_CELL.sub(_on_one_line, text)
    lines = text.split("\n")
    delimiter = _delimiter(lines)
    if delimiter == SPACES:
        lines = _TOUCHING.sub(" -", text).split("\n")
        return _sheet("", (line.split(maxsplit=MAX_COLUMNS) for line in lines), delimiter)
    return _sheet("", (_cells(line, delimiter) for line in lines), delimiter)


def _on_one_line(row: re.Match[str]) -> str:
    """The empty lines after it keep the numbers of the later lines right."""
    return row[0].replace("\n", " ") + "\n" * row[0].count("\n")


def _cells(line: str, delimiter: str) -> list[str]:
    # Line by line, so that a stray quotation mark in a title cannot swallow the table.
    cells = line.split(delimiter, MAX_COLUMNS)
    if '"' in line and len(cells) <= MAX_COLUMNS:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"This is not a table: {error}.") from error
    return list(map(str.strip, cells))


def _sheet(name: str, all_rows: Iterator[list[str]], delimiter: str) -> Sheet:
    rows, lines, cells = [], [], 0
    for line, row in enumerate(all_rows, start=1):
        cells += len(row) or 1
        _check_size(cells, len(row))
        while row and not row[-1]:
            row.pop()
        if row and not row[0].startswith(("```", "sep=")):
            rows.append(row)
            lines.append(line)
    return Sheet(name, rows, lines, delimiter)


def _check_size(cells: int, columns: int) -> None:
    if cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise ValueError(
            f"The table is over the limit of {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns."
        )


def _delimiter(lines: list[str]) -> str:
    """The delimiter of most lines, from a sample that spans the file, as titles have their own."""
    filled = (line[:2000] for line in lines[:: len(lines) // _LINES_SAMPLED + 1] if line.strip())
    sample = [re.sub(r'"[^"]*"', "0.0", line).strip(" ") for line in filled]
    numeric = [line for line in sample if re.match(r"[\s,;|]*[-+]?[.,]?\d", line)]
    sample = numeric if 2 * len(numeric) >= len(sample) else sample
    votes = Counter(next((mark for mark in ";\t|," if mark in line), SPACES) for line in sample)
    delimiter = max(";\t|, ", key=lambda mark: votes[mark])
    if delimiter == "," and _commas_are_decimal(numeric):
        return SPACES
    if delimiter == "\t" and any(re.search(r"\d\t\t+[-+.\d]|[\d] +[-+.\d]", x) for x in numeric):
        # Typed by hand, with tabs and spaces to line the columns up.
        aligned = {len(line.split()) for line in numeric}
        return SPACES if len(aligned) == 1 and not re.search("[a-df-z]", numeric[-1]) else "\t"
    return delimiter


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether lines such as `0,01 0,35`, or `0,35` alone, have no comma between their cells."""
    rows = [line.split() for line in lines if not re.search("[A-DF-Za-df-z]", line)]
    if not rows or not all(_DECIMAL_COMMA.fullmatch(word) for row in rows for word in row):
        return False
    if any(len(row) > 1 for row in rows):
        return True
    wholes = [float(re.split("[,Ee]", row[0])[0]) for row in rows]
    return not all(earlier < later for earlier, later in pairwise(wholes))


def _workbook_sheets(data: bytes) -> list[Sheet]:
    import python_calamine as calamine

    try:
        if data.startswith(b"PK"):
            _check_archive(zipfile.ZipFile(io.BytesIO(data)).infolist())
        book = calamine.load_workbook(io.BytesIO(data))
        sheets = []
        for name in book.sheet_names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            last_row, last_column = cells.end or (0, 0)
            _check_size((last_row + 1) * (last_column + 1), last_column + 1)
            rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
            sheets.append(_sheet(name, (list(map(_as_typed, row)) for row in rows), "\t"))
        return sheets
    except calamine.PasswordError as error:
        raise ValueError("The workbook has a password: save it without one.") from error
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        kind = ValueError if data.startswith(b"PK") else WrongContent  # .doc begins as .xls does
        raise kind(f"This is no workbook, or a damaged one: {error}.") from error


def _check_archive(members: list[zipfile.ZipInfo]) -> None:
    if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        raise WrongContent("This is an archive, not a workbook: unpack it first.")
    if sum(member.file_size for member in members) > _MAX_WORKBOOK_BYTES:
        raise ValueError(f"The workbook unpacks to over {_MAX_WORKBOOK_BYTES // 10**6} MB.")


def _as_typed(value: object) -> str:
    if not isinstance(value, float):
        return " ".join(plain(str(getattr(value, "value", value))).split())  # as an error's #N/A
    if value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    # A fourth decimal keeps 1.234 from looking like a number with a thousands separator.
    return f"{value:.4f}" if value == round(value, 3) else repr(value)
