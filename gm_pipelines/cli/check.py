"""`gm-pipelines check`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from gm_pipelines.cli import options as shared
from gm_pipelines.cli.display import show_suite
from gm_pipelines.targets.options import CHECK_FIELDS


@shared.with_request(*CHECK_FIELDS)
def check(
    spectra: shared.Spectra,
    fields: dict[str, Any],
    records: Annotated[list[Path], Argument(help="A folder of records, or files.")],
    units: shared.RecordUnits = None,
    dt: shared.RecordStep = None,
    report: Annotated[Path | None, shared.text("FILE", "Write an HTML report.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Judge any records against a code, rule by rule, and exit non-zero if one fails.

    Without --code, each record must match the spectrum. Without --spectrum, the target is that of
    the folder's manifest.
    """
    from gm_pipelines.suites.check import check_suite

    fields |= spectra.read(required=False)
    suite = check_suite(records, units=units, dt=dt, report=report, overwrite=overwrite, **fields)
    show_suite(suite, f"Wrote {report}." if report else "", records=False)
