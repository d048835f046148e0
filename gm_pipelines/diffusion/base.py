"""What both pipelines share: loading, saving, publishing and the sampling loop."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from diffusers import DiffusionPipeline
from torch import Tensor

from gm_pipelines.diffusion import checkpoint, hub
from gm_pipelines.diffusion.components import find_subclass
from gm_pipelines.io.atomic import staged_update
from gm_pipelines.limits import count

# Called as in diffusers, with the pipeline, the step's index, its timestep and {"latents": ...}.
StepCallback = Callable[[Any, int, Tensor, dict[str, Tensor]], dict[str, Tensor] | None]

MAX_INFERENCE_STEPS = 1000


class BasePipeline(DiffusionPipeline):
    """A `denoiser`, a `scheduler` and fitted parts. A subclass's constructor only registers them.

    The denoiser holds everything that is trained by gradient. `denoiser.encode(**conditions)`
    gives a context, `denoiser.denoise(scaled_sample, timestep, context)` gives what the
    scheduler expects, and `forward` does both. `timestep` has one value for each sample.
    """

    training_run: dict[str, Any] | None = None  # how the weights were made: training.json
    model_card: str | None = None

    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: str | Path,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | Path | None = None,
        local_files_only: bool = False,
        force_download: bool = False,
        torch_dtype: torch.dtype | None = None,
        **components: Any,
    ) -> Self:
        """Load a folder, a bundled checkpoint or a Hub repository. No code or pickle is read.

        A keyword with a component's name, such as `scheduler=`, replaces that component.
        """
        source = pretrained_model_name_or_path
        folder = hub.locate(
            source,
            revision=revision,
            token=token,
            cache_dir=cache_dir,
            local_files_only=local_files_only,
            force_download=force_download,
        )
        index = checkpoint.read_index(folder)
        name = str(index.get("_class_name"))
        inherits = name in (parent.__name__ for parent in cls.__mro__)
        kind = (
            cls
            if inherits
            else find_subclass(name, (BasePipeline,), ("ground_motion", "wavefield"))
        )
        if not issubclass(kind, cls):
            raise ValueError(f"{source} holds a {name}, not a {cls.__name__}.")
        parts = kind.component_names()
        if unknown := sorted(set(components) - set(parts)):
            raise ValueError(f"from_pretrained of a {name} takes no {', '.join(unknown)}.")
        for part in parts:
            if part not in components:
                components[part] = checkpoint.read_component(
                    folder / part, index.get(part), index["_format_version"]
                )
        pipeline = kind(**components)
        if (folder / checkpoint.CARD).is_file():
            pipeline.model_card = (folder / checkpoint.CARD).read_text(encoding="utf-8")
        if (folder / checkpoint.RUN).is_file():
            pipeline.training_run = checkpoint.read_json(folder / checkpoint.RUN)
            if not pipeline.training_run.get("finished", True):
                warnings.warn(f"The training of {source} has not finished.", stacklevel=2)
        return pipeline if torch_dtype is None else pipeline.to(torch_dtype)

    @classmethod
    def download(cls, pretrained_model_name: str | Path, **hub_options: Any) -> str:
        """The checkpoint's folder, fetched from the Hub if need be."""
        return str(hub.locate(pretrained_model_name, **hub_options))

    @classmethod
    def component_names(cls) -> list[str]:
        return list(inspect.signature(cls.__init__).parameters)[1:]

    def save_pretrained(self, save_directory: str | Path) -> None:
        """Write JSON, safetensors and the card, replacing a checkpoint saved there before."""
        with staged_update(save_directory) as folder:
            self.write_files(folder)

    def write_files(self, folder: Path) -> None:
        """Write the checkpoint file by file, ending with the index that makes it loadable."""
        parts = {name: getattr(self, name) for name in self.component_names()}
        for name, part in parts.items():
            if part is not None:
                checkpoint.write_component(folder / name, part)
        if self.training_run is not None:
            checkpoint.write_json(folder / checkpoint.RUN, self.training_run)
        if self.model_card is not None:
            (folder / checkpoint.CARD).write_text(self.model_card, encoding="utf-8")
        checkpoint.write_index(folder, type(self).__name__, parts)

    def card(self, repo_id: str, **details: Any) -> str:
        """The checkpoint's own model card or, if it has none, one made from its training run.

        `details` are the `license`, `credits` and `figures` of `reports.model_card.render_card`.
        """
        from gm_pipelines.reports.model_card import render_card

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

    @torch.no_grad()
    def sample(
        self,
        noise: Tensor,
        conditions: Mapping[str, Any],
        num_inference_steps: int,
        generator: torch.Generator | None = None,
        callback_on_step_end: StepCallback | None = None,
    ) -> Tensor:
        """Turn noise of unit variance into samples, as float32 on the denoiser's device.

        `conditions` holds the arguments of `denoiser.encode`, as tensors or arrays.
        """
        steps = count("num_inference_steps", num_inference_steps, MAX_INFERENCE_STEPS)
        denoiser, weight = self.denoiser, next(self.denoiser.parameters())
        # A scheduler keeps its place in the loop, so each thread needs its own.
        scheduler = self.scheduler if callback_on_step_end else deepcopy(self.scheduler)

        def placed(value: Any) -> Tensor:
            tensor = torch.as_tensor(value, device=weight.device)
            return tensor.to(weight.dtype) if tensor.is_floating_point() else tensor

        context = denoiser.encode(**{name: placed(value) for name, value in conditions.items()})
        scheduler.set_timesteps(steps, device=weight.device)
        takes_generator = "generator" in inspect.signature(scheduler.step).parameters
        options = {"generator": generator} if takes_generator else {}
        sample = noise.to(weight.device, torch.float32) * scheduler.init_noise_sigma
        for index, timestep in enumerate(scheduler.timesteps):
            scaled = placed(scheduler.scale_model_input(sample, timestep))
            output = denoiser.denoise(scaled, timestep.expand(len(sample)), context).float()
            sample = scheduler.step(output, timestep, sample, **options).prev_sample
            if callback_on_step_end is not None:
                changed = callback_on_step_end(self, index, timestep, {"latents": sample})
                sample = (changed or {}).get("latents", sample)
        return sample
