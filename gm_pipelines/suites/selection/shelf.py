"""A library's files, in any format or as a prepared dataset: which recordings lie where."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io.recordings import Grouping, Place, Recording, as_recording, place_of
from gm_pipelines.io.records.reading import files_under, may_be_record, read_records, usable_records
from gm_pipelines.physics.processing import without_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.suites.manifest import MANIFEST

#: A file under the library's root, and the channel or row in it.
Location = tuple[str, int]
#: Of each file: its size, and when its content and its entry last changed.
Stamps = dict[str, str]

_DATASET_FILE = re.compile(r"(\w+)-\d+-of-\d+\.parquet")
_MADE = re.compile("synthetic|matched|scaled")
_NOT_LISTED = ("counts", "scale", "dt", "record_id", "component", "is_vertical")


@dataclass(frozen=True)
class Shelf:
    """`units` and `dt` are for files that state none. `split` picks one of a dataset's."""

    root: Path
    units: str | None = None
    dt: float | None = None
    split: str | None = None

    def stamps(self) -> tuple[Stamps, Stamps]:
        """Of the files that may hold records, and of those that describe them."""
        if not self.root.is_dir():
            raise ValueError(f"{self.root} is not a folder: `library` is one of recordings.")
        start = len(os.path.join(self.root, ""))  # noqa: PTH118
        stats = ((entry.path[start:], entry.stat()) for entry in files_under(self.root))
        every = {name: f"{s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for name, s in stats}
        tables = (name for name in every if name.endswith(".parquet"))
        splits = {name: m[1] for name in tables if (m := _DATASET_FILE.fullmatch(Path(name).name))}
        if self.split and self.split not in splits.values():
            known = ", ".join(sorted(set(splits.values()))) or "none"
            raise ValueError(f"The library has no `split` {self.split!r}. It has {known}.")
        # An earlier suite holds no recording as it was, in any of its formats.
        suites = tuple(name.removesuffix(MANIFEST) for name in every if self._is_a_suites(name))
        every = {name: stamp for name, stamp in every.items() if not name.startswith(suites)}
        if splits:
            return {n: every[n] for n, split in splits.items() if self.split in (None, split)}, {}
        sides = {n: every[n] for n in every if n[-4:].lower() == ".xml" or is_flatfile(n)}
        return {n: every[n] for n in every if may_be_record(n) and n not in sides}, sides

    def places(self, file: str) -> tuple[list[tuple[Place, Location]], list[str]]:
        """Where each component of a file belongs, and why any was left out."""
        skipped: list[str] = []
        try:
            if file.endswith(".parquet"):
                return self._dataset_places(file), []
            path = self.root / file
            records = list(usable_records([path], self.units, self.dt, skipped.append, True))
            if any(_MADE.search(record.metadata.get("description", "")) for record in records):
                raise ValueError(f"{file} is of a suite, and is not as it was recorded.")
            return [
                (_scoped(r, file), (file, r.metadata["channel_index"])) for r in records
            ], skipped
        except ValueError as error:
            return [], [str(error)]

    def read(self, locations: Sequence[Location]) -> Recording:
        """One recording, aligned in time and without offsets."""
        channels = lru_cache(lambda file: read_records(self.root / file, self.units, self.dt))
        records = [
            _dataset_record(self.root / file, i) if file.endswith(".parquet") else channels(file)[i]
            for file, i in locations
        ]
        return as_recording([without_offset(record) for record in records])

    def _is_a_suites(self, file: str) -> bool:
        return file.endswith(MANIFEST) and b'"gm_pipelines"' in (self.root / file).read_bytes()

    def _dataset_places(self, file: str) -> list[tuple[Place, Location]]:
        import pyarrow.parquet as pq

        table = pq.ParquetFile(self.root / file)
        if not {*_NOT_LISTED, "recording_id"} <= set(table.schema_arrow.names):
            raise ValueError(f"{file} is not part of a dataset of strong-motion records.")
        rows = table.read(["recording_id", "is_vertical"]).to_pylist()
        # A dataset has settled its directions, so any name of a horizontal will do.
        return [
            (Place(row["recording_id"], "V" if row["is_vertical"] else f"H {i}deg"), (file, i))
            for i, row in enumerate(rows)
        ]


def is_flatfile(name: str) -> bool:
    return "searchresults" in (lower := name.lower()) or "flatfile" in lower.rpartition(os.sep)[2]


def recordings_of(places: Iterable[tuple[Place, Location]]) -> list[tuple[str, list[Location]]]:
    """The key and the components of each recording."""
    grouping = Grouping()
    groups: dict[int, list[tuple[Place, Location]]] = {}
    for place, location in places:
        groups.setdefault(grouping.add(place), []).append((place, location))
    return [(key_of(group[0][0]), [where for _, where in group]) for group in groups.values()]


def key_of(place: Place) -> str:
    return place.instrument or place.recording


def _scoped(record: Record, file: str) -> Place:
    """Files named alike are two recordings if their folders differ, unless a header joins them."""
    place = place_of(record)
    scope = "" if record.metadata.get("event") else f"{Path(file).parent}/"
    return place._replace(recording=scope + place.recording)


def _dataset_record(path: Path, index: int) -> Record:
    changed = path.stat().st_ctime_ns
    ends = _row_groups(path, changed)
    group = int(np.searchsorted(ends, index, side="right"))
    rows = _rows(path, changed, group)
    row = rows.slice(index - int(ends[group]) + len(rows), 1)
    facts = row.drop_columns("counts").to_pylist()[0]
    metadata = {k: v for k, v in facts.items() if k not in _NOT_LISTED and v is not None and v == v}
    return Record(
        row["counts"][0].values.to_numpy() * float(facts["scale"]),
        round(facts["dt"], 7),
        facts["record_id"],
        facts["component"] or "",
        facts["is_vertical"],
        metadata | {"recording": facts["recording_id"], "source": str(path)},
    )


@lru_cache(maxsize=64)
def _row_groups(path: Path, changed: int) -> Any:
    import pyarrow.parquet as pq

    about = pq.read_metadata(path)
    return np.cumsum([about.row_group(i).num_rows for i in range(about.num_row_groups)])


@lru_cache(maxsize=4)
def _rows(path: Path, changed: int, group: int) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(path).read_row_group(group, use_threads=False)
