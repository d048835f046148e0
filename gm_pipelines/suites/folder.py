"""A suite on disk: its records, tables, figure, manifest and report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from gm_pipelines.io.export import write_record
from gm_pipelines.io.recordings import Recording
from gm_pipelines.io.records import read_records
from gm_pipelines.io.tables import write_csv
from gm_pipelines.matching.block import with_components
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.reports.html import Block
from gm_pipelines.reports.suite.figure import suite_png
from gm_pipelines.reports.suite.page import suite_report
from gm_pipelines.reports.suite.summary import Examined, SuiteSummary, Viewable
from gm_pipelines.reports.suite.table import spectra_columns, summary_rows
from gm_pipelines.suites.manifest import MANIFEST, Manifest, checksums
from gm_pipelines.targets.findings import Finding
from gm_pipelines.targets.target import Target

REPORT, FIGURE, SUMMARY, SPECTRA = "report.html", "suite.png", "summary.csv", "spectra.csv"
MISSED, SELECTION = "missed", "selection.csv"

#: Whether to show a bar, or a function of (done, total), whose exception stops the job.
Progress = bool | Callable[[int, int], object]
Written = tuple[list[Path], Examined, Sequence[str]]


@dataclass(frozen=True, repr=False)
class Suite(Viewable):
    """Record files, and what was found in them. `files` leaves out the records that missed."""

    files: tuple[Path, ...]
    summary: SuiteSummary
    #: What the suite was made from or checked against, as its report lists it.
    inputs: dict[str, str]

    @property
    def passed(self) -> bool:
        return self.summary.passed

    @property
    def findings(self) -> list[Finding]:
        return self.summary.findings + self.summary.tolerances

    def __repr__(self) -> str:
        return f"<Suite of {len(self.summary.motions)} records. {self.summary.verdict}>"


class Entry(NamedTuple):
    motion: Recording
    target: Target
    misses: Sequence[str] = ()


@dataclass
class SuiteWriter:
    """Writes each motion into a staged folder as it comes, and keeps what its files measure."""

    folder: Path
    manifest: Manifest
    summary: SuiteSummary = field(init=False)

    def __post_init__(self) -> None:
        self.summary = SuiteSummary(self.manifest.request.rules, self.manifest.request)

    def add(self, entries: Sequence[Entry], judged: bool = True) -> None:
        for written in self.write(entries, judged):
            self.keep(*written)

    def write(self, entries: Sequence[Entry], judged: bool = True) -> list[Written]:
        """Write the files and measure them. This changes nothing here, so a worker may do it."""

        def written(entry: Entry) -> Written:
            paths = [write_record(record, self.folder) for record in entry.motion.components]
            read_back = with_components(entry.motion, [read_records(path)[0] for path in paths])
            return paths, Examined.of(read_back, entry.target, judged), entry.misses

        return map_in_threads(written, entries)

    def keep(self, paths: list[Path], examined: Examined, misses: Sequence[str]) -> None:
        """Add a motion to the suite or, if it missed, set it aside where no solver looks."""
        manifest, motion, target = self.manifest, examined.motion, examined.measured.target
        if self.summary.add(examined, misses):
            manifest.missed += len(paths)
            (self.folder / MISSED).mkdir(exist_ok=True)
            for path in paths:
                path.rename(self.folder / MISSED / f"{path.name}.{MISSED}")
            return
        manifest.files |= checksums(paths)
        energies = [e for part in target.parts_of(motion) for e in part.energies]
        pulse: dict[Any, float] = (
            {"pulse_period": target.pulse_period} if target.pulse_period else {}
        )
        for record, energy in zip(motion.components, energies, strict=True):
            own: dict[Any, float] = {
                name: getattr(energy, name)
                for name in ("significant_duration", "onset", "displacement")
            }
            manifest.own_conditions[record.name] = {k: v for k, v in own.items() if v} | pulse
            for name in manifest.exports.formats:
                write_record(record, self.folder / name, name, manifest.exports.units)

    def write_manifest(self) -> None:
        text = self.manifest.model_dump_json(indent=1)
        (self.folder / MANIFEST).write_text(text + "\n", encoding="utf-8")

    def finish(
        self,
        out: str | Path,
        title: str,
        origin: str,
        inputs: dict[str, str],
        closing: Mapping[str, Sequence[Block]],
    ) -> Suite:
        """Write the report, tables and figure, and give the suite as it will lie in `out`."""
        summary, inputs = self.summary, inputs | {"Files": str(self.manifest.exports)}
        page = suite_report(summary, title, origin, inputs, closing)
        (self.folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
        rows = summary_rows(summary)
        write_csv(self.folder / SUMMARY, list(rows[0]), (row.values() for row in rows))
        suite = Suite(tuple(Path(out) / name for name in self.manifest.files), summary, inputs)
        if summary.motions:
            columns = spectra_columns(summary)
            write_csv(self.folder / SPECTRA, list(columns), zip(*columns.values(), strict=True))
            (self.folder / FIGURE).write_bytes(suite_png(summary))
        return suite


def progress_bar(total: int, what: str, shown: Progress) -> tqdm:
    """A bar on standard error, which appears only once a job has proved long."""
    if callable(shown):
        return _WatchedBar(total, shown)
    return tqdm(total=total, desc=what, unit="record", delay=3, mininterval=1, disable=not shown)


class _WatchedBar(tqdm):
    def __init__(self, total: int, watch: Callable[[int, int], object]) -> None:
        super().__init__(total=total, disable=True)
        self._watch = watch
        watch(0, total)

    def update(self, n: float | None = 1) -> None:
        self.n += n
        self._watch(self.n, self.total)
