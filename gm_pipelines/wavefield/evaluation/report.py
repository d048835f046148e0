"""The evaluation of a wavefield pipeline, as one HTML page."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gm_pipelines.reports.html import Block, Facts, Picture, Table, render_page
from gm_pipelines.wavefield.evaluation import figures as draw
from gm_pipelines.wavefield.evaluation.results import WavefieldEvaluation

MEASURES = {
    "peak": "Peak error (log10)",
    "onset": "P onset error (s)",
    "envelope": "Envelope correlation",
    "spectrogram": "Spectrogram error (log10)",
    "waveform": "Waveform correlation",
    "shape": "Shape CRPS (log10)",
}


def _with_interval(estimate: Mapping[str, Any], form: str = ".3f") -> str:
    low, high = estimate["interval"]
    return f"{estimate['value']:{form}} ({low:{form}} to {high:{form}})"


def _table(first: str, rows: Mapping[str, Mapping[str, Any]], caption: str = "") -> Table:
    columns = list(next(iter(rows.values())))
    cells = [[name, *(row.get(column) for column in columns)] for name, row in rows.items()]
    return Table([first, *(column[0].upper() + column[1:] for column in columns)], cells, caption)


def _scores(group: Mapping[str, Any]) -> Iterator[Block]:
    yield f"{group['traces']:,} traces at {', '.join(group['stations'])}."
    rows = {
        method: {label: _with_interval(scores[name]) for name, label in MEASURES.items()}
        for method, scores in group["methods"].items()
    }
    yield _table(
        "Method",
        rows,
        "At 1-12 Hz, with 90% intervals from a bootstrap over earthquakes. The errors favour a "
        "method that never varies; the CRPS is least for one that varies as earthquakes do.",
    )
    yield (
        "A realisation carries the scatter that real earthquakes have. The median over all "
        f"realisations has a peak error of {_with_interval(group['median peak'])}."
    )
    if group["spread"]:
        yield (
            f"Spread: {_with_interval(group['spread'], '.0%')} of the recorded peaks lie between "
            "the second lowest and second highest of 19 realisations. Calibrated is 80%."
        )


def _arrivals(arrivals: Mapping[str, Any]) -> Table:
    rows = [
        [label, *(phases.get(phase, {}).get(key) for phase in "PS" for key in ("value", "traces"))]
        for label, phases in arrivals.items()
    ]
    return Table(["", "P (s)", "Traces", "S (s)", "Traces"], rows, "Median absolute differences.")


def _coherence(evaluation: WavefieldEvaluation) -> Iterator[Block]:
    figures = evaluation.figures["coherence"]
    yield "Zero-lag correlation at 1-4 Hz, after aligning P."
    yield Facts(
        {
            "Receivers 100 m apart, median": figures["100 m apart"],
            "Receivers 100 m apart, lowest": figures["lowest 100 m apart"],
            "Polarity flips": f"{figures['polarity flips']} of {figures['pairs']} pairs",
            "2 km or more apart, median absolute value": figures["far apart"],
            "The same for the recordings": figures["far apart, recorded"],
        }
    )
    if evaluation.line:
        yield Picture.of(
            draw.line_figure(evaluation.line),
            "A line five times denser than the stations along it (black). The right panel is the "
            "augmentation's interpolation of this earthquake's recordings, unseen by the model.",
        )


def wavefield_report(evaluation: WavefieldEvaluation, subtitle: str) -> str:
    figures, comparison = evaluation.figures, evaluation.comparison
    sections: dict[str, list[Block]] = {
        "": [f"{figures['earthquakes']} earthquakes, within {figures['max_distance_km']:g} km."]
    }
    left_out, stations = comparison.column("left_out"), comparison.column("stations")
    for name, group in figures["scores"].items():
        rows = np.flatnonzero(left_out == name.startswith("left"))
        rows = rows[np.unique(stations[rows], return_index=True)[1][:2]]
        caption = "Recorded (black) and generated (blue); colours span three decades."
        picture = Picture.of(draw.spectrogram_figure(comparison, rows), caption)
        sections[name.capitalize()] = [*_scores(group), picture]
    if figures["realism"]:
        sections["Realism"] = [
            "How well a classifier tells traces from recordings by their texture: "
            "0.5 is not at all, and 1 is always.",
            Table(["Method", "Real-or-generated AUC"], list(figures["realism"].items())),
        ]
    sections["An earthquake"] = [
        Picture.of(
            draw.gather_figure(comparison),
            "Recorded (black) and generated (blue), with supplied P (red) and S (green) picks. "
            "Each trace is scaled to its own peak; each pair of spectra shares a scale.",
        )
    ]
    sections["Errors by distance, band and time"] = [
        "Medians over traces. Both traces of a pair are divided by the recorded peak.",
        *(_table(method, rows) for method, rows in figures["paper errors"].items()),
    ]
    sections["P and S times"] = [_arrivals(figures["arrivals"])]
    sections["Coherence"] = list(_coherence(evaluation))
    sections["Phase retrieval"] = [
        _table(
            "Method", figures["phase retrieval"], "Medians, from the recordings' own amplitudes."
        ),
        Picture.of(
            draw.retrieval_figure(evaluation.retrieved),
            "Recorded (black) and retrieved (blue), given the sign that amplitudes cannot fix.",
        ),
    ]
    return render_page("Wavefield evaluation", sections, subtitle)
