"""`gm-pipelines match`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gm_pipelines.cli import suite_options as shared
from gm_pipelines.cli.suite_display import show_suite


def match(
    records: Annotated[list[Path], Argument(help="Files or folders of recordings.")],
    spectrum: shared.SpectrumText = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the suite goes.")] = Path("matched"),
    periods: shared.Periods = None,
    vertical: shared.Vertical = None,
    spectrum_units: shared.SpectrumUnits = None,
    select: shared.Select = None,
    vertical_select: shared.VerticalSelect = None,
    damping: shared.Damping = None,
    scale: shared.Scale = 1.0,
    units: shared.RecordUnits = None,
    dt: shared.RecordStep = None,
    formats: shared.Formats = None,
    export_units: shared.ExportUnits = "g",
    max_matching_steps: shared.MatchingSteps = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Adjust your own recordings to a spectrum, keeping their character and Husid curves."""
    from gm_pipelines.suites.match import match_suite

    if spectrum is None:
        raise ValueError("Give --spectrum, such as ec8:ag=0.25,ground=C or a file's name.")
    target = shared.read_target(spectrum, spectrum_units, select, scale, damping)
    suite = match_suite(
        records,
        target,
        out,
        period_range=periods,
        vertical_spectrum=shared.read_vertical(
            vertical, target, spectrum_units, vertical_select, scale, damping
        ),
        max_matching_steps=max_matching_steps,
        units=units,
        dt=dt,
        formats=formats or (),
        export_units=export_units,
        overwrite=overwrite,
    )
    show_suite(suite, f"Wrote {out}. Its report is {out / 'report.html'}.")
