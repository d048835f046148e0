"""`gm-pipelines prepare`"""

from pathlib import Path
from typing import Annotated

import typer

import gm_pipelines

_RECORDS, _NETWORK = "Strong motion: ", "Network: "


def prepare(
    context: typer.Context,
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
    given = {name: value for name, value in context.params.items() if value not in (None, ())}
    if not first_horizontal:
        del given["first_horizontal"]
    if leave_out:
        given["leave_out"] = ",".join(leave_out).split(",")
    of_records, of_network = (
        [o.name for o in context.command.params if o.name in given and kind in str(vars(o)["help"])]
        for kind in (_RECORDS, _NETWORK)
    )
    if of_network and not (stations and events):
        raise ValueError("A network's dataset needs both `stations` and `events`.")
    if of_network and of_records:
        raise ValueError(
            f"`{of_records[0]}` is for strong motion, and does not go with `stations`."
        )
    make = gm_pipelines.prepare_network if of_network else gm_pipelines.prepare_records
    typer.echo(make(given.pop("source"), **given))
