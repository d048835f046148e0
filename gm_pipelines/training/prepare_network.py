"""From a network's waveforms, stations and catalogue to a dataset of one row an earthquake."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from gm_pipelines import limits
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.io.network.events import Catalogue, Event, read_events, with_picks
from gm_pipelines.io.network.headers import sac_events, sac_stations
from gm_pipelines.io.network.seisbench import SeisBench, is_seisbench
from gm_pipelines.io.network.stations import (
    Channel,
    Stations,
    find_channel,
    read_stations,
    unit_name,
)
from gm_pipelines.io.network.waveforms import Sensor, Waveforms
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import FASTEST_P
from gm_pipelines.training.network.sampling import Sampling, sampling_of
from gm_pipelines.training.network.traces import Cutter, UnusableError
from gm_pipelines.training.parquet import write_split
from gm_pipelines.training.splits import SPLITS, checked_shares, split_earthquakes

_MARGIN = 10.0  # s more are read on each side where they exist, for the filters to settle
_FARTHEST_KM = 500.0


@dataclass
class NetworkSummary:
    """What went into a dataset, by split, and what was left out, by cause."""

    sampling: Sampling
    units: str
    left_out: Counter[str]
    earthquakes: Counter[str] = field(default_factory=Counter)
    traces: Counter[str] = field(default_factory=Counter)
    triplets: Counter[str] = field(default_factory=Counter)
    unknown_channels: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        lines = [
            f"{split}: {self.earthquakes[split]:,} earthquakes, {self.traces[split]:,} traces, "
            f"{self.triplets[split]:,} with horizontals"
            for split in SPLITS
        ]
        lines.append(f"{self.sampling}; unit: {self.units}")
        lines += [f"left out, {cause}: {count:,}" for cause, count in sorted(self.left_out.items())]
        if self.unknown_channels:
            lines.append(f"not in the station list: {', '.join(sorted(self.unknown_channels))}")
        return "\n".join(lines)


@dataclass
class _Preparation:
    files: Waveforms
    stations: Stations
    arrivals: Mapping[tuple[str, str, str], float]
    leave_out: Collection[str]
    clip_counts: float | None
    components: int
    summary: NetworkSummary

    def gather(self, event: Event, training: bool) -> Gather | None:
        kept: dict[str, tuple[Channel, Array]] = {}
        sampling, left_out = self.summary.sampling, self.summary.left_out
        start, end = sampling.window
        for sensor in self.files.sensors(event.time + start - _MARGIN, event.time + end + _MARGIN):
            try:
                if not (channel := find_channel(self.stations, sensor["Z"][0].id, event.time)):
                    self.summary.unknown_channels.add(sensor["Z"][0].id)
                    raise UnusableError("unknown station or channel")
                if channel.name in kept:
                    raise UnusableError("second channel of a station")
                if training and channel.name in self.leave_out:
                    raise UnusableError("station held out of training")
                kept[channel.name] = channel, self._motion(sensor, channel, event)
            except UnusableError as cause:
                left_out[f"traces, {cause}"] += 1
        if not kept:
            left_out["earthquakes, no usable trace"] += 1
            return None
        names = sorted(kept)
        channels, traces = zip(*map(kept.__getitem__, names), strict=True)
        motion = np.array(traces, dtype=np.float32)
        p_times, s_times = (
            np.array([self.arrivals.get((event.name, name, phase), np.nan) for name in names])
            for phase in "PS"
        )
        return Gather(
            event_id=event.name,
            source=event.source,
            stations=np.array(names),
            receivers=np.array([(c.latitude, c.longitude) for c in channels]),
            waveforms=motion[:, 0],
            dt=1 / sampling.rate,
            start=start,
            units=self.summary.units,
            p_times=p_times,
            s_times=s_times,
            left_out=np.isin(names, list(self.leave_out)),
            horizontals=motion[:, 1:] if np.isfinite(motion[:, 1:]).any() else None,
            band=sampling.band,
        )

    def _motion(self, sensor: Sensor, channel: Channel, event: Event) -> Array:
        km = event.source.distances_km([(channel.latitude, channel.longitude)])[0]
        pick = self.arrivals.get((event.name, channel.name, "P"))
        quiet = 0.9 * pick if pick else km / FASTEST_P
        cutter = Cutter(self.summary.sampling, self.clip_counts, event.time, quiet)
        vertical = cutter.trace(sensor["Z"], channel)
        horizontals = np.full((2, len(vertical)), np.nan)
        if self.components == 3 and len(sensor) > 1:
            try:
                horizontals = cutter.horizontals(sensor, self.stations, vertical)
            except UnusableError as cause:
                self.summary.left_out[f"horizontals, {cause}"] += 1
        return np.vstack([vertical, horizontals])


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


def _read(
    waveforms: str | Path, stations: str | Path | None, events: str | Path | None, channel: str
) -> tuple[Waveforms, Stations, Catalogue]:
    """The given lists outrank what the waveforms' own files state."""
    listed = read_stations(stations, channel) if stations else None
    catalogue = read_events(events) if events else None
    if is_seisbench(waveforms):
        bench = SeisBench.open(waveforms)
        return bench.waveforms, listed or bench.stations(channel), catalogue or bench.events()
    files = Waveforms.scan(waveforms)
    listed = listed or sac_stations(files.headers, channel)
    return files, listed, catalogue or sac_events(files.headers)


