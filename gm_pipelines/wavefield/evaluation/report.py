"""The evaluation of a wavefield pipeline, as one HTML page."""

from collections.abc import Iterator, Mapping

import numpy as np

from gm_pipelines.reports.html import Block, Facts, Picture, Table, render_page
from gm_pipelines.wavefield.evaluation import figures as draw
from gm_pipelines.wavefield.evaluation.physics import Physics
from gm_pipelines.wavefield.evaluation.run import WavefieldEvaluation
from gm_pipelines.wavefield.evaluation.scores import Scores


def _table(first: str, rows: Mapping[str, Mapping[str, object]], caption: str = "") -> Table:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [[name, *(row.get(column) for column in columns)] for name, row in rows.items()]
    return Table([first, *(column[0].upper() + column[1:] for column in columns)], cells, caption)


def _scores(scores: Scores) -> Iterator[Block]:
    yield f"{scores.traces:,} traces at {', '.join(scores.stations)}."
    calibration = {
        name: {
            "Coverage": f"{scores.coverage[name]:.0%}" if name in scores.coverage else None,
            "CRPS over the nearest recordings'": f"{ratio:.2f}",
        }
        for name, ratio in scores.crps_over_nearest.items()
    }
    yield _table(
        "log10 of",
        calibration,
        "Coverage is the share of recordings between the second lowest and second highest of 19 "
        "realisations: 80% if calibrated. Brackets hold 90% intervals, over earthquakes.",
    )
    yield _table(
        "Method",
        {
            method: row | {"P onset error (s)": scores.onset[method]}
            for method, row in scores.crps.items()
        },
        "CRPS is least for a method that varies as earthquakes do. Shape is the spectrogram's.",
    )
    yield Facts(
        {
            "Shape CRPS, with the network over without": f"{scores.shape_over_no_network:.2f}",
            "Correlation between realisations": scores.likeness_of_realisations,
            "Error of log10 horizontal over vertical RMS": scores.horizontal_over_vertical,
        }
    )


def _physics(physics: Physics) -> Iterator[Block]:
    yield _table(
        "Slowness (s/km)",
        {"P": vars(physics.p_slowness), "S": vars(physics.s_slowness)},
        "On lines {:.2g} to {:.2g} km from the epicentre, and of a line through the picks.".format(
            *physics.offsets_km
        ),
    )
    yield Table(
        ["Receivers apart (km)", "Generated", "Recorded"],
        [[each.km, each.generated, each.recorded] for each in physics.coherence],
        "The median of the largest correlation in the lowest two octaves.",
    )
    neighbours = physics.likeness_of_neighbouring_earthquakes
    yield Facts({"Correlation between recorded earthquakes within 300 m": neighbours})


def wavefield_report(evaluation: WavefieldEvaluation, subtitle: str) -> str:
    figures, comparison = evaluation.figures, evaluation.comparison
    sections: dict[str, list[Block]] = {
        "": [
            f"{figures.earthquakes} earthquakes, within {figures.max_distance_km:.3g} km, "
            "at {:.3g}-{:.3g} Hz.".format(*figures.band)
        ]
    }
    left_out, stations = comparison.column("left_out"), comparison.column("stations")
    for name, scores in figures.scores.items():
        rows = np.flatnonzero(left_out == name.startswith("left"))
        firsts = np.unique(stations[rows], return_index=True)[1]
        caption = "Recorded (black) and generated (blue); colours span three decades."
        sections[name.capitalize()] = [
            *_scores(scores),
            Picture.of(draw.spectrogram_figure(comparison, rows[firsts[:2]]), caption),
        ]
    sections["Waves across a gather"] = list(_physics(figures.physics))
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
    arrivals = {
        label: {phase: f"{e.value:.3f} ({e.traces:,} traces)" for phase, e in errors.items()}
        for label, errors in figures.arrivals.items()
    }
    sections["P and S times"] = [_table("", arrivals, "Median absolute differences in s.")]
    caption = "Recorded (black) and retrieved (blue), given the sign that amplitudes cannot fix."
    sections["Phase retrieval"] = [
        Table(
            ["Method", "Spectral convergence", "Correlation"],
            [
                [name, e.spectral_convergence, e.correlation]
                for name, e in figures.phase_retrieval.items()
            ],
            "Medians, from the recordings' own amplitudes and a random start.",
        ),
        Picture.of(
            draw.retrieval_figure(evaluation.retrieved, comparison.measures.axis.times), caption
        ),
    ]
    return render_page("Wavefield evaluation", sections, subtitle)
