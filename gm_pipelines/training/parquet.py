"""Writing a split of a prepared dataset."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

FORMAT_VERSION = 1
_ROWS_PER_FILE, _ROWS_PER_GROUP = 4096, 128


def write_split(
    folder: Path, split: str, rows: Iterable[Mapping[str, Any]], count: int, schema: pa.Schema
) -> None:
    """Write `count` rows as files that `datasets` knows by name, holding few in memory."""
    schema = schema.with_metadata({"format_version": str(FORMAT_VERSION)})
    # Neighbouring samples are close, so their differences pack far better than they do.
    samples = [column.name for column in schema if column.type == pa.list_(pa.int16())]
    packing = {f"{name}.list.element": "DELTA_BINARY_PACKED" for name in samples}
    unwritten, files = iter(rows), -(-count // _ROWS_PER_FILE)
    for number in range(files):
        path = folder / f"{split}-{number:05d}-of-{files:05d}.parquet"
        shard = islice(unwritten, _ROWS_PER_FILE)
        with pq.ParquetWriter(path, schema, use_dictionary=False, column_encoding=packing) as file:
            while group := list(islice(shard, _ROWS_PER_GROUP)):
                file.write_table(pa.Table.from_pylist(group, schema))
