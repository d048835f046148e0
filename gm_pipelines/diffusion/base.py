"""What both pipelines share: diffusers' loading and saving behind our guards, and publishing."""

import hashlib
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import torch
from diffusers import DiffusionPipeline
from diffusers.utils import logging
from torch import Tensor, nn

import gm_pipelines
from gm_pipelines.diffusion import checkpoint, edm_heun, hub, sampling  # noqa: F401
from gm_pipelines.diffusion.components import find_subclass, introduce_to_diffusers
from gm_pipelines.diffusion.model_card import render_card
from gm_pipelines.io.atomic import staged_update

# Called as in diffusers, with the pipeline, the step's index, its timestep and {"latents": ...}.
StepCallback = Callable[[Any, int, Tensor, dict[str, Tensor]], dict[str, Tensor] | None]

_HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download")
_LOADING_OPTIONS = ("dtype", "torch_dtype", "variant", "device_map", "low_cpu_mem_usage")
_GUARDS = {"use_safetensors": True, "safe_serialization": True, "trust_remote_code": False}
_one_loading = threading.Lock()  # diffusers patches torch.nn.Module while it builds a model


class BasePipeline(DiffusionPipeline):
    """A `denoiser`, a `scheduler` and fitted parts. A subclass's constructor only registers them.

    Its module must import their classes, since a checkpoint's are sought among those defined.
    """

    _progress_bar_config: ClassVar = {"delay": 2, "leave": False}  # quick calls print nothing

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        introduce_to_diffusers(cls)

    def register_modules(self, **components: Any) -> None:
        super().register_modules(**components)
        if "scheduler" in components and self.denoiser.trained_for is None:
            self.denoiser.trained_for = sampling.noise_process(self.scheduler)

    @property
    def device(self) -> torch.device:
        """Where it samples. To say so, diffusers would walk through every layer of every part."""
        return next(self.denoiser.parameters()).device

    @property
    def unet(self) -> nn.Module:
        return self.denoiser.unet

    @unet.setter
    def unet(self, unet: nn.Module) -> None:
        self.denoiser.unet = unet

    @cached_property
    def training_run(self) -> dict[str, Any] | None:
        """How the weights were made: the checkpoint's training.json."""
        file = self._loaded_file(checkpoint.RUN)
        return file and checkpoint.read_json(file)

    @cached_property
    def model_card(self) -> str | None:
        file = self._loaded_file(checkpoint.CARD)
        return file and file.read_text(encoding="utf-8")

    def _loaded_file(self, name: str) -> Any:
        file = self.name_or_path and Path(self.name_or_path, name)
        return file if file and file.is_file() else None

    def fingerprint(self, *names: str) -> str:
        """The SHA-256 of the named components' tensors, by default of all."""
        digest = hashlib.sha256()
        for name in names or self.components:
            if isinstance(part := getattr(self, name), nn.Module):
                for tensor in part.state_dict().values():
                    digest.update(tensor.cpu().float().numpy().tobytes())
        return digest.hexdigest()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | Path, **options: Any) -> Self:
        """Load a folder, a bundled checkpoint or a Hub repository. No code or pickle is read.

        The options are diffusers' own. One with a component's name replaces that component.
        """
        source, options = pretrained_model_name_or_path, _guarded(options)
        folder = hub.locate(source, **{n: options.pop(n) for n in _HUB_OPTIONS if n in options})
        index = checkpoint.read_index(folder)
        kind = cls._class_named(index.get("_class_name"), source)
        parts = kind._get_signature_keys(kind)[0]
        # The stored scheduler is loaded even so, since it tells what the denoiser was trained for.
        replacements = {n: options.pop(n) for n in ("scheduler", "unet") if n in options}
        if unknown := sorted(set(options) - {*parts, *_LOADING_OPTIONS}):
            raise ValueError(f"from_pretrained of a {kind.__name__} takes no {', '.join(unknown)}.")
        for part in parts:
            if part in index or part not in kind._optional_components:
                checkpoint.check_component(folder / part, index.get(part), options.get("variant"))
        with _loading(source):
            load = super(BasePipeline, kind).from_pretrained
            pipeline = load(str(folder), use_safetensors=True, **options)
        for name, replacement in replacements.items():
            setattr(pipeline, name, replacement)
        sampling.check_scheduler(pipeline.denoiser, pipeline.scheduler)
        pipeline._keep_records_of(pipeline)
        if not Path(source).is_dir():
            pipeline.register_to_config(_name_or_path=str(source))
        if not (pipeline.training_run or {}).get("finished", True):
            warnings.warn(f"The training of {source} has not finished.", stacklevel=2)
        return pipeline

    @classmethod
    def _class_named(cls, name: Any, source: object) -> Any:
        if name in [parent.__name__ for parent in cls.__mro__]:
            return cls
        if name in gm_pipelines.__all__:
            getattr(gm_pipelines, name)  # which defines it
        if (kind := find_subclass(name, BasePipeline)) is None:
            raise checkpoint.unknown_class(name)
        if not issubclass(kind, cls):
            raise ValueError(f"{source} holds a {name}, not a {cls.__name__}.")
        return kind

    @classmethod
    def from_pipe(cls, pipeline: "BasePipeline", **options: Any) -> Self:
        """A pipeline that shares the components of another, except those given by name."""
        kind = cls._class_named(type(pipeline).__name__, "`pipeline`")
        # Left to itself, diffusers would drop components of a subclass, and cast all to float32.
        dtype = options.pop("torch_dtype", pipeline.dtype)
        options = pipeline.components | {"dtype": dtype} | options
        new = super(BasePipeline, kind).from_pipe(pipeline, **options)
        sampling.check_scheduler(new.denoiser, new.scheduler)
        new._keep_records_of(pipeline)
        return new

    def _keep_records_of(self, other: "BasePipeline") -> None:
        self.training_run, self.model_card = other.training_run, other.model_card

    @classmethod
    def download(cls, pretrained_model_name: str | Path, **hub_options: Any) -> str:
        """The checkpoint's folder, fetched from the Hub if need be."""
        return str(hub.locate(pretrained_model_name, **hub_options))

    def save_pretrained(
        self,
        save_directory: str | Path,
        safe_serialization: bool = True,
        variant: str | None = None,
    ) -> None:
        """Write JSON, safetensors and the card, replacing a checkpoint saved there before."""
        _guarded({"safe_serialization": safe_serialization})
        with staged_update(save_directory, dropping=(checkpoint.RUN, checkpoint.CARD)) as folder:
            self.write_files(folder, variant)

    def write_files(self, folder: Path, variant: str | None = None) -> None:
        """Write the checkpoint straight into `folder`. It names no local path and no module."""
        sampling.check_scheduler(self.denoiser, self.scheduler)
        self.register_modules(**self.components)  # diffusers overlooks one that was None before
        super().save_pretrained(str(folder), variant=variant)
        for file in folder.glob("*/config.json"):
            config = checkpoint.read_json(file)
            checkpoint.write_json(file, {k: v for k, v in config.items() if k != "_name_or_path"})
        index = {"_class_name": type(self).__name__, "_format_version": checkpoint.FORMAT_VERSION}
        for name in self.components:
            library, kind = self.config[name]
            index[name] = [library and checkpoint.LIBRARY, kind]
        checkpoint.write_json(folder / checkpoint.INDEX, index)
        if self.training_run is not None:
            checkpoint.write_json(folder / checkpoint.RUN, self.training_run)
        if self.model_card is not None:
            (folder / checkpoint.CARD).write_text(self.model_card, encoding="utf-8")

    def card(self, repo_id: str, **details: Any) -> str:
        """The checkpoint's own model card or, if it has none, one made from its training run.

        `details` are the `license`, `credits` and `figures` of `model_card.render_card`.
        """
        if self.model_card is None:
            return render_card(type(self).__name__, self.training_run, repo_id, **details)
        if given := [name for name, value in details.items() if value is not None]:
            raise ValueError(
                f"This checkpoint has its own {checkpoint.CARD}: state the {given[0]} there, "
                "or remove that file to have a card made."
            )
        return self.model_card

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool = True,
        token: str | None = None,
        commit_message: str = "Upload pipeline",
        card: str | None = None,
    ) -> str:
        """Upload the checkpoint with `card`, or else `self.card`, and return the repository's URL.

        `private` applies to a new repository; one that exists keeps its visibility.
        """
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            self.write_files(folder)
            (folder / checkpoint.CARD).write_text(card or self.card(repo_id), encoding="utf-8")
            return hub.upload(folder, repo_id, private, token, commit_message)

    def sample(
        self,
        noise: Tensor,
        conditions: Mapping[str, Any],
        num_inference_steps: int,
        generator: sampling.Generators = None,
        callback_on_step_end: StepCallback | None = None,
    ) -> Tensor:
        """`sampling.sample` with this pipeline's parts. Threads may call it, with no callback."""
        on_step = partial(callback_on_step_end, self) if callback_on_step_end else None
        scheduler = self.scheduler if on_step else deepcopy(self.scheduler)
        return sampling.sample(
            self.denoiser, scheduler, noise, conditions, num_inference_steps, generator, on_step
        )


def _guarded(options: dict[str, Any]) -> dict[str, Any]:
    """The options without those that could let in a pickle or code, which must be left safe."""
    for name, safe in _GUARDS.items():
        if options.get(name) not in (None, safe):
            raise ValueError(f"`{name}` must be {safe}: checkpoints hold no pickle and no code.")
    return {name: value for name, value in options.items() if name not in _GUARDS}


@contextmanager
def _loading(source: object) -> Iterator[None]:
    """Load without a progress bar and without touching the caller's seed."""
    had_bar = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        with _one_loading, torch.random.fork_rng(devices=[]):
            yield
    except (ValueError, TypeError, LookupError, RuntimeError) as error:
        raise ValueError(f"{source} cannot be loaded: {str(error).rstrip('.')}.") from error
    finally:
        if had_bar:
            logging.enable_progress_bar()
