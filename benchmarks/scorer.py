"""Measures of exported records that share no code with the package: numpy and scipy alone."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal
from scipy.integrate import cumulative_trapezoid
from scipy.spatial import ConvexHull

GRAVITY = 9.80665
DAMPING = 0.05
STEPS_A_PERIOD = 80  # a sampled peak is then at most 0.08% low


@dataclass(frozen=True)
class Motion:
    """Acceleration in m/s²."""

    samples: np.ndarray
    dt: float

    @classmethod
    def read_at2(cls, path: Path) -> "Motion":
        *header, body = path.read_text().split("\n", 4)
        count, dt = re.findall(r"=\s*([\d.eE+-]+)", header[3])
        samples = GRAVITY * np.array(body.split(), dtype=float)
        if len(samples) != int(count):
            raise ValueError(f"{path} holds {len(samples)} samples, not {count}.")
        return cls(samples, float(dt))

    def band_limited(self) -> "Motion":
        """The sinc curve through the samples, at an eighth of the step."""
        padded = np.pad(self.samples, (0, 64))
        return Motion(signal.resample(padded, 8 * len(padded)), self.dt / 8)

    def displacement(self) -> np.ndarray:
        return self._integral(self._integral(self.samples))

    def response(self, period: float, damping: float = DAMPING) -> np.ndarray:
        """Pseudo-acceleration under the piecewise-linear record, then in free vibration."""
        substeps = int(np.ceil(STEPS_A_PERIOD * self.dt / period))
        ground = np.pad(self.samples, (0, int(period / self.dt) + 2))
        fine = ground[:-1, None] + np.diff(ground)[:, None] * (np.arange(substeps) / substeps)
        return signal.lfilter(*_oscillator(self.dt / substeps / period, damping), fine.ravel())

    def spectrum(self, periods: np.ndarray, damping: float = DAMPING) -> np.ndarray:
        return np.array([np.abs(self.response(period, damping)).max() for period in periods])

    def arias(self) -> float:
        return np.pi / (2 * GRAVITY) * np.trapezoid(self.samples**2, dx=self.dt)

    def arrival(self, share: float) -> float:
        energy = self._integral(self.samples**2)
        return self.dt * np.interp(share * energy[-1], energy, np.arange(len(energy)))

    def duration(self) -> float:
        return self.arrival(0.95) - self.arrival(0.05)

    def end_drift(self) -> float:
        """The larger of the end velocity and the end displacement, each over its peak."""
        velocity = self._integral(self.samples)
        return max(abs(x[-1]) / np.abs(x).max() for x in (velocity, self._integral(velocity)))

    def late_displacement(self) -> float:
        """The mean displacement from T95 to the end, or to 20 s past T99.9, over its peak."""
        displacement = self.displacement()
        start, end = (round(t / self.dt) for t in (self.arrival(0.95), self.arrival(0.999) + 20))
        return abs(displacement[start : end + 1].mean()) / np.abs(displacement).max()

    def correlation(self, other: "Motion") -> float:
        length = max(len(self.samples), len(other.samples))
        padded = [np.pad(x.samples, (0, length - len(x.samples))) for x in (self, other)]
        return abs(np.corrcoef(padded)[0, 1])

    def _integral(self, values: np.ndarray) -> np.ndarray:
        return cumulative_trapezoid(values, dx=self.dt, initial=0)


def band(low: float, high: float, count: int = 200) -> np.ndarray:
    return np.geomspace(low, high, count)


def rotd100(first: Motion, second: Motion, periods: np.ndarray) -> np.ndarray:
    return np.array([np.hypot(first.response(t), second.response(t)).max() for t in periods])


def rotd50(first: Motion, second: Motion, periods: np.ndarray) -> np.ndarray:
    angles = np.deg2rad(np.arange(180))
    medians = []
    for period in periods:
        orbit = np.column_stack([first.response(period), second.response(period)])
        outline = orbit[ConvexHull(orbit).vertices]
        medians.append(np.median(np.abs(outline @ [np.cos(angles), np.sin(angles)]).max(axis=0)))
    return np.array(medians)


@cache
def _oscillator(step_in_periods: float, damping: float) -> tuple[np.ndarray, np.ndarray]:
    """The recursive filter that is exact for piecewise-linear input."""
    system = ([1.0], [1.0, 2 * damping, 1.0])
    numerator, denominator, _ = signal.cont2discrete(system, 2 * np.pi * step_in_periods, "foh")
    return numerator[0], denominator
