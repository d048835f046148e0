"""Generating twins of held-out recordings, from all their conditions or from fewer."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from tqdm import tqdm

from gm_pipelines import limits
from gm_pipelines.evaluation.similarity import CopyFinder, correlation
from gm_pipelines.ground_motion.evaluation import scores
from gm_pipelines.ground_motion.output import GroundMotionOutput
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.physics.threads import thread_count
from gm_pipelines.targets.spectrum import Spectrum

CASES = {
    "case1": "Spectrum only",
    "case2": "Everything",
    "engineer": "Smooth spectrum",
    "natural": "Natural suite",
}
_SMOOTH_CASES = ("engineer", "natural")
METHODS: dict[str, dict[str, bool]] = {
    "network": {"match": False},
    "matched": {},
    "prior": {"use_network": False},
}
# Of a suite whose mean is matched, the first few records are scored.
NATURAL_SUITE, _SCORED = 7, {"case2": 2, "natural": 3}
SHOWN_RECORDS = 8
SHOWN_CONDITIONS = 3
SMOOTHING_OCTAVES = 0.5
_TABLE_PERIODS = np.geomspace(0.01, 20, 331)

Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """`records` limits the recordings; `samples` are drawn for the first `conditions` of them."""

    records: int | None = None
    conditions: int = 5
    samples: int = 20
    cases: Sequence[str] = tuple(CASES)
    seed: int = 0

    def __post_init__(self) -> None:
        if self.records is not None:
            limits.count("records", self.records, limits.MAX_RECORDS)
        limits.within("conditions", self.conditions, (0, limits.MAX_RECORDS))
        limits.within("samples", self.samples, (2, limits.MAX_RECORDS))
        limits.within("seed", self.seed, (0, 2**32))
        if unknown := set(self.cases) - set(CASES):
            raise ValueError(f"Unknown case {min(unknown)!r}: use {', '.join(CASES)}.")


@dataclass
class Run:
    """One method in one case. `real` holds the recording's scores beside each `generated` row."""

    real: list[Row] = field(default_factory=list)
    generated: list[Row] = field(default_factory=list)
    #: The twins of the first few recordings, by the recording's position, for plots.
    shown: dict[int, list[Record]] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)

    @property
    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return pd.DataFrame(self.real), pd.DataFrame(self.generated)


@dataclass(frozen=True)
class Experiments:
    """Runs by (case, method): `single` covers every recording, `repeated` a few, many times."""

    settings: Settings
    recordings: Sequence[Record]
    training_records: int
    single: dict[tuple[str, str], Run]
    repeated: dict[tuple[str, str], Run]


def run_experiments(
    pipeline: Callable[..., GroundMotionOutput],
    recordings: Sequence[Record],
    training: Iterable[Record],
    settings: Settings,
    progress: bool = False,
) -> Experiments:
    """Run every method in every case, on several threads."""
    order = np.random.default_rng(settings.seed).permutation(len(recordings))
    chosen = [recordings[i] for i in order[: settings.records]]
    if len(chosen) < 2:
        raise ValueError(f"An evaluation needs two horizontal records or more, not {len(chosen)}.")
    copies = CopyFinder(training)

    def trial(position: int, case: str, repeated: bool) -> dict[str, Run]:
        recording = chosen[position]
        count = settings.samples if repeated else _SCORED.get(case, 1)
        target = (
            smoothed(own_spectrum(recording)) if case in _SMOOTH_CASES else own_spectrum(recording)
        )
        reference = scores.Reference.of(recording, target)

        def score(record: Record, **more: Any) -> Row:
            if copies.names and not repeated:
                more["nearest_name"], more["nearest_correlation"] = copies.nearest(record)
            group = str(recording.metadata.get("recording_id") or position)
            return reference.score(record) | more | {"recording": group}

        real = score(recording, position=position)
        told: Row = {"like": recording} if case == "case2" else {"spectrum": target}
        told |= {"num_records": count, "dt": recording.dt}
        if case in _SMOOTH_CASES:
            told["significant_duration"] = real["significant_duration"]
        if case == "natural":
            told |= {"variability": "natural", "num_records": NATURAL_SUITE}
        runs = {}
        for method, options in METHODS.items():
            seed = settings.seed * limits.MAX_RECORDS + position
            try:
                output = pipeline(**told, **options, seed=seed)
            except ValueError as refusal:
                runs[method] = Run(refusals=[f"{recording.name}: {refusal}"])
                continue
            twins = [output.records(draw)[0] for draw in range(count)]
            rows = [
                score(twin, position=position, draw=draw, converged=bool(output.converged[draw]))
                for draw, twin in enumerate(twins)
            ]
            for row, (first, second) in zip(rows, pairwise(twins), strict=False):
                row["twin_correlation"] = correlation(first.acceleration, second.acceleration)
            is_shown = position < (SHOWN_CONDITIONS if repeated else SHOWN_RECORDS)
            runs[method] = Run([real] * count, rows, {position: twins} if is_shown else {})
        return runs

    jobs = [
        (position, case, repeated)
        for position, case, repeated in product(range(len(chosen)), CASES, (False, True))
        if case in settings.cases
        and (not repeated or (position < settings.conditions and case not in _SMOOTH_CASES))
    ]
    parts: list[dict[tuple[str, str], Run]] = [{}, {}]
    # The pipeline warns of each miss, and the figures count them instead.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(thread_count()) as pool:
        results = pool.map(lambda job: trial(*job), jobs)
        for _, case, repeated in tqdm(jobs, "Evaluating", disable=not progress):
            for method, run in next(results).items():
                whole = parts[repeated].setdefault((case, method), Run())
                whole.real += run.real
                whole.generated += run.generated
                whole.shown |= run.shown
                whole.refusals += run.refusals
    return Experiments(settings, chosen, len(copies.names), *parts)


def own_spectrum(record: Record) -> Spectrum:
    periods = np.r_[0, _TABLE_PERIODS]
    return Spectrum(periods, response_spectrum(record.acceleration, record.dt, periods), "m/s2")


def smoothed(spectrum: Spectrum) -> Spectrum:
    """The spectrum without its peaks, troughs or PGA, as a design spectrum is."""
    width = SMOOTHING_OCTAVES / np.log2(_TABLE_PERIODS[1] / _TABLE_PERIODS[0])
    log_sa = gaussian_filter1d(np.log(spectrum(_TABLE_PERIODS)), width, mode="nearest")
    return Spectrum(_TABLE_PERIODS, np.exp(log_sa), "m/s2")
