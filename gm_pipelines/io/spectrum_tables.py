"""Target spectra from files: plain tables, Excel, PEER searches, OpenQuake and USGS design maps."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io import labels
from gm_pipelines.io.numerals import NUMBER, to_float
from gm_pipelines.io.sheets import Sheet, read_sheets
from gm_pipelines.io.tables import Table, check_unbroken, check_width, numeric_tables
from gm_pipelines.io.text import as_text, excerpt, naming, read_bytes
from gm_pipelines.physics.arrays import Array

_USUAL_DAMPING = 0.05
_MOST_LISTED = 12
_MOST_SPECTRA = 100_000
_NOT_SA = re.compile(r"^(?:(?:ln|log(?:10)?)(?![a-z])|sigma|std|σ)|fourier", re.IGNORECASE)
_OPENQUAKE_LABEL = re.compile(rf"({NUMBER})~(?:PGA|SA\(({NUMBER})\))", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SpectrumTable:
    """Sa in m/s² at rising periods in seconds. `damping` is 0.05 unless the file states another."""

    periods: Array
    sa: Array
    damping: float
    name: str


@dataclass(frozen=True)
class _Candidate:
    """A spectrum that a file holds. Only the chosen one is read, so only its faults matter."""

    name: str
    read: Callable[[], tuple[Array, Array]]
    units: str | None = "g"
    damping: float | None = None
    is_target: bool = False
    is_recorded: bool = False


def read_spectrum_table(
    path: str | Path, units: str | None = None, select: str | None = None
) -> SpectrumTable:
    """Read one spectrum.

    `units` is for a file that states none. Where a file holds several spectra, `select` is a
    name, a part of one, or a number in the list that the error gives.
    """
    with naming(Path(path)):
        chosen = _choose(_candidates(read_bytes(Path(path))), select)
        periods, sa = _in_order(*chosen.read())
        factor = labels.unit_factor(labels.settle_unit(chosen.units, units, "--spectrum-units"))
        damping = _USUAL_DAMPING if chosen.damping is None else chosen.damping
        return SpectrumTable(periods, sa * factor, damping, chosen.name)


def _candidates(data: bytes) -> list[_Candidate]:
    if re.match(rb"(?:\xef\xbb\xbf)?\s*(?:```\w*+\s*+|//[^\n]*+\s*+)?\{", data):
        return list(_usgs_spectra(as_text(data).strip().strip("`").removeprefix("json")))
    by_sheet = {sheet.name: list(_sheet_spectra(sheet)) for sheet in read_sheets(data)}
    if sum(map(bool, by_sheet.values())) == 1:
        return [spectrum for spectra in by_sheet.values() for spectrum in spectra]
    return [
        replace(spectrum, name=f"{sheet}!{spectrum.name}")
        for sheet, spectra in by_sheet.items()
        for spectrum in spectra
    ]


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
    ask = f"{problem}. Choose one by name or number with --select (select= in Python):"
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
    for table, following in zip(tables, [*tables[1:], None], strict=False):
        if any(map(_OPENQUAKE_LABEL.fullmatch, table.labels)):
            yield from _openquake_spectra(table)
        elif _axes(table):
            if following and not _axes(following):
                check_unbroken([table, following])
            # Tables under one and the same header are told apart by their titles.
            is_alike = sum(table.labels == other.labels for other in labelled) > 1
            title = f"{table.notes[-1][:40]}: " if is_alike and table.notes else ""
            yield from (replace(s, name=title + s.name) for s in _column_spectra(table))
        elif not labelled and len(table.quantities) > 1 and len(tables) > 1:
            check_unbroken(tables)
        elif not labelled and len(table.quantities) > 1:
            yield from _column_spectra(table)


def _with_pga_as_period(sheet: Sheet) -> Sheet:
    """Hazard tables write PGA in place of the period 0, in the row before the first period."""
    rows = list(sheet.rows)
    for i, (row, below) in enumerate(zip(sheet.rows, sheet.rows[1:], strict=False)):
        if row[0].upper() == "PGA" and all(re.match(NUMBER, x) for x in [*row[1:], below[0]]):
            rows[i] = ["0", *row[1:]]
    return replace(sheet, rows=rows)


def _axes(table: Table) -> list[int]:
    """Columns of period or frequency. PEER's list of records has a usable frequency, too."""
    return [] if table.find("Result ID") is not None else table.columns_of("period", "frequency")


