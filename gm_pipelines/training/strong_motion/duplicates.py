"""Waveforms kept on disk, and the search for those that repeat an earlier one."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from gm_pipelines.physics.arrays import Array

# A sketch is the 2.56 s around the peak, as 64 means of four samples.
_SKETCH, _POOLED = 64, 4
_SKETCH_MATCH, _WAVEFORM_MATCH = 0.9, 0.99
_CANDIDATES = 3
_BLOCK = 512


class Waveforms:
    """16-bit waveforms in one scratch file, with only a small sketch of each in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets = [0]
        self._sketches = bytearray()

    def append(self, counts: Array) -> None:
        self._file.seek(self._offsets[-1])
        self._file.write(counts.tobytes())
        self._offsets.append(self._offsets[-1] + counts.nbytes)
        self._sketches += _sketch(counts).tobytes()

    def __getitem__(self, index: int) -> Array:
        start, end = self._offsets[index : index + 2]
        self._file.seek(start)
        return np.frombuffer(self._file.read(end - start), np.int16)

    def duplicates(self) -> dict[int, int]:
        """Each waveform that repeats an earlier one, whatever its scale, sign or padding."""
        originals: dict[int, int] = {}
        for index, candidates in self._similar():
            same = (
                other
                for other in candidates
                if _correlation(self[index], self[other]) > _WAVEFORM_MATCH
            )
            if (original := next(same, None)) is not None:
                originals[index] = originals.get(original, original)
        return originals

    def _similar(self) -> Iterator[tuple[int, list[int]]]:
        """The earlier waveforms whose sketches are nearest, compared block by block."""
        sketches = np.frombuffer(self._sketches, np.float32).reshape(-1, _SKETCH)
        for start in range(0, len(sketches), _BLOCK):
            best: dict[int, list[tuple[float, int]]] = {}
            for earlier in range(0, start + 1, _BLOCK):
                match = sketches[start : start + _BLOCK] @ sketches[earlier : earlier + _BLOCK].T
                if earlier == start:
                    match = np.tril(match, -1)
                for row in np.flatnonzero(match.max(axis=1) > _SKETCH_MATCH).tolist():
                    column = int(match[row].argmax())
                    best.setdefault(start + row, []).append((-match[row, column], earlier + column))
            for index in sorted(best):
                yield index, [other for _, other in sorted(best[index])[:_CANDIDATES]]


def _peak(counts: Array) -> int:
    return int(np.abs(counts).argmax())


def _sketch(counts: Array) -> Array:
    peak, size = _peak(counts), _SKETCH * _POOLED
    around = np.pad(counts, size // 2)[peak : peak + size] * np.sign(counts[peak])
    sketch = around.reshape(_SKETCH, _POOLED).mean(axis=1, dtype=np.float32)
    return sketch / (np.linalg.norm(sketch) or np.float32(1))


def _correlation(first: Array, second: Array) -> float:
    """Of the whole waveforms, with their peaks aligned to within a sample."""
    x, y = first.astype(np.float32), second.astype(np.float32)
    products = []
    for lag in _peak(first) - _peak(second) + np.arange(-1, 2):
        late, early = x[max(lag, 0) :], y[max(-lag, 0) :]
        shared = min(len(late), len(early))
        products.append(abs(late[:shared] @ early[:shared]))
    return float(max(products) / (np.linalg.norm(x) * np.linalg.norm(y)))
