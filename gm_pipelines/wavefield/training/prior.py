"""Fitting the wavefield priors to a network's training gathers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import ndimage, stats
from sklearn.utils.extmath import randomized_svd

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import SITE, path_lengths
from gm_pipelines.wavefield.coverage import Coverage
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.models.path_regression import PathRegression
from gm_pipelines.wavefield.models.phase_stacks import LEAD
from gm_pipelines.wavefield.models.prior import Expectation, PinnedPrior, WavefieldPrior
from gm_pipelines.wavefield.training import arrivals
from gm_pipelines.wavefield.training.regression import event_numbers, fit_regression
from gm_pipelines.wavefield.training.selection import padded_motion

_FEWEST_PATHS = 12
_ROBUST = 7  # outputs; over more, a stray value averages out and a robust fit only costs time
_TYPICAL_KM = 5.0  # the distance that a regression's starting values suit
_LEAST_WEIGHT = 0.1  # of a cell, beside the strongest
_TRACES_TO_TELL = 60  # of a station, for its own scatter to count as much as that of all
_AT_ONCE = 256  # traces


@dataclass(frozen=True)
class Traces:
    """Training traces as `padded_motion` gives them, with their paths and arrivals."""

    paths: Array
    motion: Array
    recorded: Array
    p_times: Array
    s_times: Array


def paths_of(gathers: Sequence[Gather], centre: Sequence[float]) -> Array:
    # Rounded as a checkpoint stores them, so that an event is recognised among the fitted paths.
    paths = np.vstack([gather.source.paths(gather.receivers, centre) for gather in gathers])
    return paths.astype(np.float32).astype(np.float64)


def _motion(gathers: Sequence[Gather], axis: Axis, components: int) -> list[Array]:
    parts = zip(*(padded_motion(gather, axis, components) for gather in gathers), strict=True)
    return [np.concatenate(part) for part in parts]


def _settings(gathers: Sequence[Gather], axis: Axis, components: int) -> dict[str, Any]:
    timing = {"start": axis.start, "samples": axis.samples, "dt": axis.dt}
    return {
        "coverage": asdict(Coverage.of(gathers)),
        "units": gathers[0].units,
        "low_corner": axis.band[0],
        "timing": timing | {"high_corner": axis.band[1]},
        "components": components,
    }


def _spectrograms(prior: WavefieldPrior, traces: Traces, log_peaks: Array) -> Array:
    blocks = []
    for rows in np.array_split(np.arange(len(log_peaks)), len(log_peaks) // _AT_ONCE + 1):
        known = Expectation(
            traces.p_times[rows], traces.s_times[rows], log_peaks[rows], np.empty(0)
        )
        blocks.append(prior.measure(traces.motion[rows], known))
    return np.concatenate(blocks)


def fit_global_prior(
    gathers: Sequence[Gather], axis: Axis, components: int
) -> tuple[WavefieldPrior, Traces]:
    prior = WavefieldPrior(frames=len(axis.frame_times), **_settings(gathers, axis, components))
    paths, (motion, recorded) = (
        paths_of(gathers, prior.covered.centre),
        _motion(gathers, axis, components),
    )
    anchors = np.full(len(paths), axis.times[0] + LEAD * axis.step)  # stacks begin with the window
    traces = Traces(paths, motion, recorded, anchors, anchors)
    log_peaks = np.full(len(paths), np.median(np.log10(axis.peaks(motion[:, 0]))))
    spectrograms = _spectrograms(prior, traces, log_peaks)[recorded]
    prior.store(anchor=anchors[:1], log_peak=log_peaks[:1])
    prior.store(mean=spectrograms.mean(), scale=spectrograms.std())
    return prior, traces


def _p_times(
    gathers: Sequence[Gather], paths: Array, unit_km: float, steps: int
) -> tuple[tuple[float, float], list[Array]]:
    """The line of P time on distance, and each gather's P times, guided by the other gathers'."""
    picks = np.concatenate([arrivals.first_picks(gather) for gather in gathers])
    intercept, slowness = arrivals.robust_line(path_lengths(paths), picks)
    line = intercept + slowness * path_lengths(paths)
    strays = picks - line
    usual = np.abs(strays) <= max(4 * stats.median_abs_deviation(strays), 0.3)
    regression = PathRegression(int(usual.sum()), 1, unit_km)
    held_out = fit_regression(regression, paths[usual], strays[usual, None], steps)
    expected = np.empty(len(paths))
    expected[usual] = strays[usual] - held_out.residuals(event_numbers(paths[usual]))[:, 0]
    if not usual.all():
        expected[~usual] = regression(paths[~usual], paths[usual])[:, 0]
    guesses = np.split(line + expected, np.cumsum([len(gather) for gather in gathers])[:-1])
    return (intercept, slowness), list(map(arrivals.p_times, gathers, guesses))


def _wadati(axis: Axis, motion: Array, p_times: Array, s_picks: Array) -> Array:
    """The intercept and slope of S time on P time: of the picks, if there are enough."""
    if (picked := s_picks > p_times).sum() >= _FEWEST_PATHS:
        return np.array(arrivals.robust_line(p_times[picked], s_picks[picked]))
    return np.array([0, arrivals.vp_over_vs(motion, axis.times, p_times)])


def _with_stand_ins(spectrograms: Array, traces: Traces) -> Array:
    """Missing horizontals as the vertical, plus the usual difference at that station or at all."""
    whole, filled = traces.recorded.all(axis=1), spectrograms.copy()
    differences = spectrograms - spectrograms[:, :1]
    for i in np.flatnonzero(~whole):
        alike = whole & (traces.paths[:, SITE] == traces.paths[i, SITE]).all(axis=1)
        filled[i] = spectrograms[i, :1] + differences[alike if alike.any() else whole].mean(axis=0)
    return filled


def _principal_components(centred: Array, spectrograms: Array, count: int) -> tuple[Array, Array]:
    """Scores, and the basis that restores cells from them. Strong cells count for more."""
    typical = np.sqrt((100**spectrograms).mean(axis=0))
    weights = np.maximum(typical / typical.max(axis=(1, 2), keepdims=True), _LEAST_WEIGHT)
    weighted = centred * weights.ravel()
    scores = weighted @ randomized_svd(weighted, count, random_state=0)[2].T
    return scores, np.linalg.lstsq(scores, centred, rcond=None)[0]


def _fit_peak_spread(prior: PinnedPrior, residuals: Array, events: Array, coverage: float) -> None:
    """Between-event and within-event deviations whose central 80% holds `coverage` of residuals,
    and each station's factor on the second: one near a nodal plane varies far more."""
    counts, sums = np.bincount(events), np.bincount(events, residuals)
    pairs = max((counts * (counts - 1)).sum(), 1)
    variance = np.mean(residuals**2) + 1e-12
    shared = np.clip(((sums**2).sum() - (residuals**2).sum()) / pairs / variance, 0, 0.99)
    at, stations = prior.nearest_stations(prior.fitted_paths)[0], len(prior.covered.stations)
    sizes = np.abs(residuals) / (np.abs(residuals).mean() + 1e-12)
    own = np.bincount(at, sizes - 1, stations) / (np.bincount(at, None, stations) + _TRACES_TO_TELL)
    within = ((1 + own) ** 2 - shared).clip(min=(1 - shared) / 4)
    even = np.abs(residuals) / np.sqrt(shared + within[at])
    deviation = np.quantile(even, coverage) / stats.norm.ppf(0.9)
    prior.store(peak_spread=deviation * np.sqrt([shared, 1 - shared]))
    prior.store(station_spread=np.sqrt(within / (1 - shared)))


