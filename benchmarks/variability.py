"""Suites whose records differ, measured from their AT2 files by an independent scorer.

python -m benchmarks.variability [NAME ...]
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gm_pipelines as gm
from benchmarks import options, scorer
from benchmarks.accuracy import BAND, Workshop
from benchmarks.table import Row, print_rows
from gm_pipelines.targets.parse import parse_spectrum

# Tune on none of these.
STRIPES = (
    "scenario:magnitude=6.8,distance=18,vs30=520,period=0.6,sa=0.9",
    "scenario:magnitude=7.4,distance=30,vs30=300,period=2,sa=0.35",
)
PULSES = {
    "asce7:sms=1.9,sm1=1.25,tl=8": (1.0, 2.5, 6.0),
    "ec8:ag=0.35,ground=D": (1.5, 4.0),
    "nzs1170:z=0.42,class=C,distance=3": (3.0, 5.0),
}
DAMPINGS = {
    "ec8:ag=0.18,ground=B": (0.02, 0.05, 0.2),
    "rg160:pga=0.25": (0.02, 0.05, 0.07),
    "gb50011:alpha_max=0.5,tg=0.45": (0.03, 0.05, 0.15),
}


def natural(shop: Workshop) -> Iterator[Row]:
    periods, errors, scatters = scorer.band(*BAND), [], []
    for target, _ in shop.targets:
        suite = shop.suite(target, variability="natural", num_records=7)
        sa = np.array([motion.spectrum(periods) for [motion] in suite])
        errors.append(np.abs(sa.mean(axis=0) / parse_spectrum(target)(periods) - 1))
        scatters.append(np.log(sa).std(axis=0, ddof=1).mean())
    yield Row(
        "`natural`, 7 records: mean error of the mean", np.mean(errors), "≤", 0.005, 0.002, "%"
    )
    yield Row("Its worst error, in any suite", np.max(errors), "≤", 0.03, 0.01, "%")
    yield Row("Scatter of ln Sa, lowest suite", min(scatters), "≥", 0.15)
    yield Row("The same, highest", max(scatters), "≤", 0.35)


def conditional(shop: Workshop) -> Iterator[Row]:
    periods, found = scorer.band(*BAND, 100), []
    for text in STRIPES[: 1 if shop.settings.quick else None]:
        target, suite = (
            parse_spectrum(text),
            [motion for [motion] in shop.suite(text, num_records=40)],
        )
        every, scatter = np.r_[target.conditioning_period, periods], target.distribution
        logs = np.log([motion.spectrum(every) / target(every) for motion in suite])
        varying = scatter.deviation(every) > 0.1
        apart = np.corrcoef(logs[:, varying].T) - scatter.correlation(every[varying])
        durations = np.log([motion.duration() for motion in suite]).std(ddof=1)
        found.append(
            (
                40 - len(suite),
                np.abs(logs[:, 0]).max(),
                np.abs(logs.mean(axis=0)).max(),
                np.abs(np.median(logs, axis=0)).max(),
                np.abs(logs.std(axis=0, ddof=1) - scatter.deviation(every)).max(),
                np.abs(apart).mean(),
                abs(durations / scatter.duration_deviation - 1),
            )
        )
    missing, level, mean, middle, deviation, correlation, duration = np.max(found, axis=0)
    yield Row("`target`, 40 records: not delivered", missing, "≤", 0)
    yield Row("ln Sa at the conditioning period, worst error", level, "≤", 0.01, 0.005)
    yield Row("Median, as the mean of ln Sa: worst error", mean, "≤", 0.03, 0.01)
    yield Row("The same, as the middle record", middle, "≤", None, 0.03)
    yield Row("Deviation, worst error", deviation, "≤", 0.05, 0.02)
    yield Row("Correlations, mean difference", correlation, "≤", 0.08, 0.04)
    yield Row("Scatter of ln D5-95, error", duration, "≤", 0.2, None, "%")


def pulses(shop: Workshop) -> Iterator[Row]:
    asked, unasked, medians, errors, delivered = [], [], [], [], []
    cases = [(text, period) for text, periods in PULSES.items() for period in periods]
    for text, period in cases[: 1 if shop.settings.quick else None]:
        band = (0.1, max(4.0, 1.5 * period))
        request = {"pulse_period": period, "pulse_count": 6, "period_range": band}
        suite = [motion for [motion] in shop.suite(text, num_records=11, **request)]
        delivered.append(len(suite) / 11)
        if len(suite) < 11:
            print(f"{text}, {period} s: {len(suite)} of 11", file=sys.stderr)
            continue
        found = [gm.classify_pulse(motion.samples, motion.dt) for motion in suite]
        asked += [pulse.is_pulse for pulse in found[:6]]
        unasked += [pulse.is_pulse for pulse in found[6:]]
        medians.append(abs(np.median([pulse.period for pulse in found[:6]]) / period - 1))
        periods = scorer.band(*band)
        mean = np.mean([motion.spectrum(periods) for motion in suite], axis=0)
        errors.append(np.abs(mean / parse_spectrum(text)(periods) - 1).max())
    yield Row("Pulses in 6 of 11: records delivered", np.mean(delivered), "≥", 1, None, "%")
    yield Row("Pulses that the classifier finds", np.mean(asked), "≥", 0.9, 1, "%")
    yield Row("Their median period, worst error", max(medians), "≤", 0.2, 0.1, "%")
    yield Row("The suite's mean, worst error", max(errors), "≤", 0.04, 0.02, "%")
    yield Row("Records with a pulse that were given none", np.mean(unasked), "≤", 0.2, 0, "%")


def dampings(shop: Workshop) -> Iterator[Row]:
    periods, means, worsts, count = scorer.band(*BAND), [], [], min(shop.records, 4)
    for text, ratios in DAMPINGS.items():
        suite = shop.suite(text, dampings=ratios, num_records=count, significant_duration=15.0)
        for ratio in ratios:
            wanted = parse_spectrum(text).at_damping(ratio)(periods)
            errors = np.abs([motion.spectrum(periods, ratio) / wanted - 1 for [motion] in suite])
            means.append(errors.mean())
            worsts.append(errors.max() if len(suite) == count else np.inf)
    yield Row("Three dampings, the worst one: mean error", max(means), "≤", 0.02, 0.01, "%")
    yield Row("Worst error", max(worsts), "≤", 0.12, 0.06, "%")


def main() -> None:
    parts = {part.__name__: part for part in (natural, conditional, pulses, dampings)}
    parser = options.parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="one target of each kind")
    settings = options.parse_with_names(parser, parts)
    with TemporaryDirectory() as folder:
        shop = Workshop(settings, Path(folder))
        held = print_rows(row for name in settings.names for row in parts[name](shop))
    sys.exit(not held)


if __name__ == "__main__":
    main()
