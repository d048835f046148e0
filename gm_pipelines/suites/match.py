"""A user's own recordings, adjusted to a target and written as a suite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.export import file_stem
from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.adjust import MatchedRecord, match_record
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.threads import map_in_threads, thread_count
from gm_pipelines.reports.html import Block, Table
from gm_pipelines.reports.suite.inputs import describe_target
from gm_pipelines.reports.suite.page import ADJUSTED, suite_report
from gm_pipelines.reports.suite.summary import MOST_SHOWN, SuiteSummary
from gm_pipelines.suites.files import Paths, SuiteFiles
from gm_pipelines.suites.folder import REPORT, Exports, Suite, SuiteWriter, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Manifest, checksums
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum


def match_suite(
    records: Paths,
    spectrum: Spectrum,
    out: str | Path,
    *,
    period_range: tuple[float, float] | None = None,
    vertical_spectrum: Spectrum | None = None,
    max_matching_steps: int | None = None,
    units: str | None = None,
    dt: float | None = None,
    formats: Sequence[str] = (),
    export_units: str = "g",
    overwrite: bool = False,
    progress: bool = True,
) -> Suite:
    """Match each channel of some files or folders, and write them with a report into `out`.

    `units` and `dt` are for files that state none. Each record keeps its name and time axis.
    """
    exports = Exports(formats, export_units)
    files = SuiteFiles(records, units, dt)
    headers = [record for motion in files.headers for record in motion.components]
    _check_inputs(files, headers, Path(out), vertical_spectrum or spectrum.vertical)
    has_verticals = any(record.vertical for record in headers)
    request = SuiteRequest(
        spectrum,
        vertical_spectrum=vertical_spectrum if has_verticals else None,
        components=3 if has_verticals else 1,
        period_range=period_range,
        num_records=len(files.headers),
        max_matching_steps=max_matching_steps,
        seed=0,
        dt=0.01,
    )
    with reading(files.files), staged_folder(out, overwrite) as folder:
        seeds = checksums(files.files)
        writer = SuiteWriter(folder, SuiteSummary(), exports)
        _match_all(files, headers, request, writer, progress)
        written = checksums(writer.files)
        Manifest(
            "match", {"recordings": seeds}, {}, exports, written, writer.missed, request
        ).write(folder)
        writer.summary.judge()
        inputs = describe_target(request.goal, None) | {"Files": str(exports)} | files.left_out
        closing = {"The recordings that were adjusted": _seeds(seeds)}
        page = suite_report(
            writer.summary, "Suite of matched recordings", ADJUSTED, inputs, closing
        )
        (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
        writer.write_tables_and_figure()
    return writer.finished(out, inputs)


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
            "--vertical, as a spectrum or a ratio such as 2/3 (vertical_spectrum= in Python)."
        )


def _match_all(
    files: SuiteFiles,
    headers: list[Record],
    request: SuiteRequest,
    writer: SuiteWriter,
    progress: bool,
) -> None:
    goal = request.goal

    def adjust(seed: Record) -> MatchedRecord:
        target = goal.spectrum_of(0, seed.vertical) or request.spectrum
        try:
            return match_record(seed, target, goal.period_range, request.max_matching_steps)
        except ValueError as error:
            raise ValueError(f"{seed.name}: {error}") from error

    size = 4 * thread_count()
    with progress_bar(len(headers), "Matching", progress) as bar:
        for first in range(0, len(headers), size):
            seeds = [files.read(header) for header in headers[first : first + size]]
            for seed, matched in zip(seeds, map_in_threads(adjust, seeds), strict=True):
                marked = {**seed.metadata, "description": "spectrally matched recording"}
                record = replace(matched.record, metadata=marked)
                parts = ((), record) if record.vertical else ((record,), None)
                duration = intensity_measures(
                    matched.seed.acceleration, seed.dt
                ).significant_duration
                own_goal = replace(goal, significant_duration=duration, adjusted=True)
                draft = writer.draft(Recording(seed.name, *parts), own_goal)
                name = draft.measured.components[0].name
                writer.summary.seed_correlations[name] = matched.correlations
                writer.keep(draft, matched.assessment.misses)
                bar.update()


def _seeds(seeds: dict[str, str]) -> list[Block]:
    return [
        f"{MANIFEST} holds the target's own values and the SHA-256 of every file read and written. "
        "Matching draws no random number, so the same command gives the same suite.",
        Table(["File", "SHA-256"], list(seeds.items())[:MOST_SHOWN]),
    ]
