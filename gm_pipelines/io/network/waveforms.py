"""Finding and reading a network's miniSEED and SAC files."""

import glob
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import obspy
from obspy import Stream, UTCDateTime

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


@dataclass(frozen=True)
class WaveformFiles:
    """An index of files by the time they span: one an event, one a trace, or continuous."""

    paths: list[Path]
    spans: np.ndarray
    skipped: Counter[str]

    @classmethod
    def scan(cls, folder: str | Path) -> "WaveformFiles":
        root = Path(folder)
        if not root.exists():
            raise ValueError(f"{folder} does not exist: give the folder of miniSEED or SAC files.")
        paths, spans, skipped = [], [], Counter[str]()
        for path in sorted(filter(Path.is_file, [root, *root.rglob("*")])):
            if path.stat().st_size > limits.MAX_FILE_BYTES:
                raise ValueError(f"{path} is over {limits.MAX_FILE_BYTES:,} bytes: split it.")
            if headers := [trace.stats for trace in _read(path, headonly=True)]:
                paths.append(path)
                first, last = min(h.starttime for h in headers), max(h.endtime for h in headers)
                spans.append((first.timestamp, last.timestamp))
            else:
                skipped["not readable as miniSEED or SAC"] += 1
        if not paths:
            raise ValueError(f"{folder} holds no miniSEED or SAC file.")
        return cls(paths, np.array(spans), skipped)

    def vertical_channels(self, first: UTCDateTime, last: UTCDateTime) -> Iterator[Stream]:
        """The pieces of each vertical channel that has samples between two times."""
        overlap = (self.spans[:, 0] < last.timestamp) & (self.spans[:, 1] > first.timestamp)
        channels: dict[str, Stream] = {}
        for index in np.flatnonzero(overlap):
            for trace in _read(self.paths[index], starttime=first, endtime=last):
                if trace.stats.channel.upper().endswith("Z") and len(trace):
                    channels.setdefault(trace.id, Stream()).append(trace)
        return (channels[name] for name in sorted(channels))
