"""Numbers above and below a table's data that are not data: counts, steps, sums, column numbers."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gm_pipelines.io.numerals import is_numeral, to_float
from gm_pipelines.io.text import excerpt

if TYPE_CHECKING:
    from gm_pipelines.io.tables import Table

_MOST_SUMMARY_ROWS = 4
_USUAL_STEP = re.compile(r"0?[.,]0(?:[125]|25|0[12458]|025)")


def without_strays(table: "Table") -> "Table":
    for step in (_without_column_numbers, _without_count_and_step, _without_summaries):
        if len(table.rows) > 2:
            table = step(table)
    return table


def _without_column_numbers(table: "Table") -> "Table":
    """pandas heads columns that have no names 0, 1, 2, and its row numbers with nothing."""
    first, second = table.rows[:2]
    numbers = first[1:] if first[0] == "" else first
    if len(first) < 2 or any(table.labels) or numbers != [str(i) for i in range(len(numbers))]:
        return table
    if first == ["0", "1"]:
        below = table.only([1])
        if below.numbers(0)[0] > 0 and 0.9 < below.numbers(1)[0] < 4:
            raise ValueError(
                f"{table.place(0)} holds 0 and 1, which may be values or the columns' numbers. "
                "Name the columns in a first line, such as 'Period (s), Sa (g)', and delete "
                "that line unless it holds values."
            )
    has_row_numbers = first[0] == "" and second[0] in ("0", "1")
    labels = ["index" if has_row_numbers else "", *table.labels[1:]]
    return replace(table, labels=labels, rows=table.rows[1:], lines=table.lines[1:])


def _without_count_and_step(table: "Table") -> "Table":
    """A count, with or without a step, each on a line of its own, become notes."""
    lone = []
    for row in table.rows[:2]:
        if not re.fullmatch(r"\d*[.,]?\d*(?:[Ee][-+]?\d+)?", row[0]) or not is_numeral(row[0]):
            break
        if any(map(is_numeral, row[1:])):
            break
        lone.append(to_float(row[0]))
    choices = [lone] if len(lone) == 2 and 0 < min(lone) < 1 else []
    for head in [*choices, lone[:1]] if lone else []:
        if _is_count(max(head), table.rows[len(head) :], is_alone=len(head) == 1):
            step = [f"# delta = {min(head)}"] if len(head) == 2 else []
            notes = [*table.notes, f"# npts = {max(head):.0f}", *step]
            return replace(table.only(range(len(head), len(table.rows))), notes=notes)
    first, *others = (row[0] for row in table.rows[:20])
    is_odd = len(others) > 10 and all(len(cell) > len(first) + 2 for cell in others)
    if lone and is_odd and _USUAL_STEP.fullmatch(first):
        raise ValueError(
            f"{table.place(0)}, {first}, may be the time step. Write it as 'dt = {first}', "
            "or with as many digits as the samples if it is one of them."
        )
    return table


def _is_count(number: float, rows: list[list[str]], is_alone: bool) -> bool:
    """A count that is wrong, as in a file cut short, still towers over the first samples."""
    if not number.is_integer() or number < 2:
        return False
    if number in (len(rows), sum(map(len, rows))):
        return True
    cells = [cell for row in rows[:20] for cell in row]
    are_small = all(re.fullmatch(r"[-+]?\d?[.,]\d+(?:[Ee](?:-\d+|\+?0+))?|0", x) for x in cells)
    return number >= (500 if is_alone else 50) and are_small


def _without_summaries(table: "Table") -> "Table":
    """Sums, means and peaks that a spreadsheet keeps below the data, with no word beside them."""
    count = len(table.rows)
    spacing = table.lines[1] - table.lines[0]
    last_rows = range(max(count - _MOST_SUMMARY_ROWS, 3), count)
    apart = [row for row in last_rows if table.lines[row] - table.lines[row - 1] > spacing]
    # With no gap, only a sum stands out from the data, and only beside other sums.
    if not apart and (count < 6 or count > 10_000 or len(table.rows[0]) < 2):
        return table
    start = apart[0] if apart else count - 1
    body = table.only(range(start))
    try:
        if all(_is_summary(table.only([row]), body, bool(apart)) for row in range(start, count)):
            return body
    except ValueError:
        return table  # a cell that is no number matters only in a column that is used
    if apart and len(table.labels) == 1:
        raise ValueError(
            f"{table.place(start)}, {excerpt(table.rows[start][0])}, stands apart from the values "
            "above. Delete it, or the empty line before it if it is one of them."
        )
    return table


def _is_summary(row: "Table", body: "Table", is_apart: bool) -> bool:
    """Whether one statistic of the rows above gives every cell of this row."""
    filled = [column for column, cell in enumerate(row.rows[0]) if cell]
    written = np.concatenate([row.numbers(column) for column in filled])
    above = np.column_stack([body.numbers(column) for column in filled])
    statistics = [above.sum(0)] if is_apart or len(filled) > 1 else []
    if is_apart:
        statistics += [above.mean(0), len(above)]
        # The next time or period lies close to the largest so far, so a peak must equal it.
        if filled[0] > 0 or len(filled) == 1 or written[0] in above[:, 0]:
            statistics += [above.max(0), above.min(0), np.abs(above).max(0)]
    return any(np.allclose(written, value, rtol=2e-3, atol=1e-9) for value in statistics)
