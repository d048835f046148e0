"""The charts of a suite's spectra: against the target, at each damping, and their scatter."""

from dataclasses import dataclass

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.chart import Axis, Chart, Corner, Line
from gm_pipelines.reports.suite.summary import SuiteSummary
from gm_pipelines.targets.spectrum import Spectrum

RECORD, VERTICAL, MEAN, TARGET, LIMIT = "#8fb0d4", "#c08a45", "#17508f", "#111111", "#b3261e"
GENERATED = "#6dbb8a"
#: More lines than this only make a smear.
MOST_LINES = 40


@dataclass(frozen=True)
class SuiteSpectra:
    """Sa in g of the horizontals or the verticals at one damping: a row for each, with its target.

    A pair that is judged as one has one row.
    """

    title: str
    periods: Array
    sa: Array
    targets: list[Spectrum]
    #: What each row is, as the legend says it, and its colour.
    kinds: list[tuple[str, str]]
    band: tuple[float, float]
    #: The shares of the target at which a code draws a line.
    limits: tuple[float, ...]
    #: Whether the target is the median of a distribution.
    is_drawn: bool

    @classmethod
    def of(
        cls, summary: SuiteSummary, vertical: bool = False, further: int = 0
    ) -> "SuiteSpectra | None":
        """At the target's own damping, or its `further` one from 1 on. None without a target."""
        goal, code = summary.motions[0].target, None if further else summary.code
        required = code and (code.required_vertical if vertical else code.required)
        pair = "RotD100" if goal.rotd100 else "RotD50" if goal.rotd50 else ""
        srss = code if code and code.pair_measure == "srss" else None
        pair = "SRSS over 1.3" if srss else pair
        is_mixed = len({motion.synthetic for motion in summary.motions}) > 1
        name, rows, targets, kinds = "Vertical Sa" if vertical else "Sa", [], [], []
        for motion in summary.motions:
            parts = [part for part in motion.components if part.vertical == vertical]
            is_pair = bool(pair) and len(parts) == 2
            for part in parts[:1] if is_pair else parts:
                if not (target := required or part.target):
                    return None
                sa = part.sa
                if srss and is_pair:
                    sa = srss.of_pair(parts[0].own_sa, parts[1].own_sa, sa)
                if further:
                    target = part.other_targets[further - 1]
                    sa = part.other_sa[target.damping]
                name = pair if is_pair else name
                rows.append(np.interp(goal.periods, part.periods, sa) / GRAVITY)
                targets.append(target)
                kind = ("Recorded" if is_mixed else "Records", VERTICAL if vertical else RECORD)
                kinds.append(("Generated", GENERATED) if is_mixed and motion.synthetic else kind)
        if not rows:
            return None
        kept = covered(goal.periods, targets[0])
        band, limits = code.lines(vertical) if code else (goal.period_range, ())
        return cls(
            f"{name} (g), {100 * targets[0].damping:g}% damping",
            goal.periods[kept],
            np.array(rows)[:, kept],
            targets,
            kinds,
            band,
            limits,
            goal.fit == "drawn" and not vertical,
        )

    def against_target(self, log: bool = False) -> Chart:
        curves = [target(self.periods) / GRAVITY for target in dict.fromkeys(self.targets)]
        lines = self._family(self.sa, with_centre=len(curves) == 1)
        lines += [Line(self.periods, sa, TARGET, 1.2, "Target", "--") for sa in curves[:MOST_LINES]]
        y = Axis.spanning([line.y for line in lines], log, 0.06)
        y = y if log else Axis(0, 1.25 * y.high)
        return self._chart(self.title, lines, y, "lower left" if log else "upper right")

    def over_target(self) -> Chart:
        curves = {target: target(self.periods) / GRAVITY for target in dict.fromkeys(self.targets)}
        ratios = self.sa / np.array([curves[target] for target in self.targets])
        lines = [line._replace(label="") for line in self._family(ratios)]
        lines.append(Line(self.periods, np.ones(len(self.periods)), TARGET, 1.0, style="--"))
        for share in self.limits:
            level = np.full(2, share)
            lines.append(Line(np.array(self.band), level, LIMIT, 1.2, f"Limit, {share:.0%}", "--"))
        shown = ratios[:MOST_LINES, self._in_band]
        low, high = min(0.75, 0.95 * shown.min()), max(1.35, 1.05 * shown.max())
        y = Axis(low, high, log=high > 5 * low)
        return self._chart("Over the target; the band is shaded", lines, y, "lower right")

    def scatter(self) -> list[Chart]:
        """The deviation of ln Sa and, where the target has a distribution, its correlations."""
        periods, logs = self.periods[self._in_band], np.log(self.sa[:, self._in_band])
        lines = [Line(periods, logs.std(axis=0, ddof=1), MEAN, 1.6, "Suite")]
        scatter = self.targets[0].scatter if self.is_drawn else None
        if scatter:
            lines.append(Line(periods, scatter.deviation(periods), TARGET, 1.2, "Target", "--"))
        x, y = Axis(*self.band, log=True), Axis(0, 1.3 * max(0.1, *(max(x.y) for x in lines)))
        charts = [Chart("Standard deviation of ln Sa", "Period (s)", lines, x, y)]
        if scatter:
            # Next to the conditioning period nothing varies, so nothing correlates.
            varies = lines[1].y > 0.25 * lines[1].y.max()
            own, wanted = np.corrcoef(logs[:, varies].T), scatter.correlation(periods[varies])
            lines = [
                Line(periods[varies], matrix[row], colour, 1.3, label, style)
                for row in (len(own) // 8, -len(own) // 8)
                for matrix, colour, label, style in (
                    (own, MEAN, "Suite", "-"),
                    (wanted, TARGET, "Target", "--"),
                )
            ]
            first, last = periods[varies][[len(own) // 8, -len(own) // 8]]
            title = f"Correlation of ln Sa with that at {first:.2g} s, and at {last:.2g} s"
            charts.append(
                Chart(title, "Period (s)", lines, x, Axis(-1, 1.05), legend="lower right")
            )
        return charts

    @property
    def centre(self) -> Array:
        return self._centre(self.sa)

    @property
    def _in_band(self) -> Array:
        return (self.periods >= self.band[0]) & (self.periods <= self.band[1])

    def _centre(self, rows: Array) -> Array:
        return np.exp(np.log(rows).mean(axis=0)) if self.is_drawn else rows.mean(axis=0)

    def _family(self, rows: Array, with_centre: bool = True) -> list[Line]:
        """Thin lines for the records, and a thick one for their mean or median."""
        cut = f", first {MOST_LINES}" * (len(rows) > MOST_LINES)
        lines = [
            Line(self.periods, row, colour, label=label + cut)
            for row, (label, colour) in zip(rows[:MOST_LINES], self.kinds, strict=False)
        ]
        centre = Line(
            self.periods, self._centre(rows), MEAN, 1.6, "Median" if self.is_drawn else "Mean"
        )
        return [*lines, centre] if with_centre and len(rows) > 1 else lines

    def _chart(self, title: str, lines: list[Line], y: Axis, legend: Corner) -> Chart:
        x = Axis.spanning([self.periods], log=True)
        return Chart(title, "Period (s)", lines, x, y, self.band, legend)


def covered(periods: Array, spectrum: Spectrum) -> Array:
    """Which periods a spectrum gives: beyond a table's ends there is no target to show."""
    shortest, longest = spectrum.covered
    return (periods >= 0.999 * shortest) & (periods <= 1.001 * longest)
