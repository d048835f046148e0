"""A suite on disk: its records, tables, figure and report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from gm_pipelines.io.export import FORMATS, check_export, write_record
from gm_pipelines.io.recordings import Recording
from gm_pipelines.io.records import read_records
from gm_pipelines.io.tables import write_csv
from gm_pipelines.physics.record import Record
from gm_pipelines.reports.suite.figure import suite_figure
from gm_pipelines.reports.suite.summary import SuiteSummary
from gm_pipelines.reports.suite.table import spectra_columns, summary_frame, summary_rows
from gm_pipelines.targets.findings import Finding
from gm_pipelines.targets.measurement import Goal, MeasuredMotion, measure_motion

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

REPORT, FIGURE, SUMMARY, SPECTRA = "report.html", "suite.png", "summary.csv", "spectra.csv"
MISSED = "missed"


@dataclass(frozen=True, repr=False)
class Suite:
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

    def plot(self) -> "Figure":
        return _figure(self.summary)

    def to_dataframe(self) -> "DataFrame":
        return summary_frame(self.summary)

    def __repr__(self) -> str:
        return f"<Suite of {len(self.summary.motions)} records. {self.summary.verdict}>"


@dataclass(frozen=True)
class Exports:
    """The solvers' formats to write beside the AT2 files, each in a folder of its name."""

    formats: Sequence[str] = ()
    units: str = "g"

    def __post_init__(self) -> None:
        given = [self.formats] if isinstance(self.formats, str) else self.formats
        names = [name.strip().lower() for names in given for name in names.split(",")]
        others = [name for name in dict.fromkeys(names) if name != "at2"]
        for name in others or ["at2"]:
            check_export(name, self.units)
        object.__setattr__(self, "formats", tuple(others))

    def __str__(self) -> str:
        others = (f"{FORMATS[name].description} in {self.units}" for name in self.formats)
        return "; ".join(["PEER AT2 in g", *others])


@dataclass
class SuiteWriter:
    """Writes each motion as it comes, and keeps only what was measured from its files."""

    folder: Path
    summary: SuiteSummary
    exports: Exports
    files: list[Path] = field(default_factory=list)

    @property
    def missed(self) -> int:
        return sum(len(motion.components) for motion in self.summary.missed)

    def draft(self, motion: Recording, goal: Goal) -> "Draft":
        paths = [write_record(record, self.folder) for record in motion.components]
        records = [read_records(path)[0] for path in paths]
        as_written = _regrouped(motion, records)
        return Draft(as_written, measure_motion(as_written, goal), paths)

    def keep(self, draft: "Draft", misses: Sequence[str] = ()) -> None:
        """Add a motion to the suite or, if it has `misses`, set it aside where no solver looks."""
        self.summary.add(draft.motion, draft.measured, tuple(misses))
        if misses:
            (self.folder / MISSED).mkdir(exist_ok=True)
            for path in draft.paths:
                path.rename(self.folder / MISSED / f"{path.name}.missed")
            return
        self.files += draft.paths
        for name in self.exports.formats:
            for record in draft.motion.components:
                write_record(record, self.folder / name, name, self.exports.units)

    def write_tables_and_figure(self) -> None:
        rows = summary_rows(self.summary)
        write_csv(self.folder / SUMMARY, list(rows[0]), (row.values() for row in rows))
        if self.summary.motions:
            columns = spectra_columns(self.summary)
            write_csv(self.folder / SPECTRA, list(columns), zip(*columns.values(), strict=True))
            quickly = {"compress_level": 3}
            _figure(self.summary).savefig(self.folder / FIGURE, dpi=120, pil_kwargs=quickly)

    def finished(self, out: str | Path, inputs: dict[str, str]) -> Suite:
        return Suite(tuple(Path(out) / path.name for path in self.files), self.summary, inputs)


@dataclass(frozen=True)
class Draft:
    """A motion that is written and measured, but not yet part of the suite."""

    motion: Recording
    measured: MeasuredMotion
    paths: list[Path]

    def discard(self) -> None:
        for path in self.paths:
            path.unlink()


def progress_bar(total: int, what: str, shown: bool) -> tqdm:
    """A bar on standard error, which appears only once a job has proved long."""
    return tqdm(total=total, desc=what, unit="record", delay=3, mininterval=1, disable=not shown)


def _regrouped(motion: Recording, records: list[Record]) -> Recording:
    count = len(motion.horizontals)
    return Recording(
        motion.name, tuple(records[:count]), records[count] if motion.vertical else None
    )


def _figure(summary: SuiteSummary) -> "Figure":
    if not summary.motions:
        raise ValueError("Every record missed its target, so there is none to plot.")
    return suite_figure(summary, "" if summary.passed else summary.verdict)