def _column_spectra(table: Table) -> Iterator[_Candidate]:
    check_width(table)
    if table.columns_of("time") and not _axes(table):
        raise ValueError("Its column of time makes this a record. Head a spectrum 'Period (s)'.")
    axes = _axes(table) or list(table.quantities)[:1]
    if not _axes(table) and len(table.quantities) > max(len(table.rows), 3):
        raise ValueError("The periods seem to run along a row: put them in a column.")
    if table.quantities[axes[0]] not in ("period", "frequency", "unknown"):
        return
    if re.match(r"(?i)(?:ln|log)", table.labels[axes[0]]):
        raise ValueError("Give the periods themselves, not their logarithms.")
    possible = table.columns_of("acceleration", "unknown")
    ordinates = [c for c in possible if c not in axes and not _NOT_SA.search(table.labels[c])]
    if any(re.search(r"(?i)\bp?s ?[ae]\b|acc", table.labels[c]) for c in ordinates):
        # Beside a column that is named as Sa, one that says nothing of itself is something else.
        ordinates = [c for c in ordinates if table.quantities[c] == "acceleration"] or ordinates
    units_above = labels.stated_unit(table.notes) or labels.stated_unit(table.labels)
    damping_above = labels.stated_damping(table.notes)
    is_search = any("peer ground motion" in note.lower() for note in table.notes)
    for column in ordinates:
        label = table.labels[column]
        axis = max((c for c in axes if c < column), default=axes[0])
        damping = _damping(table, column)
        yield _Candidate(
            name=label or f"column {column + 1}",
            read=partial(_read_columns, table, axis, column, len(ordinates) > 1),
            units=labels.unit_in(label) or (None if re.search(r"[(\[]", label) else units_above),
            damping=damping_above if damping is None else damping,
            is_target=re.match(r"target\b(?!.*(?:\d ?%|[*x] ?\d))", label.lower()) is not None,
            is_recorded=is_search,
        )


def _damping(table: Table, column: int) -> float | None:
    label = table.labels[column]
    if percent := re.fullmatch(rf"(?i)(?:p?s[ae])?[ _(]*({NUMBER}) ?%\)?(?: ?[(\[].*)?", label):
        is_hazard = re.search("(?i)probab|exceed|poe|hazard|uhs", " ".join(table.notes))
        label = f"damping {percent[1]}%" if to_float(percent[1]) <= 30 and not is_hazard else ""
    for listed in table.columns_of("damping"):
        if len(set(table.texts(listed))) == 1:
            label = f"{table.labels[listed]} {table.rows[0][listed]}"
    return labels.stated_damping([label])


def _read_columns(table: Table, axis: int, column: int, may_end_early: bool) -> tuple[Array, Array]:
    held = table.quantities[axis]
    if table.quantities[column] == "unknown" and (other := labels.other_motion(table.notes)):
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
    # Against frequency, and as Sd or Sv, a spectrum ends higher than it starts.
    rises = x.max() >= 3 and sa[x.argmax()] > sa[x.argmin()]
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
            by_probability.setdefault(match[1], {})[column] = to_float(match[2] or "0")
    if len(table.rows) * len(by_probability) > _MOST_SPECTRA:
        raise ValueError(f"The file holds over {_MOST_SPECTRA:,} spectra: keep your site's row.")
    site_columns = [c for c in (table.find("lon"), table.find("lat")) if c is not None]

    def read(row: int, periods: dict[int, float]) -> tuple[Array, Array]:
        site = replace(table, rows=[table.rows[row]], lines=[table.lines[row]])
        return np.array(list(periods.values())), np.concatenate([site.numbers(c) for c in periods])

    if table.labels[-1] == "" or any(len(row) < len(table.labels) for row in table.rows):
        raise ValueError("A site's row and the header differ in length.")
    for row, cells in enumerate(table.rows):
        site = " at " + " ".join(cells[c] for c in site_columns) if len(table.rows) > 1 else ""
        for probability, periods in by_probability.items():
            yield _Candidate(f"poe={probability}{site}", partial(read, row, periods))


def _usgs_spectra(text: str) -> Iterator[_Candidate]:
    """ASCE 7-22 answers give periods and ordinates apart; earlier editions give them in pairs."""
    try:
        answer = json.loads(text)
        entries = answer.get("response", answer)["data"].items()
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

    for name, entry in entries:
        if name.endswith("Spectrum") and (
            entry.get("periods") if isinstance(entry, dict) else entry
        ):
            yield _Candidate(name, partial(read, name, entry))
