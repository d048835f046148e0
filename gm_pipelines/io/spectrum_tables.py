"""Target spectra from files: tables, workbooks, PEER searches, OpenQuake and USGS design maps."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io import labels
from gm_pipelines.io.damping import USUAL_DAMPING, Clues, named_dampings, settle_damping
from gm_pipelines.io.numerals import NUMBER, is_numeral, to_float
from gm_pipelines.io.sheets import Sheet, is_workbook, read_sheets, text_sheet
from gm_pipelines.io.tables import Table, check_unbroken, check_width, numeric_tables
from gm_pipelines.io.text import as_text, excerpt, naming, read_bytes
from gm_pipelines.physics.arrays import Array

_MOST_LISTED = 12
_MOST_LINES_OF_PROSE = 2000
_MOST_SPECTRA = 100_000
# Columns that tell apart the spectra of a table that lists one below another.
_KEY = re.compile(
    r"(?i)poes?(?![a-z])|prob|(?:annual|exceed|return)|(?:stat|rlz|site|lon|lat)(?![a-z])"
)
_NOT_SA = re.compile(r"^(?:(?:ln|log(?:10)?)(?![a-z])|sigma|std|σ)|fourier", re.IGNORECASE)
_OPENQUAKE_LABEL = re.compile(rf"(?:({NUMBER})[~-])?(?:PGA|SA\(({NUMBER})\))", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SpectrumTable:
    """Sa in m/s² at rising periods in seconds, and what else the file says of the spectrum."""

    periods: Array
    sa: Array
    damping: float
    name: str
    #: USGS files give the level ("design" or "mce"), TL, and the vertical of the same level.
    level: str | None = None
    tl: float | None = None
    vertical: "SpectrumTable | None" = None
    #: Whether its source interpolates on linear axes.
    linear: bool = False


@dataclass(frozen=True)
class _Candidate:
    """A spectrum that a file holds. Only the chosen one is read, so only its faults matter."""

    name: str
    read: Callable[[], tuple[Array, Array]]
    units: str | None = "g"
    clues: Clues = field(default_factory=Clues)
    is_target: bool = False
    is_recorded: bool = False
    details: Callable[[], dict[str, Any]] = dict

    def table(self, units: str | None, damping: float) -> SpectrumTable:
        periods, sa = _in_order(*self.read())
        factor = labels.unit_factor(labels.settle_unit(self.units, units))
        return SpectrumTable(periods, sa * factor, damping, self.name, **self.details())


def read_spectrum_table(
    path: str | Path,
    units: str | None = None,
    select: str | None = None,
    damping: float | None = None,
) -> SpectrumTable:
    """Read one spectrum.

    `units` and `damping` (a ratio) are for a file that does not state them. Where a file holds
    several spectra, `select` is a name, a part of one, or a number in the error's list.
    """
    with naming(Path(path)):
        spectra, prose = _candidates(read_bytes(Path(path)))
        if select is None and damping is not None:
            spectra = [s for s in spectra if s.clues.dampings == {damping}] or spectra
        chosen = _choose(spectra, select)
        return chosen.table(units, settle_damping(chosen.clues, [*prose, Path(path).stem], damping))


def _candidates(data: bytes) -> tuple[list[_Candidate], list[str]]:
    """The file's spectra, and all its words."""
    if is_workbook(data):
        sheets = read_sheets(data)
    elif re.match(r"\s*(?:```\w*+\s*+|//[^\n]*+\s*+)?\{", text := as_text(data)):
        return _usgs_spectra(text.strip().strip("`").removeprefix("json")), []
    else:
        sheets = [text_sheet(text)]
    by_sheet = {sheet.name: list(_sheet_spectra(sheet)) for sheet in sheets}
    several = sum(map(bool, by_sheet.values())) > 1
    spectra = [
        replace(spectrum, name=f"{sheet}!{spectrum.name}") if several else spectrum
        for sheet, found in by_sheet.items()
        for spectrum in found
    ]
    return spectra, [line for sheet in sheets for line in _prose(sheet)]


def _prose(sheet: Sheet, first_line: int = 0) -> list[str]:
    """The sheet's name and its words, whether above, beside or below the numbers."""
    rows = (row for row, line in zip(sheet.rows, sheet.lines, strict=True) if line >= first_line)
    words = (
        list(dropwhile(lambda cell: not cell or is_numeral(cell), row))
        if all(map(is_numeral, filter(None, row[:2])))
        else row
        for row in rows
    )
    return [sheet.name, *map(sheet.joined, islice(filter(None, words), _MOST_LINES_OF_PROSE))]


