"""From a folder or zip of recordings to a dataset of one row a component."""

from collections import Counter
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from gm_pipelines import limits
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.flatfile import Flatfile, file_key
from gm_pipelines.io.labels import unit_factor
from gm_pipelines.io.recordings import Grouping
from gm_pipelines.io.tables import write_csv
from gm_pipelines.physics.threads import map_in_processes, worker_count
from gm_pipelines.training.parquet import write_split
from gm_pipelines.training.splits import SPLITS, checked_shares, split_earthquakes
from gm_pipelines.training.strong_motion.card import REJECTED_FILE, RecordsSummary, dataset_card
from gm_pipelines.training.strong_motion.duplicates import Waveforms
from gm_pipelines.training.strong_motion.sources import Sources
from gm_pipelines.training.strong_motion.waveform import SCHEMA, Entry, prepare_file

_FILES_PER_TASK = 32


def prepare_records(
    source: str | Path,
    out: str | Path,
    *,
    flatfile: str | Path | None = None,
    units: str | None = None,
    dt: float | None = None,
    first_horizontal: bool = False,
    validation_share: float = 0.1,
    test_share: float = 0.1,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> RecordsSummary:
    """Write the dataset to the folder `out`, where `datasets.load_dataset` opens it.

    `units` and `dt` are for files that state none. With `first_horizontal`, each recording gives
    one row. `workers` is the number of processes, by default one a core.
    """
    source = Path(source)
    shares = checked_shares(validation_share, test_share)
    workers = worker_count(workers)
    if units is not None:
        unit_factor(units)
    if dt is not None:
        limits.positive("`dt`", dt)
    if not source.is_dir() and not (source.is_file() and source.suffix.lower() == ".zip"):
        raise ValueError(f"{source} is neither a folder nor a zip file.")
    known, summary = Flatfile(), RecordsSummary()
    with (
        reading([source, flatfile]),
        staged_folder(out, overwrite) as folder,
        TemporaryDirectory(dir=folder) as scratch,
        Path(scratch, "waveforms").open("w+b") as spool,
    ):
        not_records = [Path(path).resolve() for path in (out, flatfile) if path]
        files = Sources(Path(scratch), not_records, known, summary.rejected).files(source)
        if flatfile:
            known.add(flatfile)
        entries, waveforms = [], Waveforms(spool)
        workers = min(workers, max(1, len(files) // (2 * _FILES_PER_TASK)))
        work = partial(prepare_file, units=units, dt=dt)
        results = map_in_processes(work, files, workers, _FILES_PER_TASK)
        listed = tqdm(files, "Reading", unit="file", delay=3, leave=False, disable=not progress)
        for (_, shown), (prepared, causes) in zip(listed, results, strict=True):
            summary.rejected += [(shown, cause) for cause in causes]
            for entry, counts in prepared:
                entries.append(entry)
                waveforms.append(counts)
        if not entries:
            raise ValueError(
                "\n".join([f"{source} holds no usable record.", *summary.first_rejections()])
            )
        _add_facts(entries, known, summary)
        recording_ids = _recording_ids(entries)
        duplicates = waveforms.duplicates()
        for copy, original in duplicates.items():
            cause = f"{entries[copy].name} repeats the waveform of {entries[original].file}."
            summary.rejected.append((entries[copy].file, f"Duplicate: {cause}"))
        kept = [index for index in range(len(entries)) if index not in duplicates]
        if first_horizontal:
            kept = _first_horizontals(kept, entries, recording_ids)
        earthquakes = _earthquakes(entries, recording_ids, duplicates)
        split_of = split_earthquakes(Counter(earthquakes[i] for i in kept), shares, seed)
        summary.earthquakes.update(split_of.values())
        record_ids = _unique([entry.name for entry in entries])

        def row(index: int) -> dict[str, Any]:
            ids = {"record_id": record_ids[index], "recording_id": recording_ids[index]}
            return ids | entries[index].columns | {"counts": waveforms[index]}

        for split in SPLITS:
            members = [index for index in kept if split_of[earthquakes[index]] == split]
            write_split(folder, split, map(row, members), len(members), SCHEMA)
            _count(summary, split, [entries[index] for index in members])
        write_csv(folder / REJECTED_FILE, ("file", "cause"), summary.rejected)
        (folder / "README.md").write_text(dataset_card(summary), encoding="utf-8")
    return summary


def _add_facts(entries: list[Entry], known: Flatfile, summary: RecordsSummary) -> None:
    """The flatfile outranks headers. Its name for an earthquake also goes to unlisted records."""
    if not known.facts:
        return
    renamed, unlisted = {}, []
    for entry in entries:
        if not (facts := known.look_up(entry.file)):
            unlisted.append(entry)
            continue
        if entry.facts.event and facts.event:
            renamed[entry.facts.event] = facts.event
        given = {key: value for key, value in asdict(facts).items() if value is not None}
        if facts.distance_km is not None:
            given["distance_type"] = facts.distance_type
        entry.facts = replace(entry.facts, **given)
    for entry in unlisted:
        entry.facts = replace(
            entry.facts, event=renamed.get(entry.facts.event or "", entry.facts.event)
        )
    summary.not_in_flatfile = len(unlisted)


def _recording_ids(entries: list[Entry]) -> list[str]:
    grouping = Grouping()
    numbers = []
    for entry in entries:
        # Files named alike are still two recordings if their earthquakes, or folders, differ.
        scope = entry.facts.event or entry.file.rpartition("/")[0]
        recording = f"{scope}/{entry.place.recording}"
        numbers.append(grouping.add(entry.place._replace(recording=recording)))
    names = {number: entry.place.recording for number, entry in zip(numbers, entries, strict=True)}
    ids = _unique(list(names.values()))
    return [ids[number] for number in numbers]


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return unique


def _first_horizontals(kept: list[int], entries: list[Entry], ids: list[str]) -> list[int]:
    """The one that the flatfile calls the first, or else the first by name."""
    first: dict[str, int] = {}
    for index in (index for index in kept if not entries[index].is_vertical):
        named = entries[index].facts.first_horizontal
        if ids[index] not in first or (named and file_key(entries[index].file).endswith(named)):
            first[ids[index]] = index
    if not first:
        raise ValueError("None of the records is horizontal.")
    return sorted(first.values())


def _earthquakes(entries: list[Entry], ids: list[str], duplicates: dict[int, int]) -> list[str]:
    """Two names are one earthquake if a waveform appears under both."""
    names = [
        entry.facts.event or f"recording {id_}" for entry, id_ in zip(entries, ids, strict=True)
    ]
    same = DisjointSet(names)
    for copy, original in duplicates.items():
        same.merge(names[copy], names[original])
    return [min(same.subset(name)) for name in names]


def _count(summary: RecordsSummary, split: str, entries: list[Entry]) -> None:
    summary.verticals[split] = sum(entry.is_vertical for entry in entries)
    summary.horizontals[split] = len(entries) - summary.verticals[split]
    summary.providers.update(entry.provider for entry in entries if entry.provider)
    summary.without_earthquake += sum(not entry.facts.event for entry in entries)
