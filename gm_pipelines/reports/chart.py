"""Line charts, drawn by matplotlib or written straight to SVG.

A report holds hundreds of small charts, which matplotlib would take minutes to lay out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines.physics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND_COLOUR, GRID_COLOUR, TEXT_COLOUR = "#eef2f7", "#d5dae1", "#1c2430"
# The page's width in SVG units, and the room round a chart for its text.
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 900, 46, 12, 22, 36
_LABEL_INCHES = 0.22

Corner = Literal["upper right", "lower right", "lower left"]


class Line(NamedTuple):
    """Each label appears once in the legend. `style` is "-", "--", or "." for points alone."""

    x: Array
    y: Array
    colour: str
    width: float = 0.7
    label: str = ""
    style: str = "-"


class Axis(NamedTuple):
    low: float
    high: float
    log: bool = False

    @classmethod
    def spanning(cls, values: Sequence[Array], log: bool = False, margin: float = 0.0) -> "Axis":
        scaled = np.log(np.concatenate(values)) if log else np.concatenate(values)
        room = margin * np.ptp(scaled) if np.ptp(scaled) else 0.5
        ends = np.array([scaled.min() - room, scaled.max() + room])
        low, high = np.exp(ends) if log else ends
        return cls(low, high, log)

    @property
    def ticks(self) -> list[float]:
        low, high = self.low, self.high
        if self.log:
            steps = (1,) if high > 2000 * low else (1, 3) if high > 30 * low else (1, 2, 5)
            ticks = (step * 10.0**power for power in range(-9, 9) for step in steps)
            return [tick for tick in ticks if 0.999 * low <= tick <= 1.001 * high]
        rough = (high - low) / (5 if low == -high else 6)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough)
        first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        return [n * step for n in range(first, last + 1)]

    def share(self, values: ArrayLike) -> Array:
        """How far along the axis each value lies."""
        scale = np.log if self.log else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))


@dataclass(frozen=True)
class Chart:
    """`title` names what the vertical axis shows, with its unit. `band` is shaded."""

    title: str
    x_label: str
    lines: Sequence[Line]
    x: Axis
    y: Axis
    band: tuple[float, float] | None = None
    legend: Corner = "upper right"

    @classmethod
    def around(cls, title: str, x_label: str, lines: Sequence[Line], log: bool = False) -> "Chart":
        """With axes that hold every line."""
        x = Axis.spanning([line.x for line in lines], log, 0.015)
        y = Axis.spanning([line.y for line in lines], log, 0.06)
        return cls(title, x_label, lines, x, y, legend="lower left" if log else "lower right")

    @property
    def labelled(self) -> list[Line]:
        return list({line.label: line for line in self.lines if line.label}.values())

    def draw(self, axes: "Axes") -> None:
        from matplotlib.ticker import FixedLocator, NullLocator

        # Ticks are slow to make and to change, so they are styled first and made when drawn.
        axes.tick_params(labelsize=8, length=0, gridOn=True, grid_color=GRID_COLOUR, grid_lw=0.5)
        for name, axis, own in (("x", self.x, axes.xaxis), ("y", self.y, axes.yaxis)):
            axes.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}lim": axis[:2]})
            own.set(major_locator=FixedLocator(axis.ticks), minor_locator=NullLocator())
            own.set_major_formatter(lambda tick, _: f"{tick:g}")
        # A fixed place spares matplotlib from measuring every tick label again.
        axes.set_title(self.title, loc="left", y=1.0, size=9, parse_math=False)
        axes.set_xlabel(self.x_label, size=8)
        axes.xaxis.set_label_coords(0.5, -_LABEL_INCHES * axes.figure.dpi / axes.bbox.height)
        axes.yaxis.set_label_coords(0, 0.5)
        if self.band:
            axes.axvspan(*self.band, color=BAND_COLOUR, zorder=0)
        drawn = {
            line.label: axes.plot(*line[:2], line.style, color=line.colour, lw=line.width)[0]
            for line in self.lines
        }
        if labels := [line.label for line in self.labelled]:
            handles = [drawn[label] for label in labels]
            axes.legend(handles, labels, loc=self.legend, fontsize=8, frameon=False)


def to_svg(rows: Sequence[Sequence[Chart]], height: int) -> bytes:
    """Rows of charts across the page, each row `height` high."""
    width = _WIDTH // max(map(len, rows))
    cells = "".join(
        f'<g transform="translate({column * width + _LEFT} {row * height + _TOP})">'
        f"{''.join(_svg_chart(chart, width - _LEFT - _RIGHT, height - _TOP - _BOTTOM))}</g>"
        for row, charts in enumerate(rows)
        for column, chart in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height * len(rows)}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="11" fill="{TEXT_COLOUR}">'
        f"{cells}</svg>"
    ).encode()


def _svg_chart(chart: Chart, width: int, height: int) -> Iterator[str]:
    if chart.band:
        left, right = width * chart.x.share(chart.band)
        yield f'<path d="M{left:.1f} 0H{right:.1f}V{height}H{left:.1f}" fill="{BAND_COLOUR}"/>'
    for tick, x in zip(chart.x.ticks, width * chart.x.share(chart.x.ticks), strict=True):
        yield f'<path d="M{x:.1f} 0V{height}" stroke="{GRID_COLOUR}" stroke-width=".6"/>'
        yield _text(f"{tick:g}", x, height + 13, "middle")
    for tick, y in zip(chart.y.ticks, height * (1 - chart.y.share(chart.y.ticks)), strict=True):
        yield f'<path d="M0 {y:.1f}H{width}" stroke="{GRID_COLOUR}" stroke-width=".6"/>'
        yield _text(f"{tick:g}", -4, y + 4, "end")
    # A nested image clips its lines. Whole tenths of a unit make the shortest path.
    yield f'<svg width="{width}" height="{height}"><g transform="scale(.1)" fill="none">'
    for line in chart.lines:
        places = [width * chart.x.share(line.x), height * (1 - chart.y.share(line.y))]
        steps = np.diff(np.rint(10 * np.column_stack(places)).astype(int), axis=0, prepend=0)
        path = "m" + " ".join(map(str, steps.ravel().tolist()))
        if line.style == ".":
            path = "".join(f"m{x} {y}h0" for x, y in steps.tolist())
        yield f'<path d="{path}" {_stroke(line, 10)} stroke-linejoin="round"/>'
    yield "</g></svg>"
    top = 12 if "upper" in chart.legend else height - 14 * len(chart.labelled) + 4
    start, words, anchor = (
        (6, 33, "start") if "left" in chart.legend else (width - 28, width - 33, "end")
    )
    for row, line in enumerate(chart.labelled):
        sample = "m11 0h0" if line.style == "." else "h22"
        yield f'<path d="M{start} {top + 14 * row}{sample}" {_stroke(line, 1)}/>'
        yield _text(line.label, words, top + 14 * row + 4, anchor)
    yield f'<rect width="{width}" height="{height}" fill="none" stroke="#5b6573"/>'
    yield f'<text y="-7" font-size="12.5">{escape(chart.title)}</text>'
    yield _text(chart.x_label, width / 2, height + 28, "middle")


def _stroke(line: Line, scale: int) -> str:
    styles = {"--": f' stroke-dasharray="{6 * scale} {3 * scale}"', ".": ' stroke-linecap="round"'}
    return (
        f'stroke="{line.colour}" stroke-width="{scale * line.width:g}"{styles.get(line.style, "")}'
    )


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
