"""Intensity measures of acceleration in m/s². Time is the last axis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY

FOURIER_FREQUENCIES = np.geomspace(0.1, 45, 54)
_TAIL_SECONDS = 20.0


def integrate(values: Array, dt: float) -> Array:
    """The running trapezoid integral, from rest."""
    return dt * (np.cumsum(values, axis=-1) - (values + values[..., :1]) / 2)


def velocity_and_displacement(acceleration: Array, dt: float) -> tuple[Array, Array]:
    velocity = integrate(acceleration, dt)
    return velocity, integrate(velocity, dt)


def arias_intensity(acceleration: Array, dt: float) -> Array:
    """Arias intensity in m/s."""
    return np.pi / (2 * GRAVITY) * np.asarray(np.trapezoid(acceleration**2, dx=dt))


def cav5(acceleration: Array, dt: float) -> float:
    """Cumulative absolute velocity in m/s, of the samples that reach 5 cm/s²."""
    size = np.abs(acceleration)
    return float(np.trapezoid(size * (size >= 0.05), dx=dt))


def rotated_peaks(pair: Array) -> Array:
    """The peak of two horizontal series in each direction from 0° to 179°."""
    angles = np.deg2rad(np.arange(180))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    # A sample is the peak in no direction if it is shorter than the least peak of a few others.
    least = np.abs(directions @ pair[:, np.abs(directions[::20] @ pair).argmax(axis=1)]).max(axis=1)
    long = pair[:, np.hypot(*pair) >= 0.999 * least.min()]
    return np.array([np.abs(direction @ long).max() for direction in directions])


def husid_curve(acceleration: Array) -> Array:
    """The share of the Arias intensity that has arrived by each sample."""
    energy = integrate(acceleration**2, 1.0)
    if not (energy[..., -1] > 0).all():
        raise ValueError("The record has no motion: every sample is zero.")
    return energy / energy[..., -1:]


def arrival_times(husid: Array, dt: float, shares: ArrayLike) -> Array:
    """When one Husid curve first reaches each share, between samples, in seconds."""
    after = np.clip(np.searchsorted(husid, shares), 1, len(husid) - 1)
    rise = np.maximum(husid[after] - husid[after - 1], np.finfo(float).tiny)
    return dt * (after - (husid[after] - shares) / rise)


def tail_window(husid: Array, dt: float) -> slice:
    """Where displacement should average zero: from T95 to the end, or to 20 s past T99.9."""
    t95, t999 = arrival_times(husid, dt, (0.95, 0.999))
    return slice(int(t95 / dt), int((t999 + _TAIL_SECONDS) / dt) + 1)


def fourier_amplitude(acceleration: Array, dt: float) -> tuple[Array, Array]:
    """Frequencies in Hz and the Fourier amplitude in m/s."""
    return np.fft.rfftfreq(acceleration.shape[-1], dt), dt * np.abs(np.fft.rfft(acceleration))


def mean_period(frequencies: Array, amplitude: Array) -> float:
    """That of Rathje et al. (1998), but down to 0.1 Hz."""
    counted = frequencies >= FOURIER_FREQUENCIES[0]
    return float(np.average(1 / frequencies[counted], weights=np.abs(amplitude[counted]) ** 2))


def smooth_fourier_amplitude(acceleration: Array, dt: float) -> Array:
    """The RMS amplitude in the sixth of an octave round each of FOURIER_FREQUENCIES."""
    frequencies, amplitude = fourier_amplitude(acceleration, dt)
    edges = np.outer([2 ** (-1 / 12), 2 ** (1 / 12)], FOURIER_FREQUENCIES)
    low, high = np.interp(edges, frequencies, integrate(amplitude**2, frequencies[1]))
    return np.sqrt((high - low) / (edges[1] - edges[0])).clip(1e-9)


@dataclass(frozen=True)
class IntensityMeasures:
    """The scalar measures of one record, in metres and seconds."""

    pga: float
    pgv: float
    pgd: float
    arias_intensity: float
    cav: float
    onset: float
    duration_5_75: float
    significant_duration: float
    centroid: float


def intensity_measures(acceleration: Array, dt: float) -> IntensityMeasures:
    """Peaks, Arias intensity, CAV, T5 (`onset`), D5-75, D5-95 and the energy centroid."""
    record = Record(acceleration, dt)
    samples = record.acceleration
    velocity, displacement = velocity_and_displacement(samples, dt)
    t5, t75, t95 = arrival_times(husid_curve(samples), dt, (0.05, 0.75, 0.95)).tolist()
    return IntensityMeasures(
        pga=float(np.abs(samples).max()),
        pgv=float(np.abs(velocity).max()),
        pgd=float(np.abs(displacement).max()),
        arias_intensity=float(arias_intensity(samples, dt)),
        cav=float(np.trapezoid(np.abs(samples), dx=dt)),
        onset=t5,
        duration_5_75=t75 - t5,
        significant_duration=t95 - t5,
        centroid=float(np.trapezoid(record.times * samples**2) / np.trapezoid(samples**2)),
    )
