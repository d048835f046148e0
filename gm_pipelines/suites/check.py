"""Judging any records, rule by rule, from their files alone."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io.atomic import reading, staged_file
from gm_pipelines.reports.html import Block, Table
from gm_pipelines.reports.suite.inputs import describe_target
from gm_pipelines.reports.suite.page import ADJUSTED, SYNTHETIC, UNKNOWN_ORIGIN, suite_report
from gm_pipelines.reports.suite.summary import MOST_SHOWN, SuiteSummary
from gm_pipelines.suites.files import Paths, SuiteFiles
from gm_pipelines.suites.folder import Suite, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Manifest, checksums
from gm_pipelines.targets.codes import Code
from gm_pipelines.targets.measurement import Goal, measure_motion
from gm_pipelines.targets.motion_request import covered_band
from gm_pipelines.targets.request import code_rules
from gm_pipelines.targets.spectrum import Spectrum


def check_suite(
    records: Paths,
    spectrum: Spectrum | None = None,
    *,
    code: str | None = None,
    structure_periods: Sequence[float] = (),
    level: str | None = None,
    period_range: tuple[float, float] | None = None,
    vertical_spectrum: Spectrum | None = None,
    scaled: bool = False,
    units: str | None = None,
    dt: float | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Suite:
    """Judge a folder of records, or some files, by a `code`'s rules or else by their match.

    Without a `spectrum`, what is not given comes from the folder's manifest. `scaled` says that
    the records were only scaled, not matched. `units` and `dt` are for files that state none.
    `report` names an HTML file to write.
    """
    stated = {
        "code": code,
        "structure_periods": structure_periods if np.size(structure_periods) else None,
        "level": level,
        "period_range": period_range,
        "vertical_spectrum": vertical_spectrum,
        "scaled": scaled or None,
    }
    stated = {name: value for name, value in stated.items() if value is not None}
    manifest = None
    if spectrum is None:
        manifest = _manifest_of(records)
        spectrum = manifest.request.spectrum
    as_made = manifest is not None and not stated
    rules, goal = _criteria(spectrum, stated, manifest)

    files = SuiteFiles(records, units, dt)
    read = [*files.files, *(path.parent / MANIFEST for path in files.files)]
    with reading(read), staged_file(report, overwrite) if report else nullcontext() as page:
        summary = _measure(files, goal, rules, progress)
        summary.judge(tolerances=not rules or as_made)
        if manifest and as_made:
            summary.tolerances.append(manifest.completeness(files.files))
        inputs = _inputs(files, goal, rules, manifest)
        if page:
            origins = {"generate": SYNTHETIC, "match": ADJUSTED}
            origin = origins.get(manifest.command if manifest else "", UNKNOWN_ORIGIN)
            closing = {"Files": _grouping(files)}
            text = suite_report(
                summary, "Check of a suite of accelerograms", origin, inputs, closing
            )
            page.write_text(text, encoding="utf-8", errors="replace")
    return Suite(files.files, summary, inputs)


def _criteria(
    spectrum: Spectrum, stated: dict[str, Any], manifest: Manifest | None
) -> tuple[Code | None, Goal]:
    """The rules and what to measure for them. What was `stated` comes before the manifest."""
    if manifest and not stated:
        return manifest.request.rules, manifest.goal
    if manifest:
        made = manifest.request
        names = ["vertical_spectrum"]
        if stated.get("code", made.code) == made.code:
            names += ["code", "structure_periods", "level", "period_range"]
        stated = {name: getattr(made, name) for name in names} | stated
    if rules := code_rules(spectrum, **stated):
        return rules, rules.goal
    band = covered_band([spectrum], stated.get("period_range"))
    vertical = stated.get("vertical_spectrum") or spectrum.vertical
    if manifest:
        return None, replace(manifest.goal, vertical=vertical, period_range=band)
    return None, Goal((spectrum,), vertical, band)


def _manifest_of(records: Paths) -> Manifest:
    given = [records] if isinstance(records, str | Path) else records
    for path in given:
        if not Path(path).exists():
            raise ValueError(f"{path} does not exist.")
    if len(given) != 1 or not Path(given[0], MANIFEST).is_file():
        raise ValueError(f"Give --spectrum: there is no {MANIFEST} here to take the target from.")
    return Manifest.read(given[0])


def _measure(files: SuiteFiles, goal: Goal, rules: Code | None, progress: bool) -> SuiteSummary:
    if not any(motion.horizontals for motion in files.headers):
        raise ValueError("These records are all vertical: a suite needs horizontals.")
    summary = SuiteSummary(rules)
    with progress_bar(len(files.headers), "Checking", progress) as bar:
        for motion in files:
            summary.add(motion, measure_motion(motion, goal))
            bar.update()
    return summary


def _inputs(
    files: SuiteFiles, goal: Goal, rules: Code | None, manifest: Manifest | None
) -> dict[str, str]:
    motions = files.headers
    pairs = sum(len(motion.horizontals) == 2 for motion in motions)
    verticals = sum(motion.vertical is not None for motion in motions)
    inputs = describe_target(goal if verticals else replace(goal, vertical=None), rules)
    if manifest:
        inputs["Target taken from"] = MANIFEST
    inputs["Records"] = (
        f"{len(motions):,} in {len(files.files):,} files; "
        f"{pairs:,} with two horizontals, {verticals:,} with a vertical"
    )
    return inputs | files.left_out


def _grouping(files: SuiteFiles) -> list[Block]:
    rows = [
        (
            motion.name,
            ", ".join(record.name for record in motion.horizontals) or None,
            motion.vertical and motion.vertical.name,
        )
        for motion in files.headers[:MOST_SHOWN]
    ]
    return [
        Table(["Record", "Horizontals", "Vertical"], rows, "How the components were grouped"),
        Table(["File", "SHA-256"], list(checksums(files.files[:MOST_SHOWN]).items())),
    ]
