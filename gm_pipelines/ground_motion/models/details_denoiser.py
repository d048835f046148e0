"""The network that draws a record's details: a perceptron over rows that see one another."""

import torch
from torch import Tensor, nn

from gm_pipelines.diffusion.denoiser import Context, Denoiser


class DetailsDenoiser(Denoiser):
    """EDM's F for samples (batch, rows, size) of unit variance. Untrained, it draws white noise.

    The first row belongs to the record and each other to a component. Components share their
    weights, so singles, pairs and triplets all teach the same network.
    """

    def __init__(self, size: int, features: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.inward = nn.ModuleList(nn.Linear(size, width) for _ in range(2))
        self.outward = nn.ModuleList(nn.Linear(width, 3 * size) for _ in range(2))
        self.features = nn.Sequential(
            nn.Linear(features, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.noise = nn.Sequential(nn.Linear(2, width), nn.SiLU(), nn.Linear(width, 2 * width))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Linear(3 * width, 2 * width),
                nn.SiLU(),
                nn.Dropout(dropout),
                nn.Linear(2 * width, width),
            )
            for _ in range(layers)
        )
        for parameter in self.outward.parameters():
            nn.init.zeros_(parameter)

    def encode(self, features: Tensor, known: Tensor, free: Tensor, salience: Tensor) -> Context:
        """`free` marks what is to be drawn, and `known` holds what is given in its place."""
        present = free.amax(dim=2, keepdim=True)[:, 1:]
        start = self.features(features) + _by_kind(self.inward, known * salience)
        return {"start": start, "free": free, "salience": salience, "present": present}

    def denoise(self, sample: Tensor, timestep: Tensor, context: Context) -> Tensor:
        sigma = torch.exp(4 * timestep.to(sample)).reshape(-1, 1, 1)
        angle = torch.atan(sigma)
        sine, cosine = angle.sin(), angle.cos()
        sample, present = sample * context["free"], context["present"]
        count = present.sum(dim=1, keepdim=True)
        scale, shift = self.noise(torch.cat([sine, cosine], dim=2)).chunk(2, dim=2)
        # What the sample would say of the data, were that Gaussian.
        guess = cosine * sample
        state = context["start"] + _by_kind(self.inward, guess * context["salience"])
        for block in self.blocks:
            own = nn.functional.layer_norm(state, state.shape[2:]) * (1 + scale) + shift
            components = (own[:, 1:] * present).sum(dim=1, keepdim=True) / count
            state = state + block(
                torch.cat(torch.broadcast_tensors(own, own[:, :1], components), 2)
            )
        state = nn.functional.layer_norm(state, state.shape[2:])
        mean, own_gain, others_gain = _by_kind(self.outward, state).chunk(3, dim=2)
        others = (guess[:, 1:].sum(dim=1, keepdim=True) - guess[:, 1:]) / (count - 1).clamp(min=1)
        others = nn.functional.pad(others, (0, 0, 1, 0))
        return sine * (mean + own_gain * guess + others_gain * others) * context["free"]


def _by_kind(layers: nn.ModuleList, rows: Tensor) -> Tensor:
    return torch.cat([layers[0](rows[:, :1]), layers[1](rows[:, 1:])], dim=1)
