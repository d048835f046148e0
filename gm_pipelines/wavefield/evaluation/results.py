"""The figures of a wavefield evaluation, from generated and recorded traces."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gm_pipelines.evaluation.realism import enough_for_auc, real_or_generated_auc
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import Picker
from gm_pipelines.physics.source import MAGNITUDE, path_lengths
from gm_pipelines.physics.traces import causal_filter, cut
from gm_pipelines.wavefield.evaluation import measures

_SPEED = 5.0  # km/s
NETWORK, PATH, MEAN, NEAREST = METHODS = (
    "Pipeline",
    "No network: the path's spectrogram",
    "No network: the mean spectrogram",
    "Nearest recording",
)
SEEDS = 5  # realisations that the errors are averaged over
SPREAD_REALISATIONS = 19
_DISTANCE_EDGES_KM = (0, 3, 6, 10, np.inf)


@dataclass(frozen=True)
class Estimate:
    """A figure, and its 90% interval from resampling whole earthquakes."""

    value: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, statistic: Callable, values: Array, events: Array) -> "Estimate":
        groups = [np.flatnonzero(events == event) for event in np.unique(events)]
        draws = np.random.default_rng(0).integers(len(groups), size=(500, len(groups)))
        figures = [statistic(values[np.concatenate([groups[i] for i in d])]) for d in draws]
        return cls(float(statistic(values)), tuple(np.percentile(figures, [5, 95]).tolist()))

    def __str__(self) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(self.value, *self.interval)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Recorded gathers, and each method's `comparable` (realisations, traces, samples) for them."""

    gathers: Sequence[Gather]
    generated: Mapping[str, Array]

    def column(self, name: str) -> Array:
        return np.concatenate([getattr(gather, name) for gather in self.gathers])

    @cached_property
    def observed(self) -> Array:
        return measures.comparable(self.column("waveforms"), self.gathers[0].start)

    @cached_property
    def events(self) -> Array:
        return np.repeat(np.arange(len(self.gathers)), [len(gather) for gather in self.gathers])

    @property
    def showcase(self) -> int:
        """The earthquake to draw: the largest of the better recorded half."""
        counts = np.bincount(self.events)
        sizes = [gather.source.magnitude for gather in self.gathers]
        return int(np.where(counts >= np.median(counts), sizes, -np.inf).argmax())

    def scores(self, rows: Array) -> dict[str, dict[str, Estimate]]:
        """Each method's measures over the traces that a mask picks."""
        observed, events, scores = self.observed[rows], self.events[rows], {}
        for method, realisations in self.generated.items():
            ours = realisations[:, rows]
            errors = measures.trace_errors(ours[0], observed)
            peaks, truth = measures.peaks(ours), measures.peaks(observed)
            columns: dict[str, tuple[Callable, Array]] = {
                "error of the median peak": (
                    np.mean,
                    np.abs(np.log10(np.median(peaks, 0) / truth)),
                ),
                "onset": (np.median, errors["onset"]),
                "shape": (np.mean, measures.shape_scores(ours[:SEEDS], observed)),
            }
            if len(ours) >= SPREAD_REALISATIONS:
                inside = measures.within_spread(peaks[:SPREAD_REALISATIONS], truth)
                columns["spread"] = np.mean, inside
            scores[method] = {name: Estimate.of(*each, events) for name, each in columns.items()}
        return scores

    def realism(self) -> dict[str, float]:
        """How well a classifier tells each method's traces from recordings; 0.5 is not at all."""
        if not enough_for_auc(self.events):
            return {}
        real = measures.texture(self.observed)
        return {
            method: real_or_generated_auc(real, measures.texture(traces[0]), self.events)
            for method, traces in self.generated.items()
        }

    def _subsets(self, traces: Array) -> Iterator[tuple[str, Array, Array]]:
        yield "All", traces, self.observed
        distances, dt, start = self.column("distances_km"), measures.DT, measures.WINDOW[0]
        for near, far in pairwise(_DISTANCE_EDGES_KM):
            if (rows := (near <= distances) & (distances < far)).any():
                label = f"{near}-{far} km" if np.isfinite(far) else f"Beyond {near} km"
                yield label, traces[rows], self.observed[rows]
        for band in measures.PAPER_BANDS:
            ours, truth = (causal_filter(x, dt, *band) for x in (traces, self.observed))
            yield "{}-{} Hz".format(*band), ours, truth
        for window in measures.PAPER_WINDOWS:
            part = slice(*(round((time - start) / dt) for time in window))
            yield "{}-{} s".format(*window), traces[:, part], self.observed[:, part]

    def paper_errors(self, method: str) -> dict[str, dict[str, float]]:
        """Median MSE, MAE and NCC of the first realisation, by distance, band and time."""
        return {
            label: {n: float(np.median(e)) for n, e in measures.paper_errors(ours, truth).items()}
            for label, ours, truth in self._subsets(self.generated[method][0])
        }

    def arrivals(self, picker: Picker) -> dict[str, dict[str, float]]:
        """Median |error| of P and S against the supplied picks, or the picker's where none."""

        def picks(traces: Array) -> Array:
            return measures.WINDOW[0] + np.array([picker(x, measures.DT) for x in traces], float)

        supplied = np.c_[self.column("p_times"), self.column("s_times")]
        on_recordings = picks(self.observed)
        pairs = {"Picker on the recordings, against supplied picks": (on_recordings, supplied)}
        for method in (NETWORK, NEAREST):
            ours = picks(self.generated[method][0])
            pairs[f"{method}, against supplied picks"] = ours, supplied
            pairs[f"{method}, against the picker on the recordings"] = ours, on_recordings
        table: dict[str, dict[str, float]] = {}
        for label, (ours, truth) in pairs.items():
            for phase, errors in zip("PS", np.abs(ours - truth).T, strict=True):
                if len(known := errors[np.isfinite(errors)]):
                    table.setdefault(label, {})[phase] = float(np.median(known))
        return table


