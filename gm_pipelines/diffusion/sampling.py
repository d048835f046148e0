"""The one sampling loop, and the randomness that a caller gives it."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from diffusers import DDPMScheduler, EDMDPMSolverMultistepScheduler, EDMEulerScheduler
from numpy.typing import ArrayLike
from torch import Tensor

from gm_pipelines.diffusion.denoiser import Denoiser
from gm_pipelines.limits import count
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.threads import unthreaded_blas

Generators = torch.Generator | Sequence[torch.Generator] | None
# Is told a step's index, its timestep and {"latents": ...}, and may return other latents.
OnStep = Callable[[int, Tensor, dict[str, Tensor]], dict[str, Tensor] | None]

MAX_INFERENCE_STEPS = 1000


@contextmanager
def unthreaded_libraries() -> Iterator[None]:
    """Their threads would sum in another order, and a seed would give another result."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with unthreaded_blas():
            yield
    finally:
        torch.set_num_threads(before)


def seeds_for(generator: Generators, count: int) -> list[int]:
    """A seed for each of `count` results. From a list, each depends on its own generator alone."""
    if generator is None or isinstance(generator, torch.Generator):
        device = generator.device if generator else None
        return torch.randint(2**62, (count,), generator=generator, device=device).tolist()
    if not isinstance(generator, Sequence):
        raise ValueError("`generator` must be a torch.Generator, or a list of them.")
    if len(generator) != count:
        raise ValueError(f"`generator` is a list of {len(generator)}, and {count} are needed.")
    return [seeds_for(each, 1)[0] for each in generator]


def checked_latents(latents: Tensor | ArrayLike, shape: Sequence[int | None]) -> Array:
    """A caller's own noise as float32. None in `shape` stands for any size."""
    noise = torch.as_tensor(latents).detach().to("cpu", torch.float32).numpy()
    sizes = zip(shape, noise.shape, strict=False)
    if noise.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        expected = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"`latents` must have the shape ({expected}), not {noise.shape}.")
    if not np.isfinite(noise).all():
        raise ValueError("`latents` must be finite.")
    return noise


def noise_process(scheduler: Any) -> str | None:
    """What a scheduler takes a network's input and output to mean. Those that agree can swap."""
    config = scheduler.config
    if isinstance(scheduler, EDMEulerScheduler | EDMDPMSolverMultistepScheduler):
        return f"EDM's {config.prediction_type} with sigma_data={config.sigma_data:g}"
    if any(isinstance(scheduler, kind) for kind in DDPMScheduler._get_compatibles()):
        alphas = scheduler.alphas_cumprod
        middle, last = alphas[len(alphas) // 2], alphas[-1]
        schedule = f"{len(alphas)} steps, whose alphas fall to {middle:.3g} and then {last:.1e}"
        return f"DDPM's {config.prediction_type} over {schedule}"
    return None


def check_scheduler(denoiser: Denoiser, scheduler: Any) -> None:
    process = noise_process(scheduler)
    if process is None or denoiser.trained_for not in (None, process):
        raise ValueError(
            f"{type(scheduler).__name__} cannot drive this model, which gives "
            f"{denoiser.trained_for or 'that of EDM or DDPM'}, where it expects "
            f"{process or 'something else'}. Make one of the original scheduler's `compatibles` "
            "with from_config(pipe.scheduler.config)."
        )


@torch.no_grad()
def sample(
    denoiser: Denoiser,
    scheduler: Any,
    noise: Tensor,
    conditions: Mapping[str, Any],
    steps: int,
    generator: Generators = None,
    on_step: OnStep | None = None,
) -> Tensor:
    """Turn noise of unit variance into samples, as float32 on the denoiser's device.

    `conditions` holds the arguments of `denoiser.encode`, as tensors or arrays. A scheduler keeps
    its place in the loop, so each thread needs its own. `generator` serves one that adds noise.
    """
    steps = count("`num_inference_steps`", steps, MAX_INFERENCE_STEPS)
    check_scheduler(denoiser, scheduler)
    weight = next(denoiser.parameters())

    def placed(value: Any) -> Tensor:
        tensor = torch.as_tensor(value, device=weight.device)
        return tensor.to(weight.dtype) if tensor.is_floating_point() else tensor

    context = denoiser.encode(**{name: placed(value) for name, value in conditions.items()})
    scheduler.set_timesteps(steps, device=weight.device)
    takes_generator = "generator" in inspect.signature(scheduler.step).parameters
    options = {"generator": generator} if takes_generator else {}
    latents = noise.to(weight.device, torch.float32) * scheduler.init_noise_sigma
    for index, timestep in enumerate(scheduler.timesteps):
        scaled = placed(scheduler.scale_model_input(latents, timestep))
        output = denoiser(scaled, timestep.expand(len(latents)), context).float()
        latents = scheduler.step(output, timestep, latents, **options).prev_sample
        if on_step is not None:
            latents = (on_step(index, timestep, {"latents": latents}) or {}).get("latents", latents)
    return latents
