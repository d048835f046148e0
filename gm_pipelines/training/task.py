"""What a kind of pipeline must tell the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import gm_pipelines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gm_pipelines.training.recipe import Recipe

Row = Mapping[str, Any]  # one row of a dataset; a list of numbers arrives as an array
Example = dict[str, np.ndarray]

_defined: dict[str, type["Task"]] = {}


class Task(ABC):
    """Makes a pipeline and its training examples from the rows of a dataset.

    In an example, "clean" is the diffusion target, (channels, height, width). The optional
    "weight" broadcasts over its squared error and should average 1. Every other key goes to
    `denoiser.encode`. Examples may differ in shape; a batch holds one shape. Floating-point
    arrays reach the network as float32, so float16 can be used to halve the store.

    Defining a subclass registers it, and its named `recipes`, under `name`.
    """

    name: ClassVar[str]
    recipes: ClassVar[Mapping[str, "Recipe"]]
    pipeline_class: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _defined[cls.name] = cls

    def __init__(self, recipe: "Recipe") -> None:
        self.recipe = recipe

    @abstractmethod
    def build(self, train_rows: Iterable[Row]) -> Any:
        """A pipeline with an untrained denoiser and every other part fitted.

        The rows are streamed, and can be iterated more than once.
        """

    def adapt(self, pipeline: Any, train_rows: Iterable[Row]) -> Any:
        """Make a trained pipeline ready for fine-tuning. By default its fitted parts stay."""
        return pipeline

    def learner(self, pipeline: Any) -> tuple[Any, Any]:
        """The denoiser that is trained, and the scheduler whose objective trains it."""
        return pipeline.denoiser, pipeline.scheduler

    def units(self, rows: Iterable[Row]) -> Iterable[Any]:
        """What `examples` is called on: by default, each row."""
        return rows

    @abstractmethod
    def examples(self, pipeline: Any, row: Any, rng: np.random.Generator) -> Iterable[Example]:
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


def tasks(likely: str = "") -> Iterator[type[Task]]:
    """Every task that is defined, then those of the package's products, each loaded when reached.

    One whose name `likely` starts with comes first, so that the others' libraries stay unloaded.
    """
    yield from list(_defined.values())
    exported = [name for name in gm_pipelines.__all__ if name.endswith("Task")]
    start = likely.replace("-", "")[:4]
    for name in sorted(exported, key=lambda name: not name.lower().startswith(start)):
        getattr(gm_pipelines, name)
        yield from list(_defined.values())


def task_of(recipe: "Recipe") -> Task:
    for task in tasks(likely=recipe.task):
        if task.name == recipe.task:
            return task(recipe)
    raise ValueError(f"`task` must be {' or '.join(_defined)}, not {recipe.task!r}.")
