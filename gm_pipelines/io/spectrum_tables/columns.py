"""Spectra in columns: beside or below one another, among titles and notes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile, islice

import numpy as np

from gm_pipelines.io import labels
from gm_pipelines.io.damping import Clues, named_dampings
from gm_pipelines.io.numerals import NUMBER, is_numeral, to_float
from gm_pipelines.io.sheets import Sheet
from gm_pipelines.io.spectrum_tables.candidate import MOST_SPECTRA, Candidate
from gm_pipelines.io.spectrum_tables.openquake import lists_sites, site_spectra
from gm_pipelines.io.tables import Table, check_unbroken, check_width, numeric_tables
from gm_pipelines.physics.arrays import Array

_MOST_LINES_OF_PROSE = 2000
# Columns that tell apart the spectra of a table that lists one below another.
_KEY = re.compile(
    r"(?i)poes?(?![a-z])|prob|(?:annual|exceed|return)|(?:stat|rlz|site|lon|lat)(?![a-z])"
)
_NOT_SA = re.compile(r"^(?:(?:ln|log(?:10)?)(?![a-z])|sigma|std|σ)|fourier", re.IGNORECASE)
_DEVIATION = re.compile(r"(?i)^[^+±-]*(?:sigma|std|σ|standard dev|dispersion)")
_TARGET = re.compile(r"(?i)target(?:_(?:[\d.]+pct_damping_)?g$|\b(?!.*(?:\d ?%|[*x] ?\d)))")


def sheet_spectra(sheet: Sheet) -> Iterator[Candidate]:
    tables = list(numeric_tables(_with_pga_as_period(sheet)))
    labelled = [table for table in tables if _axes(table)]
    for before, table, after in zip([None, *tables], tables, [*tables[1:], None], strict=False):
        if not _axes(table) and lists_sites(table):
            yield from site_spectra(table)
        elif _axes(table) or (not labelled and len(table.quantities) > 1):
            if not labelled:
                check_unbroken(tables)
            elif after and not _axes(after):
                check_unbroken([table, after])
            # Tables under one and the same header are told apart by their titles.
            is_alike = sum(table.labels[1:] == other.labels[1:] for other in labelled) > 1
            title = f"{table.notes[-1][:40]}: " if is_alike and table.notes else ""
            if len(tables) == 1:
                notes = [[*table.notes, *prose_of(sheet, table.lines[0])]]
            elif named_dampings(tables[0].notes):  # so words between tables head the lower one
                notes = [table.notes[len(before.notes) if before else 0 :], table.notes]
            else:
                notes = []
            yield from (replace(s, name=title + s.name) for s in _column_spectra(table, notes))


def prose_of(sheet: Sheet, first_line: int = 0) -> list[str]:
    """The sheet's name and its words, whether above, beside or below the numbers."""
    rows = (row for row, line in zip(sheet.rows, sheet.lines, strict=True) if line >= first_line)
    words = (
        list(dropwhile(lambda cell: not cell or is_numeral(cell), row))
        if all(map(is_numeral, filter(None, row[:2])))
        else row
        for row in rows
    )
    return [sheet.name, *map(sheet.joined, islice(filter(None, words), _MOST_LINES_OF_PROSE))]


def _with_pga_as_period(sheet: Sheet) -> Sheet:
    """Hazard tables write PGA in place of the period 0, in the row before the first period."""
    rows = list(sheet.rows)
    for i, (row, below) in enumerate(zip(sheet.rows, sheet.rows[1:], strict=False)):
        if row[0].upper() == "PGA" and all(re.match(NUMBER, x) for x in [*row[1:], below[0]]):
            rows[i] = ["0", *row[1:]]
    return replace(sheet, rows=rows)


def _axes(table: Table) -> list[int]:
    """Columns of period or frequency. PEER's list of records has a usable frequency, too."""
    if table.find("Result ID") is not None:
        return []
    return [c for c in table.columns_of("period", "frequency") if not _KEY.match(table.labels[c])]


def _column_spectra(table: Table, notes: list[list[str]]) -> Iterator[Candidate]:
    check_width(table)
    if table.columns_of("time") and not _axes(table):
        raise ValueError("Its column of time makes this a record. Head a spectrum 'Period (s)'.")
    keys = [c for c, label in enumerate(table.labels) if _KEY.match(label)]
    keys = [c for c in keys if not labels.unit_in(table.labels[c])] + table.columns_of("damping")
    data = [c for c, held in table.quantities.items() if held != "index" and c not in keys]
    axes = _axes(table) or data[:1]
    if not _axes(table) and len(table.quantities) > max(len(table.rows), 3):
        raise ValueError("The periods seem to run along a row: put them in a column.")
    if not axes or table.quantities[axes[0]] not in ("period", "frequency", "unknown"):
        return
    if re.match(r"(?i)(?:ln|log)", table.labels[axes[0]]):
        raise ValueError("Give the periods themselves, not their logarithms.")
    ordinates, spreads = _ordinates(table, [c for c in data if c not in axes])
    source = " ".join(table.notes).lower()
    units_above = labels.stated_unit(table.notes) or labels.stated_unit(table.labels)
    units_above = units_above or ("g" if "openquake" in source else None)
    is_search = "peer ground motion" in source
    rows_of_dampings = _rows_of_dampings(table)
    for key, stated, rows in _groups(table, axes[0], keys):
        for column in ordinates:
            label = table.labels[column]
            axis = max((c for c in axes if c < column), default=axes[0])
            bracket = re.search(r"[(\[](?!.*%)", label)  # a unit that is not understood
            spread = None if is_search else _deviation_of(table, column, spreads, ordinates)
            above = [f"{row[0]} {row[column]}" for row in rows_of_dampings]
            yield Candidate(
                name=f"{label or f'column {column + 1}'} {key}".strip(),
                read=partial(_read_columns, rows, axis, column, spread, len(ordinates) > 1),
                units=labels.unit_in(label) or (None if bracket else units_above),
                clues=Clues(label, table.labels, stated + above, notes),
                is_target=bool(_TARGET.match(label)),
                is_recorded=is_search,
            )


