"""Each bar on speed, as a ratio to a peer, or to another size, that is timed in the same run."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import gm_pipelines as gm
from benchmarks import inputs, process, scorer
from benchmarks.inputs import DT, EC8, STRIPE, shaking
from benchmarks.scorer import GRAVITY, Motion
from benchmarks.speed_costs import FUNCTIONS, PERIODS, ROOT, Bench
from benchmarks.table import Row
from gm_pipelines.targets.parse import parse_spectrum

SEED_SAMPLES, LONG_SAMPLES = 4800, 16_384
TARGET, TABLE_PERIODS = parse_spectrum(EC8), np.geomspace(0.01, 10, 300)
_ONE_SUITE = """
import sys, time
sys.path.insert(0, sys.argv[1])
import torch, gm_pipelines as gm
assert gm.__file__.startswith(sys.argv[1]), gm.__file__
pipe = gm.GroundMotionPipeline.from_pretrained("ground-motion-small")
site = gm.Spectrum.eurocode8(0.25, "C")
seconds = []
for seed in range(11):
    start, seeded = time.process_time(), torch.Generator().manual_seed(seed)
    pipe(site, significant_duration=14.0, num_records=11, dt=0.01, generator=seeded, **{request})
    seconds.append(time.process_time() - start)
print(sum(seconds[1:]) / 110)
"""


def record(bench: Bench) -> Iterator[Row]:
    import reqpy_M

    def peer(seed: np.ndarray, **options: int) -> Any:
        match = reqpy_M.generate_single_component_compatible_record
        return match(seed / GRAVITY, *_reqpy_target(), T1PSA=0.05, T2PSA=4.0, **options)["sc"]

    def error(samples: np.ndarray) -> float:
        periods = scorer.band(0.05, 4)
        return np.abs(Motion(samples, DT).spectrum(periods) / TARGET(periods) - 1).mean()

    peer(shaking(1200), nit=1)
    theirs, matched = _fastest(lambda: peer(shaking(SEED_SAMPLES)), 1 if bench.quick else 2)
    ours, output = _per_record(bench)
    errors = np.mean([error(a) for a in output.acceleration[:, 0]]), error(GRAVITY * matched)
    note = f"{_times(ours, theirs)}; mean error {errors[0]:.2%} against {errors[1]:.2%}"
    yield Row("A matched record, against REQPY", theirs / ours, "≥", 15, 100, "×", note)


def pair(bench: Bench) -> Iterator[Row]:
    import reqpy_M

    def peer(samples: int, **options: int) -> Any:
        seeds = (shaking(samples, seed) / GRAVITY for seed in range(2))
        match = reqpy_M.generate_rotdnn_compatible_record
        return match(*seeds, *_reqpy_target(), nn=100, T1PSA=0.1, T2PSA=5.0, **options)

    peer(1200, nit=1)
    theirs, _ = _fastest(lambda: peer(SEED_SAMPLES), 1)
    ours, _ = _per_record(bench, components=2, match="rotd100", period_range=(0.1, 5.0))
    yield Row("A RotD100 pair, against REQPY", theirs / ours, "≥", 8, 20, "×", _times(ours, theirs))


def spectrum(bench: Bench) -> Iterator[Row]:
    import gmspy

    samples = shaking(LONG_SAMPLES)
    theirs, table = _fastest(lambda: gmspy.elas_resp_spec(DT, samples, PERIODS, 0.05), 20)
    ours, sa = _fastest(lambda: gm.response_spectrum(samples, DT, PERIODS), 20)
    exact = Motion(samples, DT).spectrum(PERIODS)
    our_error, their_error = np.abs(np.array([sa, table[:, 0]]) / exact - 1).max(axis=1)
    yield Row("A spectrum, against gmspy", theirs / ours, "≥", 4, 10, "×", _times(ours, theirs))
    note = f"gmspy: {their_error:.2%}"
    yield Row("Its largest difference from the scorer's", our_error, "≤", 0.005, None, "%", note)


def rotd(bench: Bench) -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore"):  # of pkg_resources
        import pyrotd

    pyrotd.processes = 1
    both = shaking(LONG_SAMPLES), shaking(LONG_SAMPLES, 1)
    rotated = pyrotd.calc_rotated_spec_accels
    theirs, _ = _fastest(lambda: rotated(DT, *both, 1 / PERIODS, percentiles=[50]), 3)
    ours, _ = _fastest(lambda: gm.rotd50(*both, DT, PERIODS), 10)
    yield Row("RotD50, against pyrotd", theirs / ours, "≥", 10, 30, "×", _times(ours, theirs))


def network(bench: Bench) -> Iterator[Row]:
    """The sampling loop alone. An untrained U-Net costs what a trained one does."""
    from gm_pipelines.ground_motion.training.task import RECIPES, GroundMotionTask

    rows = [{"counts": shaking(3000 + 200 * i, i), "scale": 1.0, "dt": DT} for i in range(20)]
    paper = GroundMotionTask(RECIPES["paper-case2"]).build(rows)
    paper.denoiser.eval()
    levels, small = 1 if bench.quick else 25, inputs.pipeline(bench.model)
    theirs = _sampling_seconds(paper, num_inference_steps=levels)
    ours = min(_sampling_seconds(small, num_records=11) for _ in range(3)) / 11
    label = f"The network's sample, against the paper's U-Net with {levels} Heun levels"
    yield Row(label, theirs / ours, "≥", 300, 1000, "×", _times(ours, theirs))


def released(bench: Bench) -> Iterator[Row]:
    """Against a checkout of an earlier release, which knows no `natural`."""
    if not bench.released:
        print("released is left out: it needs --released FOLDER.", file=sys.stderr)
        return

    def seconds(tree: Path, **request: Any) -> float:
        code = _ONE_SUITE.format(request=request)
        return float(process.run([sys.executable, "-P", "-c", code, tree], tree).output)

    # They share one core at one time, so that a change in the machine's speed falls on all.
    with ThreadPoolExecutor(3) as pool:
        earlier = pool.submit(seconds, Path(bench.released).resolve())
        matched, natural = (pool.submit(seconds, ROOT, variability=v) for v in ("none", "natural"))
    for label, now, must, aim in (
        ("A matched record", matched.result(), 1.4, 3),
        ("With `natural`", natural.result(), 1.7, 4),
    ):
        then = earlier.result()
        yield Row(
            f"{label}, against the release", then / now, "≥", must, aim, "×", _times(now, then)
        )


def varying(bench: Bench) -> Iterator[Row]:
    scenario = gm.Spectrum.scenario(7.0, 15, 400).conditioned(1.0, 0.6, "g")
    for name, spectrum, records in (("natural", TARGET, 11), ("target", scenario, 20)):
        request = {"spectrum": spectrum, "num_records": records, "significant_duration": None}
        none, own = (_per_record(bench, variability=v, **request)[0] for v in ("none", name))
        yield Row(
            f"`{name}` against `none`, durations left out",
            own / none,
            "≤",
            1,
            0.5,
            "×",
            _times(own, none),
        )


def cores(bench: Bench) -> Iterator[Row]:
    if len(process.ALL_CORES) < 2:
        print("cores is left out: this machine has one.", file=sys.stderr)
        return
    for name, size, rounds, must, step in (
        ("response_spectrum", 40, 10, None, ""),
        ("GroundMotionPipeline", 11, 50, 1.7, "default"),
        ("GroundMotionPipeline", 11, 50, 1.7, DT),
        ("GroundMotionPipeline", 200, 4, 1.85, DT),
        ("WavefieldPipeline", 500, 15, 1.6, ""),
        ("match_suite", 30, 15, 1.6, ""),
        ("select_suite", 600, 15, 1.6, ""),
    ):
        size, rounds = (min(size, 20), 1) if bench.quick else (size, rounds)
        model = bench.wavefield_model if name == "WavefieldPipeline" else bench.model
        words = [name, size, rounds, step, model, bench.new_path()]
        usage = process.run([sys.executable, "-m", "benchmarks.speed_cores", *words], ROOT, cores=2)
        one, two = np.mean(json.loads(usage.output), axis=0)
        label = f"Two cores against one: `{name}`, {size} {FUNCTIONS[name][0]}"
        label = label + f", {step} step" * bool(step) if must else "The machine's own limit"
        yield Row(label, one / two, "≥", must, 1.95, "×", f"{_times(two, one)} of wall time")


def scaling(bench: Bench) -> Iterator[Row]:
    few, spectrum = 7 if bench.quick else 200, ["--spectrum", STRIPE, "--seed", 0]
    sizes = (7, 7, few, 10 * few)  # the first may have to compile
    _, start, small, large = (
        bench.command("generate", *spectrum, "-n", n, "--out", bench.new_path()) for n in sizes
    )
    more, fewer = large.cpu - start.cpu, small.cpu - start.cpu
    ratio = more / fewer if min(more, fewer) > 0 else np.nan  # noise must not pass for speed
    label = f"`generate` with `target`, {10 * few:,} records against {few}"
    note = f"{_times(more, fewer)}, less the {start.cpu:.3g} s of `-n 7`"
    yield Row(f"{label}: CPU", ratio, "≤", 12, None, "×", note)
    note = f"{large.megabytes:.0f} MB against {small.megabytes:.0f} MB"
    yield Row(f"{label}: peak memory", large.megabytes / small.megabytes, "≤", 1.1, None, "×", note)


def length(bench: Bench) -> Iterator[Row]:
    records = 1 if bench.quick else 5
    short, output = _per_record(bench, num_records=records, significant_duration=9.0)
    seconds = (output.lengths[0] - 1) * DT
    request = {"significant_duration": 90.0, "min_length": 10 * seconds}
    long, output = _per_record(bench, num_records=records, **request)
    note = f"{_times(long, short)}, for {output.lengths[0] * DT:.0f} s against {seconds:.0f} s"
    yield Row("A record ten times as long", long / short, "≤", 12, None, "×", note)


def startup(bench: Bench) -> Iterator[Row]:
    every = len(process.ALL_CORES)

    [file], torch, pipeline = bench.recordings(1).iterdir(), "torch", "diffusers.DDPMPipeline"
    imports = {torch: "import torch", pipeline: "from diffusers import DDPMPipeline"}
    for label, words, cores, other, must, aim in (
        ("`--help`", lambda: ["--help"], 1, torch, 1, 0.5),
        ("`measure` on one file", lambda: ["measure", file], 1, torch, 1, 0.5),
        ("`generate -n 11`", lambda: bench.arguments("generate", 11), every, pipeline, 1.1, 0.7),
    ):
        python = [sys.executable, "-c", imports[other]]
        by_turns = [
            (bench.command(*words(), cores=cores).wall, process.run(python, cores=every).wall)
            for _ in range(1 if bench.quick else 7)
        ]
        ours, theirs = np.min(by_turns, axis=0)
        label = f"{label}, against importing {other}"
        yield Row(label, ours / theirs, "≤", must, aim, "×", _times(ours, theirs))


BARS = {
    bar.__name__: bar
    for bar in (
        record,
        pair,
        spectrum,
        rotd,
        network,
        released,
        varying,
        cores,
        scaling,
        length,
        startup,
    )
}


def _fastest(call: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least CPU time, which leaves out compiling and a busy machine, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def _per_record(bench: Bench, **request: Any) -> tuple[float, Any]:
    request = {"num_records": 2 if bench.quick else 11, **request}
    pipe = inputs.pipeline(bench.model)
    seconds, output = _fastest(lambda: inputs.suite(pipe, **request), 2 if bench.quick else 6)
    if not output.converged.all():
        raise RuntimeError("A record missed its target, so its time is not that of a match.")
    return seconds / request["num_records"], output


def _sampling_seconds(pipe: Any, **request: Any) -> float:
    sample, seconds = pipe.sample, []

    def timed(*arguments: Any, **keywords: Any) -> Any:
        spent, result = _fastest(lambda: sample(*arguments, **keywords), 1)
        seconds.append(spent)
        return result

    with patch.object(pipe, "sample", timed):
        inputs.suite(pipe, match=False, **request)
    return sum(seconds)


def _reqpy_target() -> tuple[float, np.ndarray, np.ndarray]:
    return 1 / DT, TABLE_PERIODS, TARGET(TABLE_PERIODS) / GRAVITY


def _times(ours: float, theirs: float) -> str:
    return " against ".join(f"{t:.3g} s" if t >= 1 else f"{1e3 * t:.3g} ms" for t in (ours, theirs))
