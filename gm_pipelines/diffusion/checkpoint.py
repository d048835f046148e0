"""The files of a checkpoint, and what is checked before diffusers may load them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diffusers import ModelMixin
from safetensors import SafetensorError, safe_open

from gm_pipelines.diffusion.components import component_class

FORMAT_VERSION = 4
INDEX = "model_index.json"
RUN = "training.json"
CARD = "README.md"
WEIGHTS = "diffusion_pytorch_model.safetensors"
LIBRARY = "gm_pipelines"


def read_index(folder: Path) -> dict[str, Any]:
    """The pipeline's class and those of its components, if this release can read them."""
    index = read_json(folder / INDEX)
    version = index.get("_format_version")
    if not isinstance(version, int):
        raise ValueError(f"{folder} is not a gm-pipelines checkpoint: it has no format version.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{folder} has checkpoint format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}. Upgrade gm-pipelines."
        )
    return index


def check_component(folder: Path, entry: Any, variant: str | None) -> None:
    """Refuse a component that is damaged, or whose loading could run code or read a pickle."""
    if not isinstance(entry, list) or len(entry) != 2:
        raise ValueError(f"{folder.parent / INDEX} is incomplete: it lists no {folder.name}.")
    library, name = entry
    if library is None:
        return
    kind = component_class(str(name)) if library in (LIBRARY, "diffusers") else None
    if kind is None:
        raise unknown_class(name)
    # diffusers would import such a module, and read whatever files an index of shards names.
    for file in (*folder.glob(f"{library}.py"), *folder.glob("*.index*.json")):
        raise ValueError(f"{file} is no part of a checkpoint, which holds no code and no shards.")
    read_json(folder / kind.config_name)
    if issubclass(kind, ModelMixin):
        weights = folder / WEIGHTS
        if variant and (own := folder / f"{weights.stem}.{variant}.safetensors").is_file():
            weights = own
        open_tensors(weights)


def unknown_class(name: object) -> ValueError:
    return ValueError(
        f"The checkpoint needs the class {name!r}, which this version of gm-pipelines "
        "does not have. Code from a checkpoint is never run."
    )


def open_tensors(file: Path) -> Any:
    try:
        return safe_open(_present(file), "pt")
    except SafetensorError as error:
        raise ValueError(f"{file} is truncated or damaged ({error}).") from None


def read_json(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(_present(file).read_bytes())
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{file} is truncated or damaged: {error}.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{file} is damaged: it should hold a JSON object.")
    return content


def write_json(file: Path, content: Mapping[str, Any]) -> None:
    file.write_text(f"{json.dumps(content, indent=2, ensure_ascii=False)}\n", encoding="utf-8")


def _present(file: Path) -> Path:
    if not file.is_file():
        raise ValueError(f"The checkpoint is incomplete: {file} is missing.")
    return file
