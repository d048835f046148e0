"""From a network's waveforms, stations and catalogue to a dataset of one row an earthquake."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from obspy import Stream
from scipy import signal
from tqdm import tqdm

from gm_pipelines import limits
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.network.events import Event, read_events
from gm_pipelines.io.network.stations import Channel, find_channel, read_stations
from gm_pipelines.io.network.waveforms import WaveformFiles
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.processing import resample
from gm_pipelines.physics.trace_quality import trace_fault
from gm_pipelines.physics.traces import causal_filter, cut, zero_phase_lowpass
from gm_pipelines.training.parquet import write_split
from gm_pipelines.training.splits import SPLITS, checked_shares, split_earthquakes

DT = 0.01
START, END = -2.0, 15.0  # s after the origin
_MARGIN = 10.0  # s more are read on each side where they exist, for the filters to settle
_FARTHEST_KM = 500.0
_WATER_LEVEL = 40.0  # dB under the strongest response, below which nothing is restored


@dataclass
class NetworkSummary:
    """What went into a dataset, by split, and what was left out, by cause."""

    earthquakes: Counter[str] = field(default_factory=Counter)
    traces: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    unknown_channels: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        lines = [
            f"{split}: {self.earthquakes[split]:,} earthquakes, {self.traces[split]:,} traces"
            for split in SPLITS
        ]
        lines += [f"left out, {cause}: {count:,}" for cause, count in sorted(self.left_out.items())]
        if self.unknown_channels:
            lines.append(f"not in the station list: {', '.join(sorted(self.unknown_channels))}")
        return "\n".join(lines)


@dataclass
class _Preparation:
    files: WaveformFiles
    channels: Mapping[str, Sequence[Channel]]
    arrivals: Mapping[tuple[str, str, str], float]
    band: tuple[float, float]
    leave_out: Collection[str]
    clip_counts: float | None
    summary: NetworkSummary = field(default_factory=NetworkSummary)

    def gather(self, event: Event, training: bool) -> Gather | None:
        kept: dict[str, tuple[Channel, Array]] = {}
        times = event.time + START - _MARGIN, event.time + END + _MARGIN
        for pieces in self.files.vertical_channels(*times):
            channel = find_channel(self.channels, pieces[0].id, event.time)
            if channel is None:
                self.summary.unknown_channels.add(pieces[0].id)
                result: Array | str = "unknown station or channel"
            elif channel.name in kept:
                result = "second channel of a station"
            elif training and channel.name in self.leave_out:
                result = "station held out of training"
            elif not isinstance(result := self._process(pieces, event, channel), str):
                kept[channel.name] = channel, result / channel.sensitivity
                continue
            self.summary.left_out[f"traces, {result}"] += 1
        if not kept:
            self.summary.left_out["earthquakes, no usable trace"] += 1
            return None
        channels, traces = zip(*kept.values(), strict=True)
        p_times, s_times = (
            np.array([self.arrivals.get((event.name, name, phase), np.nan) for name in kept])
            for phase in "PS"
        )
        return Gather(
            event_id=event.name,
            source=event.source,
            stations=np.array(list(kept)),
            receivers=np.array([(c.latitude, c.longitude) for c in channels]),
            waveforms=np.array(traces, dtype=np.float32),
            dt=DT,
            start=START,
            units=channels[0].units,
            p_times=p_times,
            s_times=s_times,
            left_out=np.isin(list(kept), list(self.leave_out)),
        )

    def _process(self, pieces: Stream, event: Event, channel: Channel) -> Array | str:
        """The filtered trace on the dataset's time axis, or why there is none."""
        for piece in pieces:
            piece.data, piece.stats.calib = piece.data.astype(np.float64), 1.0
            # A recorder's clock makes 99.999992 Hz of 100, which ObsPy would refuse to join.
            piece.stats.sampling_rate = float(f"{piece.stats.sampling_rate:.5g}")
        if len({piece.stats.sampling_rate for piece in pieces}) > 1:
            return "sampling rate changes"
        pieces.merge(method=-1)  # joins what abuts or repeats exactly, and fills nothing
        first, last = event.time + START, event.time + END
        inside = [p for p in pieces if p.stats.starttime < last and p.stats.endtime > first]
        if len(inside) != 1:
            return "gap"
        trace, dt = inside[0], inside[0].stats.delta
        if trace.stats.starttime > first + dt or trace.stats.endtime < last - dt:
            return f"shorter than {START:g} to {END:g} s after the origin"
        if self.band[1] >= 0.5 / dt:
            return "sampled too slowly for the band"
        if fault := trace_fault(trace.slice(first, last).data, dt, self.clip_counts):
            return fault
        if not np.isfinite(trace.data).all():
            return "gap"
        trace.data = signal.detrend(trace.data)
        if channel.response:  # a geophone is far less sensitive below its corner
            trace.stats.response = channel.response
            trace.remove_response(output="DEF", water_level=_WATER_LEVEL, taper=False)
            trace.data *= channel.response.instrument_sensitivity.value
        samples = causal_filter(trace.data, dt, self.band[0])
        samples = resample(zero_phase_lowpass(samples, dt, self.band[1]), dt, DT)
        return cut(samples, (first - trace.stats.starttime) / DT, round((END - START) / DT))


