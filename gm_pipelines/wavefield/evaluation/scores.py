"""Scores of realisations against recordings, trace by trace and then in sum."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.wavefield.evaluation import measures as measure
from gm_pipelines.wavefield.evaluation.measures import QUANTITIES, Measures

NETWORK, PATH, MEAN, NEAREST = METHODS = (
    "Pipeline",
    "No network",
    "No network, and the mean spectrogram",
    "Nearest eight recordings",
)
SCORED = (*QUANTITIES, "shape")
_FEW = 3  # realisations whose onsets are picked
_RESAMPLES = 300


def trace_scores(
    measures: Measures, gather: Gather, generated: Mapping[str, Array]
) -> pd.DataFrame:
    """A row a trace, from each method's (members, traces, components, samples) comparable ones."""
    ours = generated[NETWORK]
    motion = measures.comparable(gather.motion(ours.shape[2]), gather.start)
    observed = motion[:, 0]
    truth, shapes, onsets = (
        f(observed) for f in (measures.quantities, measures.shapes, measures.onsets)
    )
    columns = {"event": gather.event_id, "station": gather.stations, "left out": gather.left_out}
    for method, members in generated.items():
        verticals = members[:, :, 0]
        values = measures.quantities(verticals)
        shape = measure.crps(measures.shapes(verticals), shapes).mean(axis=(-2, -1))
        scores = zip(SCORED, [*measure.crps(values, truth).T, shape], strict=True)
        columns |= {f"{method}: {name}": each for name, each in scores}
        errors = [measures.onsets(x) - onsets for x in verticals[:_FEW]]
        columns[f"{method}: onset"] = list(np.abs(errors).T)
        if method == NETWORK:
            bias = zip(QUANTITIES, (np.median(values, axis=0) - truth).T, strict=True)
            columns |= {f"bias: {name}": each for name, each in bias}
        if method == NETWORK and len(members) >= measure.CALIBRATED_REALISATIONS:
            inside = measure.covered(values[: measure.CALIBRATED_REALISATIONS], truth)
            columns |= {f"covered: {name}": x for name, x in zip(QUANTITIES, inside.T, strict=True)}
    columns["likeness"] = measures.likeness(ours[0, :, 0], ours[1, :, 0])
    if ours.shape[2] == 3:
        ratios = measure.horizontal_over_vertical(ours) - measure.horizontal_over_vertical(motion)
        columns["H/V"] = list(ratios.T)
    return pd.DataFrame(columns)


@dataclass(frozen=True)
class Estimate:
    """A figure, and its 90% interval from resampling whole earthquakes."""

    value: float
    interval: tuple[float, float]

    def __format__(self, form: str) -> str:
        return f"{self.value:{form}} ({self.interval[0]:{form}} to {self.interval[1]:{form}})"


@dataclass(frozen=True)
class Scores:
    """The figures of some traces. `crps` and `onset` go by method."""

    traces: int
    stations: list[str]
    coverage: dict[str, Estimate]
    crps: dict[str, dict[str, float]]
    crps_over_nearest: dict[str, Estimate]
    shape_over_no_network: Estimate
    onset: dict[str, float]
    likeness_of_realisations: float
    horizontal_over_vertical: float | None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Scores":
        """From rows of `trace_scores`."""
        sums = table.assign(one=1).groupby("event").sum(numeric_only=True)
        draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))

        def ratio(above: str, below: str) -> Estimate:
            top, bottom = sums[above].to_numpy(float), sums[below].to_numpy(float)
            low, high = np.percentile(top[draws].sum(1) / bottom[draws].sum(1), [5, 95])
            return Estimate(float(top.sum() / bottom.sum()), (float(low), float(high)))

        def typical(column: str) -> float:
            return float(np.nanmedian(np.abs(np.stack(table[column].to_list()))))

        calibrated = [name for name in QUANTITIES if f"covered: {name}" in table]
        return cls(
            traces=len(table),
            stations=sorted(set(table["station"])),
            coverage={name: ratio(f"covered: {name}", "one") for name in calibrated},
            crps={m: {n: float(table[f"{m}: {n}"].mean()) for n in SCORED} for m in METHODS},
            crps_over_nearest={n: ratio(f"{NETWORK}: {n}", f"{NEAREST}: {n}") for n in SCORED},
            shape_over_no_network=ratio(f"{NETWORK}: shape", f"{PATH}: shape"),
            onset={method: typical(f"{method}: onset") for method in METHODS},
            likeness_of_realisations=typical("likeness"),
            horizontal_over_vertical=typical("H/V") if "H/V" in table else None,
        )


def by_group(table: pd.DataFrame) -> dict[str, Scores]:
    groups = {"trained stations": ~table["left out"], "left-out stations": table["left out"]}
    return {name: Scores.of(table[rows]) for name, rows in groups.items() if rows.any()}
