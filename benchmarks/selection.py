"""Selection from the `train` split, measured from the exported files.

    python -m benchmarks.selection DATA [codes] [conditional] [fill] [pulses] [speed] ...

`speed` writes 40,000 files into `--scratch` and indexes them, which takes minutes the first time.
`--djura` names the Python of an environment that has djura, whose search is then timed as well.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from scipy import optimize, stats

import gm_pipelines as gm
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.suites.files import SuiteFiles
from gm_pipelines.suites.selection.library import Library
from gm_pipelines.suites.selection.shelf import Shelf
from gm_pipelines.suites.selection.spectra import ROTD50
from gm_pipelines.targets.parse import parse_spectrum

G = 9.80665
BAND = np.geomspace(0.05, 4, 200)
# SMS, SM1 and the structure's period.
SITES = [
    (0.6, 0.3, 0.5), (0.8, 0.5, 1.2), (1.0, 0.4, 0.3), (1.0, 0.7, 2.0), (1.2, 0.6, 0.8),
    (1.3, 1.0, 1.5), (1.6, 0.8, 0.4), (1.8, 1.1, 1.0), (2.0, 1.2, 0.7), (1.4, 0.9, 3.0),
]  # fmt: skip
# Magnitude, distance, Vs30, the conditioning period, and Sa there in g.
STRIPES = [
    (7.0, 12, 400, 1.0, 0.5), (6.5, 20, 500, 0.3, 0.7), (7.5, 30, 300, 2.0, 0.25),
    (6.2, 10, 700, 0.5, 0.4), (7.2, 8, 350, 1.5, 0.7),
]  # fmt: skip
LEVELS = (0.4, 0.6, 0.9, 1.3)
ASCE = "asce7:sms=1.5,sm1=0.9,tl=8"


def select(library: Path, spectrum: gm.Spectrum, out: Path, **fields):
    split = "train" if library.name == "strong_motion" else None
    options = {"split": split, "overwrite": True, "progress": False}
    return gm.select_suite(library, spectrum, out, **options, **fields)


def spectra(folder: Path, periods: np.ndarray, measure) -> np.ndarray:
    grounds = (on_one_axis(motion.horizontals) for motion in SuiteFiles(folder))
    return np.array([measure(*ground, dt, periods) for ground, dt in grounds])


def stripe(magnitude, distance, vs30, period, sa) -> gm.Spectrum:
    return gm.Spectrum.scenario(magnitude, distance, vs30).conditioned(period, sa, "g")


def codes(library: Path, scratch: Path, _) -> None:
    print("SMS SM1 T1: passes, mean misfit, average over the target, lowest")
    for sms, sm1, period in SITES:
        target = parse_spectrum(f"asce7:sms={sms},sm1={sm1},tl=8")
        select(library, target, scratch / "code", code="asce7", structure_periods=period)
        periods = np.geomspace(0.2 * period, 2 * period, 200)
        ratio = spectra(scratch / "code", periods, gm.rotd100).mean(axis=0) / target(periods)
        passed = gm.check_suite(scratch / "code", progress=False).passed
        misfit = np.abs(ratio - 1).mean()
        print(f"{sms} {sm1} {period}: {passed} {misfit:.2%} {ratio.mean():.3f} {ratio.min():.3f}")


def errors(logs: np.ndarray, target: gm.Spectrum) -> str:
    off = logs - np.log(target(BAND))
    deviation = off.std(axis=0, ddof=1) - target.distribution.deviation(BAND)
    rms = [np.sqrt(np.mean(x**2)) for x in (off.mean(axis=0), np.median(off, axis=0), deviation)]
    return "mean {:.3f}, sample median {:.3f}, deviation {:.3f}".format(*rms)


def conditional(library: Path, scratch: Path, _) -> None:
    print("RMS errors of ln Sa, for 40 records")
    for case, components in product(STRIPES, (1, 2)):
        select(library, target := stripe(*case), scratch / "stripe", components=components)
        measure = gm.response_spectrum if components == 1 else gm.rotd50
        logs = np.log(spectra(scratch / "stripe", BAND, measure))
        print(case, f"{components} components:", errors(logs, target))


def pairs_of(library: Path) -> tuple[Library, list]:
    index = Library.open(Shelf(library, split="train"))
    return index, [entry for entry in index.entries if len(entry.durations) == 3]


def fill(library: Path, scratch: Path, _) -> None:
    index, pairs = pairs_of(library)
    pipe = gm.GroundMotionPipeline.from_pretrained("ground-motion-small")
    print("30 recordings drawn at random: passes, and its records")
    for seed in range(10):
        small = Path(tempfile.mkdtemp(dir=scratch))
        for chosen in np.random.default_rng(seed).choice(len(pairs), 30, replace=False):
            for record in index.shelf.read(pairs[chosen].locations).horizontals:
                gm.write_record(record, small)
        code, period = ("asce7", "ec8")[seed % 2], (0.5, 1.0, 1.5, 2.0, 0.8)[seed // 2]
        typed = {"asce7": "asce7:sms=2.2,sm1=1.4,tl=8", "ec8": "ec8:ag=0.6,ground=C"}[code]
        fields = {"code": code, "structure_periods": period, "fill": True, "model": pipe}
        try:
            suite = select(small, parse_spectrum(typed), scratch / "filled", **fields)
        except ValueError as error:
            print(typed, period, error)
            continue
        passed = gm.check_suite(scratch / "filled", progress=False).passed
        print(typed, period, passed, suite.inputs["Records"])
        if seed < len(STRIPES):
            fields = {"num_records": 20, "fill": True, "model": pipe}
            suite = select(small, stripe(*STRIPES[seed]), scratch / "filled", **fields)
            found = [finding.found for finding in suite.findings]
            print(STRIPES[seed], suite.passed, suite.inputs["Records"], *found)


def pulses(library: Path, scratch: Path, _) -> None:
    """`match`, on 20 published pulses of the `test` split, each in its strongest direction."""
    published = set(
        pd.read_csv(library.with_name("strong_motion_labels") / "pulses.csv").recording_id
    )
    index = Library.open(Shelf(library, split="test"))
    entries = [entry for entry in index.entries if entry.key in published][:20]
    seeds = []
    for entry in entries:
        pair, dt = on_one_axis(index.shelf.read(entry.locations).horizontals)
        angle = np.radians(gm.classify_pulse(pair, dt).direction)
        seeds.append(gm.Record([np.cos(angle), np.sin(angle)] @ pair, dt, f"{entry.name}_H1"))
    for typed in (ASCE, "ec8:ag=0.35,ground=C"):
        out, options = scratch / "matched", {"overwrite": True, "progress": False}
        suite = gm.match_suite(seeds, parse_spectrum(typed), out, variability="natural", **options)
        kept, same, alike = 0, 0, []
        for seed in (seed for seed in seeds if (out / f"{seed.name}.AT2").exists()):
            [record] = gm.read_records(out / f"{seed.name}.AT2")
            before, after = (gm.classify_pulse(r.acceleration, r.dt) for r in (seed, record))
            kept += after.is_pulse
            same += after.is_pulse and abs(np.log(after.period / before.period)) < 0.25
            alike.append(
                np.corrcoef(seed.acceleration.cumsum(), record.acceleration.cumsum())[0, 1]
            )
        print(typed, f"passes: {suite.passed}; {kept} keep a pulse, {same} its period;", end=" ")
        print(f"velocity correlation {np.median(alike):.3f}, at least {min(alike):.3f}")


def timed(*words: object) -> str:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = used(), time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "gm_pipelines", *map(str, words)], capture_output=True, check=True
    )
    return f"{used() - before:.2f} s of CPU, {time.perf_counter() - start:.2f} s in all"


def speed(library: Path, scratch: Path, djura: str | None) -> None:
    if not (large := scratch / "large").exists():
        index, pairs = pairs_of(library)
        # The strongest 20 s of each pair, at time steps that shift its spectrum.
        for number in range(20_000):
            if number % 9 == 0:
                motion = index.shelf.read(pairs[number // 9].locations)
                start = max(int(np.abs(motion.horizontals[0].acceleration).argmax()) - 700, 0)
            for part, record in zip(("H1", "H2"), motion.horizontals, strict=True):
                cut = (
                    np.resize(record.acceleration[start : start + 2000], 2000)
                    * np.hanning(2000) ** 0.2
                )
                copy = gm.Record(
                    cut, round(0.01 * 1.07 ** (number % 9 - 4), 4), f"r{number}_{part}"
                )
                gm.write_record(copy, large / str(number // 1000))
    out = ["--out", scratch / "timed", "--overwrite"]
    code = ["--spectrum", ASCE, "--code", "asce7", "--t1", 1, *out]
    scenario = "scenario:m=7,distance=12,vs30=400,period=1,sa=0.5"
    print("select, perhaps indexing:", timed("select", large, *code))
    for _ in range(2):
        print("select, 11 pairs:", timed("select", large, *code))
        print("select, 40 for a stripe:", timed("select", large, "--spectrum", scenario, *out))
        print("generate, 11 pairs:", timed("generate", *code, "--seed", 1))
        print("generate -n 11:", timed("generate", "--spectrum", ASCE, "-n", 11, "--seed", 1, *out))


def search(library: Path, scratch: Path, djura: str | None) -> None:
    """Ours and djura's greedy search, on the same spectra of pairs."""
    from gm_pipelines.suites.selection.scatter import ScatterContest
    from gm_pipelines.suites.selection.search import Places
    from gm_pipelines.suites.selection.search import search as exchange

    index = Library.open(Shelf(library, split="train"))
    pairs, band = replace(index.spectra, sa=index.sa[index.sa[:, ROTD50, 0] > 0]), BAND[::4]
    for case in STRIPES:
        target, period = stripe(*case), case[3]
        factors = float(target(period)) / pairs.at(ROTD50, [period])
        usable = (factors[:, 0] >= 0.25) & (factors[:, 0] <= 4)
        logs = np.log(factors * pairs.at(ROTD50, band) / target(band))[usable]
        whole = np.log(factors * pairs.at(ROTD50, BAND))[usable]
        contest = ScatterContest(logs, target.distribution.covariance(band)[:-1, :-1])
        each = np.arange(len(logs))
        start = time.process_time()
        picks = exchange(
            contest, Places([each >= 0] * 40, each, each, 1), 6, np.random.default_rng(0)
        )
        print(case, f"ours {time.process_time() - start:.2f} s:", errors(whole[picks], target))
        if djura:
            first = contest.placeholders(40, np.random.default_rng(0))
            np.savez(
                scratch / "peer.npz",
                logs=logs,
                first=first,
                sigma=target.distribution.deviation(band),
            )
            script = Path(__file__).with_name("selection_djura.py")
            seconds, compiling, *picks = subprocess.check_output(
                [djura, script, scratch / "peer.npz"]
            ).split()
            found = errors(whole[list(map(int, picks))], target)
            print(
                case, f"djura {float(seconds):.2f} s, and {float(compiling):.1f} s to start:", found
            )