def _fit_variety(prior: PinnedPrior, errors: Array, peak_errors: Array, events: Array) -> None:
    """Part the (traces, cells) errors into the peak's share, the earthquakes' and the rest."""
    shape = prior.array("mean").shape
    per_log_peak = np.linalg.lstsq(peak_errors, errors, rcond=None)[0]
    errors = errors - peak_errors * per_log_peak
    members = events == np.unique(events)[:, None]
    counts = members.sum(axis=1, keepdims=True)
    shared = members @ errors / counts
    modes = randomized_svd(np.sqrt(counts) * shared, prior.num_modes, random_state=0)[2]
    scores = (shared @ modes.T)[events]
    scale = np.sqrt(((errors - scores @ modes) ** 2).mean(axis=0)).reshape(prior.shape)
    scale = ndimage.gaussian_filter(scale, (0, 0.7, 0)).reshape(shape)
    prior.store(per_log_peak=per_log_peak.reshape(shape), scale=scale.clip(min=0.01))
    prior.store(modes=modes.reshape(-1, *shape), mode_spread=np.sqrt((scores**2).mean(axis=0)))


def fit_pinned_prior(
    gathers: Sequence[Gather], axis: Axis, components: int, data: Mapping[str, Any]
) -> tuple[PinnedPrior, Traces]:
    """Regress arrivals, peak and spectrogram, then size what is left with each event held out."""
    if (count := sum(map(len, gathers))) < _FEWEST_PATHS or len(gathers) < 3:
        raise ValueError(
            f"Training needs {_FEWEST_PATHS} traces of 3 earthquakes within reach of the window "
            f"and of `data.max_distance_km`, but has {count} of {len(gathers)}."
        )
    settings, steps = _settings(gathers, axis, components), data["prior_steps"]
    paths = paths_of(gathers, settings["coverage"]["centre"])
    unit_km = 4.0 ** round(np.log(np.median(path_lengths(paths)) / _TYPICAL_KM) / np.log(4))
    (intercept, slowness), times = _p_times(gathers, paths, unit_km, steps // 2)
    sound = np.concatenate(list(map(arrivals.starts_quietly, gathers, times)))
    columns = paths, *_motion(gathers, axis, components), np.concatenate(times)
    paths, motion, recorded, p_times = (each[sound] for each in columns)
    events = event_numbers(paths)

    # With a component for every few traces at most, no trace's own spectrogram is kept.
    ranks = [int(r) for r in np.diff(np.cumsum([0, *data["ranks"]]).clip(max=len(paths) // 4)) if r]
    sizes = {"frames": data["nodes"], "num_paths": len(paths), "ranks": ranks}
    modes = min(data["event_modes"], int(events.max()) // 2 + 1)
    prior = PinnedPrior(**settings, **sizes, unit_km=unit_km, event_modes=modes)
    prior.store(paths=paths, anchor=np.array([intercept]), slowness=np.array([slowness]))
    s_picks = arrivals.column(gathers, "s_times")[sound]
    prior.store(wadati=_wadati(axis, motion, p_times, s_picks))
    traces = Traces(paths, motion, recorded, p_times, prior.s_times(p_times))

    peaks = np.log10(axis.peaks(motion[:, 0]))
    spectrograms = _with_stand_ins(_spectrograms(prior, traces, peaks), traces)
    mean, shape = spectrograms.mean(axis=0), prior.array("mean").shape
    centred = (spectrograms - mean).reshape(len(paths), -1)
    all_scores, basis = _principal_components(centred, spectrograms, sum(ranks))
    prior.store(mean=mean.reshape(shape), basis=basis.reshape(-1, *shape))
    scores = np.split(all_scores, np.cumsum(ranks)[:-1], axis=1)
    targets = [(p_times - prior.p_trend(paths))[:, None], peaks[:, None], *scores]
    _, peak_errors, *score_errors = (
        fit_regression(regression, paths, y, steps, robust=y.shape[1] <= _ROBUST).residuals(events)
        for regression, y in zip(prior.regressions, targets, strict=True)
    )
    errors = centred - (all_scores - np.hstack(score_errors)) @ basis
    _fit_variety(prior, errors, peak_errors, events)
    _fit_peak_spread(prior, peak_errors[:, 0], events, data["peak_coverage"])
    return prior, traces
