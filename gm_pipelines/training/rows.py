"""The splits of a `datasets` dataset, streamed row by row."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from gm_pipelines.diffusion.hub import is_repo_id
from gm_pipelines.training.parquet import FORMAT_VERSION

_ROWS_AT_ONCE = 64
_FOOTER_BYTES = 65_536


@dataclass(frozen=True)
class Rows:
    """A split that can be iterated many times, without holding it in memory or copying it.

    The streaming of `datasets` is not used: it reads ahead of a slow consumer without bound.
    """

    files: Sequence[str]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for file in self.files:
            try:
                yield from _rows_of(file)
            except pa.ArrowException as error:
                raise ValueError(f"{file} is damaged, or is not Parquet: {error}") from None


def open_splits(data: str) -> dict[str, Rows]:
    """The splits of a Parquet dataset in a folder or on the Hub."""
    try:
        if not Path(data).is_dir() and not is_repo_id(data):
            raise FileNotFoundError("there is no such folder")
        files = datasets.load_dataset_builder(data).config.data_files
    except OSError as error:
        raise ValueError(
            f"{data} is not a dataset, in a folder or on the Hub ({error}). "
            "Make one with `gm-pipelines prepare`."
        ) from None
    return {str(split): Rows(list(names)) for split, names in files.items()}


def fingerprint(splits: Mapping[str, Rows]) -> str:
    """Tells datasets apart, wherever they lie, without reading them whole.

    A Parquet file ends with the sizes and ranges of all its columns, so its end stands for it.
    """
    digest = hashlib.sha256()
    for split in sorted(splits):
        for file in splits[split].files:
            with fsspec.open(file, expand=False) as stream:
                size = stream.seek(0, os.SEEK_END)
                stream.seek(max(0, size - _FOOTER_BYTES))
                digest.update(f"{split} {size}".encode() + stream.read())
    return digest.hexdigest()[:16]


def _rows_of(file: str) -> Iterator[dict[str, Any]]:
    with fsspec.open(file, expand=False) as stream:
        parquet = pq.ParquetFile(stream, pre_buffer=False)
        version = (parquet.schema_arrow.metadata or {}).get(b"format_version", b"1").decode()
        if not version.isdecimal() or int(version) > FORMAT_VERSION:
            raise ValueError(
                f"{file} has format version {version}, and this gm-pipelines reads up to "
                f"{FORMAT_VERSION}. Upgrade gm-pipelines."
            )
        for batch in parquet.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            for values in zip(*map(_values, batch.columns), strict=True):
                yield dict(zip(batch.column_names, values, strict=True))


def _values(column: pa.Array) -> list[Any]:
    item = getattr(column.type, "value_type", pa.null())
    if pa.types.is_integer(item) or pa.types.is_floating(item):
        return [
            cell.values.to_numpy(zero_copy_only=False, writable=True) if cell.is_valid else None
            for cell in column
        ]
    return column.to_pylist()
