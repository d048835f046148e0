"""Records as plain columns, in text or Excel, and as Abaqus amplitudes."""

import re
from dataclasses import replace

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io import directions, labels
from gm_pipelines.io.numerals import is_numeral, read_values, to_float
from gm_pipelines.io.records.channel import Channel, Header, TextFormat, refuse_quantity
from gm_pipelines.io.sheets import Sheet
from gm_pipelines.io.tables import Table, check_unbroken, check_width, numeric_tables
from gm_pipelines.io.text import WrongContent
from gm_pipelines.physics.arrays import Array

_AMPLITUDE = r"(?im)^\*AMPLITUDE\b.*\n"
_NAMING_LINE = re.compile(r"^\W*(?:recording|component) ?:", re.IGNORECASE)
_SUMMARY_LABEL = re.compile(r"(?i)(?<![a-z])(?:pg[avd]|p?sa|arias|husid|share)(?![a-z])|~")


def _abaqus(text: str) -> list[Channel]:
    header, body, *others = re.split(_AMPLITUDE, text, maxsplit=2)
    if others:
        raise ValueError("The file holds several amplitudes: keep one to a file.")
    return _timed(read_values(body.replace(",", " ")), header.split("\n")[-200:])


def _timed(pairs: Array, notes: list[str]) -> list[Channel]:
    """A series in which each value follows its time."""
    if len(pairs) % 2:
        raise ValueError("The file is cut short: its last time has no value.")
    return [_channel(pairs[1::2], "", notes, labels.time_step_of(pairs[::2]))]


ABAQUS = TextFormat("Abaqus", [_AMPLITUDE], _abaqus)


def parse(sheets: list[Sheet]) -> list[Channel]:
    """The channels of every sheet that holds a record."""
    channels, refusal = [], WrongContent("No record was found, in any format that is known.")
    for sheet in sheets:
        try:
            channels += _sheet_channels(sheet)
        except WrongContent as error:
            refusal = error
    if not channels:
        raise refusal
    return channels


def _sheet_channels(sheet: Sheet) -> list[Channel]:
    tables = list(numeric_tables(_with_count_line_as_note(sheet)))
    if not tables:
        return []
    for table in tables:
        _check_is_a_record(table)
    if sum(len(table.rows) for table in tables) < len(sheet.rows) / 2 and len(tables) > 1:
        raise WrongContent("This is text with some numbers in it, not a record.")
    check_unbroken(tables)
    table = tables[0]
    check_width(table)
    columns = list(table.quantities)
    if len(columns) > 1 and table.quantities[columns[0]] in ("index", "unknown"):
        counts = table.texts(columns[0])[:3] in (["0", "1", "2"], ["1", "2", "3"])
        if counts and (np.diff(table.numbers(columns[0])) == 1).all():
            del columns[0]  # it numbers the rows, as pandas does
    time = _time_column(table, columns)
    named = any(table.labels[column] for column in columns)
    listed = directions.in_notes(table.notes, len(columns) - (time is not None))
    if not named and len(listed) > 1:
        given = dict(zip([column for column in columns if column != time], listed, strict=True))
        table = replace(table, labels=[given.get(i, "") for i in range(len(table.labels))])
        named = True
    is_block = not named and len(columns) > (1 if time is None else 3)
    if is_block and (block := _block(table, columns, time is not None)):
        return block
    chosen = _acceleration_columns(table, [column for column in columns if column != time])
    dt, order = None, slice(None)
    if time is not None:
        # T heads both time and period, and so does nothing; but ground motion changes sign.
        may_be_period = table.quantities[time] != "time" and len(table.rows) > 10
        if may_be_period and (table.numbers(chosen[0], missing=0.0) > 0).all():
            raise WrongContent("Every value is above zero, so this is a spectrum, not a record.")
        times = table.numbers(time) * labels.seconds_per_unit(table.labels[time])
        order = slice(None, None, -1 if times[-1] < times[0] else 1)
        dt = labels.time_step_of(times[order])
    channels = []
    for number, column in enumerate(chosen, start=1):
        rows = table.down_to_last(column) if len(chosen) > 1 and named else table
        if len(rows.rows) == len(table.rows) - 1:
            rows = table  # one value short is a file cut short, not a shorter channel
        place = str(number) if len(chosen) > 1 else ""
        values = rows.numbers(column)[order]
        channels.append(_channel(values, table.labels[column], table.notes, dt, place))
        if len(chosen) > 3:  # a table of several recordings, which only their labels can pair
            name = _bare(table.labels[column]) or place
            channels[-1].metadata["recording"] = directions.split_component(name)[0]
    return channels


