"""`gm-pipelines generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from gm_pipelines.cli import options as shared
from gm_pipelines.cli.display import show_suite
from gm_pipelines.cli.options import text
from gm_pipelines.targets.options import Options
from gm_pipelines.targets.typed import renamed

if TYPE_CHECKING:
    from gm_pipelines.targets.energy import HusidCurve

_BESIDE_A_MANIFEST = ("from_manifest", "out", "model", "device", "overwrite")


@shared.with_request(*(name for name in Options.__annotations__ if name != "scaled"))
def generate(
    spectra: shared.Spectra,
    fields: dict[str, Any],
    context: Context,
    out: Annotated[Path, text("FOLDER", "Where the suite goes.")] = Path("suite"),
    units: Annotated[str | None, Option(hidden=True)] = None,
    husid: Annotated[Path | None, text("FILE", "A Husid curve: a table of time and share.")] = None,
    husid_record: Annotated[
        Path | None, text("FILE", "A record, whose Husid curve is taken.")
    ] = None,
    husid_units: shared.RecordUnits = None,
    husid_dt: shared.RecordStep = None,
    formats: shared.Formats = None,
    export_units: shared.ExportUnits = "g",
    model: Annotated[
        str | None, text("NAME", "A folder or Hub id, in place of ground-motion-small.")
    ] = None,
    device: shared.Device = None,
    from_manifest: Annotated[
        Path | None, text("FILE", "Make an earlier suite again, from its manifest.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Generate accelerograms that match a spectrum, or pass a code, with their report."""
    from gm_pipelines.suites.generate import DEFAULT_MODEL, generate_suite, reproduce_suite

    closing = f"Wrote {out}. Its report is {out / 'report.html'}."
    if from_manifest:
        _refuse_other_options(context)
        show_suite(
            reproduce_suite(from_manifest, out, model=model, device=device, overwrite=overwrite),
            closing,
        )
        return
    spectra.spectrum_units = spectra.spectrum_units or units
    suite = generate_suite(
        out=out,
        **spectra.read() | fields,
        husid=_husid_curve(husid, husid_record, husid_units, husid_dt),
        formats=formats or (),
        export_units=export_units,
        model=model or DEFAULT_MODEL,
        device=device or "auto",
        overwrite=overwrite,
    )
    show_suite(suite, closing)


def _refuse_other_options(context: Context) -> None:
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in _BESIDE_A_MANIFEST and source and source.name != "DEFAULT":
            raise ValueError(f"A manifest fixes every input: leave out {option.opts[0]}.")


def _husid_curve(
    table: Path | None, record: Path | None, units: str | None, dt: float | None
) -> "HusidCurve | None":
    from gm_pipelines.io.records import read_records
    from gm_pipelines.targets.energy import HusidCurve

    if table and record:
        raise ValueError("Give --husid or --husid-record, not both.")
    if not record:
        return HusidCurve.read(table) if table else None
    with renamed(units="husid_units", dt="husid_dt"):
        channels = read_records(record, units, dt)
    return HusidCurve.from_record(min(channels, key=lambda channel: channel.vertical))
