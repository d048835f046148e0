"""Smooth gains in frequency and in time, which bring a record near its goals and keep its look."""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.spectra import peak_spectrum
from gm_pipelines.targets.target import Energy

# Gains are smoothed evenly in ln(f + knee), since fine detail at low frequency rings for long.
_KNEE = 0.3
_GRID_STEP = 0.01
# Below this share of PGA, resonance is too faint in Sa to say how much a frequency should change.
_FAINT_RESONANCE = 0.35
# A Husid curve's bins are smoothed over this many, or the gain would distort single cycles.
_HUSID_SMOOTHING = 2.0
_LARGEST_LOG_GAIN = 1.5


def confiner(spectral: SpectralGoal, dt: float, samples: int) -> Callable[[Array], Array]:
    """What takes out of a change all that lies outside the band, if the record is a recording."""
    if spectral.reach == np.inf:
        return lambda change: change
    size = fft.next_fast_len(samples + round(4 * spectral.longest_period / dt), real=True)
    window = spectral.window(fft.rfftfreq(size, dt))
    return lambda change: fft.irfft(fft.rfft(change, size) * window, size)[:, :samples]


def onset(acceleration: Array, dt: float, goal: Energy) -> float:
    """The goal's T5 or else the record's own, as long as it leaves room for the rest."""
    if goal.onset is not None:
        return goal.onset
    latest = 0.8 * (len(acceleration) * dt - goal.duration)
    return min(float(arrival_times(husid_curve(acceleration), dt, 0.05)), latest)


def shape_spectrum(
    ground: Array, dt: float, goal: SpectralGoal, smoothing: float, balance: Array | None
) -> Array:
    """Filter the components by the ratio of the target to their spectrum.

    `balance` holds periods, and by how much in ln the first of two should gain on the second.
    """
    goal = goal.first_damping
    spacing = np.diff(np.log(goal.periods[goal.in_band])).mean()
    few = goal.share(max(1, int(smoothing / 2 / spacing)))
    periods, target = few.periods, few.target
    sa = peak_spectrum(ground, dt, periods, few.dampings)
    scale = np.exp(np.median(np.log(target / sa)[few.in_band]))
    sa *= scale
    target = np.where(few.lower > 0, target, np.minimum(sa, target))

    # A stiff oscillator mostly rides on the ground's peak; only the rest is its own frequency's.
    rigid = fade(np.log(periods[target.argmax()] / periods))

    def resonant_power(spectrum: Array) -> Array:
        own = np.maximum(spectrum**2 - rigid * spectrum[0] ** 2, 0)
        return own + rigid * (_FAINT_RESONANCE * target[0]) ** 2

    log_gain = 0.5 * np.log(resonant_power(target) / resonant_power(sa))
    log_gains = [log_gain]
    if balance is not None:
        half = np.interp(periods, *balance) / 2
        log_gains = [log_gain + half, log_gain - half]
    samples = fft.next_fast_len(ground.shape[1] + round(10 / dt), real=True)
    position = np.log(fft.rfftfreq(samples, dt) + _KNEE)
    grid = np.arange(position[0], position[-1] + _GRID_STEP, _GRID_STEP)
    on_grid = [np.interp(grid, np.log(1 / periods[::-1] + _KNEE), g[::-1]) for g in log_gains]
    smooth = gaussian_filter1d(on_grid, smoothing / _GRID_STEP, mode="nearest")
    gain = scale * np.exp([np.interp(position, grid, row) for row in smooth])
    return fft.irfft(fft.rfft(ground, samples) * gain, samples)[:, : ground.shape[1]]


def shape_energy(acceleration: Array, dt: float, goal: Energy, onset: float) -> Array:
    """Scale each stretch of one component toward its share of the energy."""
    times = np.arange(len(acceleration)) * dt
    duration = goal.duration
    if goal.husid:
        log_gain = goal.husid.gain(acceleration, times, _HUSID_SMOOTHING)
    else:
        marks = 0, onset, onset + duration, times[-1]
        wanted, held = np.diff(
            [(0, 0.05, 0.95, 1), np.interp(marks, times, husid_curve(acceleration))]
        )
        before, during, after = 0.5 * np.log(wanted / np.maximum(held, 1e-4))
        log_gain = (
            before
            + (during - before) * fade((times - onset) / (0.1 * duration) + 0.7)
            + (after - during) * fade((times - onset - duration) / (0.5 * duration) + 0.7)
        )
    return acceleration * np.exp(np.clip(log_gain, -_LARGEST_LOG_GAIN, _LARGEST_LOG_GAIN))
