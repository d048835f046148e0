"""Fitting the wavefield priors to a network's training gathers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy import ndimage, stats
from sklearn.utils.extmath import randomized_svd

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import aic_index, pick_p
from gm_pipelines.physics.source import path_lengths
from gm_pipelines.wavefield.coverage import Coverage
from gm_pipelines.wavefield.models.path_regression import PathRegression
from gm_pipelines.wavefield.models.prior import (
    LEAD,
    PathPrior,
    WavefieldPrior,
    log_peaks,
    log_spectrograms,
    windows,
)
from gm_pipelines.wavefield.models.texture import log_texture
from gm_pipelines.wavefield.training.regression import event_numbers, fit_regression

_BEFORE, _AFTER = 0.6, 0.3  # s searched around an expected P
_TRUSTED = 0.2  # s; a pick that strays further is taken for another phase or for noise
_CLEAR_ONSET = 2.5  # RMS after a pick over RMS before it
MOST_PATHS = 6000  # an exact Gaussian process costs their square in memory, their cube in time
_FEWEST_PATHS = 12
_ROBUST = 7  # outputs; over more, a stray value averages out and a robust fit only costs time


@dataclass(frozen=True)
class Windows:
    """Training traces cut around their anchors, with their rows of `Source.paths`."""

    paths: Array
    waveforms: Array


def paths_of(gathers: Sequence[Gather], centre: Sequence[float]) -> Array:
    # Rounded as a checkpoint stores them, so that an event is recognised among the fitted paths.
    paths = np.vstack([gather.source.paths(gather.receivers, centre) for gather in gathers])
    return paths.astype(np.float32).astype(np.float64)


def fit_global_prior(
    gathers: Sequence[Gather], coverage: Coverage, low_corner: float | None, frames: int
) -> tuple[WavefieldPrior, Windows]:
    prior = WavefieldPrior(asdict(coverage), gathers[0].units, low_corner, frames)
    start = gathers[0].start
    cuts = windows(np.vstack([g.waveforms for g in gathers]), start, np.array(start + LEAD), frames)
    log_peak = np.median(log_peaks(cuts), keepdims=True)
    spectrograms = log_spectrograms(cuts, log_peak)
    prior.store(anchor=np.array([start + LEAD]), log_peak=log_peak)
    prior.store(mean=spectrograms.mean(), scale=spectrograms.std())
    return prior, Windows(paths_of(gathers, coverage.centre), cuts)


def _travel_times(
    gathers: Sequence[Gather], paths: Array, steps: int
) -> tuple[tuple[float, float], Array]:
    """The line of P time on distance, and each trace's P time as the other traces predict it."""
    picks, lengths = np.concatenate([first_picks(g) for g in gathers]), path_lengths(paths)
    some = slice(None, None, len(picks) // 1000 + 1)
    slowness, intercept = stats.siegelslopes(picks[some], lengths[some])
    line = intercept + slowness * lengths
    strays = picks - line
    usual = np.abs(strays) <= max(4 * stats.median_abs_deviation(strays), 0.3)
    regression = PathRegression(int(usual.sum()), 1)
    held_out = fit_regression(regression, paths[usual], strays[usual, None], steps)
    expected = regression(paths, paths[usual])[:, 0]
    expected[usual] = strays[usual] - held_out.residuals(event_numbers(paths[usual]))[:, 0]
    return (intercept, slowness), line + expected


def _peak_spread(residuals: Array, events: Array, coverage: float) -> Array:
    """Between-event and within-event deviations whose central 80% holds `coverage` of residuals."""
    counts, sums = np.bincount(events), np.bincount(events, residuals)
    pairs = max((counts * (counts - 1)).sum(), 1)
    variance = np.mean(residuals**2) + 1e-12
    shared = np.clip(((sums**2).sum() - (residuals**2).sum()) / pairs / variance, 0, 1)
    deviation = np.quantile(np.abs(residuals), coverage) / stats.norm.ppf(0.9)
    return deviation * np.sqrt([shared, 1 - shared])


def fit_path_prior(
    gathers: Sequence[Gather],
    coverage: Coverage,
    low_corner: float | None,
    frames: int,
    ranks: Sequence[int],
    steps: int,
    peak_coverage: float,
) -> tuple[PathPrior, Windows]:
    """Regress P time, peak and spectrogram, then size what is left with each event held out."""
    if (count := sum(map(len, gathers))) < _FEWEST_PATHS or len(gathers) < 3:
        raise ValueError(
            f"Training needs {_FEWEST_PATHS} traces of 3 earthquakes within the recipe's "
            f"data.max_distance_km, but has {count} of {len(gathers)}."
        )
    paths = paths_of(gathers, coverage.centre)
    (intercept, slowness), expected = _travel_times(gathers, paths, steps // 2)
    by_event = np.split(expected, np.cumsum([len(gather) for gather in gathers])[:-1])
    arrivals = [p_times(g, guess) for g, guess in zip(gathers, by_event, strict=True)]
    sound = np.concatenate([starts_quietly(g, t) for g, t in zip(gathers, arrivals, strict=True)])
    paths, times = paths[sound], np.concatenate(arrivals)[sound]
    cuts = windows(
        np.vstack([g.waveforms for g in gathers])[sound], gathers[0].start, times, frames
    )
    peaks, events = log_peaks(cuts), event_numbers(paths)
    spectrograms = log_spectrograms(cuts, peaks)

    # With a component for every few traces at most, no trace's own spectrogram is kept.
    ranks = [int(r) for r in np.diff(np.cumsum([0, *ranks]).clip(max=len(paths) // 4)) if r]
    mean = spectrograms.mean(axis=0)
    centred = (spectrograms - mean).reshape(len(paths), -1)
    basis = randomized_svd(centred, sum(ranks), random_state=0)[2]
    prior = PathPrior(asdict(coverage), gathers[0].units, low_corner, frames, len(paths), ranks)
    prior.store(paths=paths, mean=mean, basis=basis.reshape(-1, *mean.shape))
    prior.store(anchor=np.array([intercept]), slowness=np.array([slowness]))
    delays = times - prior.travel_time_trend(paths)
    scores = np.split(centred @ basis.T, np.cumsum(ranks)[:-1], axis=1)
    targets = [delays[:, None], peaks[:, None], *scores]
    _, peak_errors, *score_errors = (
        fit_regression(regression, paths, y, steps, robust=y.shape[1] <= _ROBUST).residuals(events)
        for regression, y in zip(prior.regressions, targets, strict=True)
    )

    errors = centred - (np.hstack(scores) - np.hstack(score_errors)) @ basis
    per_log_peak = np.linalg.lstsq(peak_errors, errors, rcond=None)[0].reshape(mean.shape)
    per_log_peak = ndimage.gaussian_filter(per_log_peak, (0.7, 1.0))
    errors = errors.reshape(spectrograms.shape) - peak_errors[:, :, None] * per_log_peak
    errors -= log_texture(cuts, spectrograms - errors)
    scale = ndimage.gaussian_filter(np.sqrt((errors**2).mean(axis=0)), (0.7, 1.0))
    prior.store(per_log_peak=per_log_peak, scale=scale.clip(min=0.01))
    prior.store(peak_spread=_peak_spread(peak_errors[:, 0], events, peak_coverage))
    return prior, Windows(paths, cuts)


def first_picks(gather: Gather) -> Array:
    """The supplied P times, or unguided AIC picks where there are none."""
    automatic = gather.start + np.array([pick_p(trace, gather.dt) for trace in gather.waveforms])
    return np.where(np.isfinite(gather.p_times), gather.p_times, automatic)


def _guided_pick(trace: Array, expected: int, dt: float) -> float:
    first = max(expected - round(_BEFORE / dt), 0)
    piece = trace[first : expected + round(_AFTER / dt)]
    if len(piece) < round(_AFTER / dt):
        return np.nan
    split = aic_index(piece)
    return first + split if piece[split:].std() > _CLEAR_ONSET * piece[:split].std() else np.nan


def p_times(gather: Gather, expected: Array) -> Array:
    """A P time for every trace: a pick near the expected time, or else that time."""
    strays = first_picks(gather) - expected
    plausible = np.abs(strays) < 1.0
    # An error of the catalogue's origin time moves every arrival alike.
    expected = expected + (np.median(strays[plausible]) if plausible.sum() >= 3 else 0.0)
    samples = np.round((expected - gather.start) / gather.dt).astype(int)
    picks = [_guided_pick(x, i, gather.dt) for x, i in zip(gather.waveforms, samples, strict=True)]
    times = gather.start + gather.dt * np.array(picks)
    times = np.where(np.abs(times - expected) < _TRUSTED, times, gather.p_times)
    return np.where(np.abs(times - expected) < _TRUSTED, times, expected)


def starts_quietly(gather: Gather, times: Array) -> Array:
    """False where an earlier earthquake or a clock error outshines the arrival."""
    clock = gather.start + gather.dt * np.arange(gather.waveforms.shape[1])
    size = np.abs(gather.waveforms)
    return (size * (clock < times[:, None] - _TRUSTED)).max(axis=1) < 0.8 * size.max(axis=1)
