"""Judging any records, rule by rule, from their files alone."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io.atomic import reading, staged_file
from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.block import blocks_of
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.reports.html import Block, Table
from gm_pipelines.reports.suite.inputs import describe_target
from gm_pipelines.reports.suite.page import (
    ADJUSTED,
    SELECTED,
    SYNTHETIC,
    UNKNOWN_ORIGIN,
    suite_report,
)
from gm_pipelines.reports.suite.summary import MOST_SHOWN, Examined, SuiteSummary
from gm_pipelines.suites.files import Paths, SuiteFiles
from gm_pipelines.suites.folder import Suite, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Manifest, checksums
from gm_pipelines.suites.selection.goals import judge_selection
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum

_OF_A_CODE = {"structure_periods": (), "level": None, "period_range": None, "match": True}


def check_suite(
    records: Paths,
    spectrum: Spectrum | None = None,
    *,
    units: str | None = None,
    dt: float | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **fields: Any,
) -> Suite:
    """Judge a folder of records, or some files, by a `code`'s rules or else by their match.

    The further keywords are the fields of `SuiteRequest`. Without a `spectrum`, what is not given
    comes from the folder's manifest. `units` and `dt` are for files that state none. `report`
    names an HTML file to write.
    """
    stated = {
        name: v for name, v in fields.items() if v is not None and v is not False and np.size(v)
    }
    manifest = None if spectrum else _manifest_of(records)
    as_made = manifest and not stated
    selected = manifest if manifest and as_made and manifest.command == "select" else None
    if not manifest:
        request = SuiteRequest(spectrum, components=3, **stated)
    else:
        other_code = stated.get("code", manifest.request.code) != manifest.request.code
        forgotten = _OF_A_CODE | {"second_spectrum": None} if other_code else {}
        request = manifest.request.changed(**forgotten | stated | {"components": 3})
    rules = request.rules
    target = replace(request.target, generated=False, band_limited=False)
    # A code's margin is only where the generator aims.
    if rules:
        dampings = target.dampings if rules.further_dampings else ()
        target = replace(rules.target, pulse_period=target.pulse_period, dampings=dampings)
        foreign = {
            "tolerance",
            "significant_duration",
            *["dampings"] * (not rules.further_dampings),
        }
        if unused := foreign & set(stated):
            raise ValueError(f"A `code` has its own rules: check `{min(unused)}` without one.")

    files = SuiteFiles(records, units, dt)
    if not any(motion.horizontals for motion in files.headers):
        raise ValueError("These records are all vertical: a suite needs horizontals.")
    pairs = sum(len(motion.horizontals) == 2 for motion in files.headers)
    verticals = sum(motion.vertical is not None for motion in files.headers)
    counts = f"{len(files.headers):,} in {len(files.files):,} files; "
    counts += f"{pairs:,} with two horizontals, {verticals:,} with a vertical"
    read = [*files.files, *(path.parent / MANIFEST for path in files.files)]
    with reading(read), staged_file(report, overwrite) if report else nullcontext() as page:
        summary = SuiteSummary(rules, request)
        judged, motions = not selected and bool(as_made or not rules), iter(files)

        def examined(motion: Recording) -> Examined:
            own = manifest.target_of(motion) if manifest and as_made else target
            return Examined.of(motion, own, judged)

        with progress_bar(len(files.headers), "Checking", progress) as bar:
            for block in blocks_of(len(files.headers)):
                for found in map_in_threads(examined, list(islice(motions, len(block)))):
                    summary.add(found, shown=True)
                bar.update(len(block))
        summary.judge()
        if selected:
            summary.tolerances = judge_selection(selected.request, files)
        if manifest and as_made:
            summary.tolerances.append(manifest.completeness(files.files))
        inputs = describe_target(summary.motions[0].target, rules, verticals > 0)
        inputs |= {"Target taken from": MANIFEST} if manifest else {}
        inputs |= {"Records": counts} | files.left_out
        if page:
            origins = {"generate": SYNTHETIC, "match": ADJUSTED, "select": SELECTED}
            origin = origins.get(manifest.command if manifest else "", UNKNOWN_ORIGIN)
            title, closing = "Check of a suite of accelerograms", {"Files": _grouping(files)}
            text = suite_report(summary, title, origin, inputs, closing)
            page.write_text(text, encoding="utf-8", errors="replace")
    return Suite(files.files, summary, inputs)


def _manifest_of(records: Paths) -> Manifest:
    given = [records] if isinstance(records, str | Path) else records
    for path in given:
        if not Path(path).exists():
            raise ValueError(f"{path} does not exist.")
    if len(given) != 1 or not Path(given[0], MANIFEST).is_file():
        raise ValueError(f"Give `spectrum`: there is no {MANIFEST} here to take the target from.")
    return Manifest.read(given[0])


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
