"""The ground-motion denoisers: a UNet2DConditionModel with its condition encoder."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from gm_pipelines.diffusion.denoiser import Context, Denoiser, conditional_unet
from gm_pipelines.ground_motion.models.band_patches import BandPatches
from gm_pipelines.ground_motion.models.condition_encoder import ConditionEncoder, encoder_inputs
from gm_pipelines.ground_motion.models.conditions import PERIODS
from gm_pipelines.ground_motion.models.representations import GUIDE_ROWS, Frame
from gm_pipelines.physics.arrays import Array


class PacketDenoiser(Denoiser):
    """The paper's network: one coefficient a pixel, and conditions by cross-attention alone.

    `noise_levels` is the number of sampling steps that suits it.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int],
        layers_per_block: int,
        encoder_width: int,
        encoder_layers: int,
        scalar_ranges: Mapping[str, Sequence[float]],
        noise_levels: int,
        use_husid: bool,
        encoder_patch: int = 16,
        encoder_heads: int = 4,
    ) -> None:
        super().__init__()
        self.log_spectrum = False
        self.encoder = ConditionEncoder(
            encoder_width,
            encoder_layers,
            len(scalar_ranges),
            use_husid,
            encoder_patch,
            encoder_heads,
        )
        settings = self._unet_settings(tuple(widths), encoder_width)
        self.unet = conditional_unet(widths, layers_per_block, encoder_width, **settings)

    def _unet_settings(self, widths: tuple[int, ...], encoder_width: int) -> dict[str, Any]:
        plain = len(widths) - 1
        return {
            "in_channels": 1,
            "out_channels": 1,
            "down_block_types": ("DownBlock2D",) * plain + ("CrossAttnDownBlock2D",),
            "up_block_types": ("CrossAttnUpBlock2D",) + ("UpBlock2D",) * plain,
            "norm_num_groups": min(32, widths[0]),
        }

    def inputs(self, frame: Frame) -> dict[str, Array]:
        """The arguments of `encode` for one sample."""
        tokens = encoder_inputs(frame.conditions, self.config.scalar_ranges, self.log_spectrum)
        return tokens | frame.guides

    def encode(self, **conditions: Tensor) -> Context:
        tokens, present = self.encoder(**conditions)
        return {"encoder_hidden_states": tokens, "encoder_attention_mask": present}


class GatedPacketDenoiser(PacketDenoiser):
    """The small network, for data with σ_data = 1: band patches in, a gain and a residual out.

    The coefficients are noise with a slowly varying variance, so the ideal denoiser multiplies:
    D = x · sigmoid(2g - 2 ln σ) + c_out · residual. At g = 0 this is EDM's preconditioning.
    Without `timestep_scale`, most of the U-Net's sinusoids would barely move over EDM's timesteps.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int],
        layers_per_block: int,
        encoder_width: int,
        encoder_layers: int,
        scalar_ranges: Mapping[str, Sequence[float]],
        noise_levels: int,
        use_husid: bool,
        bands: Sequence[int],
        patch_columns: int,
        levels: bool,
        encoder_patch: int = 16,
        encoder_heads: int = 4,
        timestep_scale: float = 100.0,
        gain_limit: float = 8.0,
        use_timing: bool = False,
    ) -> None:
        encoder = encoder_width, encoder_layers, scalar_ranges
        super().__init__(
            widths,
            layers_per_block,
            *encoder,
            noise_levels,
            use_husid,
            encoder_patch,
            encoder_heads,
        )
        self.log_spectrum = True
        self.patches = BandPatches(bands, patch_columns, widths[0], levels)
        self.guide_embedding = nn.Linear(GUIDE_ROWS * patch_columns, widths[0])
        self.band_embedding = nn.Linear(len(PERIODS), len(bands) * widths[0])
        self.timing_embedding = nn.Linear(patch_columns, widths[0]) if use_timing else None

    def _unet_settings(self, widths: tuple[int, ...], encoder_width: int) -> dict[str, Any]:
        return {
            "in_channels": widths[0],
            "out_channels": widths[0],
            "conv_in_kernel": 1,
            "conv_out_kernel": 1,
            "down_block_types": ("DownBlock2D",) * len(widths),
            "up_block_types": ("UpBlock2D",) * len(widths),
            "norm_num_groups": 4,
            "resnet_time_scale_shift": "scale_shift",
            "time_embedding_dim": 96,
            "class_embed_type": "projection",
            "projection_class_embeddings_input_dim": encoder_width,
            "use_linear_projection": True,
        }

    def encode(self, **conditions: Tensor) -> Context:
        guides = conditions.pop("guides").transpose(1, 2)
        timing = conditions.pop("timing", None)
        context = super().encode(**conditions)
        tokens, present = context["encoder_hidden_states"], context["encoder_attention_mask"]
        context["class_labels"] = (tokens * present[..., None]).sum(1) / present.sum(1, True)
        in_time = self.guide_embedding(
            guides.reshape(len(guides), -1, self.guide_embedding.in_features)
        )
        in_band = self.band_embedding(conditions["spectrum"]).unflatten(1, (-1, in_time.shape[-1]))
        position = in_time[:, None] + in_band[:, :, None]
        if self.timing_embedding is not None and timing is not None:
            position = position + self.timing_embedding(timing.unflatten(2, (in_time.shape[1], -1)))
        return context | {"position": position}

    def denoise(self, sample: Tensor, timestep: Tensor, context: Context) -> Tensor:
        context = dict(context)
        timestep = timestep.to(sample.device).float()
        tokens = self.patches.embed(sample) + context.pop("position")
        mixed = super().denoise(
            tokens.permute(0, 3, 1, 2), timestep * self.config.timestep_scale, context
        )
        gain, residual = self.patches.unembed(
            torch.cat([mixed.permute(0, 2, 3, 1), tokens], dim=-1)
        )
        # The gate rewritten as EDM's F, so that any EDM scheduler can drive it.
        sigma = torch.exp(4 * timestep).reshape(-1, 1, 1, 1)
        variance = torch.exp(
            2 * gain.float().clamp(-self.config.gain_limit, self.config.gain_limit)
        )
        gated = sample * sigma * (variance - 1) / (variance + sigma**2)
        return (gated + residual).to(sample.dtype)
