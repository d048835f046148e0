"""The evaluation of a wavefield pipeline, as one HTML page."""

from collections.abc import Mapping

import numpy as np

from gm_pipelines.reports.html import Block, Picture, Table, render_page
from gm_pipelines.wavefield.evaluation import figures as draw
from gm_pipelines.wavefield.evaluation.results import WavefieldEvaluation

_SCORES = (
    "At 1-12 Hz, with 90% intervals from a bootstrap over earthquakes. Onsets are in s, and the "
    "peak's error and the shape's CRPS in log10. Spread is the share of recorded peaks between the "
    "second lowest and second highest of 19 realisations; calibrated is 0.8."
)


def _table(first: str, rows: Mapping[str, Mapping[str, object]], caption: str = "") -> Table:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [[name, *(row.get(column) for column in columns)] for name, row in rows.items()]
    return Table([first, *(column[0].upper() + column[1:] for column in columns)], cells, caption)


def wavefield_report(evaluation: WavefieldEvaluation, subtitle: str) -> str:
    figures, comparison = evaluation.figures, evaluation.comparison
    sections: dict[str, list[Block]] = {
        "": [f"{figures.earthquakes} earthquakes, within {figures.max_distance_km:g} km."]
    }
    left_out, stations = comparison.column("left_out"), comparison.column("stations")
    for name, scores in figures.scores.items():
        rows = np.flatnonzero(left_out == name.startswith("left"))
        codes, firsts = np.unique(stations[rows], return_index=True)
        caption = "Recorded (black) and generated (blue); colours span three decades."
        sections[name.capitalize()] = [
            f"{len(rows):,} traces at {', '.join(codes)}.",
            _table("Method", scores, _SCORES),
            Picture.of(draw.spectrogram_figure(comparison, rows[firsts[:2]]), caption),
        ]
    if figures.realism:
        sections["Realism"] = [
            "How well a classifier tells traces from recordings: 0.5 is not at all, 1 is always.",
            Table(["Method", "Real-or-generated AUC"], list(figures.realism.items())),
        ]
    caption = "Recorded (black) and generated (blue), with supplied P (red) and S (green) picks."
    sections["An earthquake"] = [Picture.of(draw.gather_figure(comparison), caption)]
    if evaluation.line:
        caption = "A line five times denser than the stations along it (black)."
        sections["A dense line"] = [Picture.of(draw.line_figure(evaluation.line), caption)]
    sections["Errors by distance, band and time"] = [
        "Medians over traces. Both traces of a pair are divided by the recorded peak.",
        *(_table(method, rows) for method, rows in figures.paper_errors.items()),
    ]
    sections["P and S times"] = [_table("", figures.arrivals, "Median absolute differences in s.")]
    caption = "Recorded (black) and retrieved (blue), given the sign that amplitudes cannot fix."
    sections["Phase retrieval"] = [
        _table("Method", figures.phase_retrieval, "Medians, from the recordings' own amplitudes."),
        Picture.of(draw.retrieval_figure(evaluation.retrieved), caption),
    ]
    return render_page("Wavefield evaluation", sections, subtitle)
