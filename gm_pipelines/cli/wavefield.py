"""`gm-pipelines wavefield`."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, echo

from gm_pipelines.cli.options import Device, Overwrite, text
from gm_pipelines.wavefield import DEFAULT_MODEL

if TYPE_CHECKING:
    from gm_pipelines.physics.arrays import Array

Line = tuple[float, float, float, float, int]
Grid = tuple[float, float, float, float, int, int]


def wavefield(
    source: Annotated[
        tuple[float, float, float, float], text("LAT LON DEPTH_KM MAGNITUDE", "The earthquake.")
    ],
    out: Annotated[Path, text("FOLDER", "Where the files go.")] = Path("wavefield"),
    receiver: Annotated[
        list[str] | None, text("LAT,LON", "A receiver; repeat for more. By default, the stations.")
    ] = None,
    receivers: Annotated[Path | None, text("FILE", "A table of receivers, or StationXML.")] = None,
    line: Annotated[
        Line | None, text("LAT LON LAT LON COUNT", "Receivers between two ends.")
    ] = None,
    grid: Annotated[
        Grid | None, text("LAT LON LAT LON ROWS COLUMNS", "Receivers between two corners.")
    ] = None,
    num_realisations: Annotated[
        int, text("N", "Realisations of the source.", "-n", "--num-realisations")
    ] = 1,
    components: Annotated[int, text("1|3", "The vertical, or Z, N and E.")] = 1,
    seed: Annotated[int | None, text("N", "By default a new one.")] = None,
    format: Annotated[str, text("mseed|sac", "The waveform files.")] = "mseed",
    origin_time: Annotated[
        str, text("TIME", "The origin time that the files carry, in UTC.")
    ] = "2000-01-01T00:00:00",
    animation: Annotated[bool, Option("--animation", help="Also write animation.gif.")] = False,
    periods: Annotated[
        list[float] | None,
        text(
            "SECONDS", "Of Sa; repeat for more. By default 0.1, 0.3 and 1.", "--period", "--periods"
        ),
    ] = None,
    percentiles: Annotated[
        list[float] | None,
        text(
            "P", "To map; repeat for more. By default 50 and 84.", "--percentile", "--percentiles"
        ),
    ] = None,
    exceed: Annotated[
        list[str] | None,
        text("MEASURE=LEVEL", "Map how often it is exceeded, as PGV=0.01 (m/s) or PGA=0.5 (m/s2)."),
    ] = None,
    median: Annotated[
        bool, Option("--median", help="The median earthquake, in place of a draw.")
    ] = False,
    peak_spread: Annotated[float, text("FACTOR", "Scales the scatter of peaks.")] = 1.0,
    site_spread: Annotated[float, text("FACTOR", "Scales the variety of unknown sites.")] = 1.0,
    temperature: Annotated[float, text("FACTOR", "Scales the variety of spectrograms.")] = 1.0,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Allow what lies outside the training data.")
    ] = False,
    model: Annotated[
        str, text("NAME", "A bundled checkpoint, a folder or a Hub id.")
    ] = DEFAULT_MODEL,
    num_inference_steps: Annotated[
        int | None, text("N", "Noise levels. By default, the checkpoint's.", "--steps")
    ] = None,
    phase_retrieval: Annotated[str, text("METHOD", "prm, prm-thorough or griffin-lim.")] = "prm",
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Generate an earthquake's waveforms across a local network, with maps of its shaking."""
    from gm_pipelines import limits
    from gm_pipelines.physics.source import MAX_REALISATIONS, Source

    earthquake, levels = Source(*source), dict(map(_level, exceed or ()))
    if len(levels) < len(exceed or ()):
        raise ValueError("`exceed` takes one level for each measure.")
    positions, names = _receivers(receiver, receivers, line, grid)
    limits.count("`num_realisations`", num_realisations, MAX_REALISATIONS)
    seed = secrets.randbelow(2**31) if seed is None else seed

    from gm_pipelines.wavefield.folder import generate_wavefield

    output = generate_wavefield(
        earthquake,
        positions,
        out,
        seed=seed,
        format=format,
        origin_time=origin_time,
        animation=animation,
        periods=periods or None,
        percentiles=percentiles or None,
        exceed=levels,
        model=model,
        device=device,
        overwrite=overwrite,
        names=names,
        num_realisations=num_realisations,
        components=components,
        median=median,
        peak_spread=peak_spread,
        site_spread=site_spread,
        temperature=temperature,
        extrapolate=extrapolate,
        num_inference_steps=num_inference_steps,
        phase_retrieval=phase_retrieval,
    )
    traces, kind = (
        len(output.names) * num_realisations,
        "vertical" if components == 1 else "three-component",
    )
    echo(f"Wrote {traces:,} {kind} traces in {output.units} to {out}, with seed {seed}.")


def _level(typed: str) -> tuple[str, float]:
    measure, _, level = typed.partition("=")
    try:
        return measure, float(level)
    except ValueError:
        raise ValueError(
            f"`exceed` is a measure and a level, as PGV=0.01, not {typed!r}."
        ) from None


def _receivers(
    points: list[str] | None, table: Path | None, line: Line | None, grid: Grid | None
) -> "tuple[Array | None, list[str] | None]":
    from gm_pipelines.io.network.stations import read_receivers
    from gm_pipelines.physics.geography import checked_positions, receiver_grid, receiver_line

    if sum(map(bool, (points, table, line, grid))) > 1:
        raise ValueError("Give only one of --receiver, --receivers, --line and --grid.")
    if table:
        return read_receivers(table)
    if line:
        return receiver_line(line[:2], line[2:4], line[4]), None
    if grid:
        return receiver_grid(grid[:2], grid[2:4], *grid[4:]), None
    return checked_positions([point.split(",") for point in points]) if points else None, None
