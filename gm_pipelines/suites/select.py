"""A suite of scaled recordings from a library, with generated records for what it lacks."""

from collections.abc import Sequence
from dataclasses import asdict
from dataclasses import fields as fields_of
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.tables import write_csv
from gm_pipelines.matching.block import blocks_of
from gm_pipelines.physics.threads import unthreaded_blas
from gm_pipelines.reports.suite.inputs import describe_target
from gm_pipelines.reports.suite.page import SELECTED
from gm_pipelines.reports.suite.summary import Seed
from gm_pipelines.suites.folder import SELECTION, Entry, Progress, Suite, SuiteWriter, progress_bar
from gm_pipelines.suites.generate import DEFAULT_MODEL, Model
from gm_pipelines.suites.manifest import Exports, Manifest, recorded_target
from gm_pipelines.suites.selection.choice import Choice, Chooser
from gm_pipelines.suites.selection.criteria import OF_A_REQUEST, Criteria
from gm_pipelines.suites.selection.fill import Filler
from gm_pipelines.suites.selection.goals import goal_of, judge_selection
from gm_pipelines.suites.selection.library import Library
from gm_pipelines.suites.selection.listing import Member, listing
from gm_pipelines.suites.selection.mean import even_directions
from gm_pipelines.suites.selection.pool import Pool
from gm_pipelines.suites.selection.shelf import Shelf
from gm_pipelines.suites.selection.spectra import FIRST, SECOND, Spectra
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum

MOST_SELECTED = 500
_USUAL_COUNT, _USUAL_CONDITIONAL_COUNT = 11, 40


def select_suite(
    library: str | Path,
    spectrum: Spectrum,
    out: str | Path,
    *,
    fill: bool = False,
    split: str | None = None,
    flatfile: str | Path | None = None,
    cache: str | Path | None = None,
    units: str | None = None,
    dt: float | None = None,
    formats: Sequence[str] = (),
    export_units: str = "g",
    model: Model = DEFAULT_MODEL,
    overwrite: bool = False,
    progress: Progress = True,
    **fields: Any,
) -> Suite:
    """Choose and scale recordings for a code or a spectrum, and write them with a report.

    `library` is a folder of records, or a prepared dataset, of which `split` picks one part. With
    `fill`, generated records take the places that it cannot. The further keywords are the fields
    of `Criteria`, and those of `SuiteRequest` that recordings can meet. `cache` is the folder for
    the library's index.
    """
    criteria = Criteria(**{f.name: fields.pop(f.name, f.default) for f in fields_of(Criteria)})
    request, exports = _request(spectrum, fields), Exports.of(formats, export_units)
    goal, code, root = goal_of(request, criteria), request.rules, Path(library)
    if fill and code and code.further_conditions:
        raise ValueError(f"{code.title} has rules that `fill` does not meet: generate the suite.")
    if Path(out).resolve().is_relative_to(root.resolve()):
        raise ValueError("`out` lies inside the library, which would then hold the scaled copies.")
    inputs = [root, *([flatfile] if flatfile else [])]
    with reading(inputs), staged_folder(out, overwrite) as folder, unthreaded_blas():
        index = Library.open(
            Shelf(root, units, dt, split), spectrum.damping, flatfile, progress, cache
        )
        caps = (criteria.most_per_event, code.most_per_event if code else None, limits.MAX_RECORDS)
        pool = Pool.of(index, request.component_count, criteria)
        chooser = Chooser(
            pool, goal, code, min(filter(None, caps)), request.pulse_count, request.seed or 0
        )
        least = max(ceil(request.count * (code.recorded_share if code else 0) - 1e-9), 1)
        choice = chooser.choose(request.count, least if fill else request.count)
        if choice.shortfall:
            raise ValueError(_falls_short(chooser, choice, fill))
        source = {"library": str(root.resolve()), "split": split, "criteria": asdict(criteria)}
        members = [
            Member(chooser.motions[pick], factor, chooser.pool.entry(pick))
            for pick, factor in zip(choice.picks, choice.factors.tolist(), strict=True)
        ]
        spectra = Spectra(goal.periods, choice.spectra)
        if len(choice.lacking):
            no_pulses = criteria.no_pulses or bool(request.pulse_count)
            filler = Filler(request, goal, model, no_pulses, progress)
            members, spectra = filler.complete(members, spectra, choice.lacking)
            source |= filler.source
        if code and code.limits.directions and request.component_count > 1:
            factors = np.array([[member.factor] for member in members])
            turns = even_directions(
                *(factors * spectra.at(k, code.periods) for k in (FIRST, SECOND))
            )
            members = [m.turned() if turn else m for m, turn in zip(members, turns, strict=True)]
        manifest = Manifest(command="select", source=source, exports=exports, request=request)
        return _write(
            SuiteWriter(folder, manifest), members, out, _describe(chooser, members), progress
        )


