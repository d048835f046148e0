"""Records as the files that solvers read."""

import re
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io.atomic import staged_file
from gm_pipelines.io.directions import is_vertical, split_component
from gm_pipelines.io.recordings import recording_name
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import integrate
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import to_si

# Eight digits leave a rounding error far below what drift or misfit could show.
_VALUE = "%15.7E"
_PAIR = "%-12.10g" + _VALUE
_LONGEST_STEM = 120
_PEER_SERIES = {"g": "ACCELERATION", "cm/s": "VELOCITY", "cm": "DISPLACEMENT"}


@dataclass(frozen=True)
class Format:
    """`ending` follows the record's name. It carries what the format itself has no room for."""

    description: str
    ending: str
    write: Callable[[Record, Array, str], bytes]
    only_in_g: bool = False
    #: 1 for velocity and 2 for displacement.
    integrals: int = 0

    def units_for(self, units: str) -> str:
        """Its own unit, when `units` is asked for. PEER's is the cm, and g goes with the metre."""
        if not self.integrals:
            return units
        length = "cm" if self.write is _at2 else "m" if units == "g" else units.partition("/")[0]
        return length + "/s" * (self.integrals == 1)


def _at2(record: Record, values: Array, units: str) -> bytes:
    title = _text(record.metadata.get("description") or "record")
    event = _text(record.metadata.get("event") or "-")
    step = np.format_float_positional(round(record.dt, 12), min_digits=4)
    return _file(
        f"GM-PIPELINES {title.upper()}",
        f"{event}, -, {_text(recording_name(record))}, {_component(record)}",
        f"{_PEER_SERIES[units]} TIME SERIES IN UNITS OF {units.upper()}",
        f"NPTS={len(values):7d}, DT={step:>9} SEC",
        _rows(values, _VALUE, 5),
    )


def _opensees(record: Record, values: Array, units: str) -> bytes:
    return _file(_rows(values, "%.7E", 1))


def _sap2000(record: Record, values: Array, units: str) -> bytes:
    return _file(*_comments("$", record, units), _rows(np.c_[record.times, values], _PAIR, 1))


def _abaqus(record: Record, values: Array, units: str) -> bytes:
    # A label starts with a letter, has no full stop, and is at most 80 characters long.
    label = re.sub(r"\W", "_", file_stem(record.name))[-78:]
    label = label if label[0].isalpha() else f"A_{label}"
    pairs = _rows(np.column_stack([record.times, values]), "%.10g, %.7E", 4, ", ")
    return _file(*_comments("**", record, units), f"*AMPLITUDE, NAME={label}", pairs)


def _deepsoil(record: Record, values: Array, units: str) -> bytes:
    # DEEPSOIL's own motions put their first sample at one time step.
    pairs = np.column_stack([record.times + record.dt, values])
    return _file(f"{len(values)} {record.dt:.12g}", _rows(pairs, _PAIR, 1))


def _csv(record: Record, values: Array, units: str) -> bytes:
    pairs = _rows(np.column_stack([record.times, values]), "%.10g,%.7E", 1)
    return _file(f"time (s),acceleration ({units})", pairs)


def _miniseed(record: Record, values: Array, units: str) -> bytes:
    import obspy

    second = _component(record).upper() in ("H2", "Y", "E", "EW", "E-W", "HNE", "HN2")
    channel = "HNZ" if record.vertical else "HN2" if second else "HN1"
    # XX is the network code that the FDSN keeps for data of no real network.
    header = {"network": "XX", "station": "GMP", "channel": channel, "delta": record.dt}
    return encoded(obspy.Trace(np.ascontiguousarray(values), header), "MSEED", encoding="FLOAT64")