def _choose(spectra: list[_Candidate], select: str | None) -> _Candidate:
    if not spectra:
        raise ValueError(
            "No spectrum was found. It needs a column of periods or frequencies and one of "
            "spectral acceleration (not Sv or Sd), under a header such as 'Period (s), Sa (g)'."
        )
    if select is None:
        matches = [s for s in spectra if s.is_target] or [s for s in spectra if not s.is_recorded]
        problem = "The file holds several spectra" if matches else "The file holds no target"
    else:
        wanted = str(select).strip().lower()
        matches = (
            [s for s in spectra if s.name.lower() == wanted]
            or [s for number, s in enumerate(spectra, start=1) if str(number) == wanted]
            or [s for s in spectra if wanted in s.name.lower()]
        )
        problem = f"{excerpt(wanted)} names {len(matches) or 'none'} of the file's spectra"
    if len(matches) == 1:
        return matches[0]
    listed = [f"  {number}: {s.name[:80]}" for number, s in enumerate(spectra, start=1)]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"  and {len(listed) - _MOST_LISTED} more"]
    ask = f"{problem}. Choose one by name or number with `select`:"
    raise ValueError("\n".join([ask, *listed]))


def _in_order(periods: Array, sa: Array) -> tuple[Array, Array]:
    # By a common convention, the rows at -1 and -2 hold PGV and PGD.
    points = np.unique(np.column_stack([periods, sa])[~np.isin(periods, (-1, -2))], axis=0)
    # PEER fills a target with zeros beyond the periods that its user gave.
    points = points[: len(np.trim_zeros(points[:, 1], "b"))]
    if len(points) < 2:
        raise ValueError("A spectrum needs at least two periods.")
    periods, sa = points.T
    if not np.isfinite(points).all() or periods[0] < 0:
        raise ValueError("Periods and Sa must be finite, and no period below zero.")
    if (repeated := np.diff(periods) == 0).any():
        raise ValueError(f"The period {periods[1:][repeated][0]:g} s has two different values.")
    if (sa <= 0).any():
        raise ValueError(f"Sa at {periods[sa <= 0][0]:g} s is not above zero.")
    return periods, sa


def _sheet_spectra(sheet: Sheet) -> Iterator[_Candidate]:
    tables = list(numeric_tables(_with_pga_as_period(sheet)))
    labelled = [table for table in tables if _axes(table)]
    for before, table, after in zip([None, *tables], tables, [*tables[1:], None], strict=False):
        if not _axes(table) and sum(map(bool, map(_OPENQUAKE_LABEL.fullmatch, table.labels))) > 1:
            yield from _openquake_spectra(table)
        elif _axes(table) or (not labelled and len(table.quantities) > 1):
            if not labelled:
                check_unbroken(tables)
            elif after and not _axes(after):
                check_unbroken([table, after])
            # Tables under one and the same header are told apart by their titles.
            is_alike = sum(table.labels[1:] == other.labels[1:] for other in labelled) > 1
            title = f"{table.notes[-1][:40]}: " if is_alike and table.notes else ""
            if len(tables) == 1:
                notes = [[*table.notes, *_prose(sheet, table.lines[0])]]
            elif named_dampings(tables[0].notes):  # so words between tables head the lower one
                notes = [table.notes[len(before.notes) if before else 0 :], table.notes]
            else:
                notes = []
            yield from (replace(s, name=title + s.name) for s in _column_spectra(table, notes))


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


def _column_spectra(table: Table, notes: list[list[str]]) -> Iterator[_Candidate]:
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
    possible = [c for c in table.columns_of("acceleration", "unknown") if c in data]
    ordinates = [c for c in possible if c not in axes and not _NOT_SA.search(table.labels[c])]
    if any(re.search(r"(?i)\bp?s ?[ae]\b|acc", table.labels[c]) for c in ordinates):
        # Beside a column that is named as Sa, one that says nothing of itself is something else.
        ordinates = [c for c in ordinates if table.quantities[c] == "acceleration"] or ordinates
    source = " ".join(table.notes).lower()
    units_above = labels.stated_unit(table.notes) or labels.stated_unit(table.labels)
    units_above = units_above or ("g" if "openquake" in source else None)
    for key, stated, rows in _groups(table, axes[0], keys):
        for column in ordinates:
            label = table.labels[column]
            axis = max((c for c in axes if c < column), default=axes[0])
            bracket = re.search(r"[(\[](?!.*%)", label)  # a unit that is not understood
            yield _Candidate(
                name=f"{label or f'column {column + 1}'} {key}".strip(),
                read=partial(_read_columns, rows, axis, column, len(ordinates) > 1),
                units=labels.unit_in(label) or (None if bracket else units_above),
                clues=Clues(label, table.labels, stated, notes),
                is_target=re.match(r"(?i)target(?:_g$|\b(?!.*(?:\d ?%|[*x] ?\d)))", label)
                is not None,
                is_recorded="peer ground motion" in source,
            )


