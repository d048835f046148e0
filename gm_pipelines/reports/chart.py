"""Line charts, drawn by matplotlib or laid out as plain marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines.physics.arrays import Array
from gm_pipelines.reports.marks import Label, Panel, Stroke, as_svg

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND_COLOUR, GRID_COLOUR = "#eef2f7", "#d5dae1"
# The page's width in SVG units, and the room round a chart for its text.
WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 900, 46, 12, 22, 36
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

    def panel(self, left: int, top: int, width: int, height: int) -> Panel:
        """The chart with its text, in this part of a page."""
        width, height = width - _LEFT - _RIGHT, height - _TOP - _BOTTOM

        strokes, labels = [], []
        if self.band:
            first, last = width * self.x.share(self.band)
            corners = np.array([(first, 0), (last, 0), (last, height), (first, height)])
            strokes.append(Stroke(corners, BAND_COLOUR, style="fill"))
        for tick, x in zip(self.x.ticks, width * self.x.share(self.x.ticks), strict=True):
            strokes.append(Stroke(np.array([(x, 0), (x, height)]), GRID_COLOUR))
            labels.append(Label(f"{tick:g}", x, height + 13, "middle"))
        for tick, y in zip(self.y.ticks, height * (1 - self.y.share(self.y.ticks)), strict=True):
            strokes.append(Stroke(np.array([(0, y), (width, y)]), GRID_COLOUR))
            labels.append(Label(f"{tick:g}", -4, y + 4, "end"))
        for line in self.lines:
            places = np.c_[width * self.x.share(line.x), height * (1 - self.y.share(line.y))]
            strokes.append(Stroke(places, line.colour, line.width, line.style))
        highest = 12 if "upper" in self.legend else height - 14 * len(self.labelled) + 4
        on_left = "left" in self.legend
        for row, line in enumerate(self.labelled):
            y, start = highest + 14 * row, 6 if on_left else width - 28
            sample = [(start + step, y) for step in ((11,) if line.style == "." else (0, 22))]
            strokes.append(Stroke(np.array(sample), line.colour, line.width, line.style))
            x = 33 if on_left else width - 33
            labels.append(Label(line.label, x, y + 4, "start" if on_left else "end"))
        labels.append(Label(self.title, 0, -7, size=12.5))
        labels.append(Label(self.x_label, width / 2, height + 28, "middle"))
        return Panel(left + _LEFT, top + _TOP, width, height, strokes, labels)


def panels_of(rows: Sequence[Sequence[Chart]], height: int, top: int = 0) -> list[Panel]:
    """Rows of charts across the page, each row `height` high."""
    width = WIDTH // max(map(len, rows))
    return [
        chart.panel(column * width, top + row * height, width, height)
        for row, charts in enumerate(rows)
        for column, chart in enumerate(charts)
    ]


def to_svg(rows: Sequence[Sequence[Chart]], height: int) -> bytes:
    return as_svg(panels_of(rows, height), WIDTH, height * len(rows))
