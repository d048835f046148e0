"""`gm-pipelines check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gm_pipelines.cli import suite_options as shared
from gm_pipelines.cli.suite_display import show_suite


def check(
    records: Annotated[list[Path], Argument(help="A folder of records, or files.")],
    spectrum: shared.SpectrumText = None,
    code: shared.CodeName = None,
    structure_periods: shared.StructurePeriods = None,
    level: shared.Level = None,
    scaled: Annotated[
        bool, Option("--scaled", help="For asce7: the records were only scaled, not matched.")
    ] = False,
    periods: shared.Periods = None,
    vertical: shared.Vertical = None,
    spectrum_units: shared.SpectrumUnits = None,
    select: shared.Select = None,
    vertical_select: shared.VerticalSelect = None,
    damping: shared.Damping = None,
    scale: shared.Scale = 1.0,
    units: shared.RecordUnits = None,
    dt: shared.RecordStep = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Judge any records against a code, rule by rule, and exit non-zero if one fails.

    Without --code, each record must match the spectrum. Without --spectrum, the target is that of
    the folder's manifest.
    """
    from gm_pipelines.suites.check import check_suite

    if spectrum is None and scale != 1:
        raise ValueError("--scale needs --spectrum.")
    target = (
        shared.read_target(spectrum, spectrum_units, select, scale, damping) if spectrum else None
    )
    suite = check_suite(
        records,
        target,
        code=code,
        structure_periods=structure_periods or (),
        level=level,
        period_range=periods,
        vertical_spectrum=shared.read_vertical(
            vertical, target, spectrum_units, vertical_select, scale, damping
        ),
        scaled=scaled,
        units=units,
        dt=dt,
        report=report,
        overwrite=overwrite,
    )
    show_suite(suite, f"Wrote {report}." if report else "", records=False)
