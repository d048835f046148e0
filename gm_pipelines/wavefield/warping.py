"""Dynamic time warping of seismograms, with a limit on strain (Hale 2013)."""

import numpy as np
from numba import njit
from scipy import ndimage

from gm_pipelines.physics.arrays import Array

_SAMPLES_PER_STEP = 4  # the lag changes by one at most this often: 25% stretch or squeeze


@njit(cache=True)
def _best_lags(errors: Array, run: int) -> Array:
    """The path of least summed error through (samples, lags), one lag step per `run` samples."""
    samples, lags = errors.shape
    summed = np.empty_like(errors)
    came_from = np.zeros((samples, lags), np.int8)
    summed[0] = errors[0]
    for i in range(1, samples):
        for lag in range(lags):
            best = summed[i - 1, lag]
            for move in (-1, 1):
                if i >= run and 0 <= lag + move < lags:
                    cost = summed[i - run, lag + move]
                    for j in range(i - run + 1, i):
                        cost += errors[j, lag + move]
                    if cost < best:
                        best, came_from[i, lag] = cost, move
            summed[i, lag] = best + errors[i, lag]
    path = np.empty(samples, np.int64)
    i, lag = samples - 1, int(summed[-1].argmin())
    while i >= 0:
        path[i] = lag
        if came_from[i, lag]:
            lag += came_from[i, lag]
            path[i - run + 1 : i] = lag
            i -= run
        else:
            i -= 1
    return path


def warping_shifts(reference: Array, trace: Array, max_shift: int, anchor: int = 0) -> Array:
    """Shifts u, in samples, with reference[i] ≈ trace[i + u[i]]; none before sample `anchor`."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(trace, max_shift), 2 * max_shift + 1)
    errors = (windows - reference[:, None]) ** 2
    errors[:anchor] = errors.max() * len(errors) * (np.arange(2 * max_shift + 1) != max_shift)
    lags = _best_lags(errors, _SAMPLES_PER_STEP) - max_shift
    return ndimage.gaussian_filter1d(lags.astype(np.float64), _SAMPLES_PER_STEP, mode="nearest")


def _sample(trace: Array, positions: Array) -> Array:
    return ndimage.map_coordinates(trace, [positions], order=3, mode="mirror")


def align(trace: Array, shifts: Array) -> Array:
    """Move a trace onto the reference's time axis."""
    return _sample(trace, np.arange(len(shifts)) + shifts)


def restore(aligned: Array, shifts: Array) -> Array:
    """The inverse of `align`."""
    samples = np.arange(len(shifts))
    return _sample(aligned, samples - np.interp(samples, samples + shifts, shifts))
