"""Recognising an accelerogram that was scaled, trimmed, resampled, delayed or rotated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.processing import fade, resample

#: Accelerograms as alike as this are one and the same.
SAME = 0.9
# Every usual time step holds up to 10 Hz, and a baseline correction changes little above 0.3 Hz.
_DT, _LOWEST_HERTZ, _LONGEST_SECONDS = 0.04, 0.3, 80
_FINER = 4
_RIPPLE_HERTZ, _RIPPLE_STEP, _RIPPLE_TREND = (0.5, 10.0), 0.04, 25
# Only so many earlier motions, with ripples at least so alike, are compared sample by sample.
_SUSPECTS, _SUSPICIOUS, _BLOCK = 3, 0.25, 256


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A few kilobytes that identify components: their strong part, coarsely sampled."""

    traces: Array

    @classmethod
    def of(cls, components: Array, dt: float) -> "Fingerprint":
        coarse = resample(components - components.mean(axis=-1, keepdims=True), dt, _DT)
        size = fft.next_fast_len(coarse.shape[-1] + 128, True)
        high = fade(fft.rfftfreq(size, _DT) / _LOWEST_HERTZ - 0.5)
        traces = fft.irfft(fft.rfft(coarse, size) * high, size)[:, : max(coarse.shape[-1], 2)]
        traces /= np.abs(traces).max()
        start, end = arrival_times(husid_curve(np.linalg.norm(traces, axis=0)), 1, (0.005, 0.995))
        end = min(end, start + _LONGEST_SECONDS / _DT)
        return cls(traces[:, int(start) : int(end) + 2].astype(np.float16))

    def part(self, index: int | slice) -> "Fingerprint":
        return Fingerprint(np.atleast_2d(self.traces[index]))

    def ripples(self) -> Array:
        """The power spectrum's fine structure, as a unit vector. No delay or rotation moves it."""
        bins = round(1 / (_RIPPLE_STEP * _DT))
        power = (np.abs(fft.rfft(self.traces.astype(float), 4 * bins)) ** 2).sum(axis=0)
        amplitude = np.sqrt(uniform_filter1d(power, 4)[::4].clip(1e-12))
        ripples = amplitude / uniform_filter1d(amplitude, _RIPPLE_TREND) - 1
        low, high = (round(hertz / _RIPPLE_STEP) for hertz in _RIPPLE_HERTZ)
        return (ripples[low:high] / np.linalg.norm(ripples[low:high]).clip(1e-12)).astype("f4")

    def likeness(self, other: "Fingerprint") -> float:
        """The largest correlation of a direction of this motion with one of `other`, at any lag.

        Where one is the shorter, only what they share is compared.
        """
        first, second = (
            _directions(resample(one.traces.astype(float), _DT, _DT / _FINER))
            for one in (self, other)
        )
        size = fft.next_fast_len(first.shape[-1] + second.shape[-1], True)
        products = fft.irfft(fft.rfft(first, size)[:, None] * fft.rfft(second, size).conj(), size)
        lag = int((products**2).sum(axis=(0, 1)).argmax())
        lag -= size * (lag >= first.shape[-1])
        shared = first[:, max(lag, 0) :], second[:, max(-lag, 0) :]
        length = min(part.shape[-1] for part in shared)
        first, second = (part[:, :length] for part in shared)
        if max((part**2).sum() / len(part) for part in (first, second)) < 0.5:
            return float(np.abs(products).max())
        return float(np.linalg.norm(_directions(first) @ _directions(second).T, 2))


def find_copies(prints: Sequence[Fingerprint]) -> dict[int, int]:
    """For each motion that repeats an earlier one, the index of that."""
    ripples, copies = np.array([one.ripples() for one in prints]), {}
    for start in range(0, len(prints), _BLOCK):
        block = ripples[start : start + _BLOCK] @ ripples[: start + _BLOCK].T
        for index, alike in enumerate(block, start):
            suspects = np.flatnonzero(alike[:index] > _SUSPICIOUS)
            for earlier in suspects[np.argsort(-alike[suspects])[:_SUSPECTS]].tolist():
                if prints[index].likeness(prints[earlier]) > SAME:
                    copies[index] = earlier
                    break
    return copies


def _directions(traces: Array) -> Array:
    """Orthonormal traces that span these, less any that holds only rounding."""
    energies, axes = np.linalg.eigh(traces @ traces.T)
    kept = energies > 1e-3 * energies.max()
    return (axes[:, kept] / np.sqrt(energies[kept])).T @ traces
