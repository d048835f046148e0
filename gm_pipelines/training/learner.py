"""The weights, their moving average and the optimiser: all that a training step changes."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from gm_pipelines.training.batches import Batch
from gm_pipelines.training.objectives import summed_loss
from gm_pipelines.training.recipe import Recipe


class Learner:
    """Trains a copy of `denoiser`, and keeps that copy's moving average in `denoiser` itself."""

    def __init__(self, denoiser: nn.Module, recipe: Recipe, accelerator: Accelerator) -> None:
        self.recipe, self.accelerator = recipe, accelerator
        self.average = denoiser.eval()
        self.model = deepcopy(denoiser).train()
        self._parallel_model = accelerator.prepare_model(self.model)
        self._weights: list[Tensor] = [p for p in self.model.parameters() if p.requires_grad]
        self._averages: list[Tensor] = [p for p in denoiser.parameters() if p.requires_grad]
        self.optimizer = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe.optimizer](
            self._weights, betas=recipe.betas, weight_decay=recipe.weight_decay, fused=True
        )

    def step(self, batch: Batch, step: int, learning_rate: float) -> Tensor:
        """Learn from this process's share of the batch; returns its share of the mean loss."""
        accelerator, recipe = self.accelerator, self.recipe
        pieces = accelerator.num_processes * recipe.accumulation
        split = {key: value.tensor_split(pieces) for key, value in batch.items()}
        mine = range(accelerator.process_index, pieces, accelerator.num_processes)
        losses = []
        for piece in mine:
            is_last = piece == mine[-1]
            with nullcontext() if is_last else accelerator.no_sync(self._parallel_model):
                with torch.autocast(
                    accelerator.device.type, torch.bfloat16, recipe.mixed_precision == "bf16"
                ):
                    part = {key: parts[piece] for key, parts in split.items()}
                    loss = summed_loss(self._parallel_model, part) / recipe.batch_size
                # Gradients are averaged over processes, and the shares must be summed.
                (loss * accelerator.num_processes).backward()
            losses.append(loss.detach())

        if recipe.max_grad_norm:
            nn.utils.clip_grad_norm_(self._weights, recipe.max_grad_norm, foreach=True)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        # The average starts short, or the first weights would linger in it through a short run.
        decay = min(recipe.ema_decay, (step + 1) / (step + 10))
        with torch.no_grad():
            torch._foreach_lerp_(self._averages, self._weights, 1 - decay)
        return torch.stack(losses).sum()

    def is_finite(self) -> bool:
        return bool(nn.utils.get_total_norm(self._weights, foreach=True).isfinite())

    def state(self) -> dict[str, Tensor]:
        parts = {"model": self.model.state_dict(), "average": self.average.state_dict()}
        parts |= self.optimizer.state_dict()["state"]
        return {f"{part}/{name}": value for part in parts for name, value in parts[part].items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            part, name = key.split("/")
            parts[part][name] = value.clone()
        self.model.load_state_dict(parts.pop("model"))
        self.average.load_state_dict(parts.pop("average"))
        moments = {int(index): values for index, values in parts.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