def _ordinates(table: Table, columns: list[int]) -> tuple[list[int], list[int]]:
    """Those of the columns that may be Sa, and those that hold a deviation with no unit."""
    possible = {
        c: table.labels[c] for c in table.columns_of("acceleration", "unknown") if c in columns
    }
    spreads = [c for c, x in possible.items() if _DEVIATION.match(x) and not labels.unit_in(x)]
    ordinates = [c for c, x in possible.items() if c not in spreads and not _NOT_SA.search(x)]
    if any(re.search(r"(?i)\bp?s ?[ae]\b|acc", possible[c]) for c in ordinates):
        # Beside a column that is named as Sa, one that says nothing of itself is something else.
        ordinates = [c for c in ordinates if table.quantities[c] == "acceleration"] or ordinates
    return ordinates, spreads


def _rows_of_dampings(table: Table) -> list[list[str]]:
    """Rows such as `Damping (%), 2, 5, 10` just above the header."""
    first = table.sheet.lines.index(table.lines[0])
    above = table.sheet.rows[max(first - 4, 0) : first]
    aligned = [row for row in above if len(row) == len(table.labels) > 2 and row[1][:1].isdigit()]
    return [row for row in aligned if named_dampings([f"{row[0]} {row[1]}"])]


def _deviation_of(
    table: Table, column: int, spreads: list[int], ordinates: list[int]
) -> int | None:
    """The column of its logarithm's deviation. Beside a mean, `std` may be that of Sa itself."""
    following = min((c for c in spreads + ordinates if c > column), default=None)
    spread = spreads[0] if len(spreads) == len(ordinates) == 1 else following
    if spread is None or spread not in spreads:
        return None
    words = f"{table.labels[column]} {table.labels[spread]}".lower()
    return spread if re.search(r"ln|log|dispersion|median|^mea |cms|conditional", words) else None


def _groups(table: Table, axis: int, keys: list[int]) -> Iterator[tuple[str, list[str], Table]]:
    """Spectra listed one below another: each one's name, what its keys state, and its rows."""
    groups: dict[tuple[str, ...], list[int]] = {}
    periods = table.texts(axis)
    if len(set(periods)) < len(periods):
        cells = [""] * len(keys)
        for row, written in enumerate(zip(*map(table.texts, keys), strict=True)):
            cells = [new or old for new, old in zip(written, cells, strict=True)]  # merged cells
            groups.setdefault(tuple(cells), []).append(row)
    if len(groups) * len(table.labels) > MOST_SPECTRA:
        raise ValueError(f"The file holds over {MOST_SPECTRA:,} spectra: keep your site's rows.")
    differing = [c for c in keys if len(groups) > 1 and len(set(table.texts(c)) - {""}) > 1]
    for rows in groups.values() or [list(range(len(periods)))]:
        part = table.only(rows)
        stated = {
            c: [_stated(table.labels[c], x) for x in dict.fromkeys(part.texts(c)) if x][:9]
            for c in keys
        }
        yield " ".join(x for c in differing for x in stated[c]), [*chain(*stated.values())], part


def _stated(label: str, cell: str) -> str:
    return f"{label}={to_float(cell):g}" if is_numeral(cell) else f"{label}={cell}"


def _read_columns(
    table: Table, axis: int, column: int, spread: int | None, may_end_early: bool
) -> tuple[Array, ...]:
    held = labels.quantity_of(table.labels[axis])
    is_unnamed = labels.quantity_of(table.labels[column]) == "unknown"
    if is_unnamed and (other := labels.other_motion(table.notes)):
        raise ValueError(f"The title speaks of {other}. If the column is Sa, head it 'Sa (g)'.")
    rows = table.down_to_last(column) if may_end_early else table
    x, sa = rows.numbers(axis), rows.numbers(column)
    deviation = [] if spread is None else [rows.numbers(spread)]
    if held == "frequency":
        if (x <= 0).any():
            raise ValueError(f"{rows.place(int(x.argmin()))}: A frequency must be above zero.")
        angular = re.search("rad|omega|ω", table.labels[axis].lower())
        return (2 * np.pi if angular else 1) / x, sa, *deviation
    if held != "period":
        _check_looks_like_periods(x, sa, [*table.notes, table.labels[axis]])
    return x * labels.seconds_per_unit(table.labels[axis]), sa, *deviation


def _check_looks_like_periods(x: Array, sa: Array, notes: list[str]) -> None:
    """With no header, take the first column for periods only if nothing else is likely."""
    steps = np.diff(x)
    in_order = (steps >= 0).all() or (steps <= 0).all()
    first, last = sa[x.argmin()], sa[x.argmax()]
    # Against frequency, and as Sd or Sv, a spectrum starts near zero or ends near its peak.
    is_lopsided = x.max() > 10 or first < 0.05 * sa.max() or last > 0.6 * sa.max()
    rises = x.max() >= 3 and last > first and is_lopsided
    in_hertz = any(re.search(r"\bhz\b|\bfreq", note.lower()) for note in notes)
    if not in_order or rises or in_hertz or x.max() > 20:
        raise ValueError(
            "The columns are not named, and do not look like period and Sa. "
            "Add a first line such as 'Period (s), Sa (g)' or 'Frequency (Hz), Sa (g)'."
        )
