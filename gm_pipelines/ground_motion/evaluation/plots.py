"""The charts of a ground-motion evaluation, after the paper's figures 3 to 9. Each gives a row."""

from collections.abc import Iterator, Mapping

import numpy as np

from gm_pipelines.ground_motion.evaluation import scores
from gm_pipelines.ground_motion.evaluation.experiments import Run
from gm_pipelines.ground_motion.evaluation.summary import SCALARS, on_its_scale
from gm_pipelines.physics.intensity import FOURIER_FREQUENCIES, smooth_fourier_amplitude
from gm_pipelines.physics.record import Record
from gm_pipelines.reports.chart import Axis, Chart, Line
from gm_pipelines.reports.suite.summary import extremes

#: Each method's colour, and the recordings'.
COLOURS = {"network": "#e08214", "matched": "#2166ac", "prior": "#999999", "real": "#111111"}
KEY = "Black is recorded, orange the network alone, blue matched, and grey matched noise."

#: The runs of one case that made any record, by method.
Runs = Mapping[str, Run]


def against_recorded(runs: Runs) -> Iterator[Chart]:
    for name, label in SCALARS.items():
        pairs = {m: [on_its_scale(f, name).to_numpy() for f in r.frames] for m, r in runs.items()}
        lines = [Line(x, y, COLOURS[method], 3, style=".") for method, (x, y) in pairs.items()]
        equal = Line(np.sort(lines[0].x), np.sort(lines[0].x), COLOURS["real"])
        yield Chart.around(f"Generated {label}", "Recorded", [equal, *lines])


def distributions(
    runs: Runs, labels: Mapping[str, str], only_first: bool = False
) -> Iterator[Chart]:
    """A histogram of each score, over all recordings or `only_first`, beside their own."""
    for name, label in labels.items():
        frames = {method: run.frames[1] for method, run in runs.items()}
        if not name.endswith(("r2", "rmse")):
            frames["real"] = next(iter(runs.values())).frames[0]
        kept = {m: f[f.position == f.position[0]] if only_first else f for m, f in frames.items()}
        values = {method: on_its_scale(frame, name) for method, frame in kept.items()}
        edges = np.histogram_bin_edges(np.concatenate(list(values.values())), 30)
        lines = [
            Line(
                edges.repeat(2), np.r_[0, counts.repeat(2), 0] / counts.max(), COLOURS[method], 1.2
            )
            for method, own in values.items()
            for counts in [np.histogram(own, edges)[0]]
        ]
        yield Chart.around("Count over the largest", label, lines)


def waveforms(runs: Runs, position: int, recording: Record) -> Iterator[Chart]:
    shown = {"real": recording} | {
        m: r.shown[position][0] for m, r in runs.items() if position in r.shown
    }
    lines = [Line(*extremes(r.acceleration, r.dt), COLOURS[m], 0.4) for m, r in shown.items()]
    x, y = Axis.spanning([line.x for line in lines]), Axis.spanning([line.y for line in lines])
    return (Chart(f"Record {position + 1} (m/s²)", "Time (s)", [line], x, y) for line in lines)


def bands(runs: Runs, position: int, recording: Record) -> Iterator[Chart]:
    """The mean of many samples, and a deviation to either side of it."""
    times = scores.HUSID_TIMES[: round(1.5 * recording.times[-1] / 0.01) : 20]
    curves = {
        ("Sa (m/s²)", "Period (s)", True): (scores.PERIODS, scores.log_spectrum),
        ("Husid curve", "Time (s)", False): (
            times,
            lambda r: scores.padded_husid(r)[::20][: len(times)],
        ),
        ("Fourier amplitude (m/s)", "Frequency (Hz)", True): (
            FOURIER_FREQUENCIES,
            lambda r: np.log(smooth_fourier_amplitude(r.acceleration, r.dt)),
        ),
    }
    samples = {m: r.shown[position] for m, r in runs.items() if position in r.shown}
    for (title, label, log), (x, curve) in curves.items():
        lines = []
        for method, records in (samples | {"real": [recording]}).items():
            values = np.array([curve(record) for record in records])
            for side, width in ((-1, 0.4), (0, 1.2), (1, 0.4)):
                y = values.mean(0) + side * values.std(0)
                lines.append(Line(x, np.exp(y) if log else y, COLOURS[method], width))
        yield Chart.around(title, label, lines, log)
