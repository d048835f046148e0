"""Accuracy of suites, measured from their AT2 files by an independent scorer.

python -m benchmarks.accuracy [NAME ...]
"""

import sys
import zlib
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import combinations, count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gm_pipelines as gm
from benchmarks import inputs, options, scorer
from benchmarks.inputs import EC8
from benchmarks.scorer import Motion
from benchmarks.table import Row, print_rows
from gm_pipelines.targets.parse import parse_spectrum

# With their D5-95. Tune on none of these.
TARGETS = {
    "ec8:ag=0.18,ground=B": 10.0,
    "asce7:sds=1.15,sd1=0.68,tl=8": 19.0,
    "nzs1170:z=0.3,class=D": 30.0,
    "ec8:ag=0.12,ground=D,type=2": 8.0,
    "rg160:pga=0.25": 16.0,
    "gb50011:alpha_max=0.5,tg=0.45": 23.0,
    "ec8:ag=0.35,ground=E": 13.0,
}
BAND, PAIR_BAND = (0.05, 4.0), (0.1, 5.0)
OUTSIDE = np.r_[scorer.band(0.01, 0.05, 12), scorer.band(4, 10, 20)]


class Workshop:
    """Writes suites as `gm-pipelines generate` does, and reads back the records it delivered."""

    def __init__(self, settings: Namespace, folder: Path) -> None:
        self.settings, self._folders = settings, (folder / str(i) for i in count())
        self.targets = list(TARGETS.items())[: 1 if settings.quick else None]
        self.records = 2 if settings.quick else 11

    def folder(self) -> Path:
        return next(self._folders)

    def suite(self, target: str, **request: object) -> list[list[Motion]]:
        """The components of each record. Its seed depends on nothing that ran before it."""
        seed = self.settings.seed + zlib.crc32(target.encode()) % 10**6
        request = {"num_records": self.records, "seed": seed, "progress": False, **request}
        folder, pipe = self.folder(), inputs.pipeline(self.settings.model)
        gm.generate_suite(parse_spectrum(target), folder, model=pipe, **request)
        stems = sorted({file.stem.rpartition("_")[0] for file in folder.glob("*.AT2")})
        return [[*map(Motion.read_at2, sorted(folder.glob(f"{s}_*.AT2")))] for s in stems]


def single(shop: Workshop) -> Iterator[Row]:
    errors, outside, correlations, timed, smooth = [], [], [], [], []
    for target, duration in shop.targets:
        suite = [motion for [motion] in shop.suite(target, significant_duration=duration)]
        errors += [_errors(motion, target) for motion in suite]
        outside += [motion.spectrum(OUTSIDE) / parse_spectrum(target)(OUTSIDE) for motion in suite]
        correlations += [first.correlation(second) for first, second in combinations(suite, 2)]
        timed += [(motion, duration) for motion in suite]
        short = scorer.band(BAND[0], 0.3, 40)
        smooth += [m.band_limited().spectrum(short) / parse_spectrum(target)(short) for m in suite]
    worst = np.max(errors, axis=1)
    yield _delivered("Records", len(errors), len(shop.targets) * shop.records)
    yield Row("Mean spectral error", np.mean(errors), "≤", 0.006, 0.003, "%")
    yield Row("Worst error, median record", np.median(worst), "≤", 0.04, 0.025, "%")
    yield Row("Worst error, any record", worst.max(), "≤", 0.06, 0.04, "%")
    yield Row(
        "The same, read as band-limited", np.abs(np.subtract(smooth, 1)).max(), "≤", 0.08, 0.05, "%"
    )
    yield from _timing_and_drift("", timed)
    yield Row("Sa over target at 0.01-0.05 s and 4-10 s, lowest", np.min(outside), "≥", 0.7, 0.9)
    yield Row("The same, highest", np.max(outside), "≤", 1.3, 1.15)
    label = "Correlation between two records of a suite"
    yield Row(f"{label}, 95th percentile", np.percentile(correlations, 95), "≤", 0.25)
    yield Row(f"{label}, largest", max(correlations), "≤", None, 0.16)


