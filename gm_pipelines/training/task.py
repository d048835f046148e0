"""What a kind of pipeline must tell the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from gm_pipelines.training.recipe import TASK_MODULES, Recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[str, Any]  # one row of a dataset; a list of numbers arrives as an array
Example = dict[str, np.ndarray]


class Task(ABC):
    """Makes a pipeline and its training examples from the rows of a dataset.

    In an example, "clean" is the diffusion target, (channels, height, width). The optional
    "weight" broadcasts over its squared error and should average 1. Every other key goes to
    `denoiser.encode`. Examples may differ in shape; a batch holds one shape. Floating-point
    arrays reach the network as float32, so float16 can be used to halve the store.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @abstractmethod
    def build(self, train_rows: Iterable[Row]) -> Any:
        """A pipeline with an untrained denoiser and every other part fitted.

        The rows are streamed, and can be iterated more than once.
        """

    def adapt(self, pipeline: Any, train_rows: Iterable[Row]) -> Any:
        """Make a trained pipeline ready for fine-tuning. By default its fitted parts stay."""
        return pipeline

    @abstractmethod
    def examples(self, pipeline: Any, row: Row, rng: np.random.Generator) -> Iterable[Example]:
        """The row's examples, if any. They are computed once, in worker processes, and stored.

        Runs share stored examples, so these may depend only on `recipe.data`, the fitted parts
        and `example_settings`.
        """

    def example_settings(self, pipeline: Any) -> Any:
        """What the examples take from the denoiser's configuration, as JSON values."""
        return None

    def augment(self, batch: Example, rng: np.random.Generator) -> Example:
        """Vary a batch, in place or not. Validation batches pass here too, with a fixed `rng`."""
        return batch

    @abstractmethod
    def plot(self, pipeline: Any) -> "Figure":
        """Samples of the pipeline, for TensorBoard."""


def task_of(recipe: Recipe) -> Task:
    """The subclass of `Task` in the module that `recipe.task` stands for."""
    if recipe.task not in TASK_MODULES:
        raise ValueError(f"task must be {' or '.join(TASK_MODULES)}, not {recipe.task!r}.")
    module = import_module(TASK_MODULES[recipe.task])
    kinds: list[Any] = Task.__subclasses__()
    return next(kind for kind in kinds if kind.__module__ == module.__name__)(recipe)
