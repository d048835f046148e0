"""Named scheduler settings: the folders of `schedulers/`."""

from pathlib import Path

from diffusers import SchedulerMixin

from gm_pipelines.diffusion.checkpoint import read_json
from gm_pipelines.diffusion.components import component_class
from gm_pipelines.diffusion.edm_heun import EDMHeunScheduler

_CONFIG = EDMHeunScheduler.config_name
PRESETS = {file.parent.name: file for file in sorted(Path(__file__).parent.glob(f"*/*/{_CONFIG}"))}


def load_preset(name_or_folder: str) -> SchedulerMixin:
    """The scheduler of a preset's name, or of a folder with a `scheduler_config.json`."""
    file = PRESETS.get(name_or_folder, Path(name_or_folder) / _CONFIG)
    if not file.is_file():
        raise ValueError(
            f"The scheduler {name_or_folder!r} is neither a preset ({', '.join(PRESETS)}) "
            f"nor a folder with a {_CONFIG}."
        )
    kind = component_class(str(read_json(file).get("_class_name")))
    if kind is None or not issubclass(kind, SchedulerMixin):
        raise ValueError(f"{file} must name a scheduler as its _class_name.")
    return kind.from_pretrained(file.parent)
