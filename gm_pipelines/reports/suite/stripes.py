"""One report for the stripes of a multiple-stripe analysis."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.chart import Chart, Line
from gm_pipelines.reports.html import Block, Facts, Picture, Table, Verdict, render_page
from gm_pipelines.reports.suite.page import SIGN_OFF, SYNTHETIC, findings_table
from gm_pipelines.reports.suite.spectra import MEAN, TARGET, SuiteSpectra
from gm_pipelines.reports.suite.summary import SuiteSummary

_COLUMNS = ["Folder", "Period (s)", "Sa (g)", "Records", "Median D5-95 (s)", "Result"]


def stripes_report(stripes: Mapping[str, SuiteSummary], inputs: Mapping[str, str]) -> str:
    """`stripes` maps each folder's name to its suite."""
    failed = [name for name, summary in stripes.items() if not summary.passed]
    verdict = f"These stripes FAIL: {', '.join(failed)}." if failed else "Every stripe passes."
    spectra = {
        name: SuiteSpectra.of(summary) for name, summary in stripes.items() if summary.motions
    }
    sections: dict[str, Iterable[Block]] = {
        "": [Verdict(verdict, not failed), Verdict(SYNTHETIC)],
        "Inputs": [Facts(inputs), "Each folder has its own report, with every record."],
        "All stripes": [
            Table(_COLUMNS, [_row(name, summary) for name, summary in stripes.items()]),
            *_overview(list(filter(None, spectra.values()))),
        ],
        **{name: _stripe(summary, spectra.get(name)) for name, summary in stripes.items()},
        "Sign-off": [SIGN_OFF],
    }
    return render_page("Stripes of synthetic accelerograms", sections)


def _row(name: str, summary: SuiteSummary) -> tuple[object, ...]:
    spectrum = next(iter(summary.everything)).target.horizontal[0]
    period = spectrum.conditioning_period or 0.0
    durations = [x.measures.significant_duration for x in summary.components if not x.vertical]
    duration = float(np.median(durations)) if durations else None
    result = Verdict("pass" if summary.passed else "FAIL", summary.passed)
    return name, period, float(spectrum(period)) / GRAVITY, len(summary.motions), duration, result


def _overview(stripes: list[SuiteSpectra]) -> Iterator[Block]:
    lines = [Line(x.periods, x.centre, MEAN, 1.4, "Suite's median") for x in stripes]
    lines += [
        Line(x.periods, x.targets[0](x.periods) / GRAVITY, TARGET, 1, "Target", "--")
        for x in stripes
    ]
    if stripes:
        chart = Chart.around(stripes[0].title, "Period (s)", lines, log=True)
        yield Picture.of_charts([[chart]], 330, "The median of each stripe.")


def _stripe(summary: SuiteSummary, spectra: SuiteSpectra | None) -> Iterator[Block]:
    yield Verdict(summary.verdict, summary.passed)
    if spectra:
        scatter = spectra.scatter()[:1] if len(spectra.sa) > 2 else []
        charts = [spectra.against_target(log=True), *scatter]
        yield Picture.of_charts([charts], 280, spectra.targets[0].description)
    yield findings_table(summary.findings + summary.tolerances)
