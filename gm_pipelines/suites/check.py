"""Judging any records, rule by rule, from their files alone."""

from collections.abc import Collection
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
from gm_pipelines.suites.files import Paths, SuiteFiles, fields_for_components
from gm_pipelines.suites.folder import Progress, Suite, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Manifest, checksums, recorded_target
from gm_pipelines.suites.selection.criteria import OF_A_REQUEST
from gm_pipelines.suites.selection.goals import judge_selection
from gm_pipelines.targets.codes import code_named
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Target

_ORIGINS = {"generate": SYNTHETIC, "match": ADJUSTED, "select": SELECTED}
# What a suite was made with, that another code has no use for.
_LEFT_BEHIND = (
    *("structure_periods", "level", "period_range", "length", "max_displacement"),
    *("second_spectrum", "husid", "significant_duration", "onset", "centroid", "vertical_duration"),
)


def check_suite(
    records: Paths,
    spectrum: Spectrum | None = None,
    *,
    units: str | None = None,
    dt: float | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = True,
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
    files = SuiteFiles(records, units, dt)
    if not any(motion.horizontals for motion in files.headers):
        raise ValueError("These records are all vertical: a suite needs horizontals.")
    verticals = any(motion.vertical for motion in files.headers)
    request = _request(spectrum, manifest, stated, verticals)
    as_made = None if stated else manifest
    selected = manifest and manifest.command == "select" and set(stated) <= set(OF_A_REQUEST)
    target = recorded_target(request) if selected else _target(request, stated)
    judged = not selected and bool(as_made or not request.rules)

    def examined(motion: Recording) -> Examined:
        return Examined.of(motion, as_made.target_of(motion) if as_made else target, judged)

    read = [*files.files, *(path.parent / MANIFEST for path in files.files)]
    with reading(read), staged_file(report, overwrite) if report else nullcontext() as page:
        summary, motions = SuiteSummary(request.rules, request), iter(files)
        with progress_bar(len(files.headers), "Checking", progress) as bar:
            for block in blocks_of(len(files.headers)):
                for found in map_in_threads(examined, list(islice(motions, len(block)))):
                    summary.add(found, shown=True)
                bar.update(len(block))
        summary.judge()
        if manifest and selected:
            asked = request.changed(components=manifest.request.component_count)
            summary.tolerances += judge_selection(asked, files)
        if as_made:
            summary.tolerances.append(as_made.completeness(files.files))
        inputs = describe_target(summary.motions[0].target, request.rules, verticals)
        inputs |= {"Target taken from": MANIFEST} if manifest else {}
        inputs |= {"Records": _counts(files)} | files.left_out
        if page:
            origin = _ORIGINS.get(manifest.command if manifest else "", UNKNOWN_ORIGIN)
            title, closing = "Check of a suite of accelerograms", {"Files": _grouping(files)}
            text = suite_report(summary, title, origin, inputs, closing)
            page.write_text(text, encoding="utf-8", errors="replace")
    return Suite(files.files, summary, inputs)


def _request(
    spectrum: Spectrum | None, manifest: Manifest | None, stated: dict[str, Any], verticals: bool
) -> SuiteRequest:
    """What was stated, over what the suite was made with, for the components that are there."""
    stated = stated | fields_for_components(verticals)
    if not manifest:
        return SuiteRequest(spectrum, **stated)
    made = manifest.request
    if "code" in stated and code_named(stated["code"]) is not type(made.rules):
        scaled = manifest.command == "select"
        stated = dict.fromkeys(_LEFT_BEHIND) | {"match": True, "scaled": scaled} | stated
    return made.changed(**stated)


def _target(request: SuiteRequest, stated: Collection[str]) -> Target:
    """The code's own spectrum without the generator's margin, or else what was asked for."""
    target = replace(request.target, generated=False, band_limited=False)
    if rules := request.rules:
        for name in ("tolerance", "significant_duration", "dampings"):
            if name in stated and not (name == "dampings" and rules.further_dampings):
                raise ValueError(f"A `code` has its own rules: check `{name}` without one.")
        dampings = target.dampings if rules.further_dampings else ()
        return replace(rules.target, pulse_period=target.pulse_period, dampings=dampings)
    if request.significant_duration or request.husid:
        return target
    # A scenario's median duration is only where the generator starts.
    return target.with_energy(significant_duration=None)


def _counts(files: SuiteFiles) -> str:
    pairs = sum(len(motion.horizontals) == 2 for motion in files.headers)
    verticals = sum(motion.vertical is not None for motion in files.headers)
    return (
        f"{len(files.headers):,} in {len(files.files):,} files; "
        f"{pairs:,} with two horizontals, {verticals:,} with a vertical"
    )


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
