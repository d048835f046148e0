"""Numbers as programs and people write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gm_pipelines.io.text import excerpt
from gm_pipelines.physics.arrays import Array

# One number in a header, for use inside other patterns; `to_float` reads it.
NUMBER = (
    r"[-+]?(?:\d{1,20}+(?:\.\d{0,30}+|,\d{1,30}+(?!\.\d))?|\.\d{1,30}+|(?<![^\s=]),\d{1,30}+(?!\.))"
    r"(?:[Ee][-+]?\d{1,3})?"
)

_NUMERAL = re.compile(r"[-+]?(?:\d++(?:[.,'’ ]\d++)*+\.?|[.,]\d++)(?:[EeDd][-+]?\d++)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’ ])\d{3}(?:\1\d{3})*+(?:(?!\1)([.,])\d++)?")
_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SURELY_DECIMAL = re.compile(r"(?<!\d)0?[.,]\d|[.,](?:\d\d?(?!\d)|\d{4}|\d+[Ee])")
_RUN_TOGETHER = re.compile(r"(?<=[\d.])-")
_FORTRAN_EXPONENT = str.maketrans("Dd", "EE")


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


def to_float(text: str) -> float:
    """A number that has no thousands separator, with either decimal mark."""
    try:
        return float(text.replace(",", ".").translate(_FORTRAN_EXPONENT))
    except ValueError:
        raise ValueError(f"{excerpt(text)} is not a number.") from None


@dataclass(frozen=True)
class Notation:
    """The marks that a table plainly uses, which settle whether 1,234 is above a thousand."""

    decimal_marks: frozenset[str]
    group_marks: frozenset[str]

    @classmethod
    def of(cls, cells: Iterable[str], usual_decimal_mark: str) -> "Notation":
        decimal: set[str] = set()
        group: set[str] = set()
        for cell in cells:
            if not is_numeral(cell) or _DOUBTFUL.fullmatch(cell):
                continue
            if grouped := _GROUPED.fullmatch(cell):
                group.add(grouped[1])
                decimal.update(grouped[2] or "")
            elif cell.count(".") + cell.count(",") == 1:
                decimal.update(mark for mark in ".," if mark in cell)
        return cls(frozenset(decimal or usual_decimal_mark), frozenset(group))

    def read(self, cell: str) -> float:
        if not is_numeral(cell):
            raise ValueError(f"{excerpt(cell)} is not a number." if cell else "A value is missing.")
        if doubtful := _DOUBTFUL.fullmatch(cell):
            mark = doubtful[1]
            if (mark in self.decimal_marks) == (mark in self.group_marks):
                raise ValueError(
                    f"In {excerpt(cell)}, {mark!r} may mark decimals or thousands. "
                    "Save the numbers with one decimal mark and no thousands separator."
                )
            return to_float(cell.replace(mark, "") if mark in self.group_marks else cell)
        grouped = _GROUPED.fullmatch(cell)
        return to_float(cell.replace(grouped[1], "") if grouped else cell)


def plain_numbers(cells: Sequence[str]) -> Array | None:
    """The cells at once, if all are finite numbers that show one decimal mark beyond doubt."""
    text = "\n".join(cells)
    marks = ("." in text) + ("," in text)
    if marks == 2 or (marks == 1 and not _SURELY_DECIMAL.search(text)):
        return None
    with suppress(ValueError):
        values = np.array(text.replace(",", ".").split("\n"), dtype=np.float64)
        if np.isfinite(values).all() and "_" not in text:
            return values
    return None


def read_values(text: str, width: int | None = None) -> Array:
    """Every number of a block of samples, in reading order.

    Fortran's numbers may touch: they part at a minus sign, or else every `width` characters.
    """
    with suppress(ValueError):
        return np.array(text.split(), dtype=np.float64)
    separators = r'[;",]' if "." in text else r'[;"]|,(?!\d)'
    words = _RUN_TOGETHER.sub(" -", re.sub(separators, " ", text)).split()
    try:
        return _floats(words)
    except ValueError as error:
        if width:
            with suppress(ValueError):
                return _floats([f for line in text.split("\n") for f in _fields(line, width)])
        raise error


def _floats(words: Sequence[str]) -> Array:
    try:
        return np.array(words, dtype=np.float64)
    except ValueError:
        return np.array([to_float(word) for word in words])


def _fields(line: str, width: int) -> list[str]:
    """Counted from the right, since editors strip the spaces on the left."""
    line = line.strip()
    return [line[max(end - width, 0) : end] for end in range(len(line), 0, -width)][::-1]
