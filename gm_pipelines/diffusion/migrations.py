"""Bringing the tensors of earlier checkpoint formats up to today's."""

import numpy as np
import torch
from torch import Tensor

from gm_pipelines.physics.arrays import Array

# Format 2's further hyperparameters of a `PathRegression`, at values that change no prediction.
_NO_VARIANCE = 1e-30
_NEUTRAL = (*[_NO_VARIANCE] * 4, 1.0, 6.0, 0.3, 0.3, 0.2)


def _bits(values: Array) -> Tensor:
    return torch.from_numpy(values.astype(np.float32).view(np.int32))


def upgraded(tensors: dict[str, Tensor], version: int) -> dict[str, Tensor]:
    """A component's tensors as `FORMAT_VERSION` has them."""
    if version > 1:
        return tensors
    tensors = dict(tensors)
    for name in [name for name in tensors if name.endswith(".log_hyperparameters")]:
        owner = name.removesuffix("log_hyperparameters")
        tensors[name] = torch.cat([tensors[name], _bits(np.log(_NEUTRAL))])
        tensors[f"{owner}inflation"] = _bits(np.ones((2, len(tensors.get(f"{owner}weights", ())))))
    return tensors
