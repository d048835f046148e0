"""`gm-pipelines prepare`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, echo

import gm_pipelines
from gm_pipelines.cli.options import Overwrite


def _motion(help: str) -> Any:
    return Option(help=f"Strong motion: {help}")


def _network(help: str) -> Any:
    return Option(help=f"Network: {help}")


def prepare(
    context: Context,
    source: Annotated[Path, Argument(help="A folder or zip of records, or a network's waveforms.")],
    out: Annotated[Path, Option(help="The dataset's folder.")],
    validation_share: Annotated[float, Option(help="The share held for validation.")] = 0.1,
    test_share: Annotated[float, Option(help="The share held for testing.")] = 0.1,
    overwrite: Overwrite = False,
    units: Annotated[
        str | None, Option(help="Such as g or m/s, for files that state none.")
    ] = None,
    flatfile: Annotated[Path | None, _motion("a table of earthquakes and sites.")] = None,
    dt: Annotated[float | None, _motion("the step in s, for files that state none.")] = None,
    first_horizontal: Annotated[bool | None, _motion("keep one component a recording.")] = None,
    seed: Annotated[int | None, _motion("draws other splits.")] = None,
    workers: Annotated[int | None, _motion("processes to use; by default one a core.")] = None,
    network: Annotated[
        bool | None, _network("its lists are in SAC headers or SeisBench's files.")
    ] = None,
    stations: Annotated[Path | None, _network("StationXML, or a table of stations.")] = None,
    events: Annotated[Path | None, _network("QuakeML, or a table of earthquakes.")] = None,
    picks: Annotated[Path | None, _network("a table of arrivals.")] = None,
    leave_out: Annotated[list[str] | None, _network("stations not to train on, as A,B.")] = None,
    window: Annotated[tuple[float, float] | None, _network("seconds from the origin.")] = None,
    rate: Annotated[float | None, _network("samples a second.")] = None,
    components: Annotated[int | None, _network("1 keeps only the verticals.")] = None,
    band: Annotated[tuple[float, float] | None, _network("the filter's corners in Hz.")] = None,
    channel: Annotated[str | None, _network("the channels to use, such as 'HH?'.")] = None,
    clip_counts: Annotated[float | None, _network("the count at which a trace is clipped.")] = None,
) -> None:
    """Make a training dataset from your own recordings.

    With --network, --stations or --events it is a network's, for wavefields, and its window, rate
    and band come from the data unless given. Otherwise it is strong motion.
    """
    given = {name: value for name, value in context.params.items() if value not in (None, ())}
    if any(source.glob("waveforms*.hdf5")):  # SeisBench's format
        given["network"] = True
    if leave_out:
        given["leave_out"] = ",".join(leave_out).split(",")
    of_records, of_network = (
        [o.name for o in context.command.params if o.name in given and kind in str(vars(o)["help"])]
        for kind in ("Strong motion:", "Network:")
    )
    if of_network:
        given = {"stations": None, "events": None} | given
        given.pop("network", None)
    if of_network and of_records:
        raise ValueError(f"`{of_records[0]}` is for strong motion, not for a network.")
    make = gm_pipelines.prepare_network if of_network else gm_pipelines.prepare_records
    echo(make(given.pop("source"), **given))
