"""`gm-pipelines select`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gm_pipelines.cli import options as shared
from gm_pipelines.cli.display import show_suite
from gm_pipelines.cli.options import text
from gm_pipelines.suites.selection.criteria import OF_A_REQUEST, Criteria
from gm_pipelines.targets.typed import Spectra


@shared.with_request(*OF_A_REQUEST, *Criteria.__annotations__)
def select(
    spectra: Spectra,
    fields: dict[str, Any],
    library: Annotated[Path, Argument(help="A folder of recordings, or a prepared dataset.")],
    out: Annotated[Path, text("FOLDER", "Where the suite goes.")] = Path("selected"),
    fill: Annotated[bool, Option("--fill", help="Generate what the library lacks.")] = False,
    split: Annotated[str | None, text("NAME", "Only this split of a dataset.")] = None,
    flatfile: Annotated[Path | None, text("FILE", "Magnitudes, distances and Vs30.")] = None,
    cache: Annotated[Path | None, text("FOLDER", "Where the library's index is kept.")] = None,
    units: shared.RecordUnits = None,
    dt: shared.RecordStep = None,
    formats: shared.Formats = None,
    export_units: shared.ExportUnits = "g",
    model: Annotated[str | None, text("NAME", "For --fill: a folder or Hub id.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Choose and scale recordings from your own library, for a code or a spectrum."""
    from gm_pipelines.suites.select import select_suite

    fields |= spectra.read() | {"formats": formats or (), "export_units": export_units}
    fields |= {"fill": fill, "split": split, "flatfile": flatfile} | (
        {"model": model} if model else {}
    )
    suite = select_suite(
        library, out=out, cache=cache, units=units, dt=dt, overwrite=overwrite, **fields
    )
    show_suite(suite, f"Wrote {out}. Its report is {out / 'report.html'}.")