@numba.njit
def collapses(ground: np.ndarray, dt: float) -> bool:
    """A 1 s elastoplastic oscillator: 5% damping, a strength of 0.17 g, and a P-Δ slope of 0.1."""
    stiffness, strength, slope, step = (2 * np.pi) ** 2, 0.17 * G, 0.1, dt / 4
    displacement = velocity = force = 0.0
    for load in np.interp(np.arange(4 * len(ground)) / 4, np.arange(len(ground)), ground):
        velocity -= step * (
            load + 0.2 * np.pi * velocity + force - slope * stiffness * displacement
        )
        displacement += step * velocity
        force = min(max(force + stiffness * step * velocity, -strength), strength)
        if abs(displacement) > strength / (slope * stiffness):
            return True
    return False


def fitted(counts: np.ndarray) -> np.ndarray:
    """The median and dispersion of greatest likelihood (Baker 2015)."""

    def cost(logs: np.ndarray) -> float:
        chance = stats.norm.cdf((np.log(LEVELS) - logs[0]) / np.exp(logs[1])).clip(1e-9, 1 - 1e-9)
        return -(counts * np.log(chance) + (40 - counts) * np.log(1 - chance)).sum()

    return np.exp(optimize.minimize(cost, [-0.3, -1], method="Nelder-Mead").x)