def arias(shop: Workshop) -> Iterator[Row]:
    misses, errors, timed, records = [], [], [], min(shop.records, 5)
    for target, duration in shop.targets[:3]:
        unasked = shop.suite(target, significant_duration=duration)
        median = np.median([motion.arias() for [motion] in unasked])
        for wanted in (0.9 * median, 1.1 * median):
            request = {"significant_duration": duration, "num_records": records}
            try:
                suite = shop.suite(target, arias_intensity=wanted, **request)
            except ValueError as refusal:
                print(f"{target}: {refusal}", file=sys.stderr)
                continue
            misses += [abs(motion.arias() / wanted - 1) for [motion] in suite]
            errors += [_errors(motion, target) for [motion] in suite]
            timed += [(motion, duration) for [motion] in suite]
    asked = 2 * records * len(shop.targets[:3])
    yield _delivered("Arias 10% above or below its median: records", len(misses), asked)
    if misses:
        yield Row("Arias target: largest error", max(misses), "≤", 0.02, 0.01, "%")
        yield Row("Arias target: mean spectral error", np.mean(errors), "≤", 0.006, 0.003, "%")
        yield from _timing_and_drift("Arias target: ", timed)


def rotd100(shop: Workshop) -> Iterator[Row]:
    periods, errors, pairs, timed = scorer.band(*PAIR_BAND), [], [], []
    for target, duration in shop.targets[:3]:
        request = {"components": 2, "match": "rotd100", "period_range": PAIR_BAND}
        for pair in shop.suite(target, significant_duration=duration, **request):
            errors.append(abs(scorer.rotd100(*pair, periods) / parse_spectrum(target)(periods) - 1))
            pairs.append(pair)
            timed += [(motion, duration) for motion in pair]
    yield _delivered("RotD100: pairs", len(pairs), len(shop.targets[:3]) * shop.records)
    yield Row("RotD100, 0.1-5 s: mean error", np.mean(errors), "≤", 0.01, 0.005, "%")
    yield Row("RotD100, 0.1-5 s: worst error", np.max(errors), "≤", 0.06, 0.03, "%")
    yield from _between_components("RotD100: ", pairs, PAIR_BAND)
    yield from _timing_and_drift("RotD100: ", timed)


def components(shop: Workshop) -> Iterator[Row]:
    targets = [(text, duration) for text, duration in shop.targets if parse_spectrum(text).vertical]
    periods, errors, triplets, timed = scorer.band(*BAND), [], [], []
    records = min(shop.records, 4)
    for target, duration in targets:
        spectrum = parse_spectrum(target)
        wanted = [spectrum(periods), spectrum(periods), spectrum.vertical(periods)]
        request = {"components": 3, "num_records": records, "significant_duration": duration}
        for triplet in shop.suite(target, **request):
            errors.append(abs(np.divide([m.spectrum(periods) for m in triplet], wanted) - 1))
            triplets.append(triplet)
            timed += [(motion, duration) for motion in triplet]
    yield _delivered("Three components: records", len(triplets), len(targets) * records)
    yield Row("Three components: mean error", np.mean(errors), "≤", 0.006, 0.003, "%")
    yield Row("Three components: worst error", np.max(errors), "≤", 0.06, 0.04, "%")
    yield from _between_components("Three components: ", triplets, BAND)
    yield from _timing_and_drift("Three components: ", timed)


def match(shop: Workshop) -> Iterator[Row]:
    settings, pairs = shop.settings, []
    if not (drawn := _strong_recordings(settings)):
        return
    for record in drawn:
        (seeds := shop.folder()).mkdir()
        seed, out = gm.write_record(record, seeds), shop.folder()
        gm.match_suite([seed], parse_spectrum(EC8), out, period_range=BAND, progress=False)
        pairs += [(Motion.read_at2(file), Motion.read_at2(seed)) for file in out.glob("*.AT2")]
    errors = [_errors(motion, EC8) for motion, _ in pairs]
    likeness = np.median([motion.correlation(seed) for motion, seed in pairs])
    change = max(abs(motion.duration() / seed.duration() - 1) for motion, seed in pairs)
    yield _delivered(f"`match`: {settings.split} records of M 6.5 or more", len(pairs), len(drawn))
    yield Row("`match`: mean error", np.mean(errors), "≤", 0.01, 0.005, "%")
    yield Row("`match`: median correlation with the seed", likeness, "≥", 0.75, 0.85)
    yield Row("`match`: largest change of D5-95", change, "≤", 0.05, 0.02, "%")


