"""A training run from end to end: the pipeline, its stored examples, then the loop."""

import hashlib
import json
import os
import platform
import warnings
from contextlib import nullcontext
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from diffusers import ModelMixin

from gm_pipelines import __version__
from gm_pipelines.diffusion.base import BasePipeline
from gm_pipelines.diffusion.denoiser import Denoiser
from gm_pipelines.diffusion.model_card import credits_in
from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.physics.threads import worker_count
from gm_pipelines.training.fine_tuning import recipe_for
from gm_pipelines.training.loop import History, Loop
from gm_pipelines.training.recipe import Recipe
from gm_pipelines.training.rows import Rows, fingerprint, open_splits
from gm_pipelines.training.run_folder import RunFolder
from gm_pipelines.training.store import ExampleStore, build_store
from gm_pipelines.training.task import Task, task_of

# These leave the weights as they are, so a resumed run may change them.
_FREE_SETTINGS = ("accumulation", "checkpoint_every", "plot_every")
# The other processes wait this long for the first to fit the pipeline and store the examples.
_PATIENCE = timedelta(hours=24)


def train(
    recipe: Recipe,
    data: str | Path,
    out: str | Path,
    start_from: str | Path | None = None,
    cache: str | Path | None = None,
    workers: int | None = None,
) -> Any:
    """Train a pipeline into the folder `out`, or resume the same run there, and return it.

    `start_from` is a checkpoint to fine-tune. `cache` is a folder in which runs share their
    stored examples, and `workers` the number of processes that compute them.
    """
    workers = worker_count(workers)
    # Each shape of example has its own CPU kernels, more in all than the default caches hold.
    for cache_size in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache_size, "30000")
    if start_from is not None and Path(start_from).resolve() == Path(out).resolve():
        raise ValueError(f"{out} is the checkpoint to start from: write somewhere else.")
    folder = RunFolder(Path(out))
    accelerator = _accelerator(folder)
    if accelerator.mixed_precision != "no":
        recipe = recipe.changed({"mixed_precision": accelerator.mixed_precision})
    if recipe.batch_size < (pieces := accelerator.num_processes * recipe.accumulation):
        raise ValueError(f"`batch_size` must be at least processes times `accumulation`, {pieces}.")
    parent = None if start_from is None else BasePipeline.from_pretrained(start_from)
    if parent is None:
        load_preset(recipe.scheduler)  # refuse a wrong name before the slow fitting
    else:
        recipe = recipe_for(parent, recipe)
    task = task_of(recipe)
    splits = open_splits(str(data))
    if "train" not in splits:
        raise ValueError(f"{data} has no train split, only {', '.join(splits)}.")
    record = _origin(recipe, str(data), splits, parent, str(start_from))
    settings = {key: value for key, value in record["recipe"].items() if key not in _FREE_SETTINGS}
    settings["dataset"] = record["data"]["fingerprint"]
    settings["starting model"] = parent and parent.fingerprint()

    with folder.claimed(settings) if accelerator.is_main_process else nullcontext():
        with accelerator.main_process_first():
            pipeline = _pipeline(task, splits["train"], parent, folder)
            where = Path(cache or folder.examples) / _examples_name(pipeline, task, settings)
            stores = _stores(task, pipeline, splits, where, workers)

        def describe(history: History) -> None:
            progress = _progress(history, recipe, stores, accelerator)
            pipeline.training_run = record | progress

        Loop(task, pipeline, stores, folder, accelerator, describe).run()
        accelerator.wait_for_everyone()
    return pipeline


def _accelerator(folder: RunFolder) -> Accelerator:
    return Accelerator(
        log_with="tensorboard",
        project_dir=folder.path,
        kwargs_handlers=[
            DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
            InitProcessGroupKwargs(timeout=_PATIENCE),
        ],
    )


def _pipeline(task: Task, rows: Rows, parent: Any, folder: RunFolder) -> Any:
    """The run's pipeline, fitted once and read back, so that every process has the same one."""
    if not folder.has_pipeline:
        torch.manual_seed(task.recipe.seed)
        pipeline = task.build(rows) if parent is None else task.adapt(parent, rows)
        pipeline.training_run = pipeline.model_card = None
        with folder.writing() as scratch:
            pipeline.write_files(scratch)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The training of")
        return BasePipeline.from_pretrained(folder.path)


def _stores(
    task: Task, pipeline: Any, splits: dict[str, Rows], folder: Path, workers: int
) -> dict[str, ExampleStore]:
    stores: dict[str, ExampleStore] = {}
    for name in ("train", "validation"):
        if name in splits:
            units = task.units(splits[name])
            build_store(folder / name, units, partial(task.examples, pipeline), workers)
            if store := ExampleStore(folder / name):
                stores[name] = store
    if "train" not in stores:
        raise ValueError("No row of the train split gives a training example.")
    return stores


def _examples_name(pipeline: Any, task: Task, settings: dict[str, Any]) -> str:
    """A digest of all that the stored examples depend on."""
    fitted = {
        name: (pipeline.fingerprint(name), {k: v for k, v in part.config.items() if k[0] != "_"})
        for name, part in pipeline.components.items()
        if isinstance(part, ModelMixin) and not isinstance(part, Denoiser)
    }
    made_by = __version__, task.name, task.recipe.data, task.example_settings(pipeline)
    text = json.dumps([fitted, made_by, settings["dataset"]], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _origin(
    recipe: Recipe, data: str, splits: dict[str, Rows], parent: Any, source: str
) -> dict[str, Any]:
    """The start of the record that travels with the weights. It names no local path."""
    card, name = Path(data) / "README.md", _public_name(source)
    credits = credits_in(card.read_text(encoding="utf-8")) if card.is_file() else None
    return {
        "recipe": recipe.as_json() | {"scheduler": Path(recipe.scheduler).name},
        "data": {
            "name": _public_name(data),
            "fingerprint": fingerprint(splits),
            "credits": credits,
        },
        "fine_tuned_from": parent and {"name": name, "credits": credits_in(parent.card(name))},
    }


def _progress(
    history: History, recipe: Recipe, stores: dict[str, ExampleStore], accelerator: Accelerator
) -> dict[str, Any]:
    device = accelerator.device
    on_gpu = device.type == "cuda"
    libraries = {name: version(name) for name in ("torch", "diffusers", "accelerate")}
    return {
        "finished": history.finished,
        "steps": history.steps,
        "examples_seen": history.steps * recipe.batch_size,
        "splits": {name: {"rows": s.num_rows, "examples": len(s)} for name, s in stores.items()},
        "seconds": round(history.seconds, 1),
        "data_wait_share": round(history.waiting_seconds / (history.step_seconds or 1), 4),
        "hardware": {
            "device": torch.cuda.get_device_name(device) if on_gpu else f"{platform.machine()} CPU",
            "processes": accelerator.num_processes,
            "threads": torch.get_num_threads(),
        },
        "versions": {"gm-pipelines": __version__} | libraries,
        "losses": history.losses,
    }


def _public_name(source: str) -> str:
    """A Hub id or a bundled name as it is; of a folder, only its own name."""
    return Path(source).resolve().name if Path(source).exists() else source
