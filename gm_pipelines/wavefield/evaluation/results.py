"""The figures of a wavefield evaluation, from generated and recorded traces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from gm_pipelines.evaluation.realism import enough_for_auc, real_or_generated_auc
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import to_kilometres
from gm_pipelines.physics.picking import Picker
from gm_pipelines.physics.traces import causal_filter, correlations
from gm_pipelines.wavefield.evaluation import measures

NETWORK, PATH, MEAN, NEAREST = METHODS = (
    "Pipeline",
    "No network: the path's spectrogram",
    "No network: the mean spectrogram",
    "Nearest recording",
)
SEEDS = 5  # realisations that the errors are averaged over
SPREAD_REALISATIONS = 19
FAR_KM = 2.0
_DISTANCE_EDGES_KM = (0, 3, 6, 10, np.inf)


def _estimate(measure: str, errors: Array, events: Array) -> dict[str, Any]:
    interval = measures.bootstrap_interval(measure, errors, events)
    return {"value": measures.summarise(measure, errors), "interval": interval}


def far_correlations(gather: Gather) -> Array:
    """|Zero-lag correlation| at 1-4 Hz, after aligning P, of receivers 2 km or more apart."""
    onsets = measures.onsets(measures.comparable(gather.waveforms, gather.start))
    aligned = measures.aligned_on_p(gather.waveforms, gather.start, onsets)
    first, second = np.triu_indices(len(gather), 1)
    far = pdist(to_kilometres(gather.receivers, gather.source.epicentre)) >= FAR_KM
    return np.abs(correlations(aligned[first[far]], aligned[second[far]])[:, 0])


def neighbour_correlations(line: Gather) -> Array:
    """The signed correlation of each receiver with the next, aligned on the model's P times."""
    times = line.p_times
    if not np.isfinite(times).all():
        times = measures.onsets(measures.comparable(line.waveforms, line.start))
    aligned = measures.aligned_on_p(line.waveforms, line.start, times)
    return correlations(aligned[1:], aligned[:-1])[:, 0]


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

    @cached_property
    def errors(self) -> dict[str, dict[str, Array]]:
        """By method and measure, (realisations, traces)."""
        errors = {}
        for method, realisations in self.generated.items():
            each = [measures.trace_errors(x, self.observed) for x in realisations[:SEEDS]]
            errors[method] = {name: np.array([e[name] for e in each]) for name in each[0]}
            shapes = measures.shape_scores(realisations[:SEEDS], self.observed)
            errors[method]["shape"] = shapes[None]
        return errors

    def scores(self, traces: Array) -> dict[str, dict[str, Any]]:
        """Each method's measures over the traces that a mask picks, with 90% intervals."""
        return {
            method: {n: _estimate(n, e[:, traces], self.events[traces]) for n, e in errors.items()}
            for method, errors in self.errors.items()
        }

    def spread(self, traces: Array) -> dict[str, Any] | None:
        if len(self.generated[NETWORK]) < SPREAD_REALISATIONS:
            return None
        peaks = measures.peaks(self.generated[NETWORK][:SPREAD_REALISATIONS])
        inside = measures.within_spread(peaks, measures.peaks(self.observed))
        return _estimate("spread", inside[traces], self.events[traces])

    def median_peak_error(self, traces: Array) -> dict[str, Any]:
        """The peak error of the median over realisations, in which their own scatter cancels."""
        medians = np.median(measures.peaks(self.generated[NETWORK]), axis=0)
        errors = np.log10(medians / measures.peaks(self.observed))
        return _estimate("peak", errors[traces], self.events[traces])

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

    def arrivals(self, picker: Picker) -> dict[str, dict[str, Any]]:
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
        table: dict[str, dict[str, Any]] = {}
        for label, (ours, truth) in pairs.items():
            for phase, errors in zip("PS", np.abs(ours - truth).T, strict=True):
                if len(known := errors[np.isfinite(errors)]):
                    entry = {"value": float(np.median(known)), "traces": len(known)}
                    table.setdefault(label, {})[phase] = entry
        return table


@dataclass(frozen=True, eq=False)
class DenseLine:
    """A line of receivers past `stations`, which lie `stations_km` along it."""

    generated: Gather
    augmented: Gather | None
    stations: Gather
    stations_km: Array
    line_km: Array


@dataclass(frozen=True, eq=False)
class WavefieldEvaluation:
    """`figures` is plain JSON; the rest is what the report draws."""

    figures: dict[str, Any]
    comparison: Comparison
    line: DenseLine | None
    retrieved: Mapping[str, Array]  # one recording, and each method's retrieval of it
