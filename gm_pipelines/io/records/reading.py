"""Recognise a file's format by its content, and turn its channels into records."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io import labels
from gm_pipelines.io.directions import is_horizontal, is_vertical, split_component
from gm_pipelines.io.recordings import check_directions
from gm_pipelines.io.records import columns, fortran, keyed, peer, seismic
from gm_pipelines.io.records.channel import Channel, refuse_quantity
from gm_pipelines.io.sheets import is_workbook, read_sheets, text_sheet
from gm_pipelines.io.text import WrongContent, as_text, naming, read_bytes
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY

_TEXT_FORMATS = [fortran.VOLUME_3, peer.FORMAT, *keyed.FORMATS, *fortran.FORMATS, columns.ABAQUS]
# What our exports put in a file's name when its format has no header.
_NAME_ENDING = re.compile(r"(?:_dt(\d+(?:\.\d+)?)s)?_units-(g|[a-z]{1,2}-s2)$")
_OTHER_MOTION = {"velocity": ".vt2 .vel", "displacement": ".dt2 .dis", "spectra": ".v3 .v3a .v3c"}
_RECORD_SUFFIXES = {".at2", ".v1", ".v1a", ".v2", ".v2a", ".v2c", ".smc", ".acc", ".mseed", ".sac"}
_DOCUMENTS = (
    ".html", ".htm", ".json", ".xml", ".md", ".pdf", ".png", ".jpg", ".jpeg", ".svg", ".docx",
    ".py", ".tcl", ".m", ".ipynb", ".log", ".yaml", ".yml", ".toml", "thumbs.db", "desktop.ini",
)  # fmt: skip
_HIDDEN = (".", "~$", "__MACOSX")
# The largest acceleration ever recorded is about 4 g.
_LARGEST_PGA_IN_G = 20
_TIME_STEPS = (1e-6, 0.5)


def read_records(
    path: str | Path, units: str | None = None, dt: float | None = None
) -> list[Record]:
    """Read a file of acceleration, as one record for each channel, in m/s².

    `units` (such as "g", "m/s2" or "cm/s2") and `dt` (s) are for a file that does not state them.
    """
    path = Path(path)
    if units is not None:
        labels.unit_factor(units)
    if dt is not None:
        limits.positive("`dt`", dt)
    with naming(path), np.errstate(all="ignore"):
        stem = path.stem
        if ending := _NAME_ENDING.search(stem):
            stem = stem[: ending.start()]
            units = labels.settle_unit(ending[2].replace("-", "/"), units)
            dt = float(ending[1]) if ending[1] else dt
        format, channels = _parse(path, has_units=units is not None)
        records = []
        for index, channel in enumerate(channels):
            source = {"source": str(path), "format": format, "channel_index": index}
            channel = replace(channel, metadata=channel.metadata | source)
            records.append(_record(channel, stem, len(channels) > 1, units, dt))
        if all(c.vertical is None for c in channels) and not any(r.vertical for r in records):
            check_directions("The file", [record.component for record in records])
        return records


def record_files(folder: str | Path) -> Iterator[Path]:
    """The files in a folder and below that may be records, in order of name."""
    return (Path(entry) for entry in files_under(folder) if may_be_record(entry.name))


def files_under(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Every file that is not hidden, a folder's own before those of its subfolders."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(_HIDDEN)]
    entries.sort(key=lambda entry: entry.name)
    yield from (entry for entry in entries if entry.is_file())
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(entry.path)


def may_be_record(name: str) -> bool:
    return not name.lower().endswith(_DOCUMENTS)


def usable_records(
    paths: Iterable[Path],
    units: str | None,
    dt: float | None,
    on_skip: Callable[[str], object],
    in_folder: bool = False,
) -> Iterator[Record]:
    """The records of files and folders, but no dead channel, nor a folder's other content."""
    for path in paths:
        corrected = path.parent / re.sub(r"(?i)(?<=\.v)[01](?=[ac]?$)", "2", path.name)
        try:
            if path.is_dir():
                yield from usable_records(record_files(path), units, dt, on_skip, in_folder=True)
                continue
            if in_folder and corrected != path and corrected.exists():
                raise WrongContent(f"{path}: {corrected.name} is the same record, corrected.")
            for record in read_records(path, units, dt):
                if np.ptp(record.acceleration):
                    yield record
                else:
                    on_skip(f"{path}: {record.name} is a dead channel, with no motion.")
        except WrongContent as error:
            if not in_folder:
                raise
            on_skip(str(error))


def read_folder(
    folder: str | Path, units: str | None = None, dt: float | None = None
) -> tuple[list[Record], list[str]]:
    """Every record in a folder and below, and why each file that holds something else was skipped.

    A record that is damaged, or that lacks its unit or time step, is an error.
    """
    if not Path(folder).is_dir():
        raise ValueError(f"{folder} is not a folder.")
    skipped: list[str] = []
    if not (records := list(usable_records([Path(folder)], units, dt, skipped.append))):
        raise ValueError(f"{folder} holds no acceleration record.")
    return records, skipped


def _parse(path: Path, has_units: bool) -> tuple[str, list[Channel]]:
    data = read_bytes(path)
    if format := seismic.format_of(data):
        return format, seismic.parse(data, format, path.resolve().parent, has_units)
    if is_workbook(data):
        return "Excel", columns.parse(read_sheets(data))
    for quantity, suffixes in _OTHER_MOTION.items():
        refuse_quantity(quantity if path.suffix.lower() in suffixes.split() else None)
    try:
        text = as_text(data)
        if not (known := next((f for f in _TEXT_FORMATS if f.recognises(text)), None)):
            return "columns", columns.parse([text_sheet(text)])
    except WrongContent as error:
        # A file that is named as a record must not be skipped as if it were something else.
        if path.suffix.lower() in _RECORD_SUFFIXES:
            raise ValueError(str(error)) from error
        raise
    return known.name, known.channels(text)


def _record(
    channel: Channel, stem: str, is_one_of_several: bool, units: str | None, dt: float | None
) -> Record:
    channel.check()
    step = dt if channel.dt is None else channel.dt
    if step is None:
        wanted = "`dt`" if channel.units or units else "`dt` and `units`"
        raise ValueError(f"Give {wanted}: the file does not state its time step.")
    limits.within("The time step", step, _TIME_STEPS, "s")
    if dt and abs(dt / step - 1) > 1e-6:
        warnings.warn(f"A file states its step, {step:g} s, so {dt:g} s is not used.", stacklevel=2)
    units = labels.settle_unit(channel.units, units)
    # The file's name speaks where its header cannot.
    component, named = channel.component, "" if is_one_of_several else split_component(stem)[1]
    is_told = channel.vertical is not None or is_vertical(component) or is_horizontal(component)
    if not component or (not is_told and is_vertical(named)):
        component = named
    metadata = {k: v for k, v in channel.metadata.items() if v not in (None, "") and v is not False}
    if is_one_of_several:
        metadata.setdefault("recording", stem)
    record = Record(
        channel.values * labels.unit_factor(units),
        step,
        name=f"{stem}_{component.replace(' ', '')}" if is_one_of_several else stem,
        component=component,
        vertical=is_vertical(component) if channel.vertical is None else channel.vertical,
        metadata=metadata | {"units": units},
    )
    if (peak := np.abs(record.acceleration).max() / GRAVITY) > _LARGEST_PGA_IN_G:
        raise ValueError(
            f"Read in {units}, the peak is {peak:.3g} g, which no earthquake reaches. "
            "The unit is wrong, or the values are raw counts."
        )
    return record