def _channel(
    values: Array, label: str, notes: list[str], dt: float | None = None, place: str = ""
) -> Channel:
    """One column, with what its label and the notes above it state. `place` is among several."""
    named = Header("\n".join(filter(_NAMING_LINE.match, notes)))
    notes = [note for note in notes if not _NAMING_LINE.match(note)]
    header = Header("\n".join(notes))
    if labels.quantity_of(label) != "acceleration":
        refuse_quantity(labels.other_motion(notes))
    stated_dt = labels.stated_time_step(notes)
    if dt and stated_dt and abs(dt / stated_dt - 1) > 0.01:
        raise ValueError(f"The header gives a step of {stated_dt:g} s, and the times {dt:g} s.")
    bare = _bare(label)
    names = [directions.in_label(bare), bare if len(bare) > 1 and not labels.unit_in(bare) else ""]
    if not place:  # notes that name one component speak only of a lone column
        noted = [header.find(r"\bchan +\d+ ?: *(\d+ +deg|\w+)"), *directions.in_notes(notes, 1)]
        names = [named.find("component ?:(.*)"), names[0], *noted, names[1]]
    component = next(filter(None, names), place)
    metadata = {
        "recording": named.find("recording ?:(.*)"),
        "uncorrected": bool(header.find(r"\b(uncorrected|unprocessed|raw)\b")),
    }
    units, count = _units(values, label, notes), labels.stated_count(notes)
    return Channel(values, units, dt or stated_dt, count, component, metadata)


def _bare(label: str) -> str:
    """A label without its unit and the word for acceleration."""
    words = r"(?i)[(\[].*|acc?el[a-z]*\.?|acc\.?|_(?:g|gal|c?m_s2)$"
    return re.sub(words, "", label[:100]).strip(" _-")


def _units(values: Array, label: str, notes: list[str]) -> str | None:
    own = labels.unit_in(label)
    declared = labels.stated_unit(note for note in notes if re.match(r"(?i)\W*units?\b", note))
    if own and declared and own != declared:
        raise ValueError(f"The header gives the unit {declared}, and the column's label {own}.")
    # Whole numbers have not been scaled yet; with others, a scale factor is one that was applied.
    pending = r"multiply|divide|to be (?:multiplied|divided|scaled)"
    if values.any() and (values == np.round(values)).all():
        pending += "|factor|multiplier"
    if note := Header("\n".join(notes)).find(rf"^(.{{0,80}}\b(?:{pending})\b.{{0,40}}\d.{{0,40}})"):
        raise ValueError(f"Apply the factor in {note!r} to the values, and delete that note.")
    # A label's own bracket that is not understood, such as (0.01 g), is not overruled by a note.
    return own or (None if re.search(r"[(\[]", label) else labels.stated_unit(notes))


def _with_count_line_as_note(sheet: Sheet) -> Sheet:
    """DEEPSOIL and others open with the count and the time step, which look like a row of data."""
    words = (" ".join(row).split() for row in sheet.rows[:200])
    i, cells = next(((i, row) for i, row in enumerate(words) if all(map(is_numeral, row))), (0, []))
    counts = [cell for cell in cells if re.fullmatch(r"[1-9]\d{1,11}(?:\.0*)?", cell)]
    steps = [cell for cell in cells if re.fullmatch(r"0?[.,]\d+|[\d.]+[Ee]-\d+", cell)]
    if len(cells) != 2 or not counts or not steps or i + 1 == len(sheet.rows):
        return sheet
    time, below = to_float(cells[0]), sheet.rows[i + 1]
    if len(below) == 2 and is_numeral(below[0]) and min(time, abs(to_float(below[0]) - time)) <= 1:
        return sheet  # a time and a value like the next, as in a record that starts at 20 s
    note = f"# npts = {counts[0].partition('.')[0]} dt = {to_float(steps[0])}"
    return replace(sheet, rows=[*sheet.rows[:i], [note], *sheet.rows[i + 1 :]])


