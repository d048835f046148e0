"""`gm-pipelines prepare`"""

from pathlib import Path
from typing import Annotated, Any

import typer

_RECORDS, _NETWORK = "Strong motion: ", "Network: "


def prepare(
    source: Annotated[
        Path, typer.Argument(help="A folder or zip of records, or a network's waveforms.")
    ],
    out: Annotated[Path, typer.Option(help="The dataset's folder.")],
    validation_share: Annotated[float, typer.Option(help="The share held for validation.")] = 0.1,
    test_share: Annotated[float, typer.Option(help="The share held for testing.")] = 0.1,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier dataset in that folder.")
    ] = False,
    flatfile: Annotated[
        Path | None, typer.Option(help=_RECORDS + "a table of earthquakes, magnitudes and sites.")
    ] = None,
    units: Annotated[
        str | None, typer.Option(help=_RECORDS + "g, m/s2 or cm/s2, for files that state none.")
    ] = None,
    dt: Annotated[
        float | None, typer.Option(help=_RECORDS + "the step in s, for files that state none.")
    ] = None,
    first_horizontal: Annotated[
        bool, typer.Option("--first-horizontal", help=_RECORDS + "keep one component a recording.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help=_RECORDS + "draws other splits.")] = None,
    workers: Annotated[
        int | None, typer.Option(help=_RECORDS + "processes to use; by default one a core.")
    ] = None,
    stations: Annotated[
        Path | None, typer.Option(help=_NETWORK + "StationXML, or a table of stations.")
    ] = None,
    events: Annotated[
        Path | None, typer.Option(help=_NETWORK + "QuakeML, or a table of earthquakes.")
    ] = None,
    picks: Annotated[Path | None, typer.Option(help=_NETWORK + "a table of arrivals.")] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(help=_NETWORK + "stations not to train on, as A,B.")
    ] = None,
    band: Annotated[
        tuple[float, float] | None, typer.Option(help=_NETWORK + "the filter's corners in Hz.")
    ] = None,
    channel: Annotated[
        str | None, typer.Option(help=_NETWORK + "the channels to use, such as 'HH?'.")
    ] = None,
    clip_counts: Annotated[
        float | None, typer.Option(help=_NETWORK + "the count at which a trace is clipped.")
    ] = None,
) -> None:
    """Make a training dataset from your own recordings.

    With --stations and --events it is a network's, for wavefields. Otherwise it is strong motion.
    """
    for_records = _given(
        flatfile=flatfile,
        units=units,
        dt=dt,
        first_horizontal=first_horizontal or None,
        seed=seed,
        workers=workers,
    )
    for_network = _given(
        stations=stations,
        events=events,
        picks=picks,
        leave_out=[code for codes in leave_out or () for code in codes.split(",")] or None,
        band=band,
        channel=channel,
        clip_counts=clip_counts,
    )
    shared = _given(
        out=out,
        validation_share=validation_share,
        test_share=test_share,
        overwrite=overwrite,
    )
    if not for_network:
        from gm_pipelines.training.prepare_records import prepare_records

        typer.echo(prepare_records(source, **for_records, **shared))
        return
    if not (stations and events):
        raise ValueError("A network's dataset needs both --stations and --events.")
    if for_records:
        option = next(iter(for_records)).replace("_", "-")
        raise ValueError(f"--{option} is for strong motion, and does not go with --stations.")
    from gm_pipelines.training.prepare_network import prepare_network

    typer.echo(prepare_network(source, **for_network, **shared))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
