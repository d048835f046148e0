"""Random but sensible requests: how many converge, and is any wrong yet called converged?

python -m benchmarks.sweep [--count 500] [--seed 0] [--only INDEX ...]
"""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from benchmarks import inputs, options, process, scorer
from benchmarks.table import Row, print_cells, print_rows
from gm_pipelines import Spectrum

KINDS = (
    *("ec8", "asce7", "multi-period", "rg160", "gb50011", "nzs1170", "scenario"),
    *("peaked", "jagged", "recorded"),
)


@dataclass(frozen=True)
class Outcome:
    index: int
    kind: str
    request: str
    verdict: str  # converged, flagged, refused, crashed, or wrong though called converged
    cause: str
    seconds: float


def draw_spectrum(kind: str, rng: np.random.Generator) -> Spectrum:
    """A shape of this kind, at any level."""
    periods = np.r_[0, np.geomspace(0.01, 10, 120)]
    ground = str(rng.choice(list("ABCDE")))
    match kind:
        case "ec8":
            return Spectrum.eurocode8(0.3, ground, int(rng.integers(1, 3)))
        case "asce7":
            return Spectrum.asce7(1.0, rng.uniform(0.2, 1.0), float(rng.choice([4, 6, 8, 12, 16])))
        case "multi-period":
            from gm_pipelines.targets.shapes.america import ASCE7_PERIODS

            sa = draw_spectrum("scenario", rng)(ASCE7_PERIODS) / scorer.GRAVITY
            return Spectrum.asce7_multi_period(sa.round(4), "mce")
        case "rg160":
            return Spectrum.rg160(0.3, vertical=bool(rng.random() < 0.25))
        case "gb50011":
            return Spectrum.gb50011(0.5, rng.uniform(0.2, 0.9))
        case "nzs1170":
            return Spectrum.nzs1170(0.3, ground)
        case "scenario":
            distance, vs30 = _log_uniform(rng, 3, 120), _log_uniform(rng, 180, 1000)
            return Spectrum.scenario(rng.uniform(5.8, 8), distance, vs30)
        case "peaked":  # a site's resonance
            away = np.log(np.maximum(periods, 1e-3) / _log_uniform(rng, 0.15, 2.5))
            peak = rng.uniform(0.4, 1.2) * np.exp(-0.5 * (away / rng.uniform(0.2, 0.45)) ** 2)
            return Spectrum(periods, draw_spectrum("scenario", rng)(periods) * (1 + peak), "m/s2")
        case "jagged":  # a coarse table, with a scatter that fades toward the PGA
            periods = periods[:: rng.integers(3, 6)]
            scatter = rng.uniform(-0.15, 0.15, len(periods)) * np.minimum(periods / 0.1, 1)
            return Spectrum(periods, draw_spectrum("ec8", rng)(periods) * (1 + scatter), "m/s2")
    record = inputs.shaking(4000, int(rng.integers(2**31)), _log_uniform(rng, 1, 6))
    sa = scorer.Motion(record, inputs.DT).spectrum(periods[1:])
    return Spectrum(periods, np.r_[np.abs(record).max(), sa], "m/s2")


def draw_request(kind: str, rng: np.random.Generator) -> dict[str, Any]:
    spectrum, pga = draw_spectrum(kind, rng), _log_uniform(rng, 0.01, 2) * scorer.GRAVITY
    band = round(_log_uniform(rng, 0.02, 0.2), 3), round(_log_uniform(rng, 1, 10), 2)
    components, match = [(1, True), (2, True), (2, "rotd100")][rng.choice(3, p=[0.8, 0.1, 0.1])]
    return {
        "spectrum": spectrum.scaled(pga / float(spectrum(0))),
        "significant_duration": round(_log_uniform(rng, 3, 90), 1),
        "period_range": (0.02, 10.0) if rng.random() < 0.1 else band,
        "dt": 0.005 if rng.random() < 0.15 else 0.01,
        "components": components,
        "match": match,
    }


def faults(output: Any, request: dict[str, Any]) -> Iterator[str]:
    """What the independent scorer holds against the delivered samples."""
    motions = [scorer.Motion(record.acceleration, record.dt) for record in output.records(0)]
    periods, duration = scorer.band(*request["period_range"]), request["significant_duration"]
    if request["match"] == "rotd100":
        spectra = [scorer.rotd100(*motions, periods)]
    else:
        spectra = [motion.spectrum(periods) for motion in motions]
    if not (worst := np.abs(spectra / request["spectrum"](periods) - 1).max()) <= 0.06:
        yield f"Sa is {worst:.1%} off"
    for motion in motions:
        if not abs(motion.duration() - duration) <= max(0.02 * duration, 0.1):
            yield f"D5-95 is {motion.duration():.2f} s"
        if not (motion.end_drift() <= 0.01 and motion.late_displacement() <= 0.1):
            yield f"it drifts: {motion.end_drift():.1%}, {motion.late_displacement():.1%}"


def attempt(model: str, seed: int, index: int) -> Outcome:
    import torch

    kind, pipe = KINDS[index % len(KINDS)], inputs.pipeline(model)
    request = draw_request(kind, np.random.default_rng([seed, index]))
    start, output = time.process_time(), None
    try:
        with warnings.catch_warnings(action="ignore"):
            output = pipe(**request, generator=torch.Generator().manual_seed(index))
    except Exception as error:
        verdict, causes = "refused" if type(error) is ValueError else "crashed", [repr(error)]
    seconds = time.process_time() - start
    if output is not None and output.converged[0]:
        causes = list(faults(output, request))
        verdict = "wrong" if causes else "converged"
    elif output is not None:
        verdict, causes = "flagged", [m for part in output.assessments[0] for m in part.misses]
    text = (
        "D5-95 {significant_duration} s, {period_range[0]}-{period_range[1]} s, dt {dt}, "
        "components {components}, match {match}"
    )
    return Outcome(index, kind, text.format(**request), verdict, "; ".join(causes), seconds)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=int, nargs="+", help="repeat these requests alone")
    parser.add_argument("--workers", type=int, default=len(process.ALL_CORES))
    settings = parser.parse_args()
    indices = settings.only or range(settings.count)
    os.environ.update(dict.fromkeys(process.THREAD_VARIABLES, "1"))
    with ProcessPoolExecutor(settings.workers, get_context("spawn")) as pool:
        results = pool.map(partial(attempt, settings.model, settings.seed), indices)
        outcomes = list(track(results, "Sweeping", len(indices), console=Console(stderr=True)))

    def number(verdict: str) -> int:
        return sum(outcome.verdict == verdict for outcome in outcomes)

    seconds, note = [o.seconds for o in outcomes], f"{len(outcomes)} requests, seed {settings.seed}"
    held = print_rows(
        [
            Row("Converged", number("converged") / len(outcomes), "≥", 0.98, 1, "%", note),
            Row("Flagged, with the cause", number("flagged")),
            Row("Refused, with the cause", number("refused")),
            Row("Crashed", number("crashed"), "≤", 0),
            Row("Wrong, yet called converged", number("wrong"), "≤", 0),
            Row("CPU a request, median", np.median(seconds), unit=" s"),
            Row("CPU a request, slowest", max(seconds), unit=" s"),
        ]
    )
    if others := [outcome for outcome in outcomes if outcome.verdict != "converged"]:
        cells = ([str(o.index), o.kind, o.request, o.verdict, o.cause] for o in others)
        print_cells(("Index", "Spectrum", "Request", "Verdict", "Cause"), cells)
    sys.exit(not held)


if __name__ == "__main__":
    main()
