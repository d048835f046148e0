"""Batches for training and validation.

A training batch, its augmentation and its noise follow from the seed and the step alone. So a
resumed run needs no random state, and any number of processes sees what one would.
"""

import itertools
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from gm_pipelines.physics.threads import map_ahead
from gm_pipelines.training.objectives import Objective, pose
from gm_pipelines.training.store import ExampleStore
from gm_pipelines.training.task import Example, Task

Batch = dict[str, Tensor]

_PREFETCHED = 4
_VALIDATION_BATCH = 32


def training_batches(
    task: Task, store: ExampleStore, first_step: int, device: torch.device
) -> Generator[tuple[Batch, int], None, None]:
    """Each step's whole batch, read ahead of its use, with a seed for that step's noise."""

    def read(step: int) -> tuple[Batch, int]:
        rng = np.random.default_rng([task.recipe.seed, step])
        batch = _tensors(task.augment(store.draw(task.recipe.batch_size, rng), rng))
        if device.type == "cuda":
            with torch.cuda.device(device):
                batch = {key: value.pin_memory() for key, value in batch.items()}
        return batch, int(rng.integers(2**62))

    with ThreadPoolExecutor(2) as pool:
        for batch, seed in map_ahead(pool, read, itertools.count(first_step), _PREFETCHED):
            yield _on(device, batch), seed


def validation_batches(
    task: Task, store: ExampleStore, objective: Objective, device: torch.device
) -> Iterator[Batch]:
    """The same examples with the same noise at each call, on any device and for any seed."""
    rng, generator = np.random.default_rng(0), torch.Generator().manual_seed(0)
    chosen = rng.permutation(len(store)) < task.recipe.validation_examples
    for group, members in enumerate(np.split(chosen, store.sizes.cumsum()[:-1])):
        indices = np.flatnonzero(members)
        for start in range(0, len(indices), _VALIDATION_BATCH):
            batch = task.augment(store.take(group, indices[start : start + _VALIDATION_BATCH]), rng)
            yield pose(objective, _on(device, _tensors(batch)), generator)


def _tensors(batch: Example) -> Batch:
    return {key: torch.from_numpy(np.ascontiguousarray(value)) for key, value in batch.items()}


def _on(device: torch.device, batch: Batch) -> Batch:
    moved = {key: value.to(device, non_blocking=True) for key, value in batch.items()}
    return {key: v.float() if v.is_floating_point() else v for key, v in moved.items()}
