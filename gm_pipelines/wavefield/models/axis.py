"""A model's time axis and band, and the spectrogram that follows from them."""

import math
from dataclasses import dataclass

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.traces import causal_filter, cut
from gm_pipelines.wavefield.models.stft import BINS, OVERLAP, Stft

TOP_BIN = 12  # where the high corner lies, or just below
_PAD = 5  # hops before the start, since the inverse STFT is poorly conditioned at its ends
_FRAME_MULTIPLE = 16  # so that a U-Net can halve the frames


@dataclass(frozen=True)
class Axis:
    """Delivered traces have `samples` every `dt` s, from `start` s after the origin, in `band`.

    They are made on the longer `times`, which hold whole frames.
    """

    start: float
    samples: int
    dt: float
    band: tuple[float, float]

    @property
    def end(self) -> float:
        return self.start + self.samples * self.dt

    @property
    def stft(self) -> Stft:
        return Stft(int(TOP_BIN / (OVERLAP * self.band[1] * self.dt) + 1e-6))

    @property
    def step(self) -> float:
        """Seconds between frames."""
        return self.stft.hop * self.dt

    @property
    def frame_times(self) -> Array:
        needed = self.samples / self.stft.hop + 2 * _PAD + 1 - OVERLAP
        frames = np.arange(_FRAME_MULTIPLE * math.ceil(needed / _FRAME_MULTIPLE))
        return self.start + self.step * (frames + OVERLAP / 2 - _PAD)

    @property
    def times(self) -> Array:
        hops = len(self.frame_times) + OVERLAP - 1
        return self.start - _PAD * self.step + self.dt * np.arange(hops * self.stft.hop)

    @property
    def frequencies(self) -> Array:
        """Those of the Fourier transform over `times` that the spectrogram reaches."""
        every = np.fft.rfftfreq(len(self.times), self.dt)
        return every[every <= (BINS - 1) / (OVERLAP * self.step)]

    @property
    def inner_band(self) -> tuple[float, float]:
        """Where neither microseisms nor the band's edges play a part."""
        low, high = self.band
        return max(2 * low, high / 15), 0.8 * high

    def padded(self, waveforms: Array, start: float) -> Array:
        """Traces that begin at `start`, on `times`."""
        return cut(waveforms, (self.times[0] - start) / self.dt, len(self.times))

    def delivered(self, padded: Array) -> Array:
        return padded[..., _PAD * self.stft.hop :][..., : self.samples]

    def peaks(self, padded: Array) -> Array:
        """The largest delivered motion in the inner band."""
        return np.abs(self.delivered(causal_filter(padded, self.dt, *self.inner_band))).max(axis=-1)
