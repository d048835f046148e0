"""Heun's second-order sampler with EDM preconditioning (Karras et al. 2022, algorithm 1)."""

import math
from typing import Any, ClassVar

import torch
from diffusers.configuration_utils import register_to_config
from diffusers.schedulers.scheduling_edm_euler import EDMEulerScheduler, EDMEulerSchedulerOutput

from gm_pipelines.diffusion.components import introduce_to_diffusers


class EDMHeunScheduler(EDMEulerScheduler):
    """N noise levels take 2N - 1 calls: `timesteps` repeats each level after the first.

    `variable="sigma"` integrates the sample over σ, as in the EDM paper. `"angle"` integrates the
    unit-variance sample over arctan(σ / σ_data). That is exact for Gaussian data of deviation
    σ_data, so it needs far fewer levels for data that is nearly so.

    With `multistep`, N levels take N calls: the slope that corrects a step also starts the next.
    They are then evenly spaced in the variable, from `sigma_max` toward zero.
    """

    timesteps: torch.Tensor
    sigmas: torch.Tensor
    order = 2
    _compatibles: ClassVar = ["EDMEulerScheduler", "EDMDPMSolverMultistepScheduler"]

    @register_to_config
    def __init__(
        self,
        sigma_min: float = 0.002,
        sigma_max: float = 80.0,
        sigma_data: float = 0.5,
        sigma_schedule: str = "karras",
        num_train_timesteps: int = 1000,
        prediction_type: str = "epsilon",
        rho: float = 7.0,
        final_sigmas_type: str = "zero",
        variable: str = "sigma",
        multistep: bool = False,
    ) -> None:
        if variable not in ("sigma", "angle"):
            raise ValueError(f"`variable` must be 'sigma' or 'angle', not {variable!r}.")
        super().__init__(
            sigma_min=sigma_min,
            sigma_max=sigma_max,
            sigma_data=sigma_data,
            sigma_schedule=sigma_schedule,
            num_train_timesteps=num_train_timesteps,
            prediction_type=prediction_type,
            rho=rho,
            final_sigmas_type=final_sigmas_type,
        )
        self._first_slope: torch.Tensor | None = None

    @property
    def init_noise_sigma(self) -> float:
        return math.hypot(self.config.sigma_max, self.config.sigma_data)

    def set_timesteps(self, num_inference_steps: int | None = None, *args: Any, **kw: Any) -> None:
        super().set_timesteps(num_inference_steps, *args, **kw)
        if self.config.multistep:
            first = self._position(self.config.sigma_max)
            even = torch.linspace(first, 0, len(self.sigmas))
            is_angle = self.config.variable == "angle"
            self.sigmas = self.config.sigma_data * even.tan() if is_angle else even
            self.timesteps = self.precondition_noise(self.sigmas[:-1]).to(self.timesteps.device)
        else:
            self.timesteps = self.timesteps.repeat_interleave(2)[1:]
            self.sigmas = self.sigmas.repeat_interleave(2)[1:-1]
        self._first_slope = None

    def step(
        self,
        model_output: torch.Tensor,
        timestep: float | torch.Tensor,
        sample: torch.Tensor,
        generator: torch.Generator | None = None,
        return_dict: bool = True,
    ) -> EDMEulerSchedulerOutput | tuple[torch.Tensor, torch.Tensor]:
        """The correction of the last Euler step, or another such step, or with `multistep` both."""
        if self.step_index is None:
            self._init_step_index(timestep)
        index = self.step_index
        sigma, next_sigma = self.sigmas[index : index + 2].tolist()
        sample = sample.to(torch.promote_types(sample.dtype, torch.float32))
        denoised = self.precondition_outputs(sample, model_output, sigma)
        position, scale = self._position(sigma), self._scale(sigma)
        if self.config.variable == "angle":
            slope = (sample / scale**2 - denoised) * scale * self.config.sigma_data / sigma
        else:
            slope = (sample - denoised) / sigma

        result, first_slope, self._first_slope = sample / scale, self._first_slope, None
        if first_slope is not None:
            stride = position - self._position(self.sigmas[index - 1].item())
            result = result + stride * (slope - first_slope) / 2
        if first_slope is None or self.config.multistep:
            self._first_slope = slope
            result = result + (self._position(next_sigma) - position) * slope
        plain_end = next_sigma == 0 and not self.config.multistep
        result = denoised if plain_end else result * self._scale(next_sigma)

        self._step_index += 1
        result = result.to(model_output.dtype)
        return EDMEulerSchedulerOutput(result, denoised) if return_dict else (result, denoised)

    def _position(self, sigma: float) -> float:
        is_angle = self.config.variable == "angle"
        return math.atan2(sigma, self.config.sigma_data) if is_angle else sigma

    def _scale(self, sigma: float) -> float:
        is_angle = self.config.variable == "angle"
        return math.hypot(sigma / self.config.sigma_data, 1) if is_angle else 1.0


introduce_to_diffusers(EDMHeunScheduler)