FORMATS = {
    "at2": Format("PEER NGA-West2", ".AT2", _at2, only_in_g=True),
    "opensees": Format("OpenSees Path series", "_dt{dt}s_units-{units}.txt", _opensees),
    "sap2000": Format("SAP2000 time and function values", ".txt", _sap2000),
    "etabs": Format("ETABS time and function values", ".txt", _sap2000),
    "abaqus": Format("Abaqus amplitude", ".inp", _abaqus),
    "deepsoil": Format("DEEPSOIL motion", "_units-{units}.txt", _deepsoil, only_in_g=True),
    "csv": Format("time and acceleration", ".csv", _csv),
    "mseed": Format("miniSEED, 64-bit floats", "_units-{units}.mseed", _miniseed),
    "vt2": Format("PEER velocity", ".VT2", _at2, integrals=1),
    "dt2": Format("PEER displacement", ".DT2", _at2, integrals=2),
    "velocity": Format("velocity", "_dt{dt}s_units-{units}.vel", _opensees, integrals=1),
    "displacement": Format("displacement", "_dt{dt}s_units-{units}.dis", _opensees, integrals=2),
}


def check_export(format: str, units: str) -> Format:
    """The format, or the error that `write_record` would raise, before any work is done."""
    to_si(units)
    if format.lower() not in FORMATS:
        raise ValueError(f"Unknown format {format!r}: use one of {', '.join(FORMATS)}.")
    chosen = FORMATS[format.lower()]
    if chosen.only_in_g and units != "g":
        raise ValueError(f"{format} files are always in g: for {units}, choose another format.")
    return chosen


def write_record(record: Record, folder: str | Path, format: str = "at2", units: str = "g") -> Path:
    """Write one record into `folder`, under its own name, and return the new file's path."""
    chosen = check_export(format, units)
    units, values = chosen.units_for(units), record.acceleration
    stem = file_stem(record.name)
    if record.vertical and not is_vertical(split_component(stem)[1]):
        stem += "_V"
    step = np.format_float_positional(record.dt, precision=12, trim="-")
    path = Path(folder) / (stem + chosen.ending.format(dt=step, units=units.replace("/", "-")))
    if path.exists():
        raise ValueError(f"{path.name} would be written twice: give each record its own name.")
    for _ in range(chosen.integrals):
        values = integrate(values, record.dt)
    values = values / to_si(f"{units.partition('/')[0]}/s2" if chosen.integrals else units)
    # A three-digit exponent would overflow its field, and Fortran's single precision.
    values[np.abs(values) < 1e-30] = 0.0
    with staged_file(path) as staged:
        staged.write_bytes(chosen.write(record, values, units))
    return path


def file_stem(name: str) -> str:
    """A name that no shell, solver or spreadsheet takes for anything but a file's name."""
    stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", _unaccented(name)).strip("_.-")
    return stem[-_LONGEST_STEM:].lstrip("_.-") or "record"


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _text(value: object) -> str:
    """Users' text as part of one header line, with nothing that could read as a keyword's value."""
    return " ".join(re.sub(r"[^A-Za-z0-9_.()/+-]", " ", _unaccented(str(value))).split())[:80]


def _component(record: Record) -> str:
    component = _text(record.component or split_component(record.name)[1])
    if is_vertical(component) == record.vertical:
        return component or "H"
    return "V" if record.vertical else "H"


def _comments(mark: str, record: Record, units: str) -> list[str]:
    return [
        f"{mark} recording: {_text(recording_name(record))}",
        f"{mark} component: {_component(record)}",
        f"{mark} npts = {len(record.acceleration)}, dt = {record.dt:.12g} s",
        f"{mark} time (s), acceleration ({units})",
    ]


def _rows(values: Array, field: str, per_line: int, separator: str = "") -> str:
    """One format string for the whole block, which is several times faster than one a line."""
    full, rest = divmod(len(values), per_line)
    line, last = (separator.join([field] * count) for count in (per_line, rest))
    return "\n".join([line] * full + [last] * (rest > 0)) % tuple(values.ravel().tolist())


def _file(*lines: str) -> bytes:
    return ("\n".join(lines) + "\n").encode("ascii")


def encoded(content: Any, format: str, **options: Any) -> bytes:
    """ObsPy writes miniSEED in a C callback, which drops a block on any exception and goes on.

    So it writes to memory, where no disk is full, and in a thread, where no Ctrl-C arrives.
    """
    file = BytesIO()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(content.write, file, format, **options).result()
    return file.getvalue()
