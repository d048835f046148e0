"""Generated wavefields beside recorded ones, after figures 4, 5, 7 and 8 of CGM-Wave."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from scipy import fft, ndimage

from gm_pipelines.physics.arrays import Array
from gm_pipelines.wavefield.evaluation.comparison import Comparison
from gm_pipelines.wavefield.evaluation.physics import DenseLine
from gm_pipelines.wavefield.evaluation.scores import NETWORK
from gm_pipelines.wavefield.figures import (
    GENERATED,
    OTHER,
    P_COLOUR,
    RECORDED,
    S_COLOUR,
    draw_wiggles,
    plain,
)
from gm_pipelines.wavefield.models.stft import OVERLAP

_MOST_TRACES = 16


def gather_figure(comparison: Comparison) -> Figure:
    """One earthquake: traces in order of distance, and their Fourier amplitudes."""
    event, measures = comparison.showcase, comparison.measures
    order = np.argsort(comparison.gathers[event].distances_km)[:_MOST_TRACES]
    gather = comparison.gathers[event].select(order)
    rows, levels = np.flatnonzero(comparison.events == event)[order], np.arange(len(order))
    figure = Figure(figsize=(10, 1.5 + 0.5 * len(gather)), layout="constrained")
    in_time, in_frequency = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    observed, generated = comparison.observed[rows], comparison.generated[NETWORK][rows]
    frequencies = fft.rfftfreq(observed.shape[1], measures.axis.dt)
    spectra = ndimage.uniform_filter1d(np.abs(fft.rfft([observed, generated])), 5)
    spectra /= spectra.max(axis=(0, 2))[:, None]
    for traces, spectrum, colour, shift in zip(
        (observed, generated), spectra, (RECORDED, GENERATED), (0.2, -0.2), strict=True
    ):
        shown = replace(gather, waveforms=traces, start=measures.start)
        draw_wiggles(in_time, shown, levels + shift, 0.24, colour)
        in_frequency.plot(frequencies, levels - 0.4 + 0.85 * spectrum.T, color=colour, lw=0.7)
    for times, colour in ((gather.p_times, P_COLOUR), (gather.s_times, S_COLOUR)):
        in_time.vlines(times, levels - 0.4, levels + 0.4, color=colour, lw=0.8)
    names = zip(gather.stations, gather.distances_km, strict=True)
    in_time.set_yticks(levels, [f"{plain(name)}, {km:.1f} km" for name, km in names], fontsize=8)
    in_time.set_title(f"{plain(gather.event_id)}, M {gather.source.magnitude:g}")
    in_frequency.set(
        xlim=(0, measures.axis.band[1]), xlabel="Frequency (Hz)", title="Fourier amplitude"
    )
    return figure


def spectrogram_figure(comparison: Comparison, rows: Array) -> Figure:
    """For each of these traces: both waveforms on one scale, then both spectrograms."""
    figure = Figure(figsize=(10, 6), layout="constrained")
    grid = figure.subplots(3, len(rows), sharex=True, squeeze=False)
    measures = comparison.measures
    times, window = measures.times, OVERLAP * measures.axis.step
    extent = (times[0] + window / 2, times[-1] - window / 2, 0.5 / window, 10.5 / window)
    for (waves, *images), row in zip(grid.T, rows, strict=True):
        pair = comparison.observed[row], comparison.generated[NETWORK][row]
        top = measures.log_spectrogram(pair[0]).max()
        for trace, axes, colour, name in zip(
            pair, images, (RECORDED, GENERATED), ("Recorded", "Generated"), strict=True
        ):
            waves.plot(times, trace, color=colour, lw=0.6)
            cells = measures.log_spectrogram(trace).T
            axes.imshow(
                cells, "magma", origin="lower", aspect="auto", extent=extent, clim=(top - 3, top)
            )
            axes.set_ylabel(f"{name} (Hz)")
        station, units = comparison.column("stations")[row], comparison.gathers[0].units
        waves.set(title=plain(station), ylabel=plain(units))
        images[-1].set_xlabel("Time after the origin (s)")
    return figure


def line_figure(line: DenseLine) -> Figure:
    panels = {
        "Generated": (line.generated, GENERATED),
        "Interpolated by warping": (line.augmented, OTHER),
    }
    figure = Figure(figsize=(10, 7), layout="constrained")
    height = 0.8 * line.line_km[1]
    for axes, (title, (gather, colour)) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        if gather is not None:
            draw_wiggles(axes, gather, line.line_km, height, colour)
        draw_wiggles(axes, line.stations, line.stations_km, height, RECORDED)
        axes.set(title=title, xlim=(0, 0.7 * line.generated.end))
    figure.axes[0].set_ylabel("Along the line (km)")
    return figure


def retrieval_figure(retrieved: Mapping[str, Array], times: Array) -> Figure:
    recorded, *others = retrieved
    figure = Figure(figsize=(10, 1.7 * len(others)), layout="constrained")
    for axes, name in zip(figure.subplots(len(others), sharex=True), others, strict=True):
        axes.plot(times, retrieved[recorded], color=RECORDED, lw=0.7)
        axes.plot(times, retrieved[name], color=GENERATED, lw=0.7)
        axes.set(title=name, xlim=(0, 0.7 * times[-1]), ylabel="Share of the peak")
    axes.set_xlabel("Time after the origin (s)")
    return figure