def _units(stated: str, given: str | None) -> str:
    if given and stated not in ("unknown", unit_name(given)):
        raise ValueError(f"`units` is {given}, but the stations state {stated}.")
    return unit_name(given) if given else stated


def prepare_network(
    waveforms: str | Path,
    stations: str | Path | None,
    events: str | Path | None,
    out: str | Path,
    *,
    picks: str | Path | None = None,
    leave_out: Iterable[str] = (),
    window: tuple[float, float] | None = None,
    rate: float | None = None,
    band: tuple[float, float] | None = None,
    units: str | None = None,
    components: int = 3,
    channel: str = "*",
    clip_counts: float | None = None,
    validation_share: float = 0.1,
    test_share: float = 0.1,
    overwrite: bool = False,
    progress: bool = True,
) -> NetworkSummary:
    """Write the dataset to the folder `out`, where `datasets.load_dataset` opens it.

    `stations` and `events` may be None for SAC files and for a SeisBench dataset. `window`, `rate`
    and `band` come from the data unless given. Stations in `leave_out` are dropped from the
    training split and marked in the others. `channel` is a pattern such as "HH?"; a trace that
    reaches `clip_counts` counts as clipped.
    """
    shares = checked_shares(validation_share, test_share)
    if components not in (1, 3):
        raise ValueError(f"`components` must be 1 or 3, not {components}.")
    if clip_counts is not None:
        limits.positive("`clip_counts`", clip_counts)
    files, listed, catalogue = _read(waveforms, stations, events, channel)
    catalogue = with_picks(catalogue, picks) if picks else catalogue
    channels = [each for epochs in listed.values() for each in epochs]
    _check_network(catalogue.events, channels)
    held_out, arrivals = _station_names(leave_out, listed), catalogue.arrivals(listed)
    sampling = sampling_of(files, listed, catalogue.events, window, rate, band)
    summary = NetworkSummary(sampling, _units(channels[0].units, units), catalogue.left_out)
    summary.left_out.update({f"files, {why}": n for why, n in files.skipped.items()})
    job = _Preparation(files, listed, arrivals, held_out, clip_counts, components, summary)
    with reading([*files.paths, stations, events, picks]), staged_folder(out, overwrite) as folder:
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
                summary.triplets[split] += int(np.isfinite(gather.motion()[:, 1, 0]).sum())
        if not rows["train"]:
            raise ValueError(f"No earthquake is left to train on.\n{summary}")
        # An earthquake with horizontals, if there is one, shows the type of every column.
        fullest = max(chain(*rows.values()), key=lambda row: row["north"] is not None)
        schema = pa.Table.from_pylist([fullest]).schema
        for split, members in rows.items():
            write_split(folder, split, members, len(members), schema)
        (folder / "summary.txt").write_text(f"{summary}\n")
    return summary
