"""How real the records are, against recordings of earthquakes that training never saw.

    python -m benchmarks.realism DATA [--split test] [--case like network none natural ...]

DATA holds the dataset `strong_motion`, and `strong_motion_labels/subduction_events.csv`.
"""

import argparse
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gm_pipelines import GroundMotionPipeline, Record, intensity_measures, response_spectrum
from gm_pipelines.evaluation.realism import giveaways, real_or_generated_auc, realism_features
from gm_pipelines.evaluation.similarity import CopyFinder
from gm_pipelines.evaluation.triplets import TRIPLET_FEATURE_NAMES, triplet_features
from gm_pipelines.ground_motion.evaluation.experiments import NATURAL_SUITE, own_spectrum, smoothed
from gm_pipelines.ground_motion.evaluation.scores import log_spectrum, r2_and_rmse
from gm_pipelines.ground_motion.training.views import recordings, training_record
from gm_pipelines.limits import DURATION_RANGE
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.units import DT
from gm_pipelines.training.rows import open_splits

CASES = ("like", "subduction", "network", "none", "natural", "triplets", "copies")
_DAMPED_PERIODS = np.geomspace(0.3, 4, 24)
Twins = list[list[list[Record]]]  # by request, draw and component


class Trial:
    """Each of `CASES` is a method that prints its figures."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.pipe = options, GroundMotionPipeline.from_pretrained(options.model)
        self.pipe.set_progress_bar_config(disable=True)
        self.splits = open_splits(str(options.data / "strong_motion"))
        self.recordings = self._read(options.split)
        self.real = _horizontals(self.recordings)

    def like(self) -> None:
        _single_auc(self.real, self._liked)

    def subduction(self) -> None:
        """Those of `validation` are added, since each split has few."""
        labels = pd.read_csv(self.options.data / "strong_motion_labels/subduction_events.csv")
        events, pairs = set(labels.event), list(zip(self.real, self._liked, strict=True))
        if self.options.split != "validation":
            more = [
                r for r in _horizontals(self._read("validation")) if r.metadata["event"] in events
            ]
            pairs += zip(more, self._twins([{"like": r} for r in more]), strict=True)
        for name, wanted in (("subduction", True), ("the rest", False)):
            chosen = [pair for pair in pairs if (pair[0].metadata["event"] in events) == wanted]
            print(f"  {name}: {len(chosen)} records")
            _single_auc(*zip(*chosen, strict=True))

    def network(self) -> None:
        made = self._twins([{"like": record, "match": False} for record in self.real], 1)
        _single_auc(self.real, made)
        spectra = map(log_spectrum, self.real), (log_spectrum(own[0][0]) for own in made)
        r2, rmse = np.transpose(list(map(r2_and_rmse, *spectra)))
        print(f"  RMSE of ln Sa {np.median(rmse):.3f}; R² over 0.9 for {np.mean(r2 > 0.9):.0%}")

    def none(self, count: int = 0, variability: str = "none") -> None:
        requests = [
            {
                "spectrum": _smooth(r),
                "significant_duration": _duration(r),
                "variability": variability,
            }
            for r in self.real
        ]
        _single_auc(self.real, made := self._twins(requests, count))
        generated = np.mean([_damping_ratio(r[0]) for own in made for r in own], axis=0)
        ratio = np.exp(generated - np.mean(list(map(_damping_ratio, self.real)), axis=0))
        span = f"{ratio.mean():.3f}, from {ratio.min():.3f} to {ratio.max():.3f}"
        print(f"  Sa at 20% over Sa at 5%, generated over real: {span}")

    def natural(self) -> None:
        self.none(NATURAL_SUITE, "natural")

    def triplets(self) -> None:
        real = [recording for recording in self.recordings if len(recording) == 3]
        requests = [
            {
                "spectrum": list(map(_smooth, pair)),
                "vertical_spectrum": _smooth(vertical),
                "significant_duration": float(np.sqrt(np.prod(list(map(_duration, pair))))),
                "vertical_duration": _duration(vertical),
                "components": 3,
                "variability": "natural",
            }
            for *pair, vertical in real
        ]
        twins = self._twins(requests, NATURAL_SUITE)
        made = np.array([[triplet_features(*on_one_axis(each)) for each in own] for own in twins])
        recorded = np.array([triplet_features(*on_one_axis(each)) for each in real])
        _auc(recorded, made, [triplet[0] for triplet in real], TRIPLET_FEATURE_NAMES)
        ratios = np.exp([np.median(made, (0, 1))[-3:], np.median(recorded, 0)[-3:]]).round(2)
        print(f"  RotD100 over RotD50 at 0.2, 1 and 3 s: {ratios[0]}, and {ratios[1]} recorded")

    def copies(self) -> None:
        finder = CopyFinder(map(training_record, self.splits["train"]))
        for name, records in ("made", [own[0][0] for own in self._liked]), ("recorded", self.real):
            nearest = [finder.nearest(record)[1] for record in records[::4]]
            print(f"  {name}: a median of {np.median(nearest):.2f}, at most {max(nearest):.2f}")

    @cached_property
    def _liked(self) -> Twins:
        return self._twins([{"like": record} for record in self.real])

    def _read(self, split: str) -> list[list[Record]]:
        chosen = list(recordings(self.splits[split]))[:: self.options.every]
        return [list(map(training_record, rows)) for rows in chosen]

    def _twins(self, requests: Sequence[dict[str, Any]], count: int = 0) -> Twins:
        """The first draws of `count` records for each request, kept even if they missed."""
        made, converged, count = [], [], count or self.options.draws
        for seed, request in enumerate(requests):
            out = self.pipe(**request, num_records=count, dt=DT, seed=seed)
            made.append([out.records(draw) for draw in range(min(count, self.options.draws))])
            converged += list(out.converged)
        print(f"  {len(made)} requests; {np.mean(converged):.1%} of their records converged")
        return made


def _single_auc(real: Sequence[Record], made: Sequence[Sequence[Sequence[Record]]]) -> None:
    features = [[realism_features(r[0].acceleration, DT) for r in own] for own in made]
    _auc([realism_features(r.acceleration, DT) for r in real], features, real)


def _auc(real: Any, made: Any, records: Sequence[Record], *names: Sequence[str]) -> None:
    groups = [record.metadata["recording_id"] for record in records]
    each = [real_or_generated_auc(real, draw, groups) for draw in np.swapaxes(made, 0, 1)]
    telling = giveaways(real, np.array(made), *names)[:5]
    print(f"  AUC {np.mean(each):.3f}, of {np.round(each, 3)}. The most telling shifts (spreads):")
    print("  " + "; ".join(f"{g.feature} {g.shift:+.2f} ({g.spread:.2f})" for g in telling))


def _smooth(record: Record) -> Any:
    return smoothed(own_spectrum(record))


def _duration(record: Record) -> float:
    measured = intensity_measures(record.acceleration, DT).significant_duration
    return float(np.clip(measured, *DURATION_RANGE))


def _damping_ratio(record: Record) -> Any:
    low, high = (
        response_spectrum(record.acceleration, DT, _DAMPED_PERIODS, d) for d in (0.05, 0.2)
    )
    return np.log(high / low)


def _horizontals(found: Sequence[Sequence[Record]]) -> list[Record]:
    return [record for recording in found for record in recording if not record.vertical]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="ground-motion-small")
    parser.add_argument("--split", default="validation")
    parser.add_argument("--case", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, help="take one recording in so many")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*missed their target")
    trial = Trial(options)
    for case in options.case:
        print(case, flush=True)
        getattr(trial, case)()


if __name__ == "__main__":
    main()
