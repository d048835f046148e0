"""Filtering, shifting and enveloping seismograms. Time is the last axis."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage, signal

from gm_pipelines.physics.arrays import Array


def causal_filter(traces: Array, dt: float, low: float, high: float | None = None) -> Array:
    """A causal fourth-order Butterworth band-pass, or high-pass without `high`; corners in Hz.

    The filter starts settled on the first sample, so an offset leaves no transient.
    """
    if (high or low) >= 0.5 / dt:
        raise ValueError(f"A corner at {high or low:g} Hz needs over {0.5 / dt:g} Hz of bandwidth.")
    corners, kind = ((low, high), "bandpass") if high else (low, "highpass")
    return signal.sosfilt(
        signal.butter(4, corners, kind, fs=1 / dt, output="sos"), traces - traces[..., :1]
    )


def zero_phase_lowpass(traces: Array, dt: float, high: float) -> Array:
    """A fourth-order Butterworth low-pass, run both ways so that arrivals keep their times."""
    return signal.sosfiltfilt(signal.butter(4, high, fs=1 / dt, output="sos"), traces)


def cut(traces: Array, offsets: ArrayLike, length: int) -> Array:
    """`length` samples of each trace from its offset, a fractional number of samples.

    A trace is mirrored where the cut runs past one of its ends.
    """
    offsets = np.broadcast_to(np.asarray(offsets, dtype=np.float64), traces.shape[:-1])
    whole = np.round(offsets).astype(int)
    fraction, last = offsets - whole, traces.shape[-1] - 1
    margin = 32  # keeps the Fourier shift's wrap-around out of the result
    size = fft.next_fast_len(length + 2 * margin, real=True)
    index = last - np.abs((whole[..., None] + np.arange(size) - margin) % (2 * last) - last)
    pieces = np.take_along_axis(traces, index, axis=-1)
    if np.abs(fraction).max(initial=0) > 1e-6:
        ramp = np.sin(0.5 * np.pi * np.arange(margin) / margin) ** 2
        pieces[..., :margin] *= ramp
        pieces[..., -margin:] *= ramp[::-1]
        delay = np.exp(2j * np.pi * fft.rfftfreq(size) * fraction[..., None])
        pieces = fft.irfft(fft.rfft(pieces) * delay, size)
    return pieces[..., margin : margin + length]


def envelope(traces: Array, dt: float, smoothing: float) -> Array:
    """The Hilbert envelope, averaged over `smoothing` seconds."""
    return ndimage.uniform_filter1d(np.abs(signal.hilbert(traces)), max(1, round(smoothing / dt)))


def correlations(first: Array, second: Array, max_lag: int = 0) -> Array:
    """Normalised cross-correlation at lags -max_lag to max_lag; positive where `first` is late."""
    first, second = (x - x.mean(axis=-1, keepdims=True) for x in (first, second))
    size = fft.next_fast_len(first.shape[-1] + max_lag, real=True)
    products = fft.irfft(fft.rfft(first, size) * fft.rfft(second, size).conj(), size)
    norms = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return products[..., np.arange(-max_lag, max_lag + 1)] / norms[..., None].clip(min=1e-300)
