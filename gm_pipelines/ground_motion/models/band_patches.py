"""Patches of the coefficient map, one row of them for each band, with weights of its own."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor, nn


class BandPatches(nn.Module):
    """Maps a sample to a grid of tokens, and tokens back to a gain and a residual for each element.

    Thin bands at low frequency get as many tokens as wide ones at high frequency, so the network
    spends its effort where structures respond. With `levels`, a patch includes its band's level.
    """

    def __init__(self, bands: Sequence[int], columns: int, width: int, levels: bool) -> None:
        super().__init__()
        self.columns, self.levels = columns, levels
        # Neighbouring bands of one height share a batched matrix product.
        self.runs = [(height, len(list(run))) for height, run in groupby(bands)]
        sizes = [(count, 2 * (height + levels) * columns) for height, count in self.runs]
        self.inward = nn.ParameterList(torch.randn(n, size, width) / size**0.5 for n, size in sizes)
        self.outward = nn.ParameterList(torch.zeros(n, 2 * width, size) for n, size in sizes)
        self.outward_bias = nn.ParameterList(torch.zeros(n, 1, size) for n, size in sizes)

    def embed(self, sample: Tensor) -> Tensor:
        """(batch, 1, rows, columns) to (batch, bands, patches, width)."""
        # The logarithm lets a network that adds estimate a variance that multiplies.
        both = torch.stack([sample[:, 0], torch.log(sample[:, 0] ** 2 + 0.05) / 2 + 0.4], dim=-1)
        both = both.reshape(*both.shape[:2], -1, 2 * self.columns)
        rows, counts = [h * n for h, n in self.runs], [n for _, n in self.runs]
        parts = both.split(rows + counts * self.levels, dim=1)
        tokens = []
        for i, ((height, count), weights) in enumerate(zip(self.runs, self.inward, strict=True)):
            patches = parts[i].unflatten(1, (count, height))
            if self.levels:
                patches = torch.cat([patches, parts[len(rows) + i][:, :, None]], dim=2)
            tokens.append(
                torch.einsum("bnti,niw->bntw", patches.transpose(2, 3).flatten(3), weights)
            )
        return torch.cat(tokens, dim=1)

    def unembed(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, bands, patches, 2 · width) to two tensors of the sample's shape."""
        rows, levels = [], []
        parts = tokens.split([count for _, count in self.runs], dim=1)
        for part, weights, bias in zip(parts, self.outward, self.outward_bias, strict=True):
            patches = torch.einsum("bntw,nwi->bnti", part, weights) + bias
            patches = patches.unflatten(3, (-1, 2 * self.columns)).transpose(2, 3)
            height = patches.shape[2] - self.levels
            rows.append(patches[:, :, :height].flatten(1, 2))
            levels.append(patches[:, :, height:].flatten(1, 2))
        both = torch.cat(rows + levels, dim=1)
        both = both.reshape(len(both), 1, both.shape[1], -1, 2)
        return both[..., 0], both[..., 1]
