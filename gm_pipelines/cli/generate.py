"""`gm-pipelines generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from gm_pipelines.cli import suite_options as shared
from gm_pipelines.cli.suite_display import show_suite

if TYPE_CHECKING:
    from gm_pipelines.targets.energy import HusidCurve

_BESIDE_A_MANIFEST = ("from_manifest", "out", "model", "overwrite")


def generate(
    context: Context,
    spectrum: shared.SpectrumText = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the suite goes.")] = Path("suite"),
    duration: Annotated[
        float | None,
        Option(metavar="SECONDS", help="D5-95. By default, one that suits the spectrum."),
    ] = None,
    periods: shared.Periods = None,
    num_records: Annotated[
        int | None,
        Option("-n", "--num-records", metavar="N", help="By default 1, or what the code asks for."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="By default a new one.")] = None,
    code: shared.CodeName = None,
    structure_periods: shared.StructurePeriods = None,
    level: shared.Level = None,
    components: Annotated[
        int | None,
        Option(metavar="1|2|3", help="One horizontal, a pair, or a pair and a vertical."),
    ] = None,
    match: Annotated[
        str,
        Option(metavar="each|rotd100", help="Match each component, or a pair's largest direction."),
    ] = "each",
    second_spectrum: Annotated[
        str | None, Option(metavar="TARGET", help="The second horizontal's own spectrum.")
    ] = None,
    vertical: shared.Vertical = None,
    spectrum_units: Annotated[
        str | None,
        Option(
            "--spectrum-units",
            "--units",
            metavar="UNIT",
            help="g, m/s2 or cm/s2, if a spectrum's file states none.",
        ),
    ] = None,
    select: shared.Select = None,
    vertical_select: shared.VerticalSelect = None,
    damping: shared.Damping = None,
    scale: shared.Scale = 1.0,
    arias: Annotated[
        float | None,
        Option(metavar="M/S", help="Arias intensity in m/s. Given alone, it sets the duration."),
    ] = None,
    onset: Annotated[float | None, Option(metavar="SECONDS", help="T5.")] = None,
    centroid: Annotated[
        float | None, Option(metavar="SECONDS", help="The mean time of the energy.")
    ] = None,
    husid: Annotated[
        Path | None, Option(metavar="FILE", help="A Husid curve: a table of time and share.")
    ] = None,
    husid_record: Annotated[
        Path | None, Option(metavar="FILE", help="A record, whose Husid curve is taken.")
    ] = None,
    husid_units: shared.RecordUnits = None,
    husid_dt: shared.RecordStep = None,
    dt: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="The time step, 0.001 to 0.02. By default, as fine as the band needs.",
        ),
    ] = None,
    min_length: Annotated[
        float | None, Option(metavar="SECONDS", help="The shortest acceptable record.")
    ] = None,
    formats: shared.Formats = None,
    export_units: shared.ExportUnits = "g",
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="A folder or Hub id, in place of ground-motion-small."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Noise levels. By default, the checkpoint's.")
    ] = None,
    max_matching_steps: shared.MatchingSteps = None,
    from_manifest: Annotated[
        Path | None, Option(metavar="FILE", help="Make an earlier suite again, from its manifest.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Generate accelerograms that match a spectrum, or pass a code, with their report."""
    from gm_pipelines.suites.generate import DEFAULT_MODEL, generate_suite, reproduce_suite
    from gm_pipelines.targets.parse import names_a_file

    closing = f"Wrote {out}. Its report is {out / 'report.html'}."
    if from_manifest:
        _refuse_other_options(context)
        show_suite(reproduce_suite(from_manifest, out, model=model, overwrite=overwrite), closing)
        return
    if spectrum is None:
        raise ValueError("Give --spectrum, such as ec8:ag=0.25,ground=C or a file's name.")
    if match.lower() not in ("each", "rotd100"):
        raise ValueError(f"--match is each or rotd100, not {match!r}.")
    if spectrum_units and not any(
        map(names_a_file, filter(None, (spectrum, second_spectrum, vertical)))
    ):
        raise ValueError(
            "--units is for a spectrum's file. Write a code's unit after its number, as in "
            "ag=2.45m/s2, and choose the unit of the output with --export-units."
        )
    target = shared.read_target(spectrum, spectrum_units, select, scale, damping)
    suite = generate_suite(
        target,
        out,
        code=code,
        structure_periods=structure_periods or (),
        level=level,
        period_range=periods,
        num_records=num_records,
        components=components,
        match=True if match.lower() == "each" else "rotd100",
        significant_duration=duration,
        arias_intensity=arias,
        onset=onset,
        centroid=centroid,
        husid=_husid_curve(husid, husid_record, husid_units, husid_dt),
        second_spectrum=(
            shared.read_target(second_spectrum, spectrum_units, select, scale, damping)
            if second_spectrum
            else None
        ),
        vertical_spectrum=shared.read_vertical(
            vertical, target, spectrum_units, vertical_select, scale, damping
        ),
        dt=dt,
        min_length=min_length,
        max_matching_steps=max_matching_steps,
        num_inference_steps=steps,
        seed=seed,
        formats=formats or (),
        export_units=export_units,
        model=model or DEFAULT_MODEL,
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
    with shared.options_renamed(units="--husid-units", dt="--husid-dt"):
        channels = read_records(record, units, dt)
    return HusidCurve.from_record(min(channels, key=lambda channel: channel.vertical))
