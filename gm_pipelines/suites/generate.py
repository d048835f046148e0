"""The whole job in one call: plan a suite, generate it, write it, judge it and report."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.reports.html import Block, Code, Facts
from gm_pipelines.reports.suite.inputs import describe_request
from gm_pipelines.reports.suite.page import SYNTHETIC, suite_report
from gm_pipelines.reports.suite.summary import SuiteSummary, misses_of, motion_of, with_conditions
from gm_pipelines.suites.folder import REPORT, Exports, Suite, SuiteWriter, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Manifest, checksums
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum

if TYPE_CHECKING:
    from gm_pipelines.ground_motion.output import GroundMotionOutput
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline

DEFAULT_MODEL = "ground-motion-small"
# How often a code's suite is topped up, for records that its rules object to, and for records that
# still miss after the pipeline's own redraws.
_MOST_ROUNDS, _ROUNDS_FOR_MISSES = 12, 3


def generate_suite(
    spectrum: Spectrum,
    out: str | Path,
    *,
    formats: Sequence[str] = (),
    export_units: str = "g",
    model: "str | Path | GroundMotionPipeline" = DEFAULT_MODEL,
    overwrite: bool = False,
    progress: bool = True,
    **request: Any,
) -> Suite:
    """Write a suite with its tables, figure, report and manifest into the folder `out`.

    The further keywords are those of `SuiteRequest`: `code`, `structure_periods`, `seed`, and the
    pipeline's conditions. `formats` are written in `export_units`, beside the AT2 files.
    Look at `passed` of the result: a suite that fails is written too, and says so.
    """
    asked, exports = SuiteRequest(spectrum, **request), Exports(formats, export_units)
    return _generate(asked, exports, model, out, overwrite, progress)


def reproduce_suite(
    manifest: str | Path,
    out: str | Path,
    *,
    model: "str | Path | GroundMotionPipeline | None" = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Suite:
    """Make a suite again from its manifest alone. It passes only if each record is identical.

    `model` says where the weights are now, if they have moved.
    """
    original = Manifest.read(manifest)
    if original.command != "generate":
        raise ValueError(f"{manifest} is that of matched recordings: run match on them again.")
    model = model or str(original.source.get("model") or DEFAULT_MODEL)
    with reading([manifest]):
        return _generate(
            original.request, original.exports, model, out, overwrite, progress, original
        )


def _generate(
    request: SuiteRequest,
    exports: Exports,
    model: "str | Path | GroundMotionPipeline",
    out: str | Path,
    overwrite: bool,
    progress: bool,
    original: Manifest | None = None,
) -> Suite:
    with (
        reading([model] if isinstance(model, str | Path) else []),
        staged_folder(out, overwrite) as folder,
    ):
        pipe, source = _load(model)
        if original and source["sha256"] != original.source.get("sha256"):
            raise ValueError(
                "The model's weights are not those that made this suite, with gm-pipelines "
                f"{original.versions.get('gm_pipelines')}. Give those with --model."
            )
        writer = SuiteWriter(folder, SuiteSummary(request.rules), exports)
        output = _draw_records(pipe, request, writer, progress)
        files = checksums(writer.files)
        manifest = Manifest(
            "generate", source, output.conditions, exports, files, writer.missed, request
        )
        manifest.write(folder)

        writer.summary.judge()
        if original:
            writer.summary.tolerances.append(same := original.compare(files))
            if not same.passed and any(Path(out).glob("[!.]*")):
                raise ValueError(
                    f"Only {same.found} records came out the same, so {out} is left as it was."
                )
        inputs = describe_request(request, with_conditions(request.goal, output))
        inputs["Files"] = str(exports)
        closing = {"How to reproduce this suite": _how_to_reproduce(manifest, folder)}
        title = "Suite of synthetic accelerograms"
        page = suite_report(writer.summary, title, SYNTHETIC, inputs, closing, output.typical)
        (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
        writer.write_tables_and_figure()
    return writer.finished(out, inputs)


def _load(
    model: "str | Path | GroundMotionPipeline",
) -> tuple["GroundMotionPipeline", dict[str, str]]:
    """The pipeline, and its name and fingerprint. torch is imported here, after every check."""
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline

    if isinstance(model, str | Path):
        name = str(Path(model).resolve() if Path(model).is_dir() else model)
        pipe = GroundMotionPipeline.from_pretrained(name)
    else:
        name, pipe = "", model
    digest = hashlib.sha256()
    for part in (pipe.denoiser, pipe.representation, pipe.statistics):
        for tensor in part.state_dict().values():
            digest.update(tensor.cpu().float().numpy().tobytes())
    return pipe, {"model": name, "sha256": digest.hexdigest()}


def _draw_records(
    pipe: "GroundMotionPipeline", request: SuiteRequest, writer: SuiteWriter, progress: bool
) -> "GroundMotionOutput":
    """Fill the suite, drawing again what the code would object to. Returns the last block."""
    import torch

    from gm_pipelines.ground_motion.plan import plausible_duration

    code, summary, conditions = request.rules, writer.summary, request.conditions()
    if code and not (request.goal.significant_duration or request.arias_intensity):
        usual = plausible_duration(request.spectrum, pipe.statistics)
        conditions["significant_duration"] = code.duration_to_aim_at(usual, stated=False)
    conditions["generator"] = torch.Generator().manual_seed(int(request.seed or 0))
    conditions["num_inference_steps"] = request.num_inference_steps
    digits = max(2, len(str(request.count)))

    with progress_bar(request.count, "Generating", progress) as bar:
        for round_number in range(1, _MOST_ROUNDS + 1):
            wanted = request.count - len(summary.everything)
            for output in pipe.stream(**conditions, num_records=wanted) if wanted else ():
                goal = with_conditions(request.goal, output)
                if code:
                    code.check_duration(output.conditions["significant_duration"])
                for index in range(len(output.lengths)):
                    name = f"record_{len(summary.everything) + 1:0{digits}d}"
                    draft = writer.draft(motion_of(output, index, name), goal)
                    objections = code.objections(draft.measured, summary.motions) if code else []
                    misses = misses_of(output, index)
                    last_round = _ROUNDS_FOR_MISSES if misses else _MOST_ROUNDS
                    if code and (misses or objections) and round_number < last_round:
                        draft.discard()
                    else:
                        writer.keep(draft, misses or objections)
                        bar.update()
    return output


def _how_to_reproduce(manifest: Manifest, folder: Path) -> list[Block]:
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    return [
        f"{MANIFEST} holds every input, the spectrum's own values included, and the SHA-256 of "
        "each record. In the suite's folder, the first command judges the files again. The second "
        "makes the suite anew, and tells whether every record is identical.",
        Code(
            f"gm-pipelines check .\ngm-pipelines generate --from-manifest {MANIFEST} --out ../again"
        ),
        Facts(
            {
                f"SHA-256 of {MANIFEST}": checksums([folder / MANIFEST])[MANIFEST],
                "Model": manifest.source["model"] or "a pipeline given in Python",
                "SHA-256 of its weights": manifest.source["sha256"],
                "Versions": versions.replace("gm_pipelines", "gm-pipelines"),
            }
        ),
    ]
