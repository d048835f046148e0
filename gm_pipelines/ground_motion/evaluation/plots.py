"""The plots of a ground-motion evaluation, after the paper's figures 2 to 9."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import fft, stats

from gm_pipelines.ground_motion.evaluation import scores
from gm_pipelines.ground_motion.evaluation.experiments import (
    CASES,
    SHOWN_CONDITIONS,
    Experiments,
    Run,
)
from gm_pipelines.ground_motion.evaluation.summary import SCALARS, on_its_scale
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import fourier_amplitude
from gm_pipelines.physics.record import Record
from gm_pipelines.targets.energy import HusidCurve

METHOD_LABELS = {"network": "network alone", "matched": "matched", "prior": "noise, matched"}
_METHOD_COLOURS = {"network": "#e08214", "matched": "#2166ac", "prior": "#999999"}
_SCALAR_AXES = {
    name: f"{text} ({'m/s' if 'Arias' in text else 's'})" for name, text in SCALARS.items()
}
FIT_LABELS = {
    "sa_r2": "Sa R²",
    "sa_rmse": "RMSE of ln Sa",
    "husid_r2": "Husid R²",
    "husid_rmse": "Husid RMSE",
}
_FOURIER_EDGES = np.geomspace(0.1, 45, 50)

Runs = dict[tuple[str, str], Run]
Style = dict[str, Any]


def plot_reconstructions(experiments: Experiments) -> Figure:
    record = experiments.recordings[0]
    figure, axes = _grid(3, 2, 1.8, sharex=True)
    for column, (name, rebuilt) in zip(axes.T, experiments.reconstructions.items(), strict=True):
        level = np.abs(rebuilt.representation)
        column[0].imshow(
            np.log10(level / level.max() + 1e-4),
            origin="lower",
            aspect="auto",
            extent=(0, record.times[-1], 0, 0.5 / record.dt),
        )
        column[0].set(title=name, ylabel="Frequency (Hz)")
        column[1].plot(record.times, record.acceleration, "k", lw=0.6, label="recording")
        column[1].plot(record.times, rebuilt.samples, "C3--", lw=0.5, label="rebuilt")
        column[1].set(ylabel="Acceleration (m/s²)")
        column[2].plot(record.times, rebuilt.samples - record.acceleration, "C3", lw=0.5)
        column[2].set(xlabel="Time (s)", ylabel="Error (m/s²)")
    return _with_legend(figure)


def plot_scalars(experiments: Experiments) -> Figure:
    def draw(plot: Axes, name: str, run: Run, style: Style) -> None:
        real, generated = (on_its_scale(frame, name) for frame in run.frames)
        plot.scatter(real, generated, 6, **style)
        plot.axline((real[0], real[0]), slope=1, color="k", lw=0.6)

    labels = {name: f"Recorded {label}" for name, label in _SCALAR_AXES.items()}
    return _by_case(experiments.single, labels, "generated", draw)


def plot_waveforms(experiments: Experiments, case: str, recordings: Sequence[Record]) -> Figure:
    figure, axes = _grid(len(recordings), 4, 0.95, sharex="row", sharey="row")
    for position, (recording, row) in enumerate(zip(recordings, axes, strict=True)):
        drawn = [(row[0], recording, "k")]
        for plot, (method, colour) in zip(row[1:], _METHOD_COLOURS.items(), strict=True):
            twins = experiments.single[case, method].shown.get(position, [])
            drawn += [(plot, twin, colour) for twin in twins[:1]]
        for plot, record, colour in drawn:
            plot.plot(record.times, record.acceleration, color=colour, lw=0.35)
        row[0].set_xlim(0, max(_end(record) for _, record, _ in drawn))
        row[0].set_ylabel(f"{position + 1}", rotation=0)
    for plot, title in zip(axes[0], ("recording", *METHOD_LABELS.values()), strict=True):
        plot.set_title(title)
    figure.supxlabel("Time (s)", fontsize="medium")
    figure.supylabel("Acceleration (m/s²)", fontsize="medium")
    return figure


def plot_histograms(experiments: Experiments) -> Figure:
    spans = {"sa_r2": (0.7, 1), "sa_rmse": (0, 0.6), "husid_r2": (0, 1), "husid_rmse": (0, 0.4)}

    def draw(plot: Axes, name: str, run: Run, style: Style) -> None:
        values = run.frames[1][name].clip(*spans[name])
        plot.hist(values, 40, range=spans[name], alpha=0.65, **style)

    return _by_case(experiments.repeated, FIT_LABELS, "records", draw)


def plot_bands(experiments: Experiments, case: str) -> Figure:
    curves: dict[tuple[str, str], tuple[Array, Callable[[Record], Array]]] = {
        ("Period (s)", "Sa (m/s²)"): (scores.PERIODS, scores.log_spectrum),
        ("Time (s)", "Husid curve"): (scores.HUSID_TIMES, scores.padded_husid),
        ("Frequency (Hz)", "Fourier amplitude (m/s)"): (_FOURIER_EDGES[:-1], _log_fourier),
    }
    recordings = experiments.recordings[: min(SHOWN_CONDITIONS, experiments.settings.conditions)]
    figure, axes = _grid(len(recordings), len(curves), 2.2)
    for position, (recording, row) in enumerate(zip(recordings, axes, strict=True)):
        for plot, (labels, (x, curve)) in zip(row, curves.items(), strict=True):
            linear = curve is scores.padded_husid
            undo = np.asarray if linear else np.exp
            for run, style in _styled(experiments.repeated, case):
                if twins := run.shown.get(position):
                    values = np.array([curve(twin) for twin in twins])
                    low, mean, high = undo(values.mean(0) + np.outer([-1, 0, 1], values.std(0)))
                    plot.fill_between(x, low, high, color=style["color"], alpha=0.25, lw=0)
                    plot.plot(x, mean, lw=1, **style)
            plot.plot(x, undo(curve(recording)), "k--", lw=0.9, label="recording", zorder=5)
            scales = {"xlim": (0, 1.5 * _end(recording))}
            plot.set(xlabel=labels[0], ylabel=labels[1])
            plot.set(**scales if linear else {"xscale": "log", "yscale": "log"})
    return _with_legend(figure)


def plot_densities(experiments: Experiments) -> Figure:
    def draw(plot: Axes, name: str, run: Run, style: Style) -> None:
        real, generated = run.frames
        values = on_its_scale(generated[generated.position == generated.position[0]], name)
        margin = 2 * values.std() + 1e-3
        x = np.linspace(values.min() - margin, values.max() + margin, 200)
        # Matched samples can agree exactly, which gaussian_kde refuses.
        bandwidth = values.std() * len(values) ** -0.2 + 1e-4
        density = stats.norm.pdf(x[:, None], values, bandwidth).mean(axis=1)
        plot.plot(x, density / density.max(), lw=1, **style)
        plot.axvline(on_its_scale(real, name)[0], color="k", ls="--", lw=0.8, label="recording")

    return _by_case(experiments.repeated, _SCALAR_AXES, "density / peak", draw)


def plot_nearest(experiments: Experiments) -> Figure:
    def draw(plot: Axes, name: str, run: Run, style: Style) -> None:
        real, generated = run.frames
        plot.hist(generated[name], 50, range=(0, 1), density=True, alpha=0.5, **style)
        plot.hist(real[name], 50, range=(0, 1), density=True, fill=False, label="recordings")

    labels = {"nearest_correlation": "Correlation with the nearest training record"}
    return _by_case(experiments.single, labels, "density", draw)


def _by_case(
    runs: Runs, labels: dict[str, str], quantity: str, draw: Callable[[Axes, str, Run, Style], None]
) -> Figure:
    """A row for each case and a column for each score, with every method drawn in each."""
    cases = [case for case in CASES if (case, "matched") in runs]
    figure, axes = _grid(len(cases), len(labels), 2.2)
    for case, row in zip(cases, axes, strict=True):
        for plot, (name, label) in zip(row, labels.items(), strict=True):
            for run, style in _styled(runs, case):
                draw(plot, name, run, style)
            plot.set(xlabel=label)
        row[0].set(ylabel=f"{CASES[case]}:\n{quantity}")
    return _with_legend(figure)


def _grid(rows: int, columns: int, height: float, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure((10, rows * height + 0.6), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for plot in axes.flat:
        plot.tick_params(labelsize=8)
    return figure, axes


def _with_legend(figure: Figure) -> Figure:
    pairs = (zip(*plot.get_legend_handles_labels(), strict=True) for plot in figure.axes)
    handles = {label: handle for pair in pairs for handle, label in pair}
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=4, frameon=False)
    return figure


def _styled(runs: Runs, case: str) -> Iterator[tuple[Run, Style]]:
    """The case's runs that made any record, the matched one drawn on top."""
    for method, colour in _METHOD_COLOURS.items():
        if runs[case, method].generated:
            style = {"color": colour, "label": METHOD_LABELS[method]}
            yield runs[case, method], style | {"zorder": 3 if method == "matched" else 2}


def _end(record: Record) -> float:
    return float(HusidCurve.from_record(record).arrival(0.995))


def _log_fourier(record: Record) -> Array:
    """The RMS Fourier amplitude between neighbouring `_FOURIER_EDGES`."""
    length = fft.next_fast_len(len(record.acceleration) + round(160 / record.dt))
    padded = np.pad(record.acceleration, (0, length - len(record.acceleration)))
    frequency, amplitude = fourier_amplitude(padded, record.dt)
    return np.log(stats.binned_statistic(frequency, amplitude**2, bins=_FOURIER_EDGES)[0]) / 2