def fragility(library: Path, scratch: Path, _) -> None:
    pipe, out = gm.GroundMotionPipeline.from_pretrained("ground-motion-small"), scratch / "level"
    for origin in ("selected", "generated"):
        counts = np.zeros(len(LEVELS))
        for number, level in enumerate(LEVELS):
            target = stripe(7.0, 12, 400, 1.0, level)
            if origin == "selected":
                select(library, target, out)
            else:
                options = {"model": pipe, "overwrite": True, "progress": False}
                gm.generate_suite(target, out, num_records=40, seed=number, **options)
            records = [motion.horizontals[0] for motion in SuiteFiles(out)]
            counts[number] = 40 * np.mean([collapses(r.acceleration, r.dt) for r in records])
        again = np.random.default_rng(0).binomial(40, counts / 40, (300, len(LEVELS)))
        low, high = np.percentile([fitted(row) for row in again], (5, 95), axis=0)
        median, dispersion = fitted(counts)
        print(
            f"{origin}: {counts} collapse; median {median:.2f} g ({low[0]:.2f}-{high[0]:.2f}),",
            f"dispersion {dispersion:.2f} ({low[1]:.2f}-{high[1]:.2f}), 90% intervals",
        )


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (codes, conditional, fill, pulses, speed, search, fragility)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--djura")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := arguments.scratch or Path(temporary)).mkdir(exist_ok=True)
        for name in arguments.parts:
            parts[name](arguments.data / "strong_motion", scratch, arguments.djura)
