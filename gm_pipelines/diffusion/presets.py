"""Named scheduler settings. The project's `schedulers/` folder holds the same as JSON."""

import json
from pathlib import Path
from typing import Any

from diffusers import (
    DDPMScheduler,
    EDMDPMSolverMultistepScheduler,
    EDMEulerScheduler,
    SchedulerMixin,
)

from gm_pipelines.diffusion.edm_heun import EDMHeunScheduler

PRESETS: dict[str, tuple[type, dict[str, Any]]] = {
    "heun-paper": (EDMHeunScheduler, {}),
    "heun-fast": (
        EDMHeunScheduler,
        {"sigma_min": 0.08, "sigma_max": 50.0, "sigma_data": 1.0, "variable": "angle"},
    ),
    "ddpm": (DDPMScheduler, {"clip_sample": False}),
}
_CLASSES = (EDMHeunScheduler, EDMEulerScheduler, EDMDPMSolverMultistepScheduler, DDPMScheduler)


def load_preset(name_or_folder: str) -> SchedulerMixin:
    """The scheduler of a preset's name, or of a folder with a `scheduler_config.json`."""
    if name_or_folder in PRESETS:
        kind, settings = PRESETS[name_or_folder]
        return kind(**settings)
    file = Path(name_or_folder) / "scheduler_config.json"
    if not file.is_file():
        raise ValueError(
            f"The scheduler {name_or_folder!r} is neither a preset ({', '.join(PRESETS)}) "
            "nor a folder with a scheduler_config.json."
        )
    config = json.loads(file.read_bytes())
    classes = {kind.__name__: kind for kind in _CLASSES}
    if config.get("_class_name") not in classes:
        raise ValueError(f"{file} must name one of {', '.join(classes)} as its _class_name.")
    return classes[config["_class_name"]].from_config(config)
