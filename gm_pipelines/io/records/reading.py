"""Recognise a file's format by its content, and turn its channels into records."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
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

_TEXT_FORMATS: dict[str, tuple[Callable[[str], bool], Callable[[str], list[Channel]]]] = {
    "V3": (fortran.is_volume_3, lambda _: refuse_quantity("spectra")),
    "PEER": (peer.recognises, peer.parse),
    "ESM": (keyed.is_esm, keyed.parse_esm),
    "ITACA": (keyed.is_old_itaca, keyed.parse_old_itaca),
    "AFAD": (keyed.is_afad, keyed.parse_afad),
    "ASA": (keyed.is_asa, keyed.parse_asa),
    "GeoNet": (fortran.is_geonet, fortran.parse_geonet),
    "COSMOS": (fortran.is_cosmos, fortran.parse_cosmos),
    "CSMIP": (fortran.is_csmip, fortran.parse_csmip),
    "CSMIP V1": (fortran.is_volume_1, fortran.parse_volume_1),
    "SMC": (fortran.is_smc, fortran.parse_smc),
    "Abaqus": (columns.is_abaqus, columns.parse_abaqus),
}
_HEAD_LENGTH = 6000
# What our exports put in a file's name when its format has no header.
_NAME_ENDING = re.compile(r"(?:_dt(\d+(?:\.\d+)?)s)?_units-(g|[a-z]{1,2}-s2)$")
_OTHER_MOTION = {
    ".vt2": "velocity",
    ".vel": "velocity",
    ".dt2": "displacement",
    ".dis": "displacement",
    ".v3": "spectra",
    ".v3a": "spectra",
    ".v3c": "spectra",
}
_RECORD_SUFFIXES = {".at2", ".v1", ".v1a", ".v2", ".v2a", ".v2c", ".smc", ".acc", ".mseed", ".sac"}
_DOCUMENT_SUFFIXES = {
    ".html", ".htm", ".json", ".xml", ".md", ".pdf", ".png", ".jpg", ".jpeg", ".svg", ".docx",
    ".py", ".tcl", ".m", ".ipynb", ".log", ".yaml", ".yml", ".toml",
}  # fmt: skip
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
        limits.positive("dt", dt)
    with naming(path), np.errstate(all="ignore"):
        stem = path.stem
        if ending := _NAME_ENDING.search(stem):
            stem = stem[: ending.start()]
            units = labels.settle_unit(ending[2].replace("-", "/"), units)
            dt = float(ending[1]) if ending[1] else dt
        format, channels = _parse(path, has_units=units is not None)
        source: dict[str, str | int] = {"source": str(path), "format": format}
        records = [
            _record(channel, stem, len(channels) > 1, units, dt, source | {"channel_index": index})
            for index, channel in enumerate(channels)
        ]
        if all(c.vertical is None for c in channels) and not any(r.vertical for r in records):
            check_directions("The file", [record.component for record in records])
        return records


def record_files(folder: str | Path) -> Iterator[Path]:
    """The files in a folder and below that may be records, in order of name."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            path = Path(parent, name)
            hidden = name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini")
            if not hidden and path.suffix.lower() not in _DOCUMENT_SUFFIXES and path.is_file():
                yield path


def usable_records(
    paths: Iterable[Path], units: str | None, dt: float | None, on_skip: Callable[[str], object]
) -> Iterator[Record]:
    """The records of a folder's files, without other content, dead channels and raw twins."""
    for path in paths:
        corrected = path.with_suffix(re.sub(r"(?i)(?<=^\.v)[01]", "2", path.suffix))
        if corrected != path and corrected.exists():
            on_skip(f"{path}: {corrected.name} is the same record, corrected.")
            continue
        try:
            yield from alive(read_records(path, units, dt), on_skip)
        except WrongContent as error:
            on_skip(str(error))


def alive(records: list[Record], on_skip: Callable[[str], object]) -> Iterator[Record]:
    for record in records:
        if np.ptp(record.acceleration):
            yield record
        else:
            source = record.metadata["source"]
            on_skip(f"{source}: {record.name} is a dead channel, with no motion.")


