"""What hazard work takes from wavefields: PGV, PGA and Sa, and their statistics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.spectra import response_spectrum, rotd50

_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9}
_DERIVATIVES = {"": 0, "s": 1, "s2": 2, "s/s": 2}  # of displacement
_UPSAMPLING = 2  # peaks then lie between samples by too little to matter


def is_physical(units: str) -> bool:
    length, _, time = units.partition("/")
    return length in _METRES and time in _DERIVATIVES


def measure_names(units: str, band: tuple[float, float], periods: Sequence[float]) -> list[str]:
    """The measures, if a model of this unit and band can give them."""
    if not is_physical(units):
        raise ValueError(
            f"PGV, PGA and Sa need a physical unit, and this model's is {units!r}. "
            "State `units` when you prepare its dataset."
        )
    shortest, longest = limits.PERIOD_RANGE
    for period in periods:
        limits.within("Each of `periods`", period, (shortest, 1 / max(band[0], 1 / longest)), "s")
    return ["PGV", "PGA", *(f"Sa({period:g})" for period in periods)]


def _in_si(motion: Array, dt: float, units: str, derivative: int) -> Array:
    """Velocity (1) or acceleration (2) in metres and seconds, at a finer step."""
    length, _, time = units.partition("/")
    samples, order = motion.shape[-1], derivative - _DERIVATIVES[time]
    spectra = fft.rfft(np.concatenate([motion, motion[..., ::-1]], axis=-1))  # no step at the ends
    spectra[..., 1:] *= (2j * np.pi * fft.rfftfreq(2 * samples, dt)[1:]) ** order
    spectra[..., 0] *= order == 0
    finer = fft.irfft(spectra, 2 * samples * _UPSAMPLING)[..., : samples * _UPSAMPLING]
    return _METRES[length] * _UPSAMPLING * finer


@dataclass(frozen=True)
class Shaking:
    """(realisations, receivers) `values` of "PGV" in m/s, and "PGA" and "Sa(0.3)" in m/s²."""

    values: dict[str, Array]
    direction: str  # "RotD50" or "vertical"

    @classmethod
    def of(
        cls,
        motion: Array,
        dt: float,
        units: str,
        band: tuple[float, float],
        periods: Sequence[float] = (),
        damping: float = 0.05,
    ) -> "Shaking":
        """From (realisations, receivers, components, samples)."""
        names, paired = measure_names(units, band, periods), motion.shape[2] == 3
        traces = motion.reshape(-1, *motion.shape[2:])

        def spectrum(some: Array, derivative: int, at: list[float]) -> Array:
            ground, step = _in_si(some[:, paired:], dt, units, derivative), dt / _UPSAMPLING
            if paired:
                return rotd50(ground[:, 0], ground[:, 1], step, at, damping)
            return response_spectrum(ground[:, 0], step, at, damping)

        blocks = np.array_split(traces, len(traces) // 256 + 1)
        rows = np.vstack(
            [np.c_[spectrum(x, 1, [0]), spectrum(x, 2, [0, *periods])] for x in blocks]
        )
        values = dict(zip(names, rows.T.reshape(len(names), *motion.shape[:2]), strict=True))
        return cls(values, "RotD50" if paired else "vertical")

    def named(self, measure: str) -> str:
        """The key of `values` for a measure as people type it, such as "SA(1.0)"."""
        typed = re.sub(
            r"\d*\.?\d+", lambda number: f"{float(number[0]):g}", measure.strip().lower()
        )
        for name in self.values:
            if name.lower() == typed:
                return name
        raise ValueError(f"There is no measure {measure!r}, only {', '.join(self.values)}.")

    def __getitem__(self, measure: str) -> Array:
        return self.values[self.named(measure)]

    @staticmethod
    def unit(measure: str) -> str:
        return "m/s" if measure.upper() == "PGV" else "m/s2"

    def percentile(self, measure: str, percent: float) -> Array:
        """At each receiver, over the realisations."""
        return np.percentile(
            self[measure], limits.within("A percentile", percent, (0, 100)), axis=0
        )

    def exceedance(self, measure: str, level: float) -> Array:
        """At each receiver, the share of realisations above `level`."""
        return (self[measure] > limits.positive("The level", level)).mean(axis=0)
