"""How close generated traces come to recorded ones."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.picking import pick_p
from gm_pipelines.physics.traces import causal_filter, correlations, cut
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.models.stft import OVERLAP

QUANTITIES = ("peak", "centroid frequency", "D5-75")
CALIBRATED_REALISATIONS = 19  # of which the second lowest and second highest hold 80%


def peaks(traces: Array) -> Array:
    return np.abs(traces).max(axis=-1)


def crps(ensemble: Array, observed: Array) -> Array:
    """The fair estimator (Ferro 2014), least for members that vary as the truth does."""
    count = len(ensemble)
    ranks = (2 * np.arange(count) - count + 1) / max(count * (count - 1), 1)
    return np.abs(ensemble - observed).mean(axis=0) - np.tensordot(ranks, np.sort(ensemble, 0), 1)


def covered(ensemble: Array, observed: Array) -> Array:
    """Whether each value lies between the second lowest and second highest member."""
    ordered = np.sort(ensemble, axis=0)
    return (ordered[1] <= observed) & (observed <= ordered[-2])


def horizontal_over_vertical(motion: Array) -> Array:
    """log10 of the ratio of RMS, for (..., 3, samples)."""
    power = np.square(motion, dtype=float).mean(axis=-1)
    return np.log10(power[..., 1:].mean(axis=-1) / power[..., 0]) / 2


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


@dataclass(frozen=True)
class Measures:
    """Measures in a model's inner band and window, most of them of `comparable` traces."""

    axis: Axis

    @property
    def start(self) -> float:
        return min(self.axis.start + 5 * self.axis.step, 0.0)

    @property
    def times(self) -> Array:
        length = round((self.axis.end - 3 * self.axis.step - self.start) / self.axis.dt)
        return self.start + self.axis.dt * np.arange(length)

    def comparable(self, traces: Array, start: float) -> Array:
        """Traces that begin at `start`, filtered and cut."""
        filtered = causal_filter(traces, self.axis.dt, *self.axis.inner_band)
        return cut(filtered, (self.start - start) / self.axis.dt, len(self.times)).astype(
            np.float32
        )

    def low_octaves(self, traces: Array) -> Array:
        """The band in which receivers are compared."""
        low = self.axis.inner_band[0]
        return causal_filter(traces, self.axis.dt, low, min(4 * low, self.axis.band[1]))

    def likeness(self, first: Array, second: Array, frames: int = 2) -> Array:
        """The largest absolute correlation within so many frames."""
        return np.abs(correlations(first, second, frames * self.axis.stft.hop)).max(axis=-1)

    def quantities(self, traces: Array) -> Array:
        """log10 of `QUANTITIES`, on a new last axis."""
        traces, dt = traces.astype(float), self.axis.dt
        power = np.abs(fft.rfft(traces)) ** 2
        centroids = power @ fft.rfftfreq(traces.shape[-1], dt) / power.sum(axis=-1)
        energy = np.cumsum(traces**2, axis=-1)
        shares = energy / energy[..., -1:]
        durations = dt * ((shares >= 0.05) & (shares < 0.75)).sum(axis=-1).clip(min=1)
        return np.log10(np.stack([peaks(traces), centroids, durations], axis=-1))

    def onsets(self, traces: Array) -> Array:
        return self.start + np.array([pick_p(trace, self.axis.dt) for trace in traces])

    def log_spectrogram(self, traces: Array) -> Array:
        """(..., frames, 10) log10 STFT amplitudes, from the first bin above 0 Hz."""
        hop = self.axis.stft.hop
        frames = np.lib.stride_tricks.sliding_window_view(traces, OVERLAP * hop, -1)[..., ::hop, :]
        window = signal.get_window("hann", OVERLAP * hop).astype(np.float32)
        return np.log10(np.abs(fft.rfft(frames * window)[..., 1:11]).clip(min=1e-30))

    def shapes(self, traces: Array) -> Array:
        """log10 RMS amplitude in cells of 10 frames by 2 bins, of traces over their peaks."""
        logs = self.log_spectrogram(traces / peaks(traces)[..., None])
        power = 100 ** logs[..., : logs.shape[-2] // 10 * 10, :]
        return np.log10(power.reshape(*power.shape[:-2], -1, 10, 5, 2).mean(axis=(-3, -1))) / 2

    def texture(self, traces: Array) -> Array:
        """What makes a trace of any size look recorded: roughness, spikiness and duration."""
        spectrogram = self.log_spectrogram(traces)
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
