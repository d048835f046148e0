"""The files of a checkpoint: diffusers' layout, in JSON and safetensors only, with a version."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from diffusers import ModelMixin
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from gm_pipelines.diffusion.components import component_class
from gm_pipelines.diffusion.migrations import upgraded
from gm_pipelines.io.atomic import staged_file

FORMAT_VERSION = 2
INDEX = "model_index.json"
RUN = "training.json"
CARD = "README.md"
WEIGHTS = "diffusion_pytorch_model.safetensors"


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


def write_index(folder: Path, pipeline_class: str, components: Mapping[str, Any]) -> None:
    classes = {
        name: [None, None] if part is None else ["gm_pipelines", type(part).__name__]
        for name, part in components.items()
    }
    header = {"_class_name": pipeline_class, "_format_version": FORMAT_VERSION}
    write_json(folder / INDEX, header | classes)


def read_component(folder: Path, entry: Any, version: int) -> Any:
    """The model or scheduler in `folder`. `entry` is its line of an index of that `version`."""
    if not isinstance(entry, list) or len(entry) != 2:
        raise ValueError(f"{folder.parent / INDEX} is incomplete: it lists no {folder.name}.")
    if entry[1] is None:
        return None
    kind = component_class(str(entry[1]))
    file = folder / kind.config_name
    config = read_json(file)
    try:
        # The random weights of a new model are about to be replaced: leave the caller's seed be.
        with torch.random.fork_rng(devices=[]):
            component = kind.from_config(config)
    except (TypeError, KeyError, IndexError, RuntimeError, NotImplementedError) as error:
        raise ValueError(f"{file} does not describe a {kind.__name__}: {error}") from error
    if isinstance(component, ModelMixin):
        try:
            component.load_state_dict(upgraded(read_tensors(folder / WEIGHTS), version))
        except RuntimeError as error:
            cause = str(error).split("\n\t")[1][:200]
            raise ValueError(f"{folder / WEIGHTS} does not fit {file.name}: {cause}") from None
        component.eval()
    return component


def write_component(folder: Path, component: Any) -> None:
    config = json.loads(component.to_json_string())
    config.pop("_name_or_path", None)
    write_json(folder / component.config_name, config)
    if isinstance(component, ModelMixin):
        write_tensors(folder / WEIGHTS, component.state_dict())


def read_json(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(_present(file).read_bytes())
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{file} is truncated or damaged: {error}.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{file} is damaged: it should hold a JSON object.")
    return content


def write_json(file: Path, content: Mapping[str, Any]) -> None:
    _write(file, f"{json.dumps(content, indent=2, ensure_ascii=False)}\n".encode())


def read_tensors(file: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(_present(file))
    except SafetensorError as error:
        raise ValueError(f"{file} is truncated or damaged ({error}).") from None


def write_tensors(file: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    copies = {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    _write(file, save(copies, {"format": "pt"}))


def _write(file: Path, content: bytes) -> None:
    with staged_file(file, overwrite=True) as scratch, scratch.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())  # or a machine that loses power could keep an empty file


def _present(file: Path) -> Path:
    if not file.is_file():
        raise ValueError(f"The checkpoint is incomplete: {file} is missing.")
    return file
