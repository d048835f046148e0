"""A user's own recordings, adjusted to a target and written as a suite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.export import file_stem
from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.adjust import MatchedRecord, adjust
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.threads import map_in_threads, thread_count
from gm_pipelines.reports.html import Block, Table
from gm_pipelines.reports.suite.inputs import describe_target
from gm_pipelines.reports.suite.page import ADJUSTED
from gm_pipelines.reports.suite.summary import MOST_SHOWN
from gm_pipelines.suites.files import Paths, SuiteFiles
from gm_pipelines.suites.folder import Suite, SuiteWriter, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Exports, Manifest, checksums
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum


def match_suite(
    records: Paths,
    spectrum: Spectrum,
    out: str | Path,
    *,
    units: str | None = None,
    dt: float | None = None,
    formats: Sequence[str] = (),
    export_units: str = "g",
    overwrite: bool = False,
    progress: bool = True,
    **fields: Any,
) -> Suite:
    """Match each channel of some files or folders, and write them with a report into `out`.

    The further keywords are the fields of `SuiteRequest`. `units` and `dt` are for files that
    state none. Each record keeps its name and time axis.
    """
    exports, files = Exports.of(formats, export_units), SuiteFiles(records, units, dt)
    headers = [record for motion in files.headers for record in motion.components]
    verticals = any(record.vertical for record in headers)
    fields |= {"components": 3} if verticals else {"vertical_spectrum": None}
    request = SuiteRequest(spectrum, num_records=len(files.headers), **fields)
    _check_inputs(files, headers, Path(out), request.target.vertical)

    def matched(header: Record) -> MatchedRecord:
        try:
            return adjust(files.read(header), request)
        except ValueError as error:
            raise ValueError(f"{header.name}: {error}") from error

    with reading(files.files), staged_folder(out, overwrite) as folder:
        seeds = checksums(files.files)
        source = {"recordings": seeds}
        writer = SuiteWriter(
            folder, Manifest(command="match", source=source, exports=exports, request=request)
        )
        size = 4 * thread_count()
        with progress_bar(len(headers), "Matching", progress) as bar:
            for first in range(0, len(headers), size):
                for result in map_in_threads(matched, headers[first : first + size]):
                    _add(writer, result)
                    bar.update()
        writer.write_manifest()
        writer.summary.judge()
        inputs = describe_target(request.target, None) | files.left_out
        closing = {"The recordings that were adjusted": _seeds(seeds)}
        return writer.finish(out, "Suite of matched recordings", ADJUSTED, inputs, closing)


def _add(writer: SuiteWriter, matched: MatchedRecord) -> None:
    marked = {**matched.record.metadata, "description": "spectrally matched recording"}
    record = replace(matched.record, metadata=marked)
    parts = ((), record) if record.vertical else ((record,), None)
    writer.add(Recording(record.name, *parts), matched.target, matched.assessment.misses)
    name = next(reversed(writer.summary.everything)).components[0].name
    writer.summary.seed_correlations[name] = matched.correlations


def _check_inputs(
    files: SuiteFiles, headers: list[Record], out: Path, vertical: Spectrum | None
) -> None:
    if out.resolve() in {path.resolve().parent for path in files.files}:
        raise ValueError(f"{out} holds the recordings themselves: choose another folder.")
    name, count = Counter(file_stem(record.name).lower() for record in headers).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} records would be written as {name}: give each its own name.")
    if not vertical and (upward := next((r for r in headers if r.vertical), None)):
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
