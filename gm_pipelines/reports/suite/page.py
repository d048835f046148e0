"""The report that a checker signs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.chart import Axis
from gm_pipelines.reports.html import Block, Facts, Picture, Table, Verdict, render_page
from gm_pipelines.reports.suite.figure import fourier_chart, husid_chart, trace_charts
from gm_pipelines.reports.suite.spectra import SuiteSpectra
from gm_pipelines.reports.suite.summary import MOST_SHOWN, SuiteSummary
from gm_pipelines.reports.suite.table import origin_of, vary
from gm_pipelines.targets.findings import Finding

SYNTHETIC = (
    "These records are synthetic. No instrument recorded them: a model that was trained on "
    "recordings drew them, and they were then matched to the target."
)
ADJUSTED = (
    "These records are not as recorded. They are recordings that spectral matching has changed, "
    "and are in part synthetic."
)
SELECTED = (
    "Records named recorded are recordings, each scaled by one factor. Any named generated are "
    "synthetic: a model drew them, and they were matched to what the recordings lack."
)
UNKNOWN_ORIGIN = (
    "This check takes a record's origin from its header. The samples alone cannot tell whether "
    "it is recorded or synthetic."
)

SIGN_OFF = Table(
    ["", "Name", "Signature", "Date"],
    [(role, "", "", "") for role in ("Prepared by", "Checked by")],
    to_fill=True,
)

# Field of IntensityMeasures: its heading, and the factor from SI to the heading's unit.
_MEASURES = {
    "pga": ("PGA (g)", 1 / GRAVITY),
    "pgv": ("PGV (cm/s)", 100.0),
    "pgd": ("PGD (cm)", 100.0),
    "arias_intensity": ("Arias (m/s)", 1.0),
    "cav": ("CAV (m/s)", 1.0),
    "duration_5_75": ("D5-75 (s)", 1.0),
    "significant_duration": ("D5-95 (s)", 1.0),
}
_METHOD = (
    "Every figure here is computed from the record files. Spectra are pseudo-acceleration, from "
    "the exact response to the piecewise-linear record, with free vibration after its end. "
    "Velocity and displacement are trapezoid integrals from rest, with no filter. The margin is "
    "the room to spare, as a share of the limit. The rules were not taken from the standard's own "
    "text: hold them against the edition and annex that govern the project."
)


def suite_report(
    summary: SuiteSummary,
    title: str,
    origin: str,
    inputs: Mapping[str, str],
    closing: Mapping[str, Sequence[Block]],
) -> str:
    """`origin` says what the records are; `closing` has sections on where they came from."""
    sections: dict[str, Iterable[Block]] = {
        "": [Verdict(summary.verdict, summary.passed), Verdict(origin)],
        "Inputs": [Facts(inputs)],
        "Records that missed their target": _missed(summary) if summary.missed else [],
        "Rules": _rules(summary),
        **{heading: blocks(summary) for heading, blocks in _OF_RECORDS.items() if summary.motions},
        **closing,
        "Sign-off": [SIGN_OFF],
        "Appendix: time histories": _histories(summary),
    }
    return render_page(title, sections, summary.code.title if summary.code else "")


def _missed(summary: SuiteSummary) -> Iterator[Block]:
    yield "These are not part of the suite, and count in none of its rules or figures."
    rows = [(motion.name, "; ".join(misses)) for motion, misses in summary.missed.items()]
    yield Table(["Record", "Why"], rows[:MOST_SHOWN], _only_first(MOST_SHOWN, len(rows)))


def findings_table(findings: Sequence[Finding], caption: str = "") -> Table:
    rows = [
        (f.rule, f.requirement, f.found, f.margin_text, Verdict(f.verdict, f.passed))
        for f in findings
    ]
    return Table(["Rule", "Requirement", "Found", "Margin", "Result"], rows, caption)


def _rules(summary: SuiteSummary) -> Iterator[Block]:
    if summary.code and summary.findings:
        yield findings_table(summary.findings, summary.code.title)
        yield from summary.code.remarks
    if summary.tolerances:
        yield findings_table(summary.tolerances, "Tolerances, at the worst record or period")
    yield _METHOD


def _spectra(summary: SuiteSummary) -> Iterator[Block]:
    source = ". The target is the spectrum that the code requires" if summary.code else ""
    for vertical, which in ((False, "Horizontal"), (True, "Vertical")):
        if spectra := SuiteSpectra.of(summary, vertical):
            charts = [spectra.against_target(), spectra.against_target(log=True)]
            yield Picture.of_charts(
                [charts], 300, f"{which} spectra, on linear and log axes{source}."
            )
            yield Picture.of_charts([[spectra.over_target()]], 220, "")


def _scatter(summary: SuiteSummary) -> Iterator[Block]:
    spectra = SuiteSpectra.of(summary)
    if vary(summary) and spectra and len(spectra.sa) > 2:
        yield Picture.of_charts(
            [spectra.scatter()], 250, "How the horizontals differ from one another."
        )


def _dampings(summary: SuiteSummary) -> Iterator[Block]:
    for further in range(1, len(summary.motions[0].target.dampings) + 1):
        for spectra in filter(
            None, (SuiteSpectra.of(summary, up, further) for up in (False, True))
        ):
            yield Picture.of_charts([[spectra.against_target(), spectra.over_target()]], 260, "")


def _pulses(summary: SuiteSummary) -> Iterator[Block]:
    motions = [m for m in summary.motions if m.pulse_period or m.target.pulse_period]
    if not motions:
        return
    yield (
        f"{sum(bool(m.pulse_period) for m in motions)} of {len(summary.motions)} records have a "
        "velocity pulse. In generated records H1 carries it: apply H1 normal to the fault."
    )
    sketches, charts = {sketch.name: sketch for sketch in summary.sketches}, []
    for motion in motions:
        if sketch := sketches.get(motion.components[0].name):
            found = f"{motion.pulse_period:.2g} s" if motion.pulse_period else "none found"
            title = f"{sketch.name[:24]}: {found}" + ", not asked for" * (
                motion.target.pulse_period == 0
            )
            strong_part = Axis(0, sketch.husid[0][-4])
            charts.append(replace(trace_charts(sketch)[1], title=title, x=strong_part))
    if rows := [charts[first : first + 3] for first in range(0, len(charts), 3)]:
        yield Picture.of_charts(
            rows, 160, "Velocity (cm/s) of the first horizontal, and the pulse's period."
        )


def _time_and_frequency(summary: SuiteSummary) -> Iterator[Block]:
    charts = [husid_chart(summary.sketches), fourier_chart(summary.sketches)]
    yield Picture.of_charts(
        [charts], 260, "Fourier amplitudes are the RMS over a sixth of an octave."
    )


def _measures(summary: SuiteSummary) -> Iterator[Block]:
    parts, typical = summary.components, summary.typical
    values = np.array([[getattr(part.measures, name) for name in _MEASURES] for part in parts])
    headings, factors = zip(*_MEASURES.values(), strict=True)
    values *= factors
    horizontal = values[[not part.vertical for part in parts]]
    if typical and len(horizontal):
        rows = []
        for (name, (heading, factor)), own in zip(_MEASURES.items(), horizontal.T, strict=True):
            if name in typical and name != "significant_duration":
                low, median, high = (factor * float(value) for value in typical[name])
                place = ("low", "typical", "high")[np.searchsorted((low, high), np.median(own))]
                rows.append(
                    (heading, own.min(), np.median(own), own.max(), low, median, high, place)
                )
        own_columns = ["Suite, lowest", "Suite, median", "Suite, highest"]
        recorded = ["Recorded, 16%", "Recorded, 50%", "Recorded, 84%"]
        yield Table(
            ["Measure", *own_columns, *recorded, "Suite median is"],
            rows,
            "The horizontals, beside recordings of this spectrum and duration",
        )
        yield (
            "The recorded percentiles come from a regression on the model's training data. "
            "Typical is between the 16th and the 84th."
        )
    origins = {part: origin_of(summary, m) for m in summary.motions for part in m.components}
    errors = {"Mean Sa error (%)": "mean_error", "Worst Sa error (%)": "worst_error"}
    errors = {} if vary(summary) else errors
    listed = [
        (
            part.name,
            origins[part],
            *((x := getattr(part, e)) and 100 * x for e in errors.values()),
            *row,
        )
        for part, row in zip(parts[:MOST_SHOWN], values.tolist(), strict=False)
    ]
    caption = _only_first(MOST_SHOWN, len(parts)) or "Each component"
    yield Table(["Component", "Origin", *errors, *headings], listed, caption)


def _seeds(summary: SuiteSummary) -> Iterator[Block]:
    rows = [
        (name, x.factor, *x.correlations) for name, x in summary.seeds.items() if x.correlations
    ]
    if rows:
        columns = ["Component", "Scale factor", "Acceleration", "Velocity", "Displacement"]
        caption = "The factor on each recording, and the result's correlations with it."
        yield Table(columns, rows[:MOST_SHOWN], f"{caption} {_only_first(MOST_SHOWN, len(rows))}")


def _histories(summary: SuiteSummary) -> Iterator[Block]:
    if note := _only_first(len(summary.sketches), len(summary.components)):
        yield note
    origins = (origin_of(summary, m) for m in summary.motions for _ in m.components)
    for sketch, origin in zip(summary.sketches, origins, strict=False):
        caption, seed = f"{sketch.name}: {origin}", summary.seeds.get(sketch.name)
        caption += f", scaled by {seed.factor:.3g}" if seed else ""
        if seed and seed.picture:
            caption += ". The scaled seed is orange, with its peak in brackets."
            yield seed.picture._replace(caption=caption)
        else:
            yield Picture.of_charts([trace_charts(sketch)], 150, caption)


def _only_first(shown: int, count: int) -> str:
    return f"The first {shown} of {count:,} are shown." if count > shown else ""


_OF_RECORDS = {
    "Spectra": _spectra,
    "Scatter": _scatter,
    "Other dampings": _dampings,
    "Pulses": _pulses,
    "Husid curves and Fourier spectra": _time_and_frequency,
    "Intensity measures": _measures,
    "Change from the recordings": _seeds,
}
