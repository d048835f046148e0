"""The record of a run that travels with its weights. It names no local path."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from gm_pipelines import __version__
from gm_pipelines.diffusion.model_card import credits_in
from gm_pipelines.training.loop import History
from gm_pipelines.training.recipe import Recipe
from gm_pipelines.training.rows import Rows, fingerprint
from gm_pipelines.training.store import ExampleStore


def describe_origin(
    recipe: Recipe, data: str, splits: Mapping[str, Rows], parent: Any, source: str
) -> dict[str, Any]:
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


def describe_progress(
    history: History, recipe: Recipe, stores: Mapping[str, ExampleStore], accelerator: Accelerator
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
