"""The charts of a suite: spectra, their ratio to the target, Husid curves and time histories."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.chart import Axis, Chart, Line
from gm_pipelines.reports.html import Picture
from gm_pipelines.reports.suite.summary import Sketch, SuiteSummary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RECORD, _VERTICAL, _MEAN, _TARGET, _LIMIT = "#8fb0d4", "#c08a45", "#17508f", "#111111", "#b3261e"
# More lines than this only make a smear.
_MOST_LINES = 40


def suite_figure(summary: SuiteSummary, warning: str = "") -> "Figure":
    """The horizontal spectra, all Husid curves, and the first record's time histories."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7.5))
    first, sketch = summary.components[0], summary.sketches[0]
    top = [*spectrum_charts(summary, first.vertical), husid_chart(summary.sketches)]
    for column, chart in enumerate(top):
        chart.draw(figure.add_axes((0.05 + 0.3235 * column, 0.585, 0.283, 0.335)))
    for row, chart in enumerate(trace_charts(sketch, named=True)):
        chart.draw(figure.add_axes((0.05, 0.385 - 0.165 * row, 0.93, 0.11)))
    target = summary.code.required if summary.code else first.target
    title = f"{len(summary.motions):,} record{'s' * (len(summary.motions) > 1)}"
    title += f" for {target.description}" if target else ""
    figure.text(0.05, 0.968, title, size=10, parse_math=False)
    figure.text(0.05, 0.008, warning, size=10, color=_LIMIT, parse_math=False)
    # A notebook shows a figure that pyplot did not make only through this method.
    vars(figure)["_repr_png_"] = lambda: Picture.of(figure).content
    return figure


def spectrum_charts(summary: SuiteSummary, vertical: bool) -> list[Chart]:
    """Sa, and Sa over its target, of the horizontals or the verticals; none if there are none."""
    code, goal = summary.code, summary.motions[0].target
    parts = [part for part in summary.components if part.vertical == vertical]
    required = code and (code.required_vertical if vertical else code.required)
    targets = [required or part.target for part in parts]
    if not parts or not all(targets):
        return []
    periods = goal.periods
    curves = {target: target(periods) / GRAVITY for target in dict.fromkeys(targets) if target}
    sa = np.array([part.sa_at(periods) for part in parts]) / GRAVITY
    ratios = sa / np.array([curves[target] for target in targets if target])
    band = code.band if code else goal.period_range
    name = "Vertical Sa" if vertical else "RotD100" if goal.rotd100 else "Sa"
    damping = f"{100 * next(iter(curves)).damping:g}% damping"
    spectra = _family(periods, sa, vertical, mean=len(curves) == 1) + [
        Line(periods, curve, _TARGET, 1.2, "Target" * (index == 0), "--")
        for index, curve in enumerate(list(curves.values())[:_MOST_LINES])
    ]
    limits = [
        Line(np.array(band), np.full(2, share), _LIMIT, 1.2, f"Limit, {share:.0%}", style="--")
        for share in (code.spectral_limits if code else ())
    ]
    level = Line(periods, np.ones(len(periods)), _TARGET, 1.0, style="--")
    x, y = Axis.spanning([periods], log=True), Axis(0, 1.3 * max(line.y.max() for line in spectra))
    in_band = ratios[:, (periods >= band[0]) & (periods <= band[1])]
    near_one = Axis(min(0.75, 0.95 * in_band.min()), max(1.35, 1.05 * in_band.max()))
    over = [*_family(periods, ratios, vertical, labelled=False), level, *limits]
    return [
        Chart(f"{name} (g), {damping}", "Period (s)", spectra, x, y, band),
        Chart(
            f"{name} over target; the band is shaded", "Period (s)", over, x, near_one, band, False
        ),
    ]


def husid_chart(sketches: Sequence[Sketch]) -> Chart:
    shown = sketches[:_MOST_LINES]
    lines = [Line(*sketch.husid, _VERTICAL if sketch.vertical else _MEAN) for sketch in shown]
    return Chart.around("Husid curve: Arias intensity so far (%)", "Time (s)", lines)


def trace_charts(sketch: Sketch, named: bool = False) -> list[Chart]:
    charts = []
    for quantity, (times, values) in sketch.traces.items():
        peak = float(np.abs(values).max())
        title = f"{quantity}{f' of {sketch.name}' if named else ''}, peak {peak:.3g}"
        last = not named or quantity.startswith("Displacement")
        lines, reach = [Line(times, values, _MEAN, 0.6)], Axis(-1.1 * peak, 1.1 * peak)
        charts.append(Chart(title, "Time (s)" * last, lines, Axis(0, times[-1]), reach))
    return charts


def _family(
    periods: Array, rows: Array, vertical: bool, mean: bool = True, labelled: bool = True
) -> list[Line]:
    """Thin lines for the records, and a thick one for their mean."""
    colour = _VERTICAL if vertical else _RECORD
    label = "Records" if len(rows) <= _MOST_LINES else f"First {_MOST_LINES}"
    lines = [
        Line(periods, row, colour, label=label * (labelled and index == 0))
        for index, row in enumerate(rows[:_MOST_LINES])
    ]
    if mean and len(rows) > 1:
        lines.append(Line(periods, rows.mean(axis=0), _MEAN, 1.6, "Mean" * labelled))
    return lines
