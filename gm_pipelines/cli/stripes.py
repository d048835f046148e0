"""`gm-pipelines stripes`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from gm_pipelines.cli import options as shared
from gm_pipelines.cli.options import text
from gm_pipelines.targets.typed import Spectra

_FIELDS = ("num_records", "period_range", "components", "match", "significant_duration")


@shared.with_request(*_FIELDS, "variability", "dampings", "dt", "seed")
def stripes(
    spectra: Spectra,
    fields: dict[str, Any],
    period: Annotated[float, text("SECONDS", "The conditioning period.")],
    sa: Annotated[list[float], text("G", "Sa at that period, in g. Repeat it for each stripe.")],
    out: Annotated[Path, text("FOLDER", "Where the stripes go.")] = Path("stripes"),
    formats: shared.Formats = None,
    export_units: shared.ExportUnits = "g",
    model: Annotated[str, text("NAME", "A folder or Hub id.")] = "ground-motion-small",
    device: shared.Device = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Generate a suite for each level of a multiple-stripe analysis, from a scenario or a table."""
    from gm_pipelines.suites.stripes import generate_stripes

    levels = []
    for level in sa:
        read = spectra.read(given=(period, level))
        # A vertical that is typed as a ratio follows its own stripe.
        levels.append(replace(read["spectrum"], vertical=read["vertical_spectrum"]))
    if spectra.vertical_spectrum:
        fields.setdefault("components", 3)
    fields |= {"formats": formats or (), "export_units": export_units}
    fields["second_spectrum"] = read["second_spectrum"]
    suites = generate_stripes(
        levels, out, model=model, device=device or "auto", overwrite=overwrite, **fields
    )
    for name, suite in suites.items():
        print(f"{name}: {suite.summary.verdict}")
    print(f"\nWrote {out}. Its report is {out / 'report.html'}.")
    if failed := [name for name, suite in suites.items() if not suite.passed]:
        raise ValueError(f"These stripes FAIL: {', '.join(failed)}.")
