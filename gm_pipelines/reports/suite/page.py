"""The report that a checker signs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.html import Block, Facts, Picture, Table, Verdict, render_page
from gm_pipelines.reports.suite.figure import husid_chart, spectrum_charts, trace_charts
from gm_pipelines.reports.suite.summary import MOST_SHOWN, SuiteSummary

SYNTHETIC = (
    "These records are synthetic. No instrument recorded them: a model that was trained on "
    "recordings drew them, and they were then matched to the target."
)
ADJUSTED = (
    "These records are not as recorded. They are recordings that spectral matching has changed, "
    "and are in part synthetic."
)
UNKNOWN_ORIGIN = (
    "This check reads the samples alone. It cannot tell whether a record is recorded or synthetic."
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
    blanks = [(role, "", "", "") for role in ("Prepared by", "Checked by")]
    sections: dict[str, Iterable[Block]] = {
        "": [Verdict(summary.verdict, summary.passed), Verdict(origin)],
        "Inputs": [Facts(inputs)],
        "Records that missed their target": _missed(summary) if summary.missed else [],
        "Rules": _rules(summary),
        "Spectra and Husid curves": _spectra(summary) if summary.motions else [],
        "Intensity measures": _measures(summary) if summary.motions else [],
        **closing,
        "Sign-off": [Table(["", "Name", "Signature", "Date"], blanks, to_fill=True)],
        "Appendix: time histories": _histories(summary),
    }
    return render_page(title, sections, summary.code.title if summary.code else "")


def _missed(summary: SuiteSummary) -> Iterator[Block]:
    yield "These are not part of the suite, and count in none of its rules or figures."
    rows = [(motion.name, "; ".join(misses)) for motion, misses in summary.missed.items()]
    yield Table(["Record", "Why"], rows[:MOST_SHOWN], _only_first(MOST_SHOWN, len(rows)))


def _rules(summary: SuiteSummary) -> Iterator[Block]:
    code = summary.code.title if summary.code else ""
    groups = {
        code: summary.findings,
        "Tolerances of the matching, at the worst": summary.tolerances,
    }
    for caption, found in groups.items():
        rows = [
            (f.rule, f.requirement, f.found, f.margin_text, Verdict(f.verdict, f.passed))
            for f in found
        ]
        if rows:
            yield Table(["Rule", "Requirement", "Found", "Margin", "Result"], rows, caption)
    yield from summary.code.remarks if summary.code else ()
    yield _METHOD


def _spectra(summary: SuiteSummary) -> Iterator[Block]:
    target = "the spectrum that the code requires" if summary.code else "the matched spectrum"
    for vertical, which in ((False, "Horizontal"), (True, "Vertical")):
        if charts := spectrum_charts(summary, vertical):
            yield Picture.of_charts([charts], 330, f"{which} spectra. The target is {target}.")
    caption = "Husid curves" + (", verticals in brown" * any(s.vertical for s in summary.sketches))
    yield Picture.of_charts([[husid_chart(summary.sketches)]], 220, f"{caption}.")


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
    seeds = {name: seed.correlations for name, seed in summary.seeds.items()}
    extras = [f"Correlation with the seed: {of}" for of in ("a", "v", "d")] if seeds else []
    listed = [
        (
            part.name,
            *(None if e is None else 100 * e for e in (part.mean_error, part.worst_error)),
            *row,
            *seeds.get(part.name, ()),
        )
        for part, row in zip(parts[:MOST_SHOWN], values.tolist(), strict=False)
    ]
    yield Table(
        ["Component", "Mean Sa error (%)", "Worst Sa error (%)", *headings, *extras],
        listed,
        _only_first(MOST_SHOWN, len(parts)) or "Each component",
    )


def _histories(summary: SuiteSummary) -> Iterator[Block]:
    if note := _only_first(len(summary.sketches), len(summary.components)):
        yield note
    for sketch in summary.sketches:
        yield Picture.of_charts([trace_charts(sketch)], 150, sketch.name)


def _only_first(shown: int, count: int) -> str:
    return f"The first {shown} of {count:,} are shown." if count > shown else ""