def _splits(events: Sequence[Event], shares: Mapping[str, float]) -> dict[str, str]:
    """Each earthquake's split: the catalogue's own, or else one drawn by its name."""
    stated = {event.name: event.split for event in events if event.split}
    free = Counter(event.name for event in events if not event.split)
    return split_earthquakes(free, shares, seed=0) | stated


def _station_names(wanted: Iterable[str], known: Collection[str]) -> set[str]:
    names = set()
    for code in wanted:
        matches = {name for name in known if code.strip().upper() in (name, name.split(".")[-1])}
        if not matches:
            raise ValueError(f"Cannot leave out {code}: the stations are {', '.join(known)}.")
        names |= matches
    return names


def _check_network(events: Sequence[Event], channels: Sequence[Channel]) -> None:
    if len(units := {channel.units for channel in channels}) > 1:
        raise ValueError(
            f"The stations measure different things ({', '.join(sorted(units))}): "
            "choose one kind with `channel`, such as 'HH?'."
        )
    sites = np.array([(channel.latitude, channel.longitude) for channel in channels])
    nearest, if_swapped = (
        min(event.source.distances_km(positions).min() for event in events)
        for positions in (sites, sites[:, ::-1])
    )
    if nearest > _FARTHEST_KM:
        swapped = "Latitude and longitude seem swapped in one list." * bool(
            if_swapped < nearest / 2
        )
        raise ValueError(
            f"No station is within {nearest:,.0f} km of an earthquake. {swapped}".strip()
        )


def prepare_network(
    waveforms: str | Path,
    stations: str | Path,
    events: str | Path,
    out: str | Path,
    *,
    picks: str | Path | None = None,
    leave_out: Iterable[str] = (),
    band: tuple[float, float] = (0.01, 15.0),
    channel: str = "*",
    clip_counts: float | None = None,
    validation_share: float = 0.1,
    test_share: float = 0.1,
    overwrite: bool = False,
    progress: bool = True,
) -> NetworkSummary:
    """Write the dataset to the folder `out`, where `datasets.load_dataset` opens it.

    Stations in `leave_out` are dropped from the training split and marked in the others.
    `channel` is a pattern such as "HH?"; a trace that reaches `clip_counts` counts as clipped.
    """
    from datasets import Dataset

    if not limits.positive("The low corner", band[0]) < limits.within(
        "The high corner", band[1], (0, 45), "Hz"
    ):
        raise ValueError(f"`band` must rise from its low to its high corner, not {band}.")
    shares = checked_shares(validation_share, test_share)
    if clip_counts is not None:
        limits.positive("`clip_counts`", clip_counts)
    channels = read_stations(stations, channel)
    catalogue = read_events(events, picks)
    _check_network(catalogue.events, [c for epochs in channels.values() for c in epochs])
    held_out = _station_names(leave_out, channels)
    arrivals = catalogue.arrivals(channels)
    files = WaveformFiles.scan(waveforms)
    with reading([*files.paths, stations, events, picks]), staged_folder(out, overwrite) as folder:
        job = _Preparation(files, channels, arrivals, band, held_out, clip_counts)
        summary = job.summary
        summary.left_out += catalogue.left_out
        summary.left_out.update({f"files, {why}": n for why, n in job.files.skipped.items()})
        rows: dict[str, list[dict[str, Any]]] = {split: [] for split in SPLITS}
        split_of = _splits(catalogue.events, shares)
        for event in tqdm(catalogue.events, "Reading", delay=3, leave=False, disable=not progress):
            split = split_of[event.name]
            if gather := job.gather(event, training=split == "train"):
                rows[split].append(
                    gather.to_row() | {"origin_time": str(event.time), "split": split}
                )
                summary.earthquakes[split] += 1
                summary.traces[split] += len(gather)
        if not rows["train"]:
            raise ValueError(f"No earthquake is left to train on.\n{summary}")
        schema = Dataset.from_list(rows["train"][:1]).data.schema
        for split, members in rows.items():
            write_split(folder, split, members, len(members), schema)
        (folder / "summary.txt").write_text(f"{summary}\n")
    return summary
