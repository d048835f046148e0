"""Tokens for cross-attention from the spectrum, the Husid curve and the scalar conditions."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from gm_pipelines.ground_motion.models.conditions import HUSID_TIMES, PERIODS, Conditions
from gm_pipelines.physics.arrays import Array

# Far below every value that a condition takes.
_ABSENT = -9.0


def scalar_conditions(conditions: Conditions) -> dict[str, float]:
    """Every scalar that an encoder may ask for, before scaling; NaN where it is absent."""
    arias = np.nan if conditions.arias_intensity is None else conditions.arias_intensity
    centroid = np.nan if conditions.centroid is None else conditions.centroid
    onset, duration = conditions.onset, conditions.significant_duration
    return {
        # The paper's four, equation 17.
        "log1p_arias": np.log1p(arias),
        "onset": onset,
        "duration": duration,
        "centroid": centroid,
        # The same four without a scale of amplitude or time, then what sets the scale.
        "relative_arias": np.log(arias / conditions.pga**2 / duration),
        "relative_onset": np.log(onset / duration + 0.05),
        "log_duration": np.log(duration),
        "relative_centroid": (centroid - onset) / duration,
        "log_pga": np.log(conditions.pga),
        "vertical": float(conditions.vertical),
    }


def encoder_inputs(
    conditions: Conditions, scalar_ranges: Mapping[str, Sequence[float]], log_spectrum: bool
) -> dict[str, Array]:
    """The encoder's arguments. Scalars go from their training range to -1..1, and stay in it."""
    values = scalar_conditions(conditions)
    scaled = [
        np.interp(values[name], scalar_ranges[name], (-1, 1)) for name in sorted(scalar_ranges)
    ]
    shape = conditions.spectral_shape
    return {
        "spectrum": shape / 2 + 0.25 if log_spectrum else np.exp(shape),
        "husid": np.where(conditions.detailed, conditions.husid(HUSID_TIMES), _ABSENT),
        "scalars": np.nan_to_num(scaled or [np.float64(np.nan)], nan=_ABSENT),
    }


def _perceptron(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))


class ConditionEncoder(nn.Module):
    """One token for each scalar and each patch of a curve, mixed by a transformer."""

    def __init__(
        self, width: int, layers: int, scalars: int, use_husid: bool, patch: int, heads: int
    ) -> None:
        super().__init__()
        self.patch = patch
        self.spectrum = _perceptron(patch, width)
        self.husid = _perceptron(patch, width) if use_husid else None
        self.scalars = nn.ModuleList(_perceptron(1, width) for _ in range(scalars))
        config = BertConfig(
            vocab_size=1,
            type_vocab_size=1,
            hidden_size=width,
            num_hidden_layers=layers,
            num_attention_heads=heads,
            intermediate_size=4 * width,
            max_position_embeddings=(len(PERIODS) + len(HUSID_TIMES)) // patch + scalars,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
        self.transformer = BertModel(config, add_pooling_layer=False)
        # Unused, and distributed training waits for the gradient of every trainable weight.
        self.transformer.embeddings.word_embeddings.requires_grad_(False)

    def forward(self, spectrum: Tensor, husid: Tensor, scalars: Tensor) -> tuple[Tensor, Tensor]:
        """Tokens, and which of them are present."""
        parts = [(self.spectrum, spectrum.unflatten(1, (-1, self.patch)))]
        if self.husid is not None:
            parts.append((self.husid, husid.unflatten(1, (-1, self.patch))))
        parts += [(embed, scalars[:, i, None, None]) for i, embed in enumerate(self.scalars)]
        tokens = torch.cat([embed(values) for embed, values in parts], dim=1)
        present = torch.cat([values[..., 0] != _ABSENT for _, values in parts], dim=1)
        # A ready-made additive mask spares the transformer a check that stalls a GPU.
        bias = torch.zeros_like(tokens[..., 0]).masked_fill(~present, -1e4)[:, None, None]
        mixed = self.transformer(inputs_embeds=tokens, attention_mask=bias).last_hidden_state
        return mixed, present
