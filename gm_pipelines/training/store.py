"""Training examples, computed once and kept on disk as memory-mapped arrays grouped by shape."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from gm_pipelines.io.atomic import clear_stale, scratch_folder
from gm_pipelines.physics.threads import map_in_processes
from gm_pipelines.training.task import Example, Row

MakeExamples = Callable[[Row, np.random.Generator], Iterable[Example]]

_INDEX = "index.json"


class ExampleStore:
    """`groups[g][key][i]` is one array of example `i` among those of shape `g`."""

    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / _INDEX).read_bytes())
        self.num_rows: int = index["rows"]
        self.sizes = np.array([group["size"] for group in index["groups"]], dtype=np.int64)
        self.groups: list[Example] = [
            {
                key: np.memmap(folder / f"{g}-{key}", dtype, "r", shape=(group["size"], *shape))
                for key, dtype, shape in group["arrays"]
            }
            for g, group in enumerate(index["groups"])
        ]

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def take(self, group: int, indices: np.ndarray) -> Example:
        return {key: np.asarray(array)[indices] for key, array in self.groups[group].items()}

    def draw(self, size: int, rng: np.random.Generator) -> Example:
        """A batch of one shape, in which every stored example is equally likely."""
        group = rng.choice(len(self.sizes), p=self.sizes / len(self))
        available = self.sizes[group]
        return self.take(group, rng.choice(available, size, replace=available < size))


def build_store(folder: Path, rows: Iterable[Row], make: MakeExamples, workers: int) -> None:
    """Store the examples of `rows` in `folder`, unless this or another run has done so."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return
        clear_stale(folder.parent)
        numbered = enumerate(tqdm(rows, "Storing examples", unit=" rows", disable=None))
        with scratch_folder(folder.parent, folder) as scratch:
            _write(scratch, map_in_processes(partial(_examples, make), numbered, workers, chunk=8))
            scratch.rename(folder)


def _write(folder: Path, rows: Iterable[list[Example]]) -> None:
    groups: dict[tuple, dict[str, Any]] = {}
    num_rows = 0
    for examples in rows:
        num_rows += bool(examples)
        for example in examples:
            arrays = tuple((key, a.dtype.name, a.shape) for key, a in sorted(example.items()))
            group = groups.setdefault(arrays, {"number": len(groups), "size": 0, "arrays": arrays})
            group["size"] += 1
            for key, array in example.items():
                with (folder / f"{group['number']}-{key}").open("ab") as file:
                    file.write(array.tobytes())
    (folder / _INDEX).write_text(json.dumps({"rows": num_rows, "groups": list(groups.values())}))


def _examples(make: MakeExamples, numbered: tuple[int, Row]) -> list[Example]:
    number, row = numbered
    examples = make(row, np.random.default_rng(number))
    return [{key: _stored(value, key, number) for key, value in e.items()} for e in examples]


def _stored(value: Any, key: str, row_number: int) -> np.ndarray:
    array = np.asarray(value)
    if not np.isfinite(array).all():
        raise ValueError(f"Row {row_number} of the dataset gives a non-finite {key!r}.")
    return array.astype(np.float32) if array.dtype == np.float64 else array
