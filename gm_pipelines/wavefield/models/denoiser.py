"""The wavefield denoisers: a UNet2DConditionModel on log spectrograms, with its encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from gm_pipelines.diffusion.denoiser import Context, Denoiser, conditional_unet
from gm_pipelines.wavefield.models.stft import BINS


class AttributeEncoder(nn.Module):
    """One token each for the epicentre, the depth, the magnitude, the receiver and the offset."""

    _SIZES = (2, 1, 1, 2, 2)

    def __init__(self, width: int, centre: Sequence[float], spread: Sequence[float]) -> None:
        super().__init__()
        self.centre, self.spread = list(centre), list(spread)
        self.tokens = nn.ModuleList(
            nn.Sequential(nn.Linear(size, width), nn.SiLU(), nn.Linear(width, width))
            for size in self._SIZES
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, paths: Tensor) -> Tensor:
        scaled = (paths - paths.new_tensor(self.centre)) / paths.new_tensor(self.spread)
        offsets = (paths[:, 4:] - paths[:, :2]) / max(self.spread[4:])
        attributes = torch.cat([scaled, offsets], dim=1).split(self._SIZES, dim=1)
        tokens = [embed(x) for embed, x in zip(self.tokens, attributes, strict=True)]
        return self.norm(torch.stack(tokens, dim=1))


class SpectrogramDenoiser(Denoiser):
    """The paper's network: cross-attention to the attributes in every block, and no other input."""

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int],
        layers_per_block: int,
        encoder_width: int,
        path_centre: Sequence[float],
        path_spread: Sequence[float],
        inference_steps: int,
        components: int = 1,
    ) -> None:
        super().__init__()
        self.encoder = AttributeEncoder(encoder_width, path_centre, path_spread)
        settings = self._unet_settings(tuple(widths), components) | {"norm_num_groups": 8}
        self.unet = conditional_unet(widths, layers_per_block, encoder_width, **settings)

    def _unet_settings(self, widths: tuple[int, ...], components: int) -> dict[str, Any]:
        return {
            "in_channels": components,
            "out_channels": components,
            "down_block_types": ("CrossAttnDownBlock2D",) * len(widths),
            "up_block_types": ("CrossAttnUpBlock2D",) * len(widths),
        }

    def encode(self, path: Tensor, expected: Tensor, stacked: Tensor | None = None) -> Context:
        """`path` holds rows of `Source.paths`. Only the small network uses the other two."""
        return {"encoder_hidden_states": self.encoder(path)}


class PatchSpectrogramDenoiser(SpectrogramDenoiser):
    """The small network: patches of the residual, beside the prior's spectrogram."""

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int],
        layers_per_block: int,
        encoder_width: int,
        path_centre: Sequence[float],
        path_spread: Sequence[float],
        inference_steps: int,
        frames: int,
        temperature: float = 1.0,  # unused: checkpoints of formats 1 and 2 state it
        components: int = 1,
        patch: tuple[int, int] = (4, 4),
        sees_stacks: bool = True,
        timestep_scale: float = 100,  # over EDM's own, most of the sinusoids would barely move
    ) -> None:
        super().__init__(
            widths,
            layers_per_block,
            encoder_width,
            path_centre,
            path_spread,
            inference_steps,
            components,
        )
        width = widths[0]
        self.embed_sample = nn.Conv2d(components, width, patch, patch)
        self.embed_guides = nn.Conv2d(components + sees_stacks, width, patch, patch)
        self.position = nn.Parameter(0.1 * torch.randn(width, BINS // patch[0], frames // patch[1]))
        self.unembed = nn.ConvTranspose2d(2 * width, components, patch, patch)
        nn.init.zeros_(self.unembed.weight)

    def _unet_settings(self, widths: tuple[int, ...], components: int) -> dict[str, Any]:
        return {
            "in_channels": widths[0],
            "out_channels": widths[0],
            "conv_out_kernel": 1,
            "down_block_types": ("DownBlock2D",) * len(widths),
            "up_block_types": ("UpBlock2D",) * len(widths),
            "resnet_time_scale_shift": "scale_shift",
            "time_embedding_dim": 64,
            "use_linear_projection": True,
        }

    def encode(self, path: Tensor, expected: Tensor, stacked: Tensor | None = None) -> Context:
        guides = expected.reshape(len(path), -1, *expected.shape[-2:]) + 0.5  # centred
        if self.config.sees_stacks:  # formats 1 and 2, which also learnt to do without
            stacked = torch.zeros_like(guides[:, 0]) if stacked is None else stacked
            guides = torch.cat([guides, torch.log(stacked[:, None] / 4 + 0.15)], dim=1)
        guide = self.embed_guides(guides) + self.position
        return super().encode(path, expected, stacked) | {"guide": guide}

    def denoise(self, sample: Tensor, timestep: Tensor, context: Context) -> Tensor:
        context = dict(context)
        tokens = self.embed_sample(sample) + context.pop("guide")
        mixed = super().denoise(tokens, timestep * self.config.timestep_scale, context)
        return self.unembed(torch.cat([mixed, tokens], dim=1))
