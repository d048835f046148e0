"""Held-out recordings beside what each method makes of their sources and stations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from gm_pipelines import limits
from gm_pipelines.evaluation.realism import enough_for_auc, real_or_generated_auc
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import Picker
from gm_pipelines.physics.traces import causal_filter
from gm_pipelines.wavefield.evaluation.baseline import NearestRecordings
from gm_pipelines.wavefield.evaluation.measures import Measures, paper_errors
from gm_pipelines.wavefield.evaluation.scores import MEAN, NEAREST, NETWORK, PATH, trace_scores
from gm_pipelines.wavefield.pipeline import WavefieldPipeline
from gm_pipelines.wavefield.training.selection import in_band

_FEW = 4  # realisations of the mean spectrogram, since the fair CRPS needs only two
_BAND_EDGES = np.array([1, 2, 4, 8, 12]) / 12  # of the inner band's top


@dataclass(frozen=True)
class PickError:
    """The median absolute difference in seconds, over so many traces."""

    value: float
    traces: int


@dataclass(frozen=True, eq=False)
class Comparison:
    """`generated` holds each method's first comparable verticals, and `table` the scores of all."""

    measures: Measures
    train: Sequence[Gather]
    gathers: Sequence[Gather]
    generated: dict[str, Array]
    table: pd.DataFrame

    def column(self, name: str) -> Array:
        return np.concatenate([getattr(gather, name) for gather in self.gathers])

    @cached_property
    def observed(self) -> Array:
        return self.measures.comparable(self.column("waveforms"), self.gathers[0].start)

    @cached_property
    def events(self) -> Array:
        return np.repeat(np.arange(len(self.gathers)), [len(gather) for gather in self.gathers])

    @property
    def showcase(self) -> int:
        """The earthquake to draw: the largest of the better recorded half."""
        counts = np.bincount(self.events)
        sizes = [gather.source.magnitude for gather in self.gathers]
        return int(np.where(counts >= np.median(counts), sizes, -np.inf).argmax())

    def realism(self) -> dict[str, float]:
        """How well a classifier tells each method's traces from recordings; 0.5 is not at all."""
        if not enough_for_auc(self.events):
            return {}
        real = self.measures.texture(self.observed)
        return {
            method: real_or_generated_auc(real, self.measures.texture(traces), self.events)
            for method, traces in self.generated.items()
        }

    def _subsets(self, traces: Array) -> Iterator[tuple[str, Array, Array]]:
        yield "All", traces, self.observed
        distances, axis, times = (
            self.column("distances_km"),
            self.measures.axis,
            self.measures.times,
        )
        for rows in np.array_split(np.argsort(distances), min(4, len(distances))):
            label = f"{distances[rows[0]]:.1f}-{distances[rows[-1]]:.1f} km"
            yield label, traces[rows], self.observed[rows]
        for band in pairwise(_BAND_EDGES * axis.inner_band[1]):
            ours, truth = (causal_filter(x, axis.dt, *band) for x in (traces, self.observed))
            yield "{:.3g}-{:.3g} Hz".format(*band), ours, truth
        for part in np.array_split(np.flatnonzero(times >= 0), 4):
            label = f"{times[part[0]]:.1f}-{times[part[-1]]:.1f} s"
            yield label, traces[:, part], self.observed[:, part]

    def paper_errors(self, method: str) -> dict[str, dict[str, float]]:
        """Median MSE, MAE and NCC, by distance, band and time."""
        return {
            label: {name: float(np.median(e)) for name, e in paper_errors(ours, truth).items()}
            for label, ours, truth in self._subsets(self.generated[method])
        }

    def arrivals(self, picker: Picker) -> dict[str, dict[str, PickError]]:
        """The errors of P and S, against the supplied picks and against the picker's."""

        def picks(traces: Array) -> Array:
            dt = self.measures.axis.dt
            return self.measures.start + np.array([picker(x, dt) for x in traces], float)

        supplied = np.c_[self.column("p_times"), self.column("s_times")]
        on_recordings = picks(self.observed)
        pairs = {"Picker on the recordings, against supplied picks": (on_recordings, supplied)}
        for method in (NETWORK, NEAREST):
            ours = picks(self.generated[method])
            pairs[f"{method}, against supplied picks"] = ours, supplied
            pairs[f"{method}, against the picker on the recordings"] = ours, on_recordings
        table: dict[str, dict[str, PickError]] = {}
        for label, (ours, truth) in pairs.items():
            for phase, errors in zip("PS", np.abs(ours - truth).T, strict=True):
                if len(known := errors[np.isfinite(errors)]):
                    table.setdefault(label, {})[phase] = PickError(
                        float(np.median(known)), len(known)
                    )
        return table


def _in_range(pipe: WavefieldPipeline, gathers: Iterable[Gather]) -> list[Gather]:
    """The traces within the trained distances, marked if their station was not trained on."""
    covered, axis = pipe.prior.covered, pipe.prior.axis
    near = filter(len, (gather.within(covered.reach_km) for gather in gathers))
    marked = [replace(g, left_out=~np.isin(g.stations, list(covered.stations))) for g in near]
    if not marked:
        raise ValueError(f"No trace is within the trained {covered.reach_km:.3g} km of its source.")
    first = marked[0]
    covered.check(first.source, first.receivers, extrapolate=True)
    if (units := pipe.prior.config.units) != first.units:
        raise ValueError(f"The pipeline generates {units}, but the data are in {first.units}.")
    if first.end < axis.end - axis.step:
        raise ValueError(
            f"The pipeline's traces end at {axis.end:g} s, the data at {first.end:g} s."
        )
    return [in_band(gather, axis) for gather in marked]


def compare(
    pipe: WavefieldPipeline,
    train: Iterable[Gather],
    held_out: Iterable[Gather],
    realisations: int,
    seed: int,
    progress: bool,
) -> Comparison:
    """Run the pipeline, its parts without the network, and the nearest of the `train` traces."""
    limits.within("`samples`", realisations, (2, 100))
    gathers, measures = _in_range(pipe, held_out), Measures(pipe.prior.axis)
    library = list(filter(len, (g.select(~g.left_out) for g in _in_range(pipe, train))))
    if not library:
        raise ValueError("The train split has none of the stations that the pipeline knows.")
    nearest, tables, firsts = NearestRecordings(library, measures), [], []
    calls: dict[str, Any] = {
        NETWORK: {"components": pipe.prior.shape[0]},
        PATH: {"spectrogram": "path"},
        MEAN: {"spectrogram": "mean", "num_realisations": min(realisations, _FEW)},
    }
    for number, gather in enumerate(
        tqdm(gathers, "Scoring", delay=2, leave=False, disable=not progress)
    ):
        generated = {}
        for method, options in calls.items():
            same_draws = torch.Generator().manual_seed(seed * len(gathers) + number)
            request = {"num_realisations": realisations, "generator": same_draws} | options
            out: Any = pipe(gather.source, gather.receivers, extrapolate=True, **request)
            generated[method] = measures.comparable(out.motion, out.start)
        generated[NEAREST] = nearest(gather)[:, :, None]
        tables.append(trace_scores(measures, gather, generated))
        firsts.append({method: members[0, :, 0].copy() for method, members in generated.items()})
    traces = {method: np.vstack([each[method] for each in firsts]) for method in firsts[0]}
    return Comparison(measures, library, gathers, traces, pd.concat(tables, ignore_index=True))
