"""A library's index: each recording's spectra and facts, measured once and kept in a cache."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zipfile import BadZipFile

import numpy as np

from gm_pipelines.io.atomic import staged_file
from gm_pipelines.io.flatfile import Flatfile
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.pulses import pulse_period
from gm_pipelines.physics.threads import map_in_processes, thread_count
from gm_pipelines.suites.folder import Progress, progress_bar
from gm_pipelines.suites.selection.shelf import (
    Location,
    Shelf,
    Stamps,
    is_flatfile,
    key_of,
    recordings_of,
)
from gm_pipelines.suites.selection.spectra import Spectra, spectra_of

PERIODS = np.r_[0, np.geomspace(0.02, 20, 96)]
FACTS = ("event", "station", "magnitude", "distance_km", "vs30")
# Raise it when anything that the index holds is measured differently.
_VERSION = 1
_ITEMS_A_TASK, _ITEMS_A_WORKER = 12, 100

Item = TypeVar("Item")


class Entry(NamedTuple):
    """A recording. `durations` and `pulse_periods` are each horizontal's, and last the whole's."""

    name: str
    key: str
    locations: list[Location]
    durations: list[float]
    pulse_periods: list[float]
    event: str | None
    station: str | None
    magnitude: float | None
    distance_km: float | None
    vs30: float | None


@dataclass
class Library:
    """The recordings on a shelf. `skipped` says of each file what in it was left out, and why."""

    shelf: Shelf
    damping: float
    entries: list[Entry] = field(default_factory=list)
    sa: Array = field(default_factory=lambda: np.zeros((0, 5, len(PERIODS)), np.float32))
    stamps: Stamps = field(default_factory=dict)
    skipped: dict[str, list[str]] = field(default_factory=dict)

    @property
    def spectra(self) -> Spectra:
        return Spectra(PERIODS, self.sa)

    @classmethod
    def open(
        cls,
        shelf: Shelf,
        damping: float = 0.05,
        flatfile: str | Path | None = None,
        progress: Progress = False,
        cache: str | Path | None = None,
    ) -> "Library":
        """Measure what is new or changed, and take the rest from the cache."""
        stamps, sides = shelf.stamps()
        flatfiles = [shelf.root / name for name in sides if is_flatfile(name)]
        if flatfile:
            flatfiles.append(Path(flatfile))
            stamps.pop(os.path.relpath(flatfile, shelf.root), None)
        known = Flatfile()
        for path in flatfiles:
            known.add(path)
        responses = {name: stamp for name, stamp in sides.items() if not is_flatfile(name)}
        library, path = cls(shelf, damping), _cache_path(shelf, damping, cache)
        library._load(path, responses)
        if library.stamps != stamps:
            library._update(stamps, progress)
            library._save(path, responses)
        if not library.entries:
            causes = [cause for causes in library.skipped.values() for cause in causes]
            raise ValueError("\n".join([f"{shelf.root} holds no usable recording.", *causes[:5]]))
        if known.facts:
            library.entries = [_with_facts(entry, known) for entry in library.entries]
        return library

    def _update(self, stamps: Stamps, progress: Progress) -> None:
        changed = {name for name, _ in stamps.items() ^ self.stamps.items()}
        self.skipped = {name: why for name, why in self.skipped.items() if name not in changed}
        places: dict[str, list[Any]] = {}
        # A recording is measured again if one of its files changed, or a new one may belong to it.
        while unread := [name for name in stamps if name in changed and name not in places]:
            for name, (found, why) in zip(
                unread, _each(self.shelf.places, unread, "Reading", progress), strict=True
            ):
                places[name] = found
                self.skipped |= {name: why} if why else {}
            keys = {key_of(place) for found in places.values() for place, _ in found}
            changed |= {
                f for e in self.entries if _is_stale(e, changed, keys) for f, _ in e.locations
            }
        while (
            stale := {
                f for e in self.entries if _is_stale(e, changed, set()) for f, _ in e.locations
            }
            - changed
        ):
            changed |= stale
        kept = [i for i, entry in enumerate(self.entries) if not _is_stale(entry, changed, set())]
        rows = [(self.entries[i], self.sa[i]) for i in kept]
        recordings = recordings_of(found for name in stamps for found in places.get(name, ()))
        measure = partial(_measure, self.shelf, self.damping)
        rows += filter(None, _each(measure, recordings, "Measuring", progress))
        # In the order of the files, so that a choice does not depend on the cache's history.
        rows.sort(key=lambda row: tuple(row[0].locations[0]))
        self.entries, self.stamps = [entry for entry, _ in rows], stamps
        self.sa = np.array([sa for _, sa in rows], np.float32).reshape(-1, 5, len(PERIODS))

    def _load(self, path: Path, responses: Stamps) -> None:
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(path) as cached:
            about, sa = json.loads(cached["about"].tobytes()), cached["sa"]
            if about["responses"] == responses:
                self.entries, self.sa = [Entry(*row) for row in about["entries"]], sa
                self.stamps, self.skipped = about["stamps"], about["skipped"]

    def _save(self, path: Path, responses: Stamps) -> None:
        about = {name: getattr(self, name) for name in ("entries", "stamps", "skipped")}
        text = json.dumps(about | {"responses": responses}).encode()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged_file(path, overwrite=True) as staged:
                np.savez(staged, sa=self.sa, about=np.frombuffer(text, np.uint8))
        except (OSError, ValueError) as error:
            warnings.warn(f"The library's index was not kept: {error}", stacklevel=2)


def _cache_path(shelf: Shelf, damping: float, cache: str | Path | None) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    key = repr((_VERSION, shelf.root.resolve(), shelf.units, shelf.dt, shelf.split, damping))
    folder = Path(cache) if cache else home / "gm-pipelines"
    return folder / f"library-{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"


def _is_stale(entry: Entry, changed: set[str], keys: set[str]) -> bool:
    return entry.key in keys or any(file in changed for file, _ in entry.locations)


def _measure(
    shelf: Shelf, damping: float, recording: tuple[str, list[Location]]
) -> tuple[Entry, Array] | None:
    key, locations = recording
    motion = shelf.read(locations)
    if not motion.horizontals or not all(np.ptp(r.acceleration) for r in motion.horizontals):
        return None
    own = [(record.acceleration, record.dt) for record in motion.horizontals]
    durations = [intensity_measures(*series).significant_duration for series in own]
    pulses = [pulse_period(*series) or 0.0 for series in own]
    pulses.append(pulse_period(*on_one_axis(motion.horizontals)) or 0.0 if own[1:] else pulses[0])
    facts = (motion.horizontals[0].metadata.get(name) for name in FACTS)
    entry = Entry(
        motion.name, key, locations, [*durations, float(np.mean(durations))], pulses, *facts
    )
    return entry, spectra_of(motion, PERIODS, damping).astype(np.float32)


def _with_facts(entry: Entry, known: Flatfile) -> Entry:
    """A flatfile outranks headers."""
    facts = next(filter(None, (known.look_up(file) for file, _ in entry.locations)), None)
    given = {name: getattr(facts, name, None) for name in FACTS}
    return entry._replace(**{name: value for name, value in given.items() if value is not None})


def _each(
    work: Callable[[Item], Any], items: Sequence[Item], what: str, progress: Progress
) -> Iterator[Any]:
    """`work` of each item in order, on every core if there are enough of them to pay."""
    workers = max(min(thread_count(), len(items) // _ITEMS_A_WORKER), 1)
    quietly = partial(_quietly, work)
    with progress_bar(len(items), what, progress) as bar:
        # The first is done here, so that what it compiles and imports is there for every worker.
        rest = map_in_processes(quietly, items[1:], workers, _ITEMS_A_TASK)
        for result in chain(map(quietly, items[:1]), rest):
            bar.update()
            yield result


def _quietly(work: Callable[[Item], Any], item: Item) -> Any:
    with warnings.catch_warnings(action="ignore"):  # that a file's own unit is used
        return work(item)