def _check_is_a_record(table: Table) -> None:
    """Spectra and summaries lie beside records in a suite's folder."""
    axes = table.columns_of("period", "frequency")
    is_spectrum = any(not re.match(r"(?i)t(?![a-z])", table.labels[column]) for column in axes)
    is_summary = any(_SUMMARY_LABEL.search(label) for label in table.labels)
    is_series = table.columns_of("time") and table.columns_of("acceleration")
    if (is_spectrum or is_summary) and not is_series:
        raise WrongContent("This is a spectrum or a summary, not a record.")


def _time_column(table: Table, columns: list[int]) -> int | None:
    """The column that is named as time, or else a first column that keeps rising or falling."""
    named = [c for c in columns if table.quantities[c] in ("time", "period")]
    # Beside L and V, a T that swings about zero is the transverse component.
    named = [c for c in named if table.labels[c] != "T" or np.diff(table.numbers(c) < 0).sum() < 2]
    if any(not np.array_equal(table.texts(c), table.texts(named[0])) for c in named[1:]):
        raise ValueError("The table has several columns of time: keep one record to a file.")
    if named:
        return named[0]
    if len(columns) < 2 or len(table.rows) < 2 or table.quantities[columns[0]] != "unknown":
        return None
    steps = np.diff(table.numbers(columns[0]))
    one_way = max((steps >= 0).mean(), (steps <= 0).mean()) >= 0.9
    # Padding with zeros never falls either, but time moves on in a good share of its rows.
    return columns[0] if one_way and (steps != 0).mean() > 0.3 else None


def _acceleration_columns(table: Table, columns: list[int]) -> list[int]:
    limits.count("The number of channels", len(columns) or 1, limits.MAX_CHANNELS)
    held = {column: table.quantities[column] for column in columns}
    named = [column for column in columns if held[column] == "acceleration"]
    # N is north and T transverse here, as the columns of row numbers and time are already gone.
    unknown = [column for column in columns if held[column] in ("unknown", "index", "period")]
    if named:
        unknown = [column for column in unknown if directions.in_label(table.labels[column])]
    elif not unknown:
        others = [x for x in held.values() if x in ("velocity", "displacement", "counts")]
        refuse_quantity(next(iter(others), None))
        raise ValueError("The table has no column of acceleration.")
    if unknown and 1 < len(named + unknown) <= 9 and len(table.rows) > 10:
        series = {c: table.numbers(c, missing=0.0) for c in columns if held[c] != "time"}
        rates = [c for c in unknown if not any(_is_integral(series[c], x) for x in series.values())]
        return sorted(named + rates) or unknown
    return sorted(named + unknown)


def _is_integral(series: Array, rate: Array) -> bool:
    """Unnamed columns beside acceleration are often its velocity and displacement."""
    change, mean_rate = np.diff(series), rate[1:] + rate[:-1]
    return bool(change @ mean_rate > 0.95 * np.linalg.norm(change) * np.linalg.norm(mean_rate))


def _block(table: Table, columns: list[int], is_timed: bool) -> list[Channel]:
    """Unnamed columns as one series that runs along the rows, or nothing if they are channels."""
    full, last = table.only(range(len(table.rows) - 1)), table.only([-1])
    tail = [last.numbers(column) for column in columns if column < len(last.rows[0])]
    values = np.concatenate([np.column_stack([full.numbers(c) for c in columns]).ravel(), *tail])
    width = len(columns)
    if is_timed and width % 2 == 0 and (np.diff(values[::2]) > 0).all():
        return _timed(values, table.notes)  # several pairs a line, as SAP2000's own records have
    if is_timed and width == 4:
        return []
    along, down = (np.abs(np.roll(values, shift) - values)[width:].sum() for shift in (1, width))
    split_decimals = table.sheet.delimiter == "," and (values == np.round(values)).all()
    in_doubt = split_decimals or along > down * (0.8 if width < 4 else 1.3)
    if is_timed or (len(values) > 2 * width and in_doubt):
        raise ValueError(
            f"The {width} columns have no names, and may be one channel or several. "
            "Add a first line that names them, such as 'time (s), NS (g), EW (g)'."
        )
    return [_channel(values, "", table.notes)]
