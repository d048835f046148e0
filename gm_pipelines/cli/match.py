"""`gm-pipelines match`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from gm_pipelines.cli import options as shared
from gm_pipelines.cli.display import show_suite
from gm_pipelines.targets.options import MATCH_FIELDS


@shared.with_request(*MATCH_FIELDS)
def match(
    spectra: shared.Spectra,
    fields: dict[str, Any],
    records: Annotated[list[Path], Argument(help="Files or folders of recordings.")],
    out: Annotated[Path, shared.text("FOLDER", "Where the suite goes.")] = Path("matched"),
    units: shared.RecordUnits = None,
    dt: shared.RecordStep = None,
    formats: shared.Formats = None,
    export_units: shared.ExportUnits = "g",
    overwrite: shared.Overwrite = False,
) -> None:
    """Adjust your own recordings to a spectrum, keeping their character and Husid curves."""
    from gm_pipelines.suites.match import match_suite

    fields |= spectra.read() | {"formats": formats or (), "export_units": export_units}
    suite = match_suite(records, out=out, units=units, dt=dt, overwrite=overwrite, **fields)
    show_suite(suite, f"Wrote {out}. Its report is {out / 'report.html'}.")
