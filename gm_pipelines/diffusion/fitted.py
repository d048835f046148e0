"""What the fitted, NumPy-side parts of a pipeline share."""

import numpy as np
import torch

from gm_pipelines.diffusion.components import Component
from gm_pipelines.physics.arrays import Array


class FittedModel(Component):
    """Named arrays that are saved as safetensors and read as NumPy.

    They are stored as the bits of float32 in integer buffers, which a pipeline's `.to(dtype)`
    leaves alone: half precision would spoil the regressions.
    """

    def declare(self, **shapes: tuple[int, ...]) -> None:
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.int32))

    def store(self, **arrays: Array) -> None:
        for name, values in arrays.items():
            self.get_buffer(name).copy_(bits(values))

    def array(self, name: str) -> Array:
        return np.asarray(self._buffers[name].cpu()).view(np.float32)


def bits(values: Array) -> torch.Tensor:
    """An array as a `FittedModel` stores it."""
    return torch.from_numpy(np.array(values, np.float32, order="C").view(np.int32))


def ridge(features: Array, targets: Array, penalty: float) -> Array:
    """Weights, with the intercept last, that `predict` takes. `penalty` is per example."""
    mean = features.mean(axis=0)
    centred = features - mean
    normal = centred.T @ centred + penalty * len(features) * np.eye(features.shape[1])
    weights = np.linalg.solve(normal, centred.T @ targets)
    return np.concatenate([weights, (targets.mean(axis=0) - mean @ weights)[None]])


def predict(weights: Array, features: Array) -> Array:
    return features @ weights[:-1] + weights[-1]
