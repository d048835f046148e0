"""The splits of a `datasets` dataset, streamed row by row."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa

from gm_pipelines.pipelines.hub import is_repo_id

_ROWS_AT_ONCE = 64
_FOOTER_BYTES = 65_536


class Rows:
    """A split that can be iterated many times, without holding it in memory or copying it."""

    def __init__(self, split: datasets.IterableDataset) -> None:
        # The numpy format would round every float64, time steps and coordinates too, to float32.
        self._split = split.with_format("arrow")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for table in self._split.iter(_ROWS_AT_ONCE):
            for values in zip(*map(_values, table.columns), strict=True):
                yield dict(zip(table.column_names, values, strict=True))


def open_splits(data: str) -> dict[str, Rows]:
    """The splits of a dataset in a folder or on the Hub."""
    try:
        if not Path(data).is_dir() and not is_repo_id(data):
            raise FileNotFoundError("there is no such folder")
        splits = datasets.load_dataset(data, streaming=True)
    except (OSError, pa.ArrowException) as error:
        raise ValueError(
            f"{data} is not a dataset, in a folder or on the Hub ({error}). "
            "Make one with `gm-pipelines prepare`."
        ) from None
    return {str(name): Rows(split) for name, split in splits.items()}


def fingerprint(data: str) -> str:
    """Tells datasets apart, wherever they lie, without reading them whole.

    A Parquet file ends with the sizes and ranges of all its columns, so its end stands for it.
    """
    folder = Path(data)
    digest = hashlib.sha256(b"" if folder.is_dir() else data.encode())
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        if file.is_file() and file.suffix != ".md" and "/." not in f"/{name}":
            size = file.stat().st_size
            with file.open("rb") as stream:
                stream.seek(max(0, size - _FOOTER_BYTES))
                digest.update(f"{name} {size}".encode() + stream.read())
    return digest.hexdigest()[:16]


def _values(column: pa.ChunkedArray) -> list[Any]:
    item = getattr(column.type, "value_type", pa.null())
    if pa.types.is_integer(item) or pa.types.is_floating(item):
        return [
            cell.values.to_numpy(zero_copy_only=False, writable=True) if cell.is_valid else None
            for cell in column
        ]
    return column.to_pylist()
