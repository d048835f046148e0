"""A coarse grid over a record's frequencies and times, in which its broad character is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.special import logit

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import DT
from gm_pipelines.physics.wavelet_packet import ROWS

STEP = 16  # samples
_LEAST_RATIO = 1e-3
_FITTING_ROUNDS, _GAIN_ROUNDS = 5, 3


@dataclass(frozen=True, eq=False)
class Cells:
    """Triangular weights about `frequencies`, in Hz, and about moments in time.

    `moments` is (moments, steps), and `shares` is the part of the record's energy about each.
    """

    frequencies: tuple[float, ...]
    moments: Array
    shares: Array

    @classmethod
    def of(
        cls, frequencies: Sequence[float], odds: Sequence[float], husid: Array, inside: Array
    ) -> "Cells":
        """`husid` and `inside` have a value for each step. Time is counted in log-odds of the
        energy so far, which resolves the first arrivals and the coda, whatever the duration."""
        moments = _triangles(odds, logit(husid.clip(1e-9, 1 - 1e-9))) * inside
        return cls(tuple(frequencies), moments, moments @ np.gradient(husid))

    def timing(self, signal: Array) -> Array:
        """ln amplitude in each cell, over what it would be if all bands rose and fell together."""
        energy = self._sums(self._split(signal) ** 2)
        together = np.outer(energy.sum(axis=1), energy.sum(axis=0)) / energy.sum()
        return 0.5 * np.log(energy / together + _LEAST_RATIO)

    def polarisation(self, first: Array, second: Array) -> Array:
        """The correlation of two components in each cell."""
        x, y = self._split(first), self._split(second)
        return self._sums(x * y) / np.sqrt(self._sums(x**2) * self._sums(y**2))

    def held(self, signal: Array, timing: Array, amplitude: Array) -> Array:
        """The signal with that timing, the energy history of the cells, and in each band the energy
        of the Fourier `amplitude`. The gains are smooth in time and in frequency."""
        by_band = _filters(self.frequencies, len(signal)) ** 2 @ amplitude**2 * 2 / len(signal)
        wanted = np.exp(2 * timing)
        for _ in range(_FITTING_ROUNDS):
            wanted *= (self.shares + 1e-12) / wanted.sum(axis=0)
            wanted *= (by_band / wanted.sum(axis=1))[:, None]
        bands = self._split(signal)
        power, gains = _by_step(bands**2), np.zeros_like(wanted)
        for _ in range(_GAIN_ROUNDS):
            found = (power * np.exp(2 * gains @ self.moments)) @ self.moments.T
            gains += np.clip(0.5 * np.log(wanted / (found + 1e-30)), -1, 1)
        steps, centres = np.arange(len(signal)) / STEP - 0.5, np.arange(power.shape[1])
        smooth = [np.interp(steps, centres, gain) for gain in np.exp(gains @ self.moments)]
        return (bands * smooth).sum(axis=0)

    def in_packet(self, values: Array, bands: Sequence[int]) -> Array:
        """The cells' values, interpolated to the (bands, columns) of the wavelet packet."""
        centres = (np.cumsum(bands) - np.array(bands) / 2) / (2 * ROWS * DT)
        columns = self.moments.reshape(len(self.moments), -1, ROWS // STEP).mean(axis=2)
        return _triangles(np.log(self.frequencies), np.log(centres)).T @ values @ columns

    def _split(self, signal: Array) -> Array:
        """Bands that add up to the signal."""
        return fft.irfft(fft.rfft(signal) * _filters(self.frequencies, len(signal)))

    def _sums(self, values: Array) -> Array:
        return _by_step(values) @ self.moments.T + 1e-30


def _by_step(values: Array) -> Array:
    return values.reshape(len(values), -1, STEP).sum(axis=2)


@lru_cache(maxsize=64)
def _filters(frequencies: tuple[float, ...], samples: int) -> Array:
    return _triangles(np.log(frequencies), np.log(fft.rfftfreq(samples, DT) + 1e-9))


def _triangles(nodes: Sequence[float] | Array, positions: Array) -> Array:
    """The weights (nodes, positions) of linear interpolation, flat beyond the ends."""
    return np.array([np.interp(positions, nodes, peak) for peak in np.eye(len(nodes))])
