"""The whole job in one call: generate a suite, write it, judge it and report."""

import secrets
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gm_pipelines import limits
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.reports.html import Block, Code, Facts
from gm_pipelines.reports.suite.inputs import describe_request
from gm_pipelines.reports.suite.page import SYNTHETIC
from gm_pipelines.suites.folder import Entry, Progress, Suite, SuiteWriter, progress_bar
from gm_pipelines.suites.manifest import MANIFEST, Exports, Manifest, checksums
from gm_pipelines.targets.feasibility import check_batch
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum

if TYPE_CHECKING:
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline

Model: TypeAlias = "str | Path | GroundMotionPipeline"

DEFAULT_MODEL = "ground-motion-small"
# Starting a GPU takes a second or two, and it spares each component some 10 ms of a core.
_COMPONENTS_FOR_A_GPU = 200


def generate_suite(
    spectrum: Spectrum,
    out: str | Path,
    *,
    formats: Sequence[str] = (),
    export_units: str = "g",
    model: Model = DEFAULT_MODEL,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = True,
    **fields: Any,
) -> Suite:
    """Write a suite with its tables, figure, report and manifest into the folder `out`.

    The further keywords are the fields of `SuiteRequest`. `formats` are written in `export_units`,
    beside the AT2 files. Look at `passed` of the result: a suite that fails is written too.
    """
    if fields.get("seed") is None:
        fields["seed"] = secrets.randbelow(10**9)
    request, exports = SuiteRequest(spectrum, **fields), Exports.of(formats, export_units)
    return _generate(request, exports, model, device, out, overwrite, progress)


def reproduce_suite(
    manifest: str | Path,
    out: str | Path,
    *,
    model: "Model | None" = None,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> Suite:
    """Make a suite again from its manifest alone. It passes only if each record is identical.

    `model` says where the weights are now, if they have moved. The `device` is the same as it was.
    """
    original = Manifest.read(manifest)
    if original.command != "generate":
        raise ValueError(f"{manifest} is of recordings: run {original.command} on them again.")
    model = model or str(original.source.get("model") or DEFAULT_MODEL)
    device = device or str(original.source.get("device", "cpu"))
    with reading([manifest]):
        return _generate(
            original.request, original.exports, model, device, out, overwrite, progress, original
        )


def load_model(
    model: Model, device: str = "auto", components: int = 0
) -> tuple["GroundMotionPipeline", dict[str, str]]:
    """The pipeline, and its name and fingerprint. torch is imported here, after every check.

    With "auto", a loaded pipeline stays where it is, and a GPU is taken for many `components`.
    """
    from gm_pipelines.diffusion.devices import choose_device
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline

    if isinstance(model, str | Path):
        name = str(Path(model).resolve() if Path(model).is_dir() else model)
        pipe = GroundMotionPipeline.from_pretrained(name)
    else:
        name, pipe = model.name_or_path or "", copy(model)
    if device != "auto" or isinstance(model, str | Path):
        pipe.to(choose_device(device, pays=components >= _COMPONENTS_FOR_A_GPU))
    pipe.set_progress_bar_config(disable=True)
    return pipe, {"model": name, "sha256": pipe.fingerprint(), "device": pipe.device.type}


def _generate(
    request: SuiteRequest,
    exports: Exports,
    model: Model,
    device: str,
    out: str | Path,
    overwrite: bool,
    progress: Progress,
    original: Manifest | None = None,
) -> Suite:
    if not request.match or request.like:
        raise ValueError("A suite is matched to a spectrum: leave out `match` and `like`.")
    check_batch([request], limits.MAX_OUTPUT_SAMPLES)
    with (
        reading([model] if isinstance(model, str | Path) else []),
        staged_folder(out, overwrite) as folder,
    ):
        pipe, source = load_model(model, device, request.count * request.component_count)
        if original and source["sha256"] != original.source.get("sha256"):
            raise ValueError(
                "The model's weights are not those that made this suite, with gm-pipelines "
                f"{original.versions.get('gm_pipelines')}. Give those as `model`."
            )
        manifest = Manifest(command="generate", source=source, exports=exports, request=request)
        writer, digits = SuiteWriter(folder, manifest), max(2, len(str(request.count)))
        pipe.progress_bar = lambda total: progress_bar(total, "Generating", progress)
        for output in pipe.stream(request):
            first, entries = len(writer.summary.everything) + 1, []
            for index, target in enumerate(output.targets):
                motion = output.motion(index, f"record_{first + index:0{digits}d}")
                entries.append(Entry(motion, target, output.misses(index)))
            writer.add(entries)
        manifest.conditions, writer.summary.typical = output.conditions, output.typical
        writer.write_manifest()
        writer.summary.judge()
        if original:
            writer.summary.tolerances.append(same := original.compare(manifest.files))
            if not same.passed and any(Path(out).glob("[!.]*")):
                raise ValueError(
                    f"Only {same.found} files came out the same, so {out} is left as it was."
                )
        inputs = describe_request(request, output.targets[0])
        closing = {"How to reproduce this suite": _how_to_reproduce(manifest, folder)}
        return writer.finish(out, "Suite of synthetic accelerograms", SYNTHETIC, inputs, closing)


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
