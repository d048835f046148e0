"""How waves cross a generated gather, and how alike its traces are, beside the recordings'."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist, pdist

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import receiver_line, to_degrees, to_kilometres
from gm_pipelines.physics.source import Source
from gm_pipelines.physics.traces import correlations, cut
from gm_pipelines.wavefield.evaluation.measures import Measures
from gm_pipelines.wavefield.interpolation import InterpolatedGather
from gm_pipelines.wavefield.training.arrivals import column

Generate = Callable[[Source, Array], Gather]

_LINES = 24
_OFFSETS = np.array([0.32, 0.56])  # of the longest distance: 4 to 7 km in a network of 12.5
_SPACING_KM_PER_S = 0.4  # of a frame's step: 40 m for a band to 15 Hz
_SPACINGS = (1, 2, 7, 14, 50)  # receivers apart
_MOST_RECEIVERS = 80
_NEIGHBOURS_KM = 0.3
_MOST_PAIRS = 2000
_DENSER = 5
_CORRIDOR = 0.06  # of a line's length: stations this close to it count as on it


@dataclass(frozen=True)
class Slowness:
    """In s/km: along generated lines, and of a line through the supplied picks."""

    generated: float | None
    picked: float | None


@dataclass(frozen=True)
class Coherence:
    """The median correlation of receivers `km` apart, and of stations about as far apart."""

    km: float
    generated: float
    recorded: float | None


@dataclass(frozen=True)
class Physics:
    offsets_km: tuple[float, float]
    p_slowness: Slowness
    s_slowness: Slowness
    coherence: list[Coherence]
    likeness_of_neighbouring_earthquakes: float | None


@dataclass(frozen=True, eq=False)
class DenseLine:
    """A line of receivers past `stations`, which lie `stations_km` along it."""

    generated: Gather
    augmented: Gather | None
    stations: Gather
    stations_km: Array
    line_km: Array


def _median(parts: Sequence[Array]) -> float | None:
    values = np.concatenate([[], *parts])
    return float(np.median(values[np.isfinite(values)])) if np.isfinite(values).any() else None


def slownesses(measures: Measures, line: Gather, arrivals: Array, seconds: Array | float) -> Array:
    """The lag of each receiver on the last but one, after `arrivals`, over the extra distance."""
    if not np.isfinite(arrivals).all():
        return np.empty(0)
    traces, reach = measures.low_octaves(line.waveforms), measures.axis.stft.hop
    firsts, length = (
        np.round((arrivals[:-2] - line.start) / line.dt),
        round(np.min(seconds) / line.dt),
    )
    later = sliding_window_view(cut(traces[2:], firsts - reach, length + 2 * reach), length, -1)
    fits = correlations(later, cut(traces[:-2], firsts, length)[:, None])[..., 0]
    best = fits[:, 1:-1].argmax(axis=1)[:, None]
    before, at, after = np.take_along_axis(fits, best + np.arange(3), axis=1).T
    between = ((before - after) / (2 * (before - 2 * at + after))).clip(-1, 1)
    distances = line.distances_km
    return (best[:, 0] + 1 - reach + between) * line.dt / (distances[2:] - distances[:-2])


def _picked_slowness(gathers: Sequence[Gather], name: str) -> float | None:
    times, distances = column(gathers, name), column(gathers, "distances_km")
    picked = np.isfinite(times)
    return float(np.polyfit(distances[picked], times[picked], 1)[0]) if picked.sum() >= 10 else None


def _recorded_coherence(measures: Measures, gathers: Sequence[Gather], km: float) -> float | None:
    values = []
    for gather in gathers[:100]:
        apart = pdist(to_kilometres(gather.receivers, gather.source.epicentre))
        pairs = np.transpose(np.triu_indices(len(gather), 1))[
            np.abs(np.log(apart / km + 1e-9)) < 0.5
        ]
        if len(pairs):
            traces = measures.low_octaves(gather.waveforms)[:, : len(measures.axis.times)]
            values.append(measures.likeness(traces[pairs[:20, 0]], traces[pairs[:20, 1]], 3))
    return _median(values)


def neighbouring_earthquakes(measures: Measures, gathers: Sequence[Gather]) -> float | None:
    """The median correlation, at a station, of recorded earthquakes within 300 m."""
    centre = gathers[0].source.epicentre
    places = np.array([g.source.paths([centre], centre)[0, :3] for g in gathers])
    pairs, values = np.argwhere(np.triu(cdist(places, places) <= _NEIGHBOURS_KM, 1)), []
    for pair in pairs[:: 10 * len(pairs) // _MOST_PAIRS + 1]:
        first, second = (gathers[i] for i in pair)
        _, ours, theirs = np.intersect1d(first.stations, second.stations, return_indices=True)
        if len(ours):
            both = np.stack([first.waveforms[ours], second.waveforms[theirs]])
            values.append(measures.likeness(*measures.comparable(both, first.start)))
    return _median(values)


def measure_physics(
    generate: Generate, measures: Measures, held_out: Sequence[Gather], train: Sequence[Gather]
) -> Physics:
    """On dense lines that lead away from held-out earthquakes, each towards a station."""
    recorded, step = [*train, *held_out], measures.axis.step
    offsets = _OFFSETS * max(gather.distances_km.max() for gather in train)
    spacing = _SPACING_KM_PER_S * step
    along = np.arange(offsets[0], offsets[1], spacing)[:_MOST_RECEIVERS]
    lines = []
    for number, gather in zip(range(_LINES), cycle(held_out)):
        epicentre = gather.source.epicentre
        sites = to_kilometres(gather.receivers, epicentre) @ [1, 1j]
        heading = np.angle(
            sites[np.argsort(np.abs(np.abs(sites) - offsets.mean()))[number % 3 % len(sites)]]
        )
        receivers = to_degrees(np.outer(along, [np.cos(heading), np.sin(heading)]), epicentre)
        lines.append(generate(gather.source, receivers))
    p_lags = [slownesses(measures, x, x.p_times, 0.6 * (x.s_times - x.p_times)) for x in lines]
    s_lags = [slownesses(measures, line, line.s_times, 20 * step) for line in lines]
    low = np.array([measures.low_octaves(line.waveforms) for line in lines])
    coherence = [
        Coherence(
            round(apart * spacing, 4),
            float(np.median(measures.likeness(low[:, apart:], low[:, :-apart], frames=3))),
            _recorded_coherence(measures, recorded, apart * spacing),
        )
        for apart in _SPACINGS
        if apart < len(along)
    ]
    return Physics(
        (float(offsets[0]), float(offsets[1])),
        Slowness(_median(p_lags), _picked_slowness(recorded, "p_times")),
        Slowness(_median(s_lags), _picked_slowness(recorded, "s_times")),
        coherence,
        neighbouring_earthquakes(measures, recorded),
    )


def dense_line(generate: Generate, measures: Measures, gather: Gather) -> DenseLine | None:
    """Between the two stations with most others along the way, five receivers to each gap."""
    sites = to_kilometres(gather.receivers, gather.source.epicentre) @ [1, 1j]
    candidates = []
    for i, j in combinations(range(len(gather)), 2):
        if length := abs(sites[j] - sites[i]):
            place = (sites - sites[i]) / (sites[j] - sites[i])
            on = (np.abs(place.imag) < _CORRIDOR) & (np.abs(place.real - 0.5) < 0.5001)
            candidates.append((int(on.sum()), -length, i, j, on, place.real * length))
    if not candidates:
        return None
    count, minus_length, i, j, on, along = max(candidates, key=lambda each: each[:2])
    line = receiver_line(gather.receivers[i], gather.receivers[j], _DENSER * (count - 1) + 1)
    onsets = measures.onsets(measures.comparable(gather.waveforms, gather.start))
    picked = replace(gather, p_times=np.where(np.isfinite(gather.p_times), gather.p_times, onsets))
    try:
        augmented = InterpolatedGather(picked).at(line)
    except ValueError:  # the stations form no triangle
        augmented = None
    generated = generate(gather.source, line)
    line_km = np.linspace(0, -minus_length, len(line))
    return DenseLine(generated, augmented, gather.select(on), along[on], line_km)
