"""The motions in some files and folders, read one at a time so that memory stays flat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gm_pipelines import limits
from gm_pipelines.io.recordings import Recording, as_recording, group_components, starting_with
from gm_pipelines.io.records import read_records, record_files, usable_records
from gm_pipelines.physics.record import Record
from gm_pipelines.suites.folder import MISSED, SELECTION, SPECTRA, SUMMARY

Paths = str | Path | Sequence[str | Path]


class SuiteFiles:
    """Making it reads every file once, so a bad one is refused before any work is done.

    Subfolders count only where a folder holds no record itself: beside records, they are most
    often the same motions in another format.
    """

    def __init__(self, paths: Paths, units: str | None = None, dt: float | None = None) -> None:
        self.units, self.dt = units, dt
        #: Why each file or folder was left out.
        self.skipped: list[str] = []
        given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
        found = {
            (Path(header.metadata["source"]).resolve(), header.metadata["channel_index"]): header
            for path in given
            for header in (self._in_folder(path) if path.is_dir() else self._headers([path], False))
        }
        if not found:
            where = f"{', '.join(map(str, given))} holds no acceleration record."
            raise ValueError("\n".join([where, *self.skipped[:5]]))
        self.files = tuple(dict.fromkeys(Path(h.metadata["source"]) for h in found.values()))
        #: The motions, with each record cut down to its header.
        self.headers = group_components(found.values())
        limits.count("The number of records", len(self.headers), limits.MAX_RECORDS)

    @property
    def left_out(self) -> dict[str, str]:
        """Lines for the list of inputs: what was skipped, and what its provider left raw."""
        records = (record for motion in self.headers for record in motion.components)
        raw = [f"{record.name}." for record in records if record.metadata.get("uncorrected")]
        return {
            title: " ".join(lines[:5] + [f"And {len(lines) - 5} more."] * (len(lines) > 5))
            for title, lines in (("Not read", self.skipped), ("Uncorrected", raw))
            if lines
        }

    def __iter__(self) -> Iterator[Recording]:
        return (self[index] for index in range(len(self.headers)))

    def __getitem__(self, index: int) -> Recording:
        return as_recording(list(map(self.read, self.headers[index].components)))

    def read(self, header: Record) -> Record:
        records = read_records(header.metadata["source"], self.units, self.dt)
        return starting_with(records[header.metadata["channel_index"]], header)

    def _in_folder(self, folder: Path) -> list[Record]:
        files = (path for path in record_files(folder) if path.suffix != f".{MISSED}")
        candidates = [path for path in files if path.name not in (SUMMARY, SPECTRA, SELECTION)]
        below = [path for path in candidates if path.parent != folder]
        if headers := self._headers([path for path in candidates if path.parent == folder]):
            subfolders = dict.fromkeys(folder / path.relative_to(folder).parts[0] for path in below)
            self.skipped += [f"{subfolder}: a subfolder." for subfolder in subfolders]
        return headers or self._headers(below)

    def _headers(self, paths: list[Path], in_folder: bool = True) -> list[Record]:
        records = usable_records(paths, self.units, self.dt, self.skipped.append, in_folder)
        return [replace(record, acceleration=record.acceleration[:2].copy()) for record in records]


def fields_for_components(verticals: bool) -> dict[str, Any]:
    """A request's fields for existing records, whose own files say which components there are."""
    return {"components": 3} if verticals else {"components": 2, "vertical_spectrum": None}
