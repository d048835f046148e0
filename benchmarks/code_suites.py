"""Do suites pass their code first time? Each is judged from its AT2 files by `check`, and for the
first three codes also by the rules written again here on the independent scorer.

python -m benchmarks.code_suites [--seed N] [--every N] [--variability natural] [CODE ...]
"""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import combinations, groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import inputs, options, scorer
from benchmarks.scorer import GRAVITY, Motion
from benchmarks.table import Row, print_cells, print_rows
from gm_pipelines.suites.check import check_suite
from gm_pipelines.suites.generate import generate_suite
from gm_pipelines.targets.parse import parse_spectrum
from gm_pipelines.targets.spectrum import Spectrum

# The spectrum, the structure's periods, and any D5-95.
TARGETS = {
    "ec8": [
        ("ec8:ag=0.10,ground=A", [0.3], None),
        ("ec8:ag=0.16,ground=B", [0.6, 0.5], 10.0),
        ("ec8:ag=0.30,ground=C", [1.2], 20.0),
        ("ec8:ag=0.22,ground=D", [2.0, 1.7], None),
        ("ec8:ag=0.40,ground=E", [0.8], 30.0),
        ("ec8:ag=0.08,ground=A,type=2", [0.15], None),
        ("ec8:ag=0.12,ground=C,type=2", [0.4], 12.0),
        ("ec8:ag=0.15,ground=D,type=2", [1.0], None),
        ("ec8:ag=0.20,ground=C,S=1.6,TB=0.06,TC=0.4", [0.7], 15.0),
        ("ec8:ag=0.30,ground=C,S=1,TB=0.32,TC=1.6", [3.5], None),
    ],
    "asce7": [
        ("asce7:sds=1.2,sd1=0.7,tl=8", [1.0], None),
        ("asce7:sms=2.1,sm1=1.4,tl=12", [2.4, 2.0], 25.0),
        ("asce7:sds=0.3,sd1=0.1,tl=6", [0.4], None),
        ("asce7:sds=0.6,sd1=0.45,tl=4", [3.0], 18.0),
        ("asce7:sms=1.5,sm1=0.6,tl=8", [0.25, 0.2], 8.0),
        ("asce7:sds=1.0,sd1=1.0,tl=16", [5.0, 4.2], 40.0),
        ("asce7:sds=0.8,sd1=0.3,tl=12", [0.7], 12.0),
        ("asce7:sms=0.5,sm1=0.25,tl=6", [1.6, 1.1], None),
        ("scenario:magnitude=7.4,distance=12,vs30=300,epsilon=1", [1.8], None),
        ("scenario:magnitude=6.4,distance=8,vs30=700,epsilon=1.5", [0.5], None),
    ],
    "srp371": [
        ("rg160:pga=0.1", [], None),
        ("rg160:pga=0.15", [], 9.0),
        ("rg160:pga=0.2", [], 12.0),
        ("rg160:pga=0.25", [], 15.0),
        ("rg160:pga=0.5", [], 24.0),
        ("rg160:pga=0.75", [], 35.0),
        ("ec8:ag=0.25,ground=A", [], None),
        ("ec8:ag=0.12,ground=B,type=2", [], None),
        ("scenario:magnitude=6.8,distance=15,vs30=1100,epsilon=1", [], None),
        ("asce7:sds=0.9,sd1=0.4,tl=8", [], 20.0),
    ],
    "ec8-2024": [
        ("ec8-2024:s_alpha=6m/s2,s_beta=2m/s2,ground=C", [1.0], None),
        ("ec8-2024:s_alpha=2m/s2,s_beta=0.4m/s2", [0.4], 8.0),
    ],
    "ntc": [
        ("ntc:ag=0.26,f0=2.36,tc_star=0.35,ground=C", [1.4], None),
        ("ntc:ag=0.07,f0=2.6,tc_star=0.27,ground=A", [0.3], 15.0),
    ],
    "tbdy": [
        ("tbdy:ss=1.2,s1=0.35,class=ZD", [1.5], None),
        ("tbdy:ss=0.4,s1=0.1,class=ZB", [0.5], None),
    ],
    "srp371-approach1": [("rg160:pga=0.3", [], None), ("ec8:ag=0.2,ground=D", [], 20.0)],
    "srp371-option2": [("rg160:pga=0.3", [], None), ("asce7:sds=1,sd1=0.5,tl=8,cv=1.1", [], None)],
    "shake-table": [
        ("ac156:sds=2", [], None),
        ("ac156:sds=1,height=0.3,edition=22", [], None),
        ("ieee693:level=high,damping=2%", [2.0], None),
    ],
}
# A rule's name, and its value over its limit, turned so that 1 or more passes.
Ratios = dict[str, float]


def eurocode8(records: list[list[Motion]], spectrum: Spectrum, structure: list[float]) -> Ratios:
    parts = [part for record in records for part in record]
    periods = scorer.band(0.2 * min(structure), 2 * max(structure), 157)
    mean = np.mean([part.spectrum(periods) for part in parts], axis=0)
    return {
        "count": len(records) / 7,
        "spectrum": (mean / spectrum(periods)).min() / 0.9,
        "PGA": np.mean([np.abs(part.samples).max() for part in parts]) / spectrum(0),
        "duration": min(part.duration() for part in parts) / 10,
        "differ": 0.9 / max(first.correlation(second) for first, second in records),
    }


