"""How close generated traces come to recorded ones."""

import numpy as np
from scipy import fft, signal

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.picking import pick_p
from gm_pipelines.physics.traces import causal_filter, correlations, cut

DT = 0.01
BAND = (1.0, 12.0)
WINDOW = (-1.0, 11.7)
PAPER_BANDS = ((1, 2), (2, 4), (4, 8), (8, 12))
PAPER_WINDOWS = ((0, 3), (3, 6), (6, 9), (9, 11.7))


def comparable(traces: Array, start: float, band: tuple[float, float] = BAND) -> Array:
    """Traces that begin at `start`, filtered and cut as every measure takes them."""
    length = round((WINDOW[1] - WINDOW[0]) / DT)
    return cut(causal_filter(traces, DT, *band), (WINDOW[0] - start) / DT, length)


def log_spectrogram(traces: Array) -> Array:
    """log10 STFT amplitude (Hann, 80 samples, hop 10) from 1.25 to 12.5 Hz."""
    frames = np.lib.stride_tricks.sliding_window_view(traces, 80, axis=-1)[..., ::10, :]
    amplitudes = np.abs(fft.rfft(frames * signal.get_window("hann", 80)))[..., 1:11]
    return np.log10(amplitudes.clip(min=1e-30))


def peaks(traces: Array) -> Array:
    return np.abs(traces).max(axis=-1)


def onsets(traces: Array) -> Array:
    return WINDOW[0] + np.array([pick_p(trace, DT) for trace in traces])


def trace_errors(generated: Array, observed: Array) -> dict[str, Array]:
    """For each pair of `comparable` traces."""
    return {
        "peak": np.log10(peaks(generated) / peaks(observed)),
        "onset": np.abs(onsets(generated) - onsets(observed)),
    }


def _shapes(traces: Array) -> Array:
    """log10 RMS STFT amplitude in cells of 1 s by 2.5 Hz, of traces divided by their peaks."""
    power = 100 ** log_spectrogram(traces / peaks(traces)[..., None])
    return np.log10(power.reshape(*power.shape[:-2], -1, 10, 5, 2).mean(axis=(-3, -1))) / 2


def shape_scores(realisations: Array, observed: Array) -> Array:
    """Each trace's fair CRPS (Ferro 2014) of its coarse spectrogram; less is better.

    The errors reward a model that never varies. This is least for one that varies as it should.
    """
    shapes, count = _shapes(realisations), len(realisations)
    misses = np.abs(shapes - _shapes(observed)).mean(axis=(0, -2, -1))
    variety = np.abs(shapes[:, None] - shapes).sum(axis=(0, 1)).mean(axis=(-2, -1))
    return misses - variety / max(2 * count * (count - 1), 1)


def within_spread(generated_peaks: Array, observed_peaks: Array) -> Array:
    """Whether each peak lies between the second lowest and second highest realisation."""
    ordered = np.sort(generated_peaks, axis=0)
    return (ordered[1] <= observed_peaks) & (observed_peaks <= ordered[-2])


def paper_errors(generated: Array, observed: Array) -> dict[str, Array]:
    """CGM-Wave's MSE, MAE and NCC of each pair of traces, in time and of Fourier amplitudes.

    Both of a pair are divided by the recorded peak, or the largest earthquake would be all.
    """
    errors = {}
    spectra = np.abs(fft.rfft(generated)), np.abs(fft.rfft(observed))
    for domain, (ours, truth) in {"time": (generated, observed), "frequency": spectra}.items():
        difference = (ours - truth) / peaks(truth)[..., None]
        errors[f"MSE, {domain}"] = (difference**2).mean(axis=-1)
        errors[f"MAE, {domain}"] = np.abs(difference).mean(axis=-1)
        errors[f"NCC, {domain}"] = correlations(ours, truth)[..., 0]
    return errors


def texture(traces: Array) -> Array:
    """What makes a trace look recorded, whatever its size: roughness, spikiness and duration."""
    spectrogram = log_spectrogram(traces)
    features = []
    for band in (slice(0, 3), slice(3, 6), slice(6, 10)):
        for axis, lag in ((-2, 1), (-2, 5), (-1, 1)):
            cells = np.moveaxis(spectrogram[..., band], axis, 0)
            features.append(np.abs(cells[lag:] - cells[:-lag]).mean(axis=(0, -1)))
    energy = np.cumsum(traces.astype(np.float64) ** 2, axis=-1)
    shares = energy / energy[:, -1:]
    features += [
        np.log(peaks(traces) ** 2 / energy[:, -1]),
        np.log(((shares > 0.05) & (shares < 0.95)).sum(axis=-1) + 1),
        np.log((np.abs(traces).sum(axis=-1)) ** 2 / energy[:, -1]),
    ]
    return np.column_stack(features)
