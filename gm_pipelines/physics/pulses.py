"""Velocity pulses near a fault: finding them (Baker 2007), and making them."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import integrate
from gm_pipelines.physics.record import checked_samples

#: The indicator above which a record has a pulse.
PULSE_THRESHOLD = 0.85

# The pseudo-periods that are searched, and the step at which velocity is read for that.
_PERIODS = np.geomspace(0.25, 15, 43)
_STEP = 0.04
# db4's pseudo-period is 1.4 times its scale, and it spans seven scales.
_PERIOD_IN_SCALES = 1.4
_HALF_SPAN = 3.5
_WAVELETS_IN_A_PULSE = 10
_SHIFTS = np.linspace(-0.5, 0.5, 25)


@dataclass(frozen=True)
class Pulse:
    """The strongest wavelet in a velocity: its period and time in s, and its peak in m/s.

    `direction` is in degrees from the first component toward the second.
    """

    indicator: float
    period: float
    time: float
    peak_velocity: float
    direction: float = 0.0

    @property
    def is_pulse(self) -> bool:
        return self.indicator > PULSE_THRESHOLD


def classify_pulse(acceleration: ArrayLike, dt: float) -> Pulse:
    """Baker's classifier, for a component, or a pair (2, samples) in its strongest direction."""
    ground = np.atleast_2d(checked_samples(acceleration))
    if ground.ndim > 2 or len(ground) > 2 or not ground.any():
        raise ValueError("`acceleration` must be one or two components that have some motion.")
    velocity = integrate(ground, limits.positive("dt", dt))
    coefficients = _transform(velocity, dt)
    power = (coefficients**2).sum(axis=0)
    row, column = map(int, np.unravel_index(power.argmax(), power.shape))
    # The direction that holds the whole of the largest coefficient (Shahi and Baker 2014).
    heading = coefficients[:, row, column]
    angle = float(np.arctan2(heading[1], heading[0])) % np.pi if len(ground) == 2 else 0.0
    along = np.array([np.cos(angle), np.sin(angle)])[: len(ground)] @ velocity
    period = _peak_period(power, row, column)
    return _extract(along, dt, period, column * _STEP, float(np.degrees(angle)))


def pulse_period(acceleration: ArrayLike, dt: float) -> float | None:
    """The period in s of the pulse in a component or a pair, or None if it has none."""
    pulse = classify_pulse(acceleration, dt)
    return pulse.period if pulse.is_pulse else None


@dataclass(frozen=True)
class PulseShape:
    """Mavroeidis and Papageorgiou's (2003) wavelet, changed to leave no permanent displacement.

    `period` is the one that `classify_pulse` finds in it, `cycles` their gamma, `phase` their nu.
    """

    period: float
    cycles: float = 2.3
    phase: float = 0.0

    @classmethod
    def draw(cls, period: float, random: np.random.Generator) -> "PulseShape":
        """A shape from the distributions that Dabaghi and Der Kiureghian fitted to recordings."""
        return cls(period, 2 + 1.2 * random.beta(1.30, 3.97), random.uniform(0, 2 * np.pi))

    @cached_property
    def length(self) -> float:
        """Seconds from its start to its end."""
        times = np.arange(-8, 8, 0.02)
        trial = np.gradient(self._velocity(times / 8), 0.02)
        return self.period * 8 / classify_pulse(trial, 0.02).period

    def acceleration(self, samples: int, dt: float, centre: float) -> Array:
        """In m/s², for a peak velocity of 1 m/s. `centre` moves in until all of it fits."""
        half, end = self.length / 2 + 2 * dt, (samples - 1) * dt
        if 2 * half > end:
            raise ValueError(f"A `pulse_period` of {self.period:.3g} s needs a longer record.")
        times = np.arange(samples) * dt - np.clip(centre, half, end - half)
        velocity = self._velocity(times / self.length)
        return np.gradient(velocity / np.abs(velocity).max(), dt)

    def _velocity(self, position: Array) -> Array:
        """`position` runs from -0.5 at its start to 0.5 at its end."""
        envelope = np.where(np.abs(position) < 0.5, np.cos(np.pi * position) ** 2, 0)
        carrier = np.cos(2 * np.pi * self.cycles * position + self.phase)
        return envelope * (carrier - np.average(carrier, weights=envelope))


@cache
def _mother() -> tuple[Array, Array]:
    import pywt

    _, values, positions = pywt.Wavelet("db4").wavefun(level=6)
    return positions - _HALF_SPAN, values


def _wavelets(times: Array, scale: Array | float) -> Array:
    return np.interp(times / scale, *_mother(), left=0, right=0) / np.sqrt(scale)


@lru_cache(maxsize=4)
def _bank(size: int) -> Array:
    times = np.fft.fftfreq(size, 1 / (size * _STEP))
    wavelets = _wavelets(times, _PERIODS[:, None] / _PERIOD_IN_SCALES)
    return np.fft.rfft(wavelets.astype(np.float32)).conj()


def _transform(velocity: Array, dt: float) -> Array:
    """Coefficients (components, periods, times) of the continuous wavelet transform."""
    times = np.arange(velocity.shape[-1]) * dt
    limits.within("The record's length", times[-1], (0, limits.MAX_SAMPLES * 0.01), "s")
    coarse = np.arange(0, times[-1], _STEP)
    read = np.array([np.interp(coarse, times, series) for series in velocity], np.float32)
    padding = _HALF_SPAN * _PERIODS[-1] / _PERIOD_IN_SCALES / _STEP
    size = 1 << int(len(coarse) + padding).bit_length()
    return np.fft.irfft(np.fft.rfft(read, size)[:, None] * _bank(size))[..., : len(coarse)]


def _peak_period(power: Array, row: int, column: int) -> float:
    """Between the periods of the grid, by a parabola through the ridge."""
    if not 0 < row < len(_PERIODS) - 1:
        return float(_PERIODS[row])
    reach = round(0.1 * _PERIODS[row] / _STEP)
    near = power[row - 1 : row + 2, max(column - reach, 0) : column + reach + 1]
    before, peak, after = near.max(axis=1)
    shift = (after - before) / (2 * max(2 * peak - before - after, 1e-30))
    return float(_PERIODS[row] * (_PERIODS[1] / _PERIODS[0]) ** shift)


def _extract(velocity: Array, dt: float, period: float, time: float, direction: float) -> Pulse:
    """Take ten wavelets of one scale out of the velocity, and judge what is left."""
    scale = period / _PERIOD_IN_SCALES
    times = np.arange(len(velocity)) * dt
    step = max(scale / 32, dt)
    local = time + np.arange(-(_HALF_SPAN + 0.5) * scale, (_HALF_SPAN + 0.5) * scale, step)
    wavelets = _wavelets(local - (time + scale * _SHIFTS[:, None]), scale)
    original = np.interp(local, times, velocity, left=0, right=0)
    left = original.copy()
    for _ in range(_WAVELETS_IN_A_PULSE):
        coefficients = wavelets @ left * step
        best = np.abs(coefficients).argmax()
        left -= coefficients[best] * wavelets[best]
    pulse = np.interp(times, local, original - left, left=0, right=0)
    residual, tiny = velocity - pulse, np.finfo(float).tiny
    pgv_ratio = np.abs(residual).max() / (np.abs(velocity).max() + tiny)
    energy_ratio = (residual @ residual) / (velocity @ velocity + tiny)
    indicator = 1 / (1 + np.exp(min(-23.3 + 14.6 * pgv_ratio + 20.5 * energy_ratio, 700)))
    return Pulse(float(indicator), period, time, float(np.abs(pulse).max()), direction)
