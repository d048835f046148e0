"""What the page shows, drawn by the report's own code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import unescape
from typing import Any

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.chart import Axis, Chart, Line, to_svg
from gm_pipelines.reports.html import Block, render_page
from gm_pipelines.reports.suite.figure import trace_charts
from gm_pipelines.reports.suite.summary import Sketch
from gm_pipelines.targets.request import SuiteRequest

_SECTION = re.compile(r"<section>\s*(?:<h2>(.*?)</h2>)?(.*?)</section>", re.DOTALL)
_COLOURS = ("#17508f", "#c08a45", "#3d8b66", "#8a4f9e", "#b3261e", "#5b6573")
_PERIODS = np.geomspace(0.01, 10, 400)


def sections_of(page: str) -> dict[str, str]:
    """The HTML of each section of a report, by its heading."""
    return {unescape(heading): body for heading, body in _SECTION.findall(page)}


def sheet(*parts: str) -> str:
    return f'<div class="sheet">{"".join(parts)}</div>'


def blocks(*shown: Block) -> str:
    return sheet(sections_of(render_page("", {"": shown}))[""])


def drawn(chart: Chart, height: int) -> str:
    return f'<div class="chart">{to_svg([[chart]], height).decode()}</div>'


def spectra_chart(title: str, periods: Array, curves: Sequence[tuple[str, Array]]) -> Chart:
    """Curves in g, which are named in the legend as long as each has a colour of its own."""
    named = len(curves) <= len(_COLOURS)
    lines = [
        Line(periods, sa, _COLOURS[i % len(_COLOURS)], 1.8 if named else 0.8, name * named)
        for i, (name, sa) in enumerate(curves)
    ]
    highest = max(float(sa.max()) for _, sa in curves) or 1.0
    axes = Axis(periods[0], periods[-1], log=True), Axis(0, 1.2 * highest)
    return Chart(title, "Period (s)", lines, *axes)


def target_view(spectra: dict[str, Any], request: SuiteRequest | None) -> str:
    first, rules = spectra["spectrum"], request and request.rules
    vertical = spectra.get("vertical_spectrum") or first.vertical
    shown = {"Target": first, "Second horizontal": spectra.get("second_spectrum")}
    if rules and not np.allclose(rules.required(_PERIODS), first(_PERIODS)):
        shown["Required by the code"] = rules.required
    if request is None or request.component_count == 3:
        shown["Vertical"] = vertical
    shortest, longest = first.covered
    periods = np.geomspace(max(shortest, _PERIODS[0]), min(longest, _PERIODS[-1]), len(_PERIODS))
    curves = [(name, spectrum(periods) / GRAVITY) for name, spectrum in shown.items() if spectrum]
    title = f"Sa (g), {100 * first.damping:g}% damping" + "; the band is shaded" * bool(request)
    chart = spectra_chart(title, periods, curves)
    if first.scatter:
        spread = np.exp(first.scatter.deviation(periods))
        edges = [
            Line(periods, curves[0][1] * factor, _COLOURS[0], 0.9, label, "--")
            for factor, label in ((spread, "One deviation"), (1 / spread, ""))
        ]
        highest = max(chart.y.high, 1.1 * float(edges[0].y.max()))
        chart = replace(chart, lines=[*chart.lines, *edges], y=Axis(0, highest))
    band: Any = request and tuple(np.clip(request.target.period_range, *chart.x[:2]))
    return drawn(replace(chart, band=band), 400) + blocks(first.description)


def history_view(record: Record, start: float, end: float) -> str:
    """Acceleration, velocity and displacement between two times, on the whole record's scales."""
    window = slice(int(start / record.dt), int(np.ceil(end / record.dt)) + 1)
    closer: Iterable[tuple[Array, Array]] = Sketch.of(record, window).traces.values()
    charts = (
        replace(chart, lines=[chart.lines[0]._replace(x=x, y=y, width=0.8)], x=Axis(start, end))
        for chart, (x, y) in zip(trace_charts(Sketch.of(record)), closer, strict=True)
    )
    *upper, last = charts
    rows = [[replace(chart, x_label="")] for chart in upper] + [[last]]
    return f'<div class="chart">{to_svg(rows, 135).decode()}</div>'