def _groups(table: Table, axis: int, keys: list[int]) -> Iterator[tuple[str, list[str], Table]]:
    """Spectra listed one below another: each one's name, what its keys state, and its rows."""
    groups: dict[tuple[str, ...], list[int]] = {}
    periods = table.texts(axis)
    if len(set(periods)) < len(periods):
        cells = [""] * len(keys)
        for row, written in enumerate(zip(*map(table.texts, keys), strict=True)):
            cells = [new or old for new, old in zip(written, cells, strict=True)]  # merged cells
            groups.setdefault(tuple(cells), []).append(row)
    if len(groups) * len(table.labels) > _MOST_SPECTRA:
        raise ValueError(f"The file holds over {_MOST_SPECTRA:,} spectra: keep your site's rows.")
    differing = [c for c in keys if len(groups) > 1 and len(set(table.texts(c)) - {""}) > 1]
    for rows in groups.values() or [list(range(len(periods)))]:
        part = table.only(rows)
        values = {c: list(dict.fromkeys(filter(None, part.texts(c))))[:9] for c in keys}
        stated = {
            c: [
                f"{table.labels[c]}={to_float(x):g}" if is_numeral(x) else f"{table.labels[c]}={x}"
                for x in values[c]
            ]
            for c in keys
        }
        yield " ".join(chain(*map(stated.__getitem__, differing))), [*chain(*stated.values())], part


def _read_columns(table: Table, axis: int, column: int, may_end_early: bool) -> tuple[Array, Array]:
    held = labels.quantity_of(table.labels[axis])
    is_unnamed = labels.quantity_of(table.labels[column]) == "unknown"
    if is_unnamed and (other := labels.other_motion(table.notes)):
        raise ValueError(f"The title speaks of {other}. If the column is Sa, head it 'Sa (g)'.")
    rows = table.down_to_last(column) if may_end_early else table
    x, sa = rows.numbers(axis), rows.numbers(column)
    if held == "frequency":
        if (x <= 0).any():
            raise ValueError(f"{rows.place(int(x.argmin()))}: A frequency must be above zero.")
        angular = re.search("rad|omega|ω", table.labels[axis].lower())
        return (2 * np.pi if angular else 1) / x, sa
    if held != "period":
        _check_looks_like_periods(x, sa, [*table.notes, table.labels[axis]])
    return x * labels.seconds_per_unit(table.labels[axis]), sa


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


def _openquake_spectra(table: Table) -> Iterator[_Candidate]:
    """One row a site, and a column for each probability of exceedance and period."""
    by_probability: dict[str, dict[int, float]] = {}
    for column, label in enumerate(table.labels):
        if match := _OPENQUAKE_LABEL.fullmatch(label):
            by_probability.setdefault(match[1] or "", {})[column] = to_float(match[2] or "0")
    if len(table.rows) * len(by_probability) > _MOST_SPECTRA:
        raise ValueError(f"The file holds over {_MOST_SPECTRA:,} spectra: keep your site's row.")
    site_columns = [c for c in (table.find("lon"), table.find("lat")) if c is not None]

    def read(row: int, periods: dict[int, float]) -> tuple[Array, Array]:
        site = table.only([row])
        return np.array(list(periods.values())), np.concatenate([site.numbers(c) for c in periods])

    if table.labels[-1] == "" or any(len(row) < len(table.labels) for row in table.rows):
        raise ValueError("A site's row and the header differ in length.")
    for row, cells in enumerate(table.rows):
        site = " at " + " ".join(cells[c] for c in site_columns) if len(table.rows) > 1 else ""
        for probability, periods in by_probability.items():
            name = f"poe={probability}" if probability else f"line {table.lines[row]}"
            units = "g" if probability or site_columns else labels.stated_unit(table.notes)
            yield _Candidate(name + site, partial(read, row, periods), units)


def _usgs_spectra(text: str) -> list[_Candidate]:
    """ASCE 7-22 answers give periods and ordinates apart; earlier editions give them in pairs."""
    try:
        answer = json.loads(text)
        entries = {**answer.get("response", answer)["data"]}
    except json.JSONDecodeError as error:
        raise ValueError(f"The JSON is damaged at line {error.lineno}: {error.msg}.") from error
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise ValueError("This JSON is not an answer of the USGS design-maps service.") from error

    def read(name: str, entry: Any) -> tuple[Array, Array]:
        try:
            if isinstance(entry, dict):
                entry = list(zip(entry["periods"], entry["ordinates"], strict=True))
            periods, sa = np.array(entry, dtype=np.float64, ndmin=2).T
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{name} does not give one number for each period.") from error
        return periods.ravel(), sa.ravel()

    def level(name: str) -> str:
        return "mce" if re.search("MCE|^sm|Sm|SaM", name) else "design"

    def details(name: str) -> dict[str, Any]:
        tl = entries.get("tl", entries.get("t-sub-l"))
        upward = [s for s in spectra if s.name.startswith("vert") and level(s.name) == level(name)]
        is_vertical = name.startswith("vert")
        return {
            "level": level(name),
            "tl": float(tl) if isinstance(tl, int | float) and 0 < tl < 100 else None,
            "vertical": upward[0].table(None, USUAL_DAMPING)
            if upward and not is_vertical
            else None,
            "linear": name.startswith(("multiPeriod", "vertical")),
        }

    clues = Clues(stated=["damping 5%"])
    spectra = [
        _Candidate(name, partial(read, name, entry), clues=clues, details=partial(details, name))
        for name, entry in entries.items()
        if name.endswith("Spectrum")
        and (entry.get("periods") if isinstance(entry, dict) else entry)
    ]
    return spectra