def beyond_the_band(shop: Workshop) -> Iterator[Row]:
    """What `match` leaves of the long periods, when it is asked for the short ones."""
    target, band, long = (
        parse_spectrum("asce7:sms=1.5,sm1=0.9,tl=8"),
        (0.1, 1.0),
        scorer.band(2, 10, 30),
    )
    ratios, alike, unchanged, recordings = [], [], [], _strong_recordings(shop.settings)
    for record in recordings:
        matched = gm.match_record(record, target, band)
        result, seed = (Motion(r.acceleration, r.dt) for r in (matched.record, matched.seed))
        if matched.assessment.converged:
            ratios.append(np.exp(np.abs(np.log(result.spectrum(long) / seed.spectrum(long))).max()))
            alike.append(np.corrcoef(result.displacement(), seed.displacement())[0, 1])
        periods = scorer.band(*BAND)
        own = gm.Spectrum(periods, 1.1 * seed.spectrum(periods), "m/s2")
        again = Motion(gm.match_record(matched.seed, own).record.acceleration, seed.dt)
        unchanged.append(np.corrcoef(again.displacement(), seed.displacement())[0, 1])
    if recordings:
        yield _delivered("`match` over 0.1-1 s: records", len(ratios), len(recordings))
        yield Row(
            "Sa at 2-10 s against the scaled seed's, median worst factor",
            np.median(ratios),
            "≤",
            1.25,
            1.1,
        )
        yield Row("Median correlation of displacement", np.median(alike), "≥", 0.85, 0.95)
        yield Row("The same for 1.1 times its own spectrum, lowest", min(unchanged), "≥", 0.98)


def _strong_recordings(settings: Namespace) -> list[gm.Record]:
    from gm_pipelines.ground_motion.training.recordings import row_to_record
    from gm_pipelines.training.rows import open_splits

    if not settings.data:
        print("match is left out: it needs --data or GM_PIPELINES_DATA.", file=sys.stderr)
        return []
    rows = open_splits(settings.data)[settings.split]
    large = [row for row in rows if not row["is_vertical"] and (row["magnitude"] or 0) >= 6.5]
    order = np.random.default_rng(settings.seed).permutation(len(large))
    return [row_to_record(large[index]) for index in order[: 2 if settings.quick else 20]]


def _errors(motion: Motion, target: str) -> np.ndarray:
    periods = scorer.band(*BAND)
    return np.abs(motion.spectrum(periods) / parse_spectrum(target)(periods) - 1)


def _delivered(what: str, delivered: int, asked: int) -> Row:
    return Row(f"{what} delivered", delivered / asked, "≥", 1, None, "%", f"{delivered} of {asked}")


def _timing_and_drift(prefix: str, timed: Sequence[tuple[Motion, float]]) -> Iterator[Row]:
    duration, end, late = np.max(
        [
            (abs(m.duration() / wanted - 1), m.end_drift(), m.late_displacement())
            for m, wanted in timed
        ],
        axis=0,
    )
    yield Row(f"{prefix}D5-95, largest error", duration, "≤", 0.02, 0.01, "%")
    yield Row(f"{prefix}end velocity and displacement over peak", end, "≤", 0.01, 0.001, "%")
    yield Row(f"{prefix}mean displacement after T95 over peak", late, "≤", 0.10, 0.05, "%")


def _between_components(
    prefix: str, records: Sequence[Sequence[Motion]], band: tuple[float, float]
) -> Iterator[Row]:
    periods, pairs = scorer.band(*band, 30), [record[:2] for record in records]
    correlation = max(a.correlation(b) for record in records for a, b in combinations(record, 2))
    ratio = max(max(a.arias() / b.arias(), b.arias() / a.arias()) for a, b in pairs)
    polarised = [np.mean(scorer.rotd100(*p, periods) / scorer.rotd50(*p, periods)) for p in pairs]
    yield Row(f"{prefix}largest correlation of components", correlation, "≤", 0.16, 0.05)
    yield Row(f"{prefix}largest Arias ratio of a pair", ratio, "≤", 2)
    yield Row(f"{prefix}RotD100 over RotD50, lowest pair", min(polarised), "≥", 1.1)
    yield Row(f"{prefix}RotD100 over RotD50, highest pair", max(polarised), "≤", 1.35)


def main() -> None:
    parts = {
        part.__name__: part for part in (single, arias, rotd100, components, match, beyond_the_band)
    }
    parser = options.parser(__doc__)
    parser.add_argument("--data", default=options.default_dataset(), help="for match: a dataset")
    parser.add_argument("--split", default="test", help="for match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="one target, two records")
    settings = options.parse_with_names(parser, parts)
    with TemporaryDirectory() as folder:
        shop = Workshop(settings, Path(folder))
        held = print_rows(row for name in settings.names for row in parts[name](shop))
    sys.exit(not held)


if __name__ == "__main__":
    main()
