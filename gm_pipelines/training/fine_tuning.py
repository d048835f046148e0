"""Training that starts from a checkpoint."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from gm_pipelines.diffusion import checkpoint, hub
from gm_pipelines.training.recipe import Recipe
from gm_pipelines.training.task import task_of

# A small dataset is soon learnt by heart, so the rate is low and the length follows its size.
DEFAULTS: dict[str, Any] = {
    "epochs": 20,
    "batch_size": 16,
    "learning_rate": 1e-5,
    "warmup_steps": 20,
    "checkpoint_every": 200,
}
_INHERITED = ("task", "scheduler", "log_sigma_mean", "log_sigma_std", "model", "data")


def fine_tuning_recipe(start_from: str | Path) -> Recipe:
    """The checkpoint's own task, data settings and noise levels, with `DEFAULTS` for the loop."""
    folder = hub.locate(start_from)
    checkpoint.read_index(folder)
    if not (folder / checkpoint.RUN).is_file():
        raise ValueError(f"{start_from} does not say how it was trained, so name a recipe.")
    earlier = checkpoint.read_json(folder / checkpoint.RUN)["recipe"]
    return Recipe(**{key: earlier[key] for key in _INHERITED}, **DEFAULTS)


def recipe_for(parent: Any, recipe: Recipe) -> Recipe:
    """`recipe` with the model and the scheduler that `parent` already has."""
    if not isinstance(parent, task_of(recipe).pipeline_class):
        raise ValueError(f"A {recipe.task} recipe cannot fine-tune a {type(parent).__name__}.")
    if parent.training_run is None:
        return recipe
    earlier = parent.training_run["recipe"]
    if recipe.as_json()["model"] != earlier["model"]:
        warnings.warn("Fine-tuning keeps the checkpoint's model, not the recipe's.", stacklevel=2)
    return replace(recipe, model=earlier["model"], scheduler=earlier["scheduler"])
