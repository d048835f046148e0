"""The skeleton of every denoiser."""

from collections.abc import Sequence
from typing import Any

from diffusers import UNet2DConditionModel
from torch import Tensor

from gm_pipelines.diffusion.components import Component

Context = dict[str, Tensor]


class Denoiser(Component):
    """All that is trained by gradient: a `unet`, and whatever `encode` needs for its conditions."""

    #: The `noise_process` of the scheduler that it was first given or stored with.
    trained_for: str | None = None

    def __init__(self) -> None:
        super().__init__()
        self.register_state_dict_post_hook(_as_if_not_compiled)

    def encode(self, *args: Any, **conditions: Any) -> Context:
        """What `denoise` needs of the conditions. Sampling computes it once for all steps."""
        raise NotImplementedError

    def denoise(self, sample: Tensor, timestep: Tensor, context: Context) -> Tensor:
        """What the scheduler expects for the scaled sample. Each sample has its own `timestep`."""
        return self.unet(sample, timestep, **context).sample

    def forward(
        self, sample: Tensor, timestep: Tensor, context: Context | None = None, **conditions: Tensor
    ) -> Tensor:
        context = self.encode(**conditions) if context is None else context
        return self.denoise(sample, timestep, context)


def conditional_unet(
    widths: Sequence[int], layers_per_block: int, encoder_width: int, **settings: Any
) -> UNet2DConditionModel:
    return UNet2DConditionModel(
        block_out_channels=tuple(widths),
        layers_per_block=layers_per_block,
        cross_attention_dim=encoder_width,
        attention_head_dim=4,  # diffusers reads this as the number of heads
        **settings,
    )


def _as_if_not_compiled(_: Denoiser, tensors: dict[str, Tensor], prefix: str, __: Any) -> None:
    """torch.compile renames a part's tensors, and a checkpoint with those names would not load."""
    for name in [name for name in tensors if name.startswith(prefix)]:
        tensors[name.replace("._orig_mod.", ".")] = tensors.pop(name)