def folder_records(
    folder: str | Path, units: str | None, dt: float | None, on_skip: Callable[[str], object]
) -> Iterator[Record]:
    """`read_folder`, one record at a time."""
    if not Path(folder).is_dir():
        raise ValueError(f"{folder} is not a folder.")
    record = None
    for record in usable_records(record_files(folder), units, dt, on_skip):
        yield record
    if record is None:
        raise ValueError(f"{folder} holds no acceleration record.")


def read_folder(
    folder: str | Path, units: str | None = None, dt: float | None = None
) -> tuple[list[Record], list[str]]:
    """Every record in a folder and below, and why each file that holds something else was skipped.

    A record that is damaged, or that lacks its unit or time step, is an error.
    """
    skipped: list[str] = []
    return list(folder_records(folder, units, dt, skipped.append)), skipped


def _parse(path: Path, has_units: bool) -> tuple[str, list[Channel]]:
    data = read_bytes(path)
    if format := seismic.format_of(data):
        return format, seismic.parse(data, format, path.resolve().parent, has_units)
    if is_workbook(data):
        return "Excel", columns.parse(read_sheets(data))
    if other := _OTHER_MOTION.get(path.suffix.lower()):
        refuse_quantity(other)
    try:
        text = as_text(data)
        known = (item for item in _TEXT_FORMATS.items() if item[1][0](text[:_HEAD_LENGTH]))
        if not (found := next(known, None)):
            return "columns", columns.parse([text_sheet(text)])
    except WrongContent as error:
        # A file that is named as a record must not be skipped as if it were something else.
        if path.suffix.lower() in _RECORD_SUFFIXES:
            raise ValueError(str(error)) from error
        raise
    format, (_, parse) = found
    return format, parse(text)


def _record(
    channel: Channel,
    stem: str,
    is_one_of_several: bool,
    units: str | None,
    dt: float | None,
    source: dict[str, str | int],
) -> Record:
    if channel.count is not None and channel.count != len(channel.values):
        raise ValueError(
            f"The header gives {channel.count:,} samples, "
            f"but the file holds {len(channel.values):,}."
        )
    step = dt if channel.dt is None else channel.dt
    if step is None:
        also = "" if channel.units or units else ", and its unit with --units (units=)"
        raise ValueError(
            f"The file does not state its time step. Give it with --dt (dt= in Python){also}."
        )
    if channel.dt and dt and abs(dt / channel.dt - 1) > 1e-6:
        warnings.warn(
            f"A file states its time step, {channel.dt:g} s, so {dt:g} s is not used.", stacklevel=2
        )
    limits.within("The time step", step, _TIME_STEPS, "s")
    units = labels.settle_unit(channel.units, units)
    _check_peak(channel)
    component, vertical = _direction(channel, "" if is_one_of_several else stem)
    metadata = {k: v for k, v in channel.metadata.items() if v not in (None, "") and v is not False}
    if is_one_of_several:
        metadata.setdefault("recording", stem)
    record = Record(
        channel.values * labels.unit_factor(units),
        step,
        name=f"{stem}_{component.replace(' ', '')}" if is_one_of_several else stem,
        component=component,
        vertical=vertical,
        metadata=metadata | source | {"units": units},
    )
    if (peak := np.abs(record.acceleration).max() / GRAVITY) > _LARGEST_PGA_IN_G:
        raise ValueError(
            f"Read in {units}, the peak is {peak:.3g} g, which no earthquake reaches. "
            "The unit is wrong, or the values are raw counts."
        )
    return record


def _direction(channel: Channel, stem: str) -> tuple[str, bool]:
    """The component, and whether it is vertical. The file's name speaks where its header cannot."""
    component, named = channel.component, split_component(stem)[1]
    is_told = channel.vertical is not None or is_vertical(component) or is_horizontal(component)
    if not component or (not is_told and is_vertical(named)):
        component = named
    return component, is_vertical(component) if channel.vertical is None else channel.vertical


def _check_peak(channel: Channel) -> None:
    """Headers round the peak, and some take it before the mean is removed, so the room is wide."""
    if channel.peak and len(channel.values) and np.ptp(channel.values):
        stated, held = abs(channel.peak), np.abs(channel.values).max()
        if not np.ptp(channel.values) / 4 < stated < 2 * held:
            raise ValueError(
                f"The header gives a peak of {stated:g} {channel.units or ''}, "
                f"but the samples reach {held:g}: correct the wrong one."
            )
