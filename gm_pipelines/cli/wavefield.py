"""`gm-pipelines wavefield`."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

if TYPE_CHECKING:
    from gm_pipelines.physics.arrays import Array

DEFAULT_MODEL = "wavefield-campi-flegrei"

Line = tuple[float, float, float, float, int]
Grid = tuple[float, float, float, float, int, int]


def wavefield(
    source: Annotated[
        tuple[float, float, float, float],
        Option(metavar="LAT LON DEPTH_KM MAGNITUDE", help="The earthquake."),
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the files go.")] = Path("wavefield"),
    receiver: Annotated[
        list[str] | None,
        Option(metavar="LAT,LON", help="A receiver; repeat for more. By default, the stations."),
    ] = None,
    receivers: Annotated[
        Path | None, Option(metavar="FILE", help="A table of receivers, or StationXML.")
    ] = None,
    line: Annotated[
        Line | None, Option(metavar="LAT LON LAT LON COUNT", help="Receivers between two ends.")
    ] = None,
    grid: Annotated[
        Grid | None,
        Option(metavar="LAT LON LAT LON ROWS COLUMNS", help="Receivers between two corners."),
    ] = None,
    num_realisations: Annotated[
        int, Option("-n", "--num-realisations", metavar="N", help="Realisations of the source.")
    ] = 1,
    seed: Annotated[int | None, Option(metavar="N", help="By default a new one.")] = None,
    format: Annotated[str, Option(metavar="mseed|sac", help="The waveform files.")] = "mseed",
    origin_time: Annotated[
        str, Option(metavar="TIME", help="The origin time that the files carry, in UTC.")
    ] = "2000-01-01T00:00:00",
    animation: Annotated[bool, Option("--animation", help="Also write animation.gif.")] = False,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Allow what lies outside the training data.")
    ] = False,
    model: Annotated[
        str, Option(metavar="NAME", help="A bundled checkpoint, a folder or a Hub id.")
    ] = DEFAULT_MODEL,
    steps: Annotated[
        int | None, Option(metavar="N", help="Noise levels. By default, the checkpoint's.")
    ] = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Variety of shape and phase; 1 is all of it.")
    ] = None,
    peak_spread: Annotated[
        float, Option(metavar="FACTOR", help="Scales the scatter of peaks; 0 gives medians.")
    ] = 1.0,
    site_spread: Annotated[
        float, Option(metavar="FACTOR", help="1 also draws the amplification of unknown sites.")
    ] = 0.0,
    phase_retrieval: Annotated[
        str, Option(metavar="METHOD", help="prm, prm-thorough or griffin-lim.")
    ] = "prm",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace earlier output in that folder.")
    ] = False,
) -> None:
    """Generate an earthquake's waveforms across a local network, with a section and a map."""
    from gm_pipelines import limits
    from gm_pipelines.io.atomic import staged_folder
    from gm_pipelines.io.network.export import FORMATS
    from gm_pipelines.io.network.tables import parse_time
    from gm_pipelines.physics.source import MAX_REALISATIONS, Source

    earthquake, origin = Source(*source), parse_time(origin_time)
    positions, names = _receivers(receiver, receivers, line, grid)
    limits.count("`num_realisations`", num_realisations, MAX_REALISATIONS)
    seed = secrets.randbelow(2**31) if seed is None else seed
    limits.within("`seed`", seed, (0, 2**63 - 1))
    if format.lower() not in FORMATS:
        raise ValueError(f"--format is {' or '.join(FORMATS)}, not {format!r}.")

    with staged_folder(out, overwrite) as folder:
        import torch

        from gm_pipelines.wavefield.folder import write_wavefield
        from gm_pipelines.wavefield.pipeline import WavefieldPipeline

        pipe = WavefieldPipeline.from_pretrained(model)
        if positions is None:
            positions, names = pipe.prior.covered.stations_near(earthquake)
        output: Any = pipe(
            earthquake,
            positions,
            num_realisations=num_realisations,
            names=names,
            extrapolate=extrapolate,
            phase_retrieval=phase_retrieval,
            temperature=temperature,
            peak_spread=peak_spread,
            site_spread=site_spread,
            num_inference_steps=steps,
            generator=torch.Generator().manual_seed(seed),
        )
        write_wavefield(output, folder, origin, format.lower(), animation)
    traces = len(positions) * num_realisations
    echo(f"Wrote {traces:,} vertical traces in {output.units} to {out}, with seed {seed}.")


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
