"""Generating twins of held-out recordings, from all their conditions or from fewer."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gm_pipelines import limits
from gm_pipelines.evaluation.similarity import CopyFinder, correlation
from gm_pipelines.ground_motion.evaluation import scores
from gm_pipelines.ground_motion.evaluation.reconstruction import Reconstruction, reconstructions
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.physics.threads import thread_count
from gm_pipelines.targets.spectrum import Spectrum

CASES = ("case1", "case2", "engineer")
METHODS: dict[str, dict[str, bool]] = {
    "network": {"match": False},
    "matched": {},
    "prior": {"use_network": False},
}
SHOWN_RECORDS = 8
SHOWN_CONDITIONS = 3
SMOOTHING_OCTAVES = 0.5
_TABLE_PERIODS = np.geomspace(0.01, 20, 331)

#: A ground-motion pipeline that takes a `seed` in place of a generator, and that several
#: threads may call at once.
Generate = Callable[..., Any]
Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """`records` limits the recordings; `samples` are drawn for the first `conditions` of them."""

    records: int | None = None
    conditions: int = 5
    samples: int = 20
    cases: Sequence[str] = CASES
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

    def extend(self, other: "Run") -> None:
        self.real += other.real
        self.generated += other.generated
        self.shown |= other.shown
        self.refusals += other.refusals


@dataclass(frozen=True)
class Experiments:
    """Runs by (case, method): `single` covers every recording, `repeated` a few, many times."""

    settings: Settings
    recordings: Sequence[Record]
    training_records: int
    reconstructions: dict[str, Reconstruction]
    single: dict[tuple[str, str], Run]
    repeated: dict[tuple[str, str], Run]


def run_experiments(
    generate: Generate,
    recordings: Sequence[Record],
    training: Iterable[Record],
    settings: Settings,
    track: Callable[[Sequence[Any]], Iterable[Any]] = iter,
) -> Experiments:
    """Run every method in every case. `track` wraps the work to do, for a progress bar."""
    order = np.random.default_rng(settings.seed).permutation(len(recordings))
    chosen = [recordings[i] for i in order[: settings.records]]
    if len(chosen) < 2:
        raise ValueError(f"An evaluation needs two horizontal records or more, not {len(chosen)}.")
    copies = CopyFinder(training)
    single: dict[tuple[str, str], Run] = defaultdict(Run)
    repeated: dict[tuple[str, str], Run] = defaultdict(Run)
    jobs = []
    for (position, recording), case in product(enumerate(chosen), CASES):
        if case in settings.cases:
            seed = settings.seed * limits.MAX_RECORDS + position
            trial = partial(_Trial, generate, recording, position, case, seed)
            jobs.append((single, trial(2 if case == "case2" else 1, SHOWN_RECORDS, copies)))
            if position < settings.conditions and case != "engineer":
                jobs.append((repeated, trial(settings.samples, SHOWN_CONDITIONS, None)))
    # The pipeline warns of each miss, and the figures count them instead.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(thread_count()) as pool:
        results = pool.map(_Trial.runs, [trial for _, trial in jobs])
        for (runs, trial), result in zip(track(jobs), results, strict=True):
            for method, run in result.items():
                runs[trial.case, method].extend(run)
    rebuilt = reconstructions(chosen[0].acceleration)
    return Experiments(settings, chosen, len(copies.names), rebuilt, dict(single), dict(repeated))


def own_spectrum(record: Record) -> Spectrum:
    periods = np.r_[0, _TABLE_PERIODS]
    return Spectrum(periods, response_spectrum(record.acceleration, record.dt, periods), "m/s2")


def smoothed(spectrum: Spectrum) -> Spectrum:
    """The spectrum without its peaks, troughs or PGA, as a design spectrum is."""
    width = SMOOTHING_OCTAVES / np.log2(_TABLE_PERIODS[1] / _TABLE_PERIODS[0])
    log_sa = gaussian_filter1d(np.log(spectrum(_TABLE_PERIODS)), width, mode="nearest")
    return Spectrum(_TABLE_PERIODS, np.exp(log_sa), "m/s2")


@dataclass(frozen=True)
class _Trial:
    """`count` twins of one recording in one case, kept if it is among the first `shown`."""

    generate: Generate
    recording: Record
    position: int
    case: str
    seed: int
    count: int
    shown: int
    copies: CopyFinder | None

    def runs(self) -> dict[str, Run]:
        spectrum = own_spectrum(self.recording)
        target = smoothed(spectrum) if self.case == "engineer" else spectrum
        reference = scores.Reference.of(self.recording, target)
        group = self.recording.metadata.get("recording_id") or self.position
        real = self._score(self.recording, reference) | {"recording": str(group)}
        conditions, runs = self._conditions(target), {}
        for method, options in METHODS.items():
            try:
                output = self.generate(seed=self.seed, **conditions, **options)
            except ValueError as refusal:
                runs[method] = Run(refusals=[f"{self.recording.name}: {refusal}"])
                continue
            twins = [output.records(draw)[0] for draw in range(self.count)]
            rows = [self._score(twin, reference) for twin in twins]
            for draw, (row, converged) in enumerate(zip(rows, output.converged, strict=True)):
                row.update(position=self.position, draw=draw, converged=bool(converged))
            for row, (first, second) in zip(rows, pairwise(twins), strict=False):
                row["twin_correlation"] = correlation(first.acceleration, second.acceleration)
            shown = {self.position: twins} if self.position < self.shown else {}
            runs[method] = Run([real] * self.count, rows, shown)
        return runs

    def _score(self, record: Record, reference: scores.Reference) -> Row:
        row: Row = reference.score(record)
        if self.copies and self.copies.names:
            row["nearest_name"], row["nearest_correlation"] = self.copies.nearest(record)
        return row

    def _conditions(self, target: Spectrum) -> dict[str, Any]:
        if self.case == "case2":
            return {"like": self.recording, "num_records": self.count}
        given = {"spectrum": target, "num_records": self.count}
        if self.case == "case1":
            return given
        measures = intensity_measures(self.recording.acceleration, self.recording.dt)
        return given | {"significant_duration": measures.significant_duration}
