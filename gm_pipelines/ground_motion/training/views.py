"""The views of a recording that the models learn from: varied, and described as users would."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from gm_pipelines.ground_motion.models.cells import Cells
from gm_pipelines.ground_motion.models.conditions import Conditions, at_model_rate, smooth_spectrum
from gm_pipelines.ground_motion.models.details import TREND_OCTAVES, Details, is_pair, pace_of
from gm_pipelines.ground_motion.models.history import SHARES, History
from gm_pipelines.ground_motion.models.representations import WhitenedPacket
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.ground_motion.training.recordings import row_to_record
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.processing import correct_baseline, resample, taper, to_length
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import DT
from gm_pipelines.physics.wavelet_packet import ROWS
from gm_pipelines.training.task import Row

_LONGEST_SAMPLES = 320 * ROWS
_QUIET_SECONDS = (1.5, 4.0)
_SUBSET_SHARE, _DETAILED_SHARE = 0.25, 0.35


def training_record(row: Row) -> Record:
    record = at_model_rate(row_to_record(row))
    return replace(record, acceleration=taper(record.acceleration[:_LONGEST_SAMPLES], 5, 30))


def recordings(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Neighbouring rows of one recording: up to two horizontals, then a vertical."""
    for _, group in groupby(rows, lambda row: row.get("recording_id") or object()):
        own = sorted(group, key=lambda row: bool(row.get("is_vertical")))
        verticals = sum(bool(row.get("is_vertical")) for row in own)
        whole = verticals <= 1 and len(own) - verticals <= 2
        yield from [own] if whole else ([row] for row in own)


def varied(records: Sequence[Record], stretch: float, rng: np.random.Generator) -> list[Record]:
    """A recording's components stretched, turned if a pair, and with a short wait before them.

    The wait is random, since the packet of a shifted record has quite other coefficients.
    """
    factor = round(np.exp(rng.uniform(-1, 1) * stretch) * 50) / 50
    ground = resample(_stacked(records), DT, DT / factor)
    if len(records) > 1 and not records[1].vertical:
        angle = rng.uniform(0, 2 * np.pi)
        ground[:2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] @ ground[:2]
    first = float(arrival_times(husid_curve(ground).mean(axis=0), DT, SHARES[0]))
    if (excess := round((first - rng.uniform(*_QUIET_SECONDS)) / DT)) > ROWS:
        ground = taper(ground[:, excess:], ROWS / 2, 1)
        ground = taper(correct_baseline(ground, DT), 5, 30)
    else:
        ground = np.pad(ground, ((0, 0), (int(rng.integers(ROWS)), 0)))
    return [
        replace(record, acceleration=samples[:_LONGEST_SAMPLES])
        for record, samples in zip(records, ground, strict=True)
    ]


def as_stated(
    conditions: Conditions,
    sparse_share: float,
    statistics: RecordingStatistics | None,
    rng: np.random.Generator,
) -> Conditions:
    """At random, less than a recording tells: a rough history, a smooth spectrum, few scalars.

    The history is the median one of `statistics` if given, and otherwise like a drawn one.
    """
    if not sparse_share:
        return conditions
    if sparse := rng.random() < sparse_share:
        timing = conditions.onset, conditions.significant_duration, conditions.husid.length
        rough = statistics.husid(*timing) if statistics else _on_knots([conditions])[0].husid
        conditions = replace(conditions, husid=rough, detailed=False)
    dropped = rng.random(3) < ((0.8 if statistics else 0.5, 0.8, 0.8) if sparse else 0.15)
    if dropped[0]:
        conditions = replace(conditions, sa=smooth_spectrum(conditions.sa, rng.uniform(0.15, 0.7)))
    if dropped[1]:
        conditions = replace(conditions, arias_intensity=None)
    if dropped[2]:
        conditions = replace(conditions, centroid=None)
    return conditions


def described(
    recording: Sequence[Record], packet: WhitenedPacket, stretch: float, rng: np.random.Generator
) -> tuple[list[Conditions], Details]:
    """A view for the details model: at times of only some components, or of a given history."""
    records = varied(recording, stretch, rng)
    if len(records) > 1 and rng.random() < _SUBSET_SHARE:
        kept = rng.choice(len(records), rng.integers(1, len(records)), replace=False)
        records = [records[index] for index in sorted(kept)]
    return details_of(records, packet, rng.random() < _DETAILED_SHARE, rng)


def details_of(
    records: Sequence[Record], packet: WhitenedPacket, detailed: bool, rng: np.random.Generator
) -> tuple[list[Conditions], Details]:
    """What a user might state of these components, and the details that it leaves open."""
    ground = _stacked(records)
    true = [
        Conditions.of_record(replace(r, acceleration=a))
        for r, a in zip(records, ground, strict=True)
    ]
    history = History.of([c.husid for c in true])
    seen = true if detailed else [replace(c, arias_intensity=None) for c in _on_knots(true)]
    frames = [packet.frame(c) for c in seen]
    padded = list(map(packet.padded, ground, frames))
    cells = [frame.cells for frame in frames if frame.cells]
    timing = np.array(list(map(Cells.timing, cells, padded)))

    trends = np.array([smooth_spectrum(c.sa, TREND_OCTAVES) for c in true])
    polarisation = np.zeros_like(timing[0])
    if is_pair(true):
        polarisation = cells[0].polarisation(padded[0], padded[1])
        if not detailed and rng.random() < 0.5:  # one target for both, as codes have
            trends[:2] = np.sqrt(trends[0] * trends[1])
    peaks = np.log([c.sa for c in true] / trends)
    if not detailed or rng.random() < 0.3:
        seen = [replace(c, sa=trend) for c, trend in zip(seen, trends, strict=True)]
    return seen, Details(pace_of(history, true), polarisation, history.emphasis, peaks, timing)


def _on_knots(components: Sequence[Conditions]) -> list[Conditions]:
    curves = History.of([c.husid for c in components]).curves(components[0].husid.length)
    return [replace(c, husid=h, detailed=False) for c, h in zip(components, curves, strict=True)]


def _stacked(records: Sequence[Record]) -> Array:
    samples = max(len(record.acceleration) for record in records)
    return np.array([to_length(record.acceleration, samples) for record in records])