@dataclass(frozen=True, eq=False)
class DenseLine:
    """A line of receivers past `stations`, which lie `stations_km` along it."""

    generated: Gather
    augmented: Gather | None
    stations: Gather
    stations_km: Array
    line_km: Array


@dataclass(frozen=True)
class Figures:
    earthquakes: int
    max_distance_km: float
    scores: dict[str, dict[str, dict[str, Estimate]]]  # by group of stations, method and measure
    realism: dict[str, float]
    paper_errors: dict[str, dict[str, dict[str, float]]]
    arrivals: dict[str, dict[str, float]]
    phase_retrieval: dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class WavefieldEvaluation:
    """The figures, and what the report draws."""

    figures: Figures
    comparison: Comparison
    line: DenseLine | None
    retrieved: Mapping[str, Array]  # one recording, and each method's retrieval of it


class NearestRecording:
    """The training trace of the most similar path, shifted and scaled to the one asked for."""

    def __init__(self, train: Sequence[Gather]) -> None:
        self.centre, self.start, self.dt = train[0].source.epicentre, train[0].start, train[0].dt
        self.paths = np.vstack([g.source.paths(g.receivers, self.centre) for g in train])
        self.stations = np.concatenate([gather.stations for gather in train])
        self.waveforms = np.vstack([gather.waveforms for gather in train])
        log_peaks = np.log10(measures.peaks(measures.comparable(self.waveforms, self.start)))
        self.scaling = np.linalg.lstsq(self._regressors(self.paths), log_peaks, rcond=None)[0]

    @staticmethod
    def _regressors(paths: Array) -> Array:
        return np.c_[np.ones(len(paths)), paths[:, MAGNITUDE], np.log10(path_lengths(paths))]

    def __call__(self, gather: Gather) -> Array:
        """Traces for the gather's source and stations, on the training data's time axis."""
        paths = gather.source.paths(gather.receivers, self.centre)
        differences = paths[:, None] - self.paths
        differences[..., MAGNITUDE] /= 2
        same = gather.stations[:, None] == self.stations
        allowed = same | ~same.any(axis=1, keepdims=True)
        nearest = np.where(allowed, (differences**2).sum(axis=-1), np.inf).argmin(axis=1)
        delays = (path_lengths(paths) - path_lengths(self.paths[nearest])) / _SPEED
        gains = (self._regressors(paths) - self._regressors(self.paths[nearest])) @ self.scaling
        shifted = cut(self.waveforms[nearest], -delays / self.dt, self.waveforms.shape[1])
        return shifted * 10 ** gains[:, None]