def asce7(records: list[list[Motion]], spectrum: Spectrum, structure: list[float]) -> Ratios:
    periods = scorer.band(0.2 * min(structure), 2 * max(structure), 157)
    mce = spectrum(periods) * (1.5 if spectrum.level == "design" else 1)
    mean = np.mean([scorer.rotd100(*pair, periods) for pair in records], axis=0)
    each = np.mean([[part.spectrum(periods) for part in pair] for pair in records], axis=0)
    return {
        "count": len(records) / 11,
        "spectrum": (mean / mce).min() / 1.1,
        "directions": 0.1 / np.abs(each / each.mean(axis=0) - 1).max(),
    }


def srp371(records: list[list[Motion]], spectrum: Spectrum, structure: list[float]) -> Ratios:
    [parts], periods = records, scorer.band(0.02, 10, 271)
    targets = (spectrum, spectrum, _vertical(spectrum))
    ratios = np.array(
        [p.spectrum(periods) / t(periods) for p, t in zip(parts, targets, strict=True)]
    )
    runs = [len(list(run)) for row in ratios for below, run in groupby(row < 1) if below]
    found = {
        "time step": 0.01 / parts[0].dt,
        "length": (len(parts[0].samples) - 1) * parts[0].dt / 20,
        "D5-75": min(part.arrival(0.75) - part.arrival(0.05) for part in parts) / 6,
        "lower limit": ratios.min() / 0.9,
        "upper limit": 1.3 / ratios.max(),
        "points below": 9 / max(runs, default=1),
        "correlation": 0.16 / max(a.correlation(b) for a, b in combinations(parts, 2)),
    }
    if spectrum.description.startswith("RG"):
        found["power"] = min(_power(part, spectrum(0) / GRAVITY) for part in parts[:2]) / 0.8
    return found


def _power(part: Motion, pga: float) -> float:
    start, end = part.arrival(0.05), part.arrival(0.75)
    strong = part.samples[int(start / part.dt) : int(end / part.dt) + 1]
    f = np.fft.rfftfreq(2**15, part.dt)
    power = 2 * np.abs(part.dt * np.fft.rfft(strong, 2**15)) ** 2 / (2 * np.pi * (end - start))
    pieces = [
        (2.5, 0.419, 2.5, 0.2),
        (9, 0.419, 2.5, -1.8),
        (16, 0.0418, 9, -3),
        (99, 0.00742, 16, -8),
    ]
    return min(
        power[np.abs(f / centre - 1) <= 0.2].mean()
        / next(
            pga**2 * level * (centre / at) ** slope
            for top, level, at, slope in pieces
            if centre <= top
        )
        for centre in scorer.band(0.3, 24, 301)
    )


def _vertical(spectrum: Spectrum) -> Spectrum:
    return spectrum.vertical or spectrum.scaled(2 / 3)


def attempts(code: str, settings: Namespace, passes: list[bool]) -> Iterator[list[str]]:
    pipe = inputs.pipeline(settings.model)
    for index, (target, structure, duration) in enumerate(TARGETS[code][:: settings.every]):
        spectrum = parse_spectrum(target)
        rules = {"code": code, "structure_periods": structure, "progress": False}
        if code == "asce7":
            rules["level"] = spectrum.level or "mce"
        if code.startswith("srp371"):
            rules["vertical_spectrum"] = _vertical(spectrum)
        with TemporaryDirectory() as scratch:
            out, seed, start = Path(scratch, "suite"), settings.seed + index, time.process_time()
            made = generate_suite(
                spectrum,
                out,
                significant_duration=duration,
                variability=settings.variability,
                seed=seed,
                model=pipe,
                **rules,
            )
            seconds, passed, tightest = time.process_time() - start, False, made.summary.verdict
            if made.passed:
                by_record = groupby(sorted(out.glob("*.AT2")), lambda path: path.name.split("_")[1])
                records = [list(map(Motion.read_at2, paths)) for _, paths in by_record]
                checked = [f for f in made.findings if f.margin]
                ratios = {finding.rule: 1 + finding.margin for finding in checked}
                if code in JUDGES:
                    ratios = JUDGES[code](records, spectrum, structure)
                passed = min(ratios.values()) >= 1 and check_suite(out, spectrum, **rules).passed
                rule = min(ratios.keys() - {"count", "time step"}, key=ratios.get)
                tightest = f"{rule} {ratios[rule] - 1:+.1%}"
        passes.append(passed)
        periods = ", ".join(map(str, structure))
        yield [target, periods, "pass" if passed else "**FAIL**", tightest, f"{seconds:.1f}"]


JUDGES = {"ec8": eurocode8, "asce7": asce7, "srp371": srp371}


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first target")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth target")
    parser.add_argument("--variability", choices=("none", "natural"), default="none")
    settings, rows = options.parse_with_names(parser, TARGETS), []
    for code in settings.names:
        passes: list[bool] = []
        columns = (code, "T1 (s)", "Result", "Tightest rule", "CPU (s)")
        print_cells(columns, attempts(code, settings, passes))
        count = len(passes)
        rows.append(
            Row(f"suites for {code} that pass first time, of {count}", sum(passes), "≥", count)
        )
    sys.exit(not print_rows(rows))


if __name__ == "__main__":
    main()
