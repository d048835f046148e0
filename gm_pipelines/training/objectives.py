"""Diffusion objectives: what the denoiser is shown, and what it should answer."""

from dataclasses import dataclass
from typing import Any

import torch
from diffusers.utils.torch_utils import randn_tensor
from torch import Tensor

from gm_pipelines.training.recipe import Recipe

Problem = tuple[Tensor, Tensor, Tensor]  # the scaled sample, its timestep, the right answer


@dataclass(frozen=True)
class EDMObjective:
    """Karras et al. 2022, table 1. In terms of the network's output F, the loss weight is 1."""

    sigma_data: float
    log_sigma_mean: float
    log_sigma_std: float

    def __call__(self, clean: Tensor, generator: torch.Generator) -> Problem:
        normal = randn_tensor((len(clean),), generator, clean.device)
        noise = randn_tensor(clean.shape, generator, clean.device)
        log_sigma = self.log_sigma_mean + self.log_sigma_std * normal
        sigma = _per_example(log_sigma.exp(), clean)
        c_in = (sigma**2 + self.sigma_data**2).rsqrt()
        # (clean - c_skip · noisy) / c_out, arranged so that nothing cancels at small σ
        answer = c_in * (sigma / self.sigma_data * clean - self.sigma_data * noise)
        return c_in * (clean + sigma * noise), log_sigma / 4, answer


@dataclass(frozen=True)
class DDPMObjective:
    """Ho et al. 2020, algorithm 1: predict the noise."""

    alphas_cumprod: Tensor

    def __call__(self, clean: Tensor, generator: torch.Generator) -> Problem:
        timestep = torch.randint(
            len(self.alphas_cumprod), (len(clean),), generator=generator, device=generator.device
        ).to(clean.device)
        noise = randn_tensor(clean.shape, generator, clean.device)
        alpha = _per_example(self.alphas_cumprod[timestep], clean)
        return alpha.sqrt() * clean + (1 - alpha).sqrt() * noise, timestep, noise


Objective = EDMObjective | DDPMObjective


def objective_for(scheduler: Any, recipe: Recipe, device: torch.device) -> Objective:
    """The objective that trains a denoiser for this scheduler."""
    if scheduler.config.prediction_type != "epsilon":
        raise ValueError("Training needs a scheduler whose prediction_type is 'epsilon'.")
    if hasattr(scheduler, "precondition_outputs"):
        sigma_data = scheduler.config.sigma_data
        return EDMObjective(sigma_data, recipe.log_sigma_mean, recipe.log_sigma_std)
    return DDPMObjective(scheduler.alphas_cumprod.to(device))


def pose(objective: Objective, batch: dict[str, Tensor], generator: torch.Generator) -> dict:
    """Replace a batch's clean examples by noisy ones, with the answers to them."""
    rest = {key: value for key, value in batch.items() if key != "clean"}
    sample, timestep, answer = objective(batch["clean"], generator)
    return {"sample": sample, "timestep": timestep, "answer": answer, **rest}


def summed_loss(denoiser: torch.nn.Module, posed: dict[str, Tensor]) -> Tensor:
    """Each example's weighted mean squared error, summed over the examples."""
    conditions = dict(posed)
    sample, timestep, answer = (conditions.pop(key) for key in ("sample", "timestep", "answer"))
    weight = conditions.pop("weight", None)
    error = (denoiser(sample, timestep, **conditions).float() - answer).square()
    if weight is not None:
        error = error * _per_example(weight, error)
    return error.mean() * len(error)


def _per_example(values: Tensor, like: Tensor) -> Tensor:
    """Add axes after the first, so that each example's values broadcast over that example."""
    return values.reshape(len(values), *[1] * (like.ndim - values.ndim), *values.shape[1:])
