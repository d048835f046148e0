"""Resampling, tapering and baseline correction. Time is the last axis."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import integrate, velocity_and_displacement
from gm_pipelines.physics.record import Record

# Resampling fades out the top tenth of the band, since a sharp cut would ring.
_PASSBAND = 0.9
_EDGE_SECONDS = (0.1, 0.3)
# A drift in velocity counts once it passes this share of PGV, and this many times the quiet motion.
_DRIFT_OVER_PGV = 0.02
_DRIFT_OVER_QUIET = 4.0
_STRETCHES = 12


def fade(share: Array) -> Array:
    """A half cosine: 0 where `share` is 0 or less, and 1 where it is 1 or more."""
    return np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2


def taper(acceleration: Array, first: float, last: float) -> Array:
    """Fade in over the `first` samples and out over the `last`, so that both ends are zero."""
    tapered = acceleration.astype(float)
    for samples, length in ((tapered, first), (tapered[..., ::-1], last)):
        faded = samples[..., : int(length) + 1]
        faded *= fade(np.arange(faded.shape[-1]) / length)
    return tapered


def resample(acceleration: Array, dt: float, new_dt: float) -> Array:
    """Band-limited resampling, from the same first instant, with an anti-alias filter."""
    from scipy import fft  # not at the top, so that measuring a record starts quickly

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


def on_one_axis(records: Sequence[Record]) -> tuple[Array, float]:
    """Components that start together, at the finest of their steps, cut to the shortest."""
    dt = min(record.dt for record in records)
    series = [r.acceleration if r.dt == dt else resample(r.acceleration, r.dt, dt) for r in records]
    return np.stack([samples[: min(map(len, series))] for samples in series]), dt


def delay(acceleration: Array, steps: float) -> Array:
    """One channel, later by any number of steps. What is put before it is its own mean."""
    whole, mean = round(steps), acceleration.mean()
    centred = np.pad(acceleration - mean, (whole, 0))
    if abs(steps - whole) > 0.01:
        size = 2 * len(centred)
        turn = np.exp(-2j * np.pi * np.fft.rfftfreq(size) * (steps - whole))
        centred = np.fft.irfft(np.fft.rfft(centred, size) * turn, size)[: len(centred)]
    return centred + mean


def remove_offset(acceleration: Array, dt: float) -> Array:
    """One channel without its offset and linear trend, or the same array if it has neither.

    The line is fitted to the velocity where the ground is quiet, so a permanent displacement stays.
    """
    samples = len(acceleration)
    if samples < 10 * _STRETCHES or not np.ptp(acceleration):
        return acceleration
    shapes = np.stack([np.ones(samples), np.linspace(-1, 1, samples)])
    velocity, drifts = integrate(acceleration, dt), integrate(shapes, dt)
    stretch = np.arange(samples) * _STRETCHES // samples
    weights = np.ones(samples)
    for _ in range(4):
        line = np.linalg.solve((drifts * weights) @ drifts.T, (drifts * weights) @ velocity)
        motion = velocity - line @ drifts
        power = np.bincount(stretch, motion**2) / np.bincount(stretch)
        weights = 1 / (power + 1e-4 * power.max() + 1e-30)[stretch]
    quiet = np.sqrt(max(np.median(power), power[-1]))
    least = max(_DRIFT_OVER_PGV * np.abs(motion).max(), _DRIFT_OVER_QUIET * quiet)
    return acceleration - line @ shapes if np.abs(line @ drifts).max() > least else acceleration


def without_offset(record: Record) -> Record:
    """`remove_offset` for a record, which is marked `offset_removed` if that changes it."""
    if (samples := remove_offset(record.acceleration, record.dt)) is record.acceleration:
        return record
    return replace(record, acceleration=samples, metadata={**record.metadata, "offset_removed": 1})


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
    return np.concatenate([signal[:samples], np.zeros(max(0, samples - len(signal)), signal.dtype)])


def local_power(acceleration: Array, dt: float, seconds: float) -> Array:
    """The mean square under a triangle `seconds` wide at half height, over its largest value."""
    from scipy.ndimage import uniform_filter1d

    power = (np.atleast_2d(acceleration) ** 2).sum(axis=0)
    for _ in range(2):
        power = uniform_filter1d(power, round(seconds / dt) | 1, mode="constant")
    return np.maximum(power / power.max(), 0)
