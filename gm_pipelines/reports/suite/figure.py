"""A suite's one figure, and the charts of its time histories, Husid curves and Fourier spectra."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import FOURIER_FREQUENCIES
from gm_pipelines.physics.record import Record
from gm_pipelines.reports.chart import WIDTH, Axis, Chart, Line, panels_of
from gm_pipelines.reports.html import Picture
from gm_pipelines.reports.marks import Label, Panel, as_png
from gm_pipelines.reports.suite.spectra import (
    LIMIT,
    MEAN,
    MOST_LINES,
    RECORD,
    VERTICAL,
    SuiteSpectra,
)
from gm_pipelines.reports.suite.summary import Sketch, SuiteSummary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SEED = "#e0913a"


def _contents(summary: SuiteSummary) -> tuple[str, list[Chart], list[Chart], str]:
    """A title, the horizontal spectra and all Husid curves, the first record, and any warning."""
    first, sketch = summary.components[0], summary.sketches[0]
    spectra = SuiteSpectra.of(summary, first.vertical)
    top = [spectra.against_target(log=spectra.is_drawn), spectra.over_target()] if spectra else []
    target = summary.code.required if summary.code else first.target
    title = f"{len(summary.motions):,} record{'s' * (len(summary.motions) > 1)}"
    title += f" for {target.description}" if target else ""
    warning = "" if summary.passed else summary.verdict
    return title, [*top, husid_chart(summary.sketches)], trace_charts(sketch, named=True), warning


def suite_png(summary: SuiteSummary) -> bytes:
    title, top, traces, warning = _contents(summary)
    words = [Label(title, 46, 18, size=13), Label(warning, 46, 662, size=12, colour=LIMIT)]
    charts = panels_of([top], 260, 24) + panels_of([[chart] for chart in traces], 122, 284)
    return as_png([Panel(-2, -2, 1, 1, [], words), *charts], WIDTH, 672)


def suite_figure(summary: SuiteSummary) -> "Figure":
    from matplotlib.figure import Figure

    figure, (title, top, traces, warning) = Figure(figsize=(11, 7.5)), _contents(summary)
    for column, chart in enumerate(top):
        chart.draw(figure.add_axes((0.05 + 0.3235 * column, 0.585, 0.283, 0.335)))
    for row, chart in enumerate(traces):
        chart.draw(figure.add_axes((0.05, 0.385 - 0.165 * row, 0.93, 0.11)))
    figure.text(0.05, 0.968, title, size=10, parse_math=False)
    figure.text(0.05, 0.008, warning, size=10, color=LIMIT, parse_math=False)
    # A notebook shows a figure that pyplot did not make only through this method.
    vars(figure)["_repr_png_"] = lambda: Picture.of(figure).content
    return figure


def husid_chart(sketches: Sequence[Sketch]) -> Chart:
    lines = [_line(sketch, *sketch.husid) for sketch in sketches[:MOST_LINES]]
    return Chart.around("Husid curve: Arias intensity so far (%)", "Time (s)", lines)


def fourier_chart(sketches: Sequence[Sketch]) -> Chart:
    lines = [_line(x, FOURIER_FREQUENCIES, x.fourier) for x in sketches[:MOST_LINES]]
    chart = Chart.around("Fourier amplitude (m/s)", "Frequency (Hz)", lines, log=True)
    # A filter or a coarse time step leaves next to nothing at either end.
    return replace(chart, y=chart.y._replace(low=max(chart.y.low, chart.y.high / 1e4)))


def trace_charts(sketch: Sketch, named: bool = False, seed: Sketch | None = None) -> list[Chart]:
    """Acceleration, velocity and displacement, each over that of any `seed`."""
    charts = []
    for quantity, (times, values) in sketch.traces.items():
        peak = np.abs(values).max()
        title = f"{quantity}{f' of {sketch.name}' if named else ''}, peak {peak:.3g}"
        lines = [Line(times, values, MEAN, 0.6)]
        if seed:
            lines.insert(0, Line(*seed.traces[quantity], _SEED, 0.9))
            title += f" ({np.abs(lines[0].y).max():.3g})"
        reach = 1.1 * max(np.abs(line.y).max() for line in lines)
        label = "Time (s)" * (not named or quantity.startswith("Displacement"))
        charts.append(Chart(title, label, lines, Axis(0, times[-1]), Axis(-reach, reach)))
    return charts


def over_its_seed(record: Record, seed: Record) -> Picture:
    return Picture.of_charts([trace_charts(Sketch.of(record), seed=Sketch.of(seed))], 180, "")


def _line(sketch: Sketch, x: Array, y: Array) -> Line:
    colour, label = (VERTICAL, "Vertical") if sketch.vertical else (RECORD, "Horizontal")
    return Line(x, y, colour, label=label)
