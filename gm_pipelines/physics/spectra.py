"""Response spectra: pseudo-acceleration, in the units of the input.

Peaks are those of the continuous response to the piecewise-linear record, which starts the
oscillator from rest and is followed by free vibration. A period of 0 gives the ground's own peak.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from gm_pipelines import limits
from gm_pipelines.physics import oscillator
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.record import checked_samples
from gm_pipelines.physics.threads import map_in_threads

# Stiffer oscillators follow the ground, and tracing them would cost without bound.
_STIFFEST_PERIOD_IN_STEPS = 1 / 64
_LONGEST_PERIOD = 1000.0
_BAND_LIMITED_STEPS = 8
#: From this many steps a period, the two readings of a record agree within 0.2%.
READINGS_AGREE = 40


def log_grid(first: float, last: float, per_decade: float) -> Array:
    return np.geomspace(first, last, int(np.ceil(per_decade * np.log10(last / first))) + 1)


def response_spectrum(
    acceleration: ArrayLike, dt: float, periods: ArrayLike, damping: float = 0.05
) -> Array:
    """Sa of records with time on the last axis, which the periods (s) replace in the result."""
    ground = checked_samples(acceleration)[..., None, :]
    return _spectra(ground, dt, periods, damping, peak_spectrum, _largest_of_ground)


def rotd100(
    first: ArrayLike, second: ArrayLike, dt: float, periods: ArrayLike, damping: float = 0.05
) -> Array:
    """The largest Sa over all directions of two horizontal components."""
    return _spectra(_pair(first, second), dt, periods, damping, peak_spectrum, _largest_of_ground)


def rotd50(
    first: ArrayLike, second: ArrayLike, dt: float, periods: ArrayLike, damping: float = 0.05
) -> Array:
    """The median Sa over the directions 0° to 179° of two horizontal components."""
    return _spectra(_pair(first, second), dt, periods, damping, median_spectrum, _median_of_ground)


def peak_spectrum(ground: Array, dt: float, periods: Array, damping: Array | float) -> Array:
    """Sa of one component, or RotD100 of two, from checked arrays (components, samples)."""
    dampings, above = (np.full(len(periods), value, float) for value in (damping, np.inf))
    ends = np.full(len(periods), ground.shape[1])
    return oscillator.largest_peaks(ground, dt, periods, dampings, 1, above, ends)[:, 0, 0]


def median_spectrum(pair: Array, dt: float, periods: Array, damping: Array | float) -> Array:
    """RotD50, from a checked array (2, samples)."""
    dampings = np.full(len(periods), damping, float)
    return np.median(oscillator.rotated_peaks(pair, dt, periods, dampings), axis=1)


def band_limited_spectrum(ground: Array, dt: float, periods: Array, damping: float) -> Array:
    """`peak_spectrum` of the sinc curve through the samples, as frequency-domain programs see it.

    Straight lines weaken a frequency f by sinc²(f·dt). That is undone, at a step that is fine
    enough for the shortest period.
    """
    finer = int(np.ceil(_BAND_LIMITED_STEPS * dt / periods.min()))
    size = fft.next_fast_len(ground.shape[1] + 64, real=True)
    gain = finer / np.sinc(fft.rfftfreq(size) / finer) ** 2
    curve = fft.irfft(fft.rfft(ground, size) * gain, finer * size)
    return peak_spectrum(curve, dt / finer, periods, damping)


def _largest_of_ground(ground: Array) -> float:
    return float(np.linalg.norm(ground, axis=0).max())


def _median_of_ground(pair: Array) -> float:
    angles = np.deg2rad(np.arange(oscillator.ANGLES))
    return float(np.median([np.abs([np.cos(a), np.sin(a)] @ pair).max() for a in angles]))


def _pair(first: ArrayLike, second: ArrayLike) -> Array:
    x, y = checked_samples(first), checked_samples(second)
    if x.shape != y.shape:
        raise ValueError(f"The two components differ in shape, {x.shape} and {y.shape}.")
    return np.stack([x, y], axis=-2)


def _spectra(
    ground: Array,
    dt: float,
    periods: ArrayLike,
    damping: float,
    of_oscillators: Callable[[Array, float, Array, float], Array],
    of_ground: Callable[[Array], float],
) -> Array:
    dt = limits.positive("dt", dt)
    damping = limits.within("damping, a fraction of critical (0.05 for 5%),", damping, (0, 0.999))
    wanted = np.asarray(periods, dtype=np.float64).ravel()
    limits.count("The number of periods", wanted.size, limits.MAX_PERIODS)
    if not ((wanted >= 0) & (wanted <= _LONGEST_PERIOD)).all():
        raise ValueError(f"Periods must be numbers from 0 to {_LONGEST_PERIOD:g} s.")
    flexible = wanted >= _STIFFEST_PERIOD_IN_STEPS * dt

    def spectrum(record: Array) -> Array:
        sa = np.full(wanted.size, 0.0 if flexible.all() else of_ground(record))
        sa[flexible] = of_oscillators(np.array(record, order="C"), dt, wanted[flexible], damping)
        return sa

    spectra = map_in_threads(spectrum, list(ground.reshape(-1, *ground.shape[-2:])))
    return np.reshape(spectra, ground.shape[:-2] + np.shape(periods))
