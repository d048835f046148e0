"""Line charts, drawn by matplotlib or written straight to SVG.

A report holds hundreds of small charts, which matplotlib would take minutes to lay out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from gm_pipelines.physics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND_COLOUR, GRID_COLOUR, TEXT_COLOUR = "#eef2f7", "#d5dae1", "#1c2430"
# The page's width in SVG units, and the room round a chart for its text.
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 900, 46, 12, 22, 36


@dataclass(frozen=True)
class Line:
    """Lines with a label appear in the legend."""

    x: Array
    y: Array
    colour: str
    width: float = 0.7
    label: str = ""
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    """`title` names what the vertical axis shows, with its unit. `band` is shaded."""

    title: str
    x_label: str
    lines: Sequence[Line]
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    log_x: bool = False
    band: tuple[float, float] | None = None
    legend_at_top: bool = True

    @property
    def x_ticks(self) -> list[float]:
        if not self.log_x:
            return _round_numbers(*self.x_range, 6)
        low, high = self.x_range
        ticks = (step * 10.0**power for power in range(-3, 3) for step in (1, 3))
        return [tick for tick in ticks if 0.999 * low <= tick <= 1.001 * high]

    @property
    def y_ticks(self) -> list[float]:
        low, high = self.y_range
        return _round_numbers(low, high, 5 if low == -high else 7)

    def draw(self, axes: "Axes") -> None:
        if self.log_x:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set(xlim=self.x_range, ylim=self.y_range)
        axes.set_xticks(self.x_ticks, [f"{tick:g}" for tick in self.x_ticks])
        axes.set_yticks(self.y_ticks, [f"{tick:g}" for tick in self.y_ticks])
        axes.grid(color=GRID_COLOUR, linewidth=0.5)
        axes.tick_params(labelsize=8, length=0)
        # Fixed places spare matplotlib from measuring every tick label twice more.
        axes.set_title(self.title, loc="left", y=1.0, size=9, parse_math=False)
        below: dict[str, Any] = {
            "xytext": (0, -15),
            "textcoords": "offset points",
            "ha": "center",
            "va": "top",
        }
        axes.annotate(self.x_label, (0.5, 0), xycoords="axes fraction", size=8, **below)
        if self.band:
            axes.axvspan(*self.band, color=BAND_COLOUR, zorder=0)
        for line in self.lines:
            style = "--" if line.dashed else "-"
            axes.plot(line.x, line.y, style, color=line.colour, lw=line.width, label=line.label)
        if any(line.label for line in self.lines):
            corner: Any = "upper right" if self.legend_at_top else "lower right"
            axes.legend(loc=corner, fontsize=8, frameon=False)


def to_svg(charts: Sequence[Chart], height: int) -> bytes:
    """The charts side by side, across the page."""
    width = _WIDTH // len(charts)
    cells = "".join(
        f'<g transform="translate({index * width + _LEFT} {_TOP})">'
        f"{_svg_chart(chart, width - _LEFT - _RIGHT, height - _TOP - _BOTTOM)}</g>"
        for index, chart in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="11" fill="{TEXT_COLOUR}">'
        f"{cells}</svg>"
    ).encode()


def _svg_chart(chart: Chart, width: int, height: int) -> str:
    def across(x: Array | Sequence[float]) -> Array:
        scale = np.log if chart.log_x else np.asarray
        left, right = scale(chart.x_range)
        return (scale(x) - left) / (right - left) * width

    def down(y: Array | Sequence[float]) -> Array:
        bottom, top = chart.y_range
        return (top - np.asarray(y)) / (top - bottom) * height

    parts = []
    if chart.band:
        left, right = across(chart.band)
        parts.append(
            f'<path d="M{left:.1f} 0H{right:.1f}V{height}H{left:.1f}" fill="{BAND_COLOUR}"/>'
        )
    for tick, x in zip(chart.x_ticks, across(chart.x_ticks), strict=True):
        parts.append(f'<path d="M{x:.1f} 0V{height}" stroke="{GRID_COLOUR}" stroke-width=".6"/>')
        parts.append(_text(f"{tick:g}", x, height + 13, "middle"))
    for tick, y in zip(chart.y_ticks, down(chart.y_ticks), strict=True):
        parts.append(f'<path d="M0 {y:.1f}H{width}" stroke="{GRID_COLOUR}" stroke-width=".6"/>')
        parts.append(_text(f"{tick:g}", -4, y + 4, "end"))
    # A nested image clips its lines. Whole tenths of a unit make the shortest path.
    parts.append(f'<svg width="{width}" height="{height}"><g transform="scale(.1)" fill="none">')
    for line in chart.lines:
        points = np.rint(10 * np.column_stack([across(line.x), down(line.y)])).astype(int)
        steps = " ".join(map(str, np.diff(points, axis=0, prepend=0).ravel().tolist()))
        parts.append(f'<path d="m{steps}" {_stroke(line, 10)} stroke-linejoin="round"/>')
    parts.append("</g></svg>")
    labelled = [line for line in chart.lines if line.label]
    for row, line in enumerate(labelled):
        y = 14 * row + (12 if chart.legend_at_top else height - 14 * len(labelled) + 4)
        parts.append(f'<path d="M{width - 28} {y}h22" {_stroke(line, 1)}/>')
        parts.append(_text(line.label, width - 33, y + 4, "end"))
    parts.append(f'<rect width="{width}" height="{height}" fill="none" stroke="#5b6573"/>')
    parts.append(f'<text y="-7" font-size="12.5">{escape(chart.title)}</text>')
    parts.append(_text(chart.x_label, width / 2, height + 28, "middle"))
    return "".join(parts)


def _stroke(line: Line, scale: int) -> str:
    dashes = f' stroke-dasharray="{6 * scale} {3 * scale}"' if line.dashed else ""
    return f'stroke="{line.colour}" stroke-width="{scale * line.width:g}"{dashes}'


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough)
    return [n * step for n in range(math.ceil(low / step - 1e-9), int(high / step + 1e-9) + 1)]
