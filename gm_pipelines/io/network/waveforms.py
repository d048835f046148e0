"""Finding and reading a network's miniSEED and SAC files."""

import glob
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import obspy
from obspy import Stream, UTCDateTime
from obspy.core import Stats

from gm_pipelines import limits

_FORMATS = ("MSEED", "SAC")


def _read(path: Path, **options: object) -> Stream:
    """An empty stream unless the file is miniSEED or SAC; ObsPy would also unpickle."""
    from obspy.io.mseed.core import _is_mseed
    from obspy.io.sac.core import _is_sac

    for name, matches in zip(_FORMATS, (_is_mseed, _is_sac), strict=True):
        try:
            with warnings.catch_warnings(action="ignore"):
                if matches(str(path)):
                    pattern = glob.escape(str(path))
                    return obspy.read(pattern, name, check_compression=False, **options)
        except Exception:  # ObsPy raises bare Exception for damaged files
            break
    return Stream()


Sensor = dict[str, Stream]  # the pieces of each channel, by the last letter of its code


@dataclass(frozen=True)
class Waveforms:
    """An index of traces by the time that they span: cut for each event, or continuous.

    `readers[i](starttime=, endtime=)` reads the file that `headers[i]` belongs to.
    """

    paths: list[Path]
    headers: Sequence[Stats]
    readers: Sequence[Callable[..., Stream]]
    skipped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def scan(cls, folder: str | Path) -> "Waveforms":
        root = Path(folder)
        if not root.exists():
            raise ValueError(f"{folder} does not exist: give the folder of miniSEED or SAC files.")
        paths, headers, readers, skipped = [], [], [], Counter[str]()
        for path in sorted(filter(Path.is_file, [root, *root.rglob("*")])):
            if path.stat().st_size > limits.MAX_FILE_BYTES:
                raise ValueError(f"{path} is over {limits.MAX_FILE_BYTES:,} bytes: split it.")
            if found := [trace.stats for trace in _read(path, headonly=True)]:
                paths.append(path)
                headers += found
                readers += [partial(_read, path)] * len(found)
            else:
                skipped["not readable as miniSEED or SAC"] += 1
        if not paths:
            raise ValueError(f"{folder} holds no miniSEED or SAC file.")
        return cls(paths, headers, readers, skipped)

    @cached_property
    def _spans(self) -> np.ndarray:
        return np.array([(h.starttime.timestamp, h.endtime.timestamp) for h in self.headers])

    def between(self, first: UTCDateTime, last: UTCDateTime) -> np.ndarray:
        """The indices of the headers whose traces have samples between two times."""
        starts, ends = self._spans.T
        return np.flatnonzero((starts < last.timestamp) & (ends > first.timestamp))

    def sensors(self, first: UTCDateTime, last: UTCDateTime) -> Iterator[Sensor]:
        """Each sensor that has a vertical between two times, the fastest sampled first."""
        sensors: dict[str, Sensor] = {}
        for read in dict.fromkeys(self.readers[i] for i in self.between(first, last)):
            for trace in filter(len, read(starttime=first, endtime=last)):
                code = trace.id.upper()
                sensors.setdefault(code[:-1], {}).setdefault(code[-1], Stream()).append(trace)
        usable = (sensors[code] for code in sorted(sensors) if "Z" in sensors[code])
        yield from sorted(usable, key=lambda sensor: -round(sensor["Z"][0].stats.sampling_rate))


def trace_id(header: Stats) -> str:
    return f"{header.network}.{header.station}.{header.location}.{header.channel}".upper()
