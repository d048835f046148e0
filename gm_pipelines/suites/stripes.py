"""The stripes of a multiple-stripe analysis: a suite for each level, and one report."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gm_pipelines import limits
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.suite.stripes import stripes_report
from gm_pipelines.suites.folder import REPORT, Suite
from gm_pipelines.suites.generate import DEFAULT_MODEL, Model, generate_suite, load_model
from gm_pipelines.targets.feasibility import check_batch
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum

_MOST_STRIPES = 50


def generate_stripes(
    spectra: Sequence[Spectrum],
    out: str | Path,
    *,
    formats: Sequence[str] = (),
    export_units: str = "g",
    model: Model = DEFAULT_MODEL,
    device: str = "auto",
    overwrite: bool = False,
    progress: bool = True,
    **fields: Any,
) -> dict[str, Suite]:
    """A suite for each conditional spectrum, by the name of its folder in `out`.

    The keywords are those of `generate_suite`. Each stripe takes the next seed.
    """
    limits.count("The number of stripes", len(spectra), _MOST_STRIPES)
    if any(spectrum.conditioning_period is None for spectrum in spectra):
        raise ValueError("Each stripe needs a conditional spectrum: see Spectrum.conditioned.")
    seed = fields.pop("seed", None)
    seed = secrets.randbelow(10**9) if seed is None else seed
    requests = [SuiteRequest(spectrum, seed=seed, **fields) for spectrum in spectra]
    steps = sorted({check_batch([request], limits.MAX_OUTPUT_SAMPLES) for request in requests})
    fields |= {"formats": formats, "export_units": export_units, "progress": progress}
    suites = {}
    with (
        reading([model] if isinstance(model, str | Path) else []),
        staged_folder(out, overwrite) as folder,
    ):
        pipe = load_model(model, device, sum(r.count * r.component_count for r in requests))[0]
        for number, spectrum in enumerate(spectra, 1):
            level = float(spectrum(spectrum.conditioning_period or 0)) / GRAVITY
            name = f"stripe_{number:02d}_{level:.3g}g"
            suite = generate_suite(
                spectrum, folder / name, model=pipe, seed=seed + number - 1, **fields
            )
            suites[name] = replace(suite, files=tuple(Path(out, name, f.name) for f in suite.files))
        inputs = {
            "Time step": " or ".join(f"{step:g} s" for step in steps),
            "Stripes": str(len(suites)),
            "Records in each": str(requests[0].count),
            "First seed": str(seed),
        }
        page = stripes_report({name: suite.summary for name, suite in suites.items()}, inputs)
        (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
    return suites
