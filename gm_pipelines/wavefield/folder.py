"""A wavefield as a folder: waveforms, tables of the receivers and their shaking, and pictures."""

import json
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from obspy import UTCDateTime

from gm_pipelines import __version__, limits
from gm_pipelines.diffusion.devices import choose_device
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.network.export import FORMATS, write_gather, write_station_xml
from gm_pipelines.io.network.tables import parse_time
from gm_pipelines.io.tables import write_csv
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import checked_positions
from gm_pipelines.physics.source import Source
from gm_pipelines.wavefield import DEFAULT_MODEL, figures
from gm_pipelines.wavefield.output import WavefieldOutput
from gm_pipelines.wavefield.pipeline import WavefieldPipeline
from gm_pipelines.wavefield.shaking import Shaking, is_physical, measure_names

_PERCENTILES = (50.0, 84.0)
_TRACES_FOR_A_GPU = 1000  # fewer take the CPU about as long as a GPU takes to start
_PERIODS = (0.1, 0.3, 1.0)  # s, as far as the model's band allows


def generate_wavefield(
    source: Source,
    receivers: ArrayLike | None = None,
    out: str | Path = "wavefield",
    *,
    seed: int | None = None,
    format: str = "mseed",
    origin_time: str = "2000-01-01T00:00:00",
    animation: bool = False,
    periods: Sequence[float] | None = None,
    percentiles: Sequence[float] | None = None,
    exceed: Mapping[str, float] | None = None,
    model: str | Path | WavefieldPipeline = DEFAULT_MODEL,
    device: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> WavefieldOutput:
    """Call the pipeline with `options`, and write the folder `out`.

    Without `receivers` it takes the model's stations. `periods` are those of Sa. Several
    realisations give maps of `percentiles`, and of how often a measure is above its level in
    `exceed`, such as {"PGV": 0.01}.
    """
    origin, levels = parse_time(origin_time), dict(exceed or {})
    seed = secrets.randbelow(2**31) if seed is None else seed
    limits.within("`seed`", seed, (0, 2**63 - 1))
    if format.lower() not in FORMATS:
        raise ValueError(f"`format` is {' or '.join(FORMATS)}, not {format!r}.")
    for percent in percentiles or ():
        limits.within("Each of `percentiles`", percent, (0, 100))
    if (levels or percentiles) and (options.get("num_realisations") or 1) < 2:
        field = "exceed" if levels else "percentiles"
        raise ValueError(f"`{field}` is taken over several realisations: give `num_realisations`.")
    inputs = [] if isinstance(model, WavefieldPipeline) else [model]
    with reading(inputs), staged_folder(out, overwrite) as folder:
        pipe = (
            model
            if isinstance(model, WavefieldPipeline)
            else WavefieldPipeline.from_pretrained(model)
        )
        band, units = pipe.prior.axis.band, pipe.prior.config.units
        with_shaking = is_physical(units) or periods or levels or percentiles
        periods = [p for p in _PERIODS if p * band[0] <= 1] if periods is None else periods
        if with_shaking:  # refuse before the slow part
            known = Shaking(dict.fromkeys(measure_names(units, band, periods), np.ones(1)), "")
            for measure, level in levels.items():
                known.exceedance(measure, level)
        if receivers is None:
            receivers, options["names"] = pipe.prior.covered.stations_near(source)
        if device or pipe is not model:  # a loaded pipeline stays where it is, unless told
            traces = len(checked_positions(receivers)) * (options.get("num_realisations") or 1)
            pipe.to(choose_device(device or "auto", pays=traces >= _TRACES_FOR_A_GPU))
        output: Any = pipe(
            source, receivers, generator=torch.Generator().manual_seed(seed), **options
        )
        _write_request(folder / "request.json", source, seed, pipe, options)
        _write_waveforms(output, folder, origin, format.lower())
        if with_shaking:
            _write_shaking(
                output, output.shaking(periods), folder, percentiles or _PERCENTILES, levels
            )
        first = output.gather()
        figures.record_section(first).savefig(folder / "record_section.png", dpi=130)
        figures.peak_map(first).savefig(folder / "peak_map.png", dpi=130)
        if animation:
            figures.write_animation(first, folder / "animation.gif")
    return output


def _write_request(
    path: Path, source: Source, seed: int, pipe: WavefieldPipeline, options: Mapping[str, Any]
) -> None:
    """All that repeats the run, with the receivers of their own table."""
    plain = {name: x for name, x in options.items() if isinstance(x, bool | int | float | str)}
    model = {"name": Path(pipe.name_or_path or "").name, "sha256": pipe.fingerprint()}
    request = {"version": __version__, "model": model, "source": vars(source), "seed": seed}
    path.write_text(json.dumps(request | {"options": plain}, indent=2) + "\n", "utf-8")


def _write_table(path: Path, names: Sequence[str], columns: Mapping[str, Array]) -> None:
    rows = zip(names, *columns.values(), strict=True)
    write_csv(path, ["network", "station", *columns], ([*name.split("."), *x] for name, *x in rows))


def _positions(output: WavefieldOutput) -> dict[str, Array]:
    return {"latitude": output.receivers[:, 0], "longitude": output.receivers[:, 1]}


def _write_waveforms(
    output: WavefieldOutput, folder: Path, origin: UTCDateTime, format: str
) -> None:
    count, first = len(output.realisations), output.gather()
    columns = _positions(output) | {
        "distance (km)": first.distances_km,
        "P time (s)": first.p_times,
    }
    columns["S time (s)"] = first.s_times
    peak = "peak" if output.components == 1 else "vertical peak"
    for i in range(count):
        suffix = f"-{i + 1:0{len(str(count))}d}" if count > 1 else ""
        gather = output.gather(i)
        write_gather(gather, origin, folder / f"wavefield{suffix}", format)
        columns[f"{peak}{suffix} ({output.units})"] = np.abs(gather.waveforms).max(axis=1)
    if format == "mseed":
        write_station_xml(first, folder / "stations.xml")
    _write_table(folder / "receivers.csv", output.names, columns)


def _write_shaking(
    output: WavefieldOutput,
    shaking: Shaking,
    folder: Path,
    percentiles: Sequence[float],
    levels: Mapping[str, float],
) -> None:
    count, first = len(output.realisations), output.gather()
    labels = {name: f"{shaking.direction} {name} ({shaking.unit(name)})" for name in shaking.values}
    columns = {"realisation": np.arange(1, count + 1).repeat(len(output.names))}
    columns |= {label: shaking[name].ravel() for name, label in labels.items()}
    _write_table(folder / "shaking.csv", output.names * count, columns)
    if count == 1:
        return
    (folder / "maps").mkdir()
    statistics = _positions(output)

    def add(file: str, label: str, values: Array, shares: bool = False) -> None:
        statistics[label] = values
        file = file.replace("(", "_").replace(")", "")
        figures.shaking_map(first, values, label, shares).savefig(
            folder / "maps" / f"{file}.png", dpi=110
        )

    for name, label in labels.items():
        for percent in percentiles:
            add(
                f"{name}_p{percent:g}",
                f"{label}, percentile {percent:g}",
                shaking.percentile(name, percent),
            )
    for measure, level in levels.items():
        name = shaking.named(measure)
        add(
            f"{name}_over_{level:g}",
            f"{labels[name]}, share over {level:g}",
            shaking.exceedance(name, level),
            True,
        )
    _write_table(folder / "shaking_statistics.csv", output.names, statistics)
