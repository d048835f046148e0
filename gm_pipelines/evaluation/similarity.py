"""How alike two waveforms are: diversity between samples, and copies of training records."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import resample
from gm_pipelines.physics.record import Record

# Short, coarse excerpts make it affordable to try every training record at every lag.
EXCERPT_DT = 0.04
EXCERPT_SAMPLES = 512


def correlation(first: Array, second: Array) -> float:
    """The absolute correlation at zero lag; the shorter record continues at rest."""
    shared = min(len(first), len(second))
    product = first[:shared] @ second[:shared]
    return float(abs(product) / (np.linalg.norm(first) * np.linalg.norm(second)))


class CopyFinder:
    """Finds the record that another resembles most, whatever its scale, sign or delay."""

    def __init__(self, records: Iterable[Record]) -> None:
        spectra = [(record.name, _excerpt_spectrum(record).conj()) for record in records]
        self.names = [name for name, _ in spectra]
        self._spectra = np.array([spectrum for _, spectrum in spectra])

    def nearest(self, record: Record) -> tuple[str, float]:
        """The name of that record, and the largest absolute correlation of the two excerpts."""
        spectrum = _excerpt_spectrum(record)
        blocks = np.split(self._spectra, range(128, len(self.names), 128))  # each fits the cache
        best = np.concatenate([np.abs(fft.irfft(block * spectrum)).max(1) for block in blocks])
        return self.names[best.argmax()], float(best.max())


def _excerpt_spectrum(record: Record) -> Array:
    """The Fourier transform of the record's strongest 20 s, scaled to unit energy."""
    samples = np.pad(resample(record.acceleration, record.dt, EXCERPT_DT), EXCERPT_SAMPLES)
    energy = np.cumsum(samples**2)
    start = 1 + np.argmax(energy[EXCERPT_SAMPLES:] - energy[:-EXCERPT_SAMPLES])
    excerpt = samples[start : start + EXCERPT_SAMPLES]
    return fft.rfft((excerpt / np.linalg.norm(excerpt)).astype(np.float32))