def _request(spectrum: Spectrum, fields: dict[str, Any]) -> SuiteRequest:
    fields = {name: value for name, value in fields.items() if value is not None}
    if others := sorted(set(fields) - {*OF_A_REQUEST, "vertical_spectrum"}):
        raise ValueError(f"Recordings are only scaled, so they cannot be given `{others[0]}`.")
    if not fields.get("code"):
        usual = _USUAL_COUNT if spectrum.conditioning_period is None else _USUAL_CONDITIONAL_COUNT
        fields.setdefault("num_records", usual)
    request = SuiteRequest(spectrum, **{"seed": 0} | fields, scaled=bool(fields.get("code")))
    limits.count("`num_records`", request.count, MOST_SELECTED)
    if (request.pulse_count or 0) > request.count:
        raise ValueError(f"`pulse_count` is more than the {request.count} records.")
    if code := request.rules:
        limits.within(
            f"For {code.title}, `num_records`", request.count, (code.fewest_records, MOST_SELECTED)
        )
        limits.within(
            f"For {code.title}, `components`", request.component_count, (code.fewest_components, 3)
        )
    return request


def _falls_short(chooser: Chooser, choice: Choice, fill: bool) -> str:
    pool = chooser.pool
    reasons = [f"{count:,} for {why}" for why, count in pool.left_out.items() if count]
    left_out = f" Left out of its {len(pool.library.entries):,}: {', '.join(reasons)}."
    advice = "Widen `scale_range` or the other limits" + ", or give `fill`" * (not fill)
    even = " even with `fill`" * fill
    return f"The library falls short{even}: {choice.shortfall}.{left_out * bool(reasons)} {advice}."


def _describe(chooser: Chooser, members: list[Member]) -> dict[str, str]:
    library, factors = chooser.pool.library, [m.factor for m in members if m.entry]
    skipped = [cause for causes in library.skipped.values() for cause in causes]
    lines = {
        "Library": f"{library.shelf.root}: {len(library.entries):,} recordings, of which "
        f"{chooser.reachable:,} are within the limits",
        "Records": f"{len(factors)} recorded, scaled by {min(factors):.2f} to {max(factors):.2f}; "
        f"{len(members) - len(factors)} generated",
    }
    return lines | ({"Not read": f"{len(skipped):,}, such as {skipped[0]}"} if skipped else {})


def _write(
    writer: SuiteWriter,
    members: list[Member],
    out: str | Path,
    lines: dict[str, str],
    progress: Progress,
) -> Suite:
    request, digits = writer.manifest.request, max(2, len(str(len(members))))
    target = recorded_target(request)
    motions = [member.scaled(f"{n:0{digits}d}") for n, member in enumerate(members, start=1)]
    with progress_bar(len(members), "Writing", progress) as bar:
        for block in blocks_of(len(members)):
            writer.add([Entry(motions[row], target) for row in block], judged=False)
            bar.update(len(block))
    rows = []
    for member, motion in zip(members, motions, strict=True):
        for record in motion.components if member.entry else ():
            writer.summary.seeds[record.name] = Seed(None, member.factor, ())
        rows.append(member.row(motion.name))
    writer.manifest.source["members"] = rows
    writer.write_manifest()
    writer.summary.judge()
    writer.summary.tolerances += judge_selection(request, motions)
    write_csv(writer.folder / SELECTION, list(rows[0]), (row.values() for row in rows))
    inputs = describe_target(target, request.rules, request.component_count == 3) | lines
    closing = {"Which record is which": listing(rows)}
    return writer.finish(out, "Suite of selected recordings", SELECTED, inputs, closing)
