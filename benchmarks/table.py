"""Figures beside their bars, printed as Markdown."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_SENSES = {"≤": operator.le, "≥": operator.ge}


@dataclass(frozen=True)
class Row:
    """`value` should be "≤" or "≥" `must` and `aim`. A `unit` of "%" shows shares as such."""

    measure: str
    value: float
    sense: str = "≤"
    must: float | None = None
    aim: float | None = None
    unit: str = ""
    note: str = ""

    def meets(self, bound: float | None) -> bool:
        return bound is None or bool(_SENSES[self.sense](self.value, bound))

    def cells(self) -> list[str]:
        bounds = [
            f"{self.sense} {self._text(bound)}{'' if self.meets(bound) else ' **missed**'}"
            if bound is not None
            else ""
            for bound in (self.must, self.aim)
        ]
        measure = self.measure[0].upper() + self.measure[1:]
        return [measure, self._text(self.value), *bounds, self.note]

    def _text(self, value: float) -> str:
        shown = float(f"{100 * value if self.unit == '%' else value:.3g}")
        return f"{shown:,g}{self.unit}"


def print_cells(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print each row as soon as it is measured."""
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)


def print_rows(rows: Iterable[Row]) -> bool:
    """Print the table, and return whether every must holds."""
    held = []

    def cells(row: Row) -> list[str]:
        held.append(row.meets(row.must))
        return row.cells()

    print_cells(("Measure", "Measured", "Must", "Aim", "Note"), map(cells, rows))
    return all(held)
