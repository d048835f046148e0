"""A user's own recordings, adjusted to a target and written as a suite."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.export import file_stem
from gm_pipelines.io.recordings import Recording, group_components
from gm_pipelines.matching.adjust import MatchedMotion, adjust
from gm_pipelines.matching.block import blocks_of, ties_records, with_components
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.threads import can_fork, map_in_forks, unthreaded_blas
from gm_pipelines.reports.html import Block, Table
from gm_pipelines.reports.suite.figure import over_its_seed
from gm_pipelines.reports.suite.inputs import describe_target
from gm_pipelines.reports.suite.page import ADJUSTED
from gm_pipelines.reports.suite.summary import MOST_SHOWN, Examined, Seed
from gm_pipelines.suites.files import Paths, SuiteFiles, fields_for_components
from gm_pipelines.suites.folder import Entry, Progress, Suite, SuiteWriter, Written, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Exports, Manifest, checksums
from gm_pipelines.targets.feasibility import check_matchable
from gm_pipelines.targets.options import MATCH_FIELDS
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum

_FEWEST_FOR_FORKS = 8


def match_suite(
    records: Paths | Record | Sequence[Record | Recording],
    spectrum: Spectrum,
    out: str | Path,
    *,
    units: str | None = None,
    dt: float | None = None,
    formats: Sequence[str] = (),
    export_units: str = "g",
    overwrite: bool = False,
    progress: Progress = True,
    **fields: Any,
) -> Suite:
    """Match some files, folders or `Record`s, and write them with a report into `out`.

    The further keywords are `vertical_spectrum`, `second_spectrum` and those of `MATCH_FIELDS`.
    `units` and `dt` are for files that state none. Each record keeps its name and time axis.
    """
    if unknown := set(fields) - {*MATCH_FIELDS, "vertical_spectrum", "second_spectrum"}:
        raise ValueError(f"`{min(unknown)}` does not apply to recordings, which keep their own.")
    exports, given = Exports.of(formats, export_units), _in_memory(records)
    files = None if given else SuiteFiles(cast("Paths", records), units, dt)
    headers, paths = (files.headers, files.files) if files else (given, ())
    fields |= fields_for_components(any(motion.vertical for motion in headers))
    request = SuiteRequest(spectrum, num_records=len(headers), **fields)
    _check_inputs(request, headers, paths, Path(out))

    with reading(paths), staged_folder(out, overwrite) as folder, unthreaded_blas():
        source = {"recordings": checksums(paths)}
        writer = SuiteWriter(
            folder, Manifest(command="match", source=source, exports=exports, request=request)
        )
        motions, count = files or given, len(headers)

        def matched(rows: range) -> list[tuple[Written, dict[str, Seed]]]:
            block = adjust([motions[row] for row in rows], request)
            written = writer.write(list(map(_entry, block)))
            return [
                (files, _seeds_of(motion, files[1], shown=row < MOST_SHOWN))
                for row, motion, files in zip(rows, block, written, strict=True)
            ]

        apart = count >= _FEWEST_FOR_FORKS and can_fork() and not ties_records(request)
        blocks = [range(row, row + 1) for row in range(count)] if apart else blocks_of(count)
        # One recording may take ten times as long as the next.
        results = map_in_forks(matched, blocks, ahead=16 if apart else 2)
        with closing(results), progress_bar(count, "Matching", progress) as bar:
            for written, seeds in chain.from_iterable(results):
                writer.keep(*written)
                writer.summary.seeds |= seeds
                bar.update()
        writer.write_manifest()
        writer.summary.judge()
        inputs = describe_target(request.target, request.rules) | (files.left_out if files else {})
        last = {"The recordings that were adjusted": _seeds(source["recordings"])}
        return writer.finish(out, "Suite of matched recordings", ADJUSTED, inputs, last)


def _in_memory(records: Any) -> list[Recording]:
    """The motions, if `records` are `Record`s or `Recording`s and not paths."""
    items = [records] if isinstance(records, str | Path | Record | Recording) else list(records)
    if not any(isinstance(item, Record | Recording) for item in items):
        return []
    if not all(isinstance(item, Record | Recording) for item in items):
        raise ValueError("Give `records` as paths or as Records, not as both.")
    channels = [
        replace(item, name=item.name or f"record_{number}")
        for number, item in enumerate(items, 1)
        if isinstance(item, Record)
    ]
    return [item for item in items if isinstance(item, Recording)] + group_components(channels)


def _entry(matched: MatchedMotion) -> Entry:
    marked = list(map(_marked, matched.motion.components))
    return Entry(with_components(matched.motion, marked), matched.target, matched.misses)


def _seeds_of(matched: MatchedMotion, examined: Examined, shown: bool) -> dict[str, Seed]:
    """Their pictures are drawn here, so that the report leaves no core idle."""
    return {
        record.name: Seed(
            over_its_seed(record, own.seed) if shown else None, own.factor, own.correlations
        )
        for record, own in zip(examined.motion.components, matched.channels, strict=True)
    }


def _marked(record: Record) -> Record:
    """Its file says that it was matched. One that was generated stays known as that."""
    what = "synthetic record" if record.synthetic else "recording"
    return replace(
        record, metadata={**record.metadata, "description": f"spectrally matched {what}"}
    )


def _check_inputs(
    request: SuiteRequest, motions: Sequence[Recording], paths: Sequence[Path], out: Path
) -> None:
    if request.target.fit == "drawn" or not request.match:
        raise ValueError('Recordings are matched with `variability` "none" or "natural".')
    check_matchable(request)
    if request.rules and not any(motion.horizontals for motion in motions):
        raise ValueError("These records are all vertical: a `code` needs horizontals.")
    if out.resolve() in {path.resolve().parent for path in paths}:
        raise ValueError(f"{out} holds the recordings themselves: choose another folder.")
    names = (file_stem(record.name).lower() for motion in motions for record in motion.components)
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} records would be written as {name}: give each its own name.")
    if not request.target.vertical and (
        upward := next((m.vertical for m in motions if m.vertical), None)
    ):
        raise ValueError(
            f"{upward.name} is a vertical, and this spectrum has no vertical of its own. Give "
            "`vertical_spectrum`."
        )


def _seeds(seeds: dict[str, str]) -> list[Block]:
    return [
        f"{MANIFEST} holds the target's own values and the SHA-256 of every file read and written. "
        "Matching draws no random number, so the same command gives the same suite.",
        Table(["File", "SHA-256"], list(seeds.items())[:MOST_SHOWN]),
    ]
