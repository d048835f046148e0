"""Pictures of one gather: a record section, a map of peak motion and an animation."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import to_kilometres

GENERATED, RECORDED, OTHER = "#1f5fa8", "#222222", "#d9730d"
P_COLOUR, S_COLOUR = "tab:red", "tab:green"
_MOST_WIGGLES = 120
_MOST_LABELS = 30
_MOST_FRAMES, _FRAMES_A_SECOND = 150, 12


def plain(text: str) -> str:
    """Users' text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def draw_wiggles(axes: Axes, gather: Gather, levels: Array, height: float, colour: str) -> None:
    """Each trace at its level, scaled to its own peak."""
    times = gather.start + gather.dt * np.arange(gather.waveforms.shape[1])
    scaled = gather.waveforms / np.abs(gather.waveforms).max(axis=1, keepdims=True)
    lines = [np.c_[times, level + height * x] for level, x in zip(levels, scaled, strict=True)]
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.55))
    axes.autoscale()
    axes.set(xlim=(times[0], times[-1]), xlabel="Time after the origin (s)")


def along_line(receivers: Array) -> Array | None:
    """Kilometres from the first receiver, if three or more lie on one straight line."""
    sites = to_kilometres(receivers, receivers[0])
    direction = sites[np.hypot(*sites.T).argmax()]
    if len(sites) < 3 or not (length := np.hypot(*direction)):
        return None
    aside = sites @ [direction[1], -direction[0]] / length
    return sites @ direction / length if np.abs(aside).max() < 0.01 * length else None


def _title(gather: Gather) -> str:
    source = gather.source
    place = f"{source.latitude:.4f}, {source.longitude:.4f}"
    return f"M {source.magnitude:g} at {place}, {source.depth_km:g} km deep"


def record_section(gather: Gather) -> Figure:
    """Traces by position along a line of receivers, or else by distance, with P and S times."""
    along = along_line(gather.receivers)
    levels = gather.distances_km if along is None else along
    picked = np.linspace(0, len(gather) - 1, min(len(gather), _MOST_WIGGLES)).round().astype(int)
    shown = np.argsort(levels)[picked]
    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    height = max(np.ptp(levels), 0.1) / np.clip(len(shown), 20, 60)
    draw_wiggles(axes, gather.select(shown), levels[shown], height, GENERATED)
    for times, colour in ((gather.p_times, P_COLOUR), (gather.s_times, S_COLOUR)):
        axes.plot(times[shown], levels[shown], "|" if along is None else "-", color=colour, lw=0.7)
    if len(gather) <= _MOST_LABELS and along is None:
        labelled = -np.inf
        for level, name in zip(levels[shown], gather.stations[shown], strict=True):
            if level - labelled > 0.4 * height:  # or the names would overprint
                axes.text(gather.end, labelled := level, f" {plain(name)}", fontsize=7, va="center")
    share = f"{len(shown)} of {len(gather):,} traces, " * (len(shown) < len(gather))
    axes.set_title(f"{_title(gather)}; {share}each scaled to its peak", fontsize=10)
    axes.set_ylabel("Hypocentral distance (km)" if along is None else "Along the line (km)")
    return figure


def _map(gather: Gather, values: Array, label: str, **colours: Any) -> tuple[Figure, Any]:
    """Cells for a grid of receivers, or else dots."""
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    axes, (latitude, longitude) = figure.subplots(), gather.source.epicentre
    north = gather.receivers[:, 0]
    east = longitude + (gather.receivers[:, 1] - longitude + 180) % 360 - 180
    rows, columns = np.unique(north), np.unique(east)
    grid = np.stack(np.meshgrid(north[:: len(columns)], east[: len(columns)], indexing="ij"), -1)
    marks: Any
    if min(len(rows), len(columns)) > 1 and np.array_equal(grid.reshape(-1, 2), np.c_[north, east]):
        marks = axes.pcolormesh(
            grid[..., 1], grid[..., 0], values.reshape(grid.shape[:2]), **colours
        )
    else:
        size, edge = np.clip(20_000 / len(gather), 2, 110), 0.4 * (len(gather) < 500)
        marks = axes.scatter(
            east, north, size, values, edgecolors="0.3", linewidths=edge, **colours
        )
    axes.plot(longitude, latitude, "*", markersize=15, color="white", markeredgecolor="black")
    axes.set_aspect(1 / np.cos(np.radians(latitude)), adjustable="datalim")
    axes.ticklabel_format(useOffset=False)
    axes.set(xlabel="Longitude (°)", ylabel="Latitude (°)", title=_title(gather))
    figure.colorbar(marks, label=plain(label))
    return figure, marks


def peak_map(gather: Gather) -> Figure:
    peaks = np.abs(gather.waveforms).max(axis=1)
    return _map(
        gather, peaks, f"Peak vertical motion ({gather.units})", norm=LogNorm(), cmap="magma_r"
    )[0]


def shaking_map(gather: Gather, values: Array, label: str, shares: bool = False) -> Figure:
    """Levels of shaking at the receivers or, with `shares`, probabilities."""
    return _map(
        gather, values, label, norm=Normalize(0, 1) if shares else LogNorm(), cmap="magma_r"
    )[0]


def write_animation(gather: Gather, path: Path) -> None:
    """A GIF of the motion on the map, from the origin time on."""
    largest = float(np.abs(gather.waveforms).max())
    norm = SymLogNorm(0.02 * largest, vmin=-largest, vmax=largest)
    figure, marks = _map(
        gather,
        gather.waveforms[:, 0],
        f"Vertical motion ({gather.units})",
        norm=norm,
        cmap="RdBu_r",
    )
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the layout is the slow part, and does not change

    def show(sample: int) -> list[Any]:
        marks.set_array(gather.waveforms[:, sample].reshape(marks.get_array().shape))
        marks.axes.set_title(f"{_title(gather)}: {gather.start + sample * gather.dt:5.2f} s")
        return []

    step = max(round(gather.end / gather.dt / _MOST_FRAMES), 1)
    samples = range(round(-gather.start / gather.dt), gather.waveforms.shape[1], step)
    FuncAnimation(figure, show, samples).save(path, PillowWriter(_FRAMES_A_SECOND), dpi=70)
