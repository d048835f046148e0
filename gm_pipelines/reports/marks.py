"""What a chart is drawn with, and its two quick forms: SVG for pages, and PNG.

A report holds hundreds of small charts, which matplotlib would take minutes to lay out, and to
import it takes longer than to match a suite.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from gm_pipelines.physics.arrays import Array

TEXT_COLOUR, _FRAME = "#1c2430", "#5b6573"
_DASH, _GAP = 6, 3
# A PNG has so many pixels a unit, and its lines are drawn this much finer, to be smooth.
_PIXELS, _FINER = 1.5, 2


class Stroke(NamedTuple):
    """`points` are (x, y), from the top left. `style` is "-", "--", "." or "fill"."""

    points: Array
    colour: str
    width: float = 0.6
    style: str = "-"


class Label(NamedTuple):
    text: str
    x: float
    y: float
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = 11
    colour: str = TEXT_COLOUR


class Panel(NamedTuple):
    """A frame on the page, which clips its strokes. Its marks are placed from its corner."""

    left: int
    top: int
    width: int
    height: int
    strokes: list[Stroke]
    labels: list[Label]


def as_svg(panels: Iterable[Panel], width: int, height: int) -> bytes:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="11" fill="{TEXT_COLOUR}">'
        f"{''.join(part for panel in panels for part in _svg_panel(panel))}</svg>"
    ).encode()


def _svg_panel(panel: Panel) -> Iterator[str]:
    yield f'<g transform="translate({panel.left} {panel.top})">'
    # A nested image clips its lines. Whole tenths of a unit make the shortest path.
    yield f'<svg width="{panel.width}" height="{panel.height}">'
    yield '<g transform="scale(.1)" fill="none" stroke-linejoin="round">'
    for points, colour, width, style in panel.strokes:
        steps = np.diff(np.rint(10 * points).astype(int), axis=0, prepend=0)
        path = "m" + json.dumps(steps.ravel().tolist(), separators=(" ", ""))[1:-1]
        paint = f'stroke="{colour}" stroke-width="{10 * width:g}"'
        if style == ".":
            path = "".join(f"m{x} {y}h0" for x, y in steps.tolist())
            paint += ' stroke-linecap="round"'
        elif style == "--":
            paint += f' stroke-dasharray="{10 * _DASH} {10 * _GAP}"'
        elif style == "fill":
            paint = f'fill="{colour}"'
        yield f'<path d="{path}" {paint}/>'
    yield "</g></svg>"
    yield f'<rect width="{panel.width}" height="{panel.height}" fill="none" stroke="{_FRAME}"/>'
    for text, x, y, anchor, size, colour in panel.labels:
        look = f' font-size="{size:g}" fill="{colour}"' * ((size, colour) != (11, TEXT_COLOUR))
        yield f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{look}>{escape(text)}</text>'
    yield "</g>"


def as_png(panels: Iterable[Panel], width: int, height: int) -> bytes:
    from PIL import Image, ImageDraw

    def pixels(*units: float) -> Any:
        return tuple(round(_PIXELS * value) for value in units)

    page = Image.new("RGB", pixels(width, height), "white")
    for panel in panels:
        fine = Image.new("RGB", [_FINER * n for n in pixels(panel.width, panel.height)], "white")
        pen = ImageDraw.Draw(fine)
        for stroke in panel.strokes:
            _draw(pen, stroke, _PIXELS * _FINER)
        pen.rectangle((0, 0, fine.width - 1, fine.height - 1), outline=_FRAME, width=_FINER)
        page.paste(fine.reduce(_FINER), pixels(panel.left, panel.top))
        for text, x, y, anchor, size, colour in panel.labels:
            place, font = pixels(panel.left + x, panel.top + y), _font(0.92 * _PIXELS * size)
            side = {"start": "ls", "middle": "ms", "end": "rs"}[anchor]
            ImageDraw.Draw(page).text(place, " ".join(text.split()), colour, font, side)
    page.save(file := BytesIO(), "PNG", compress_level=2)
    return file.getvalue()


def _draw(pen: Any, stroke: Stroke, scale: float) -> None:
    points, width = scale * stroke.points.clip(-1e4, 1e4), max(round(scale * stroke.width), 1)
    if stroke.style == "fill":
        pen.polygon(points.ravel().tolist(), stroke.colour)
    elif stroke.style == ".":
        for centre in points.tolist():
            pen.circle(centre, width / 2, stroke.colour)
    else:
        for piece in _dashes(points, scale) if stroke.style == "--" else [points]:
            pen.line(piece.ravel().tolist(), stroke.colour, width)


def _dashes(points: Array, scale: float) -> Array:
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))] / scale
    ends = np.arange(0, along[-1], _DASH + _GAP)[:, None] + [0, _DASH / 2, _DASH]
    return np.stack([np.interp(ends, along, values) for values in points.T], axis=-1)


@cache
def _font(size: float) -> Any:
    from PIL import ImageFont

    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
