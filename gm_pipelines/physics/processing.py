"""Resampling, tapering and baseline correction. Time is the last axis."""

from fractions import Fraction

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import velocity_and_displacement

# Resampling fades out the top tenth of the band, since a sharp cut would ring.
_PASSBAND = 0.9
_EDGE_SECONDS = (0.1, 0.3)


def fade(share: Array) -> Array:
    """A half cosine: 0 where `share` is 0 or less, and 1 where it is 1 or more."""
    return np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2


def taper(acceleration: Array, first: float, last: float) -> Array:
    """Fade in over the `first` samples and out over the `last`, so that both ends are zero."""
    index = np.arange(acceleration.shape[-1])
    return acceleration * fade(index / first) * fade(index[::-1] / last)


def resample(acceleration: Array, dt: float, new_dt: float) -> Array:
    """Band-limited resampling, from the same first instant, with an anti-alias filter."""
    ratio = Fraction(dt / new_dt).limit_denominator(20_000)
    if ratio == 1:
        return acceleration
    samples = acceleration.shape[-1]
    # The padding keeps the end from wrapping round to the start.
    repeats = fft.next_fast_len(
        (samples + round(64 * max(new_dt / dt, 1))) // ratio.denominator + 1
    )
    old, new = repeats * ratio.denominator, repeats * ratio.numerator
    spectrum = fft.rfft(acceleration, old)[..., : min(old, new) // 2 + 1]
    spectrum *= fade(np.linspace(1, 0, spectrum.shape[-1]) / (1 - _PASSBAND)) * (new / old)
    return fft.irfft(spectrum, new)[..., : int((samples - 1) * ratio) + 1]


def correct_baseline(acceleration: Array, dt: float) -> Array:
    """Subtract the parabola that zeroes the end velocity and the end and mean displacement."""

    def drift(signals: Array) -> Array:
        velocity, displacement = velocity_and_displacement(signals, dt)
        return np.stack([velocity[..., -1], displacement[..., -1], displacement.mean(-1)], axis=-1)

    time = np.linspace(-1, 1, acceleration.shape[-1])
    shapes = np.stack([time**0, time, time**2])
    return acceleration - drift(acceleration) @ np.linalg.pinv(drift(shapes)) @ shapes


def taper_ends(signal: Array, dt: float) -> Array:
    return taper(signal, _EDGE_SECONDS[0] / dt, _EDGE_SECONDS[1] / dt)


def to_length(signal: Array, samples: int) -> Array:
    return np.pad(signal[:samples], (0, max(0, samples - len(signal))))


def local_power(acceleration: Array, dt: float, seconds: float) -> Array:
    """The mean square under a triangle `seconds` wide at half height, over its largest value."""
    power = (np.atleast_2d(acceleration) ** 2).sum(axis=0)
    for _ in range(2):
        power = uniform_filter1d(power, round(seconds / dt) | 1, mode="constant")
    return np.maximum(power / power.max(), 0)
