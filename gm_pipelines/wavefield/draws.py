"""Everything random in one realisation of a wavefield, as fields over the receivers.

The value at a receiver does not depend on which other receivers are asked for.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gm_pipelines.physics.arrays import Array
from gm_pipelines.wavefield.models.prior import Normals, WavefieldPrior

_WAVES = 48  # of a smooth field
_DIRECTIONS = 6  # of the scattered waves at each frequency


def random_field(sites: Array, length_km: float, size: int, rng: np.random.Generator) -> Array:
    """(sites, size) standard normal values, with correlation exp(-d² / 2 length²) over d km."""
    # Stratified wavenumbers and golden-angle directions make few waves fit the kernel well.
    order = np.arange(_WAVES)
    wavenumbers = np.sqrt(-2 * np.log(1 - (order + rng.random(_WAVES)) / _WAVES)) / length_km
    angles = 2 * np.pi * (order * (np.sqrt(5) - 1) / 2 + rng.random())
    phases = sites @ (wavenumbers * np.stack([np.cos(angles), np.sin(angles)]))
    waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(_WAVES)
    return waves.astype(np.float32) @ rng.standard_normal((2 * _WAVES, size), dtype=np.float32)


def scattered_waves(
    sites: Array, wavenumbers: Array, shape: tuple[int, ...], rng: np.random.Generator
) -> Tensor:
    """Complex (sites, *shape, frequencies) of unit power: plane waves from random directions.

    Over d km their coherence is exp(-(k d)² / 2), for each frequency's wavenumber k.
    """
    size = len(wavenumbers), _DIRECTIONS
    vectors = wavenumbers[:, None] * rng.standard_normal((2, *size))
    phases = torch.from_numpy(np.tensordot(sites, vectors, 1)).float()
    amplitudes = torch.from_numpy(rng.standard_normal((*shape, *size, 2), dtype=np.float32))
    waves = torch.complex(phases.cos(), phases.sin()) / (2 * _DIRECTIONS) ** 0.5
    return torch.einsum("nfj,...fj->n...f", waves, torch.view_as_complex(amplitudes))


@dataclass(frozen=True)
class Spreads:
    """Factors on the variety of peaks, of unknown sites, and of spectrograms; 1 is natural."""

    peak: float
    site: float
    shape: float


def draw(
    prior: WavefieldPrior, sites: Array, spreads: Spreads, rng: np.random.Generator
) -> tuple[Normals, Array]:
    """What the prior varies by, and the network's noise."""
    event = rng.standard_normal(1 + prior.num_modes)
    sizes = 1 + prior.num_scores, 2 + prior.num_scores, 1 + int(np.prod(prior.shape))
    local, regional, detail = (
        random_field(sites, km, size, rng)
        for km, size in zip(prior.correlation_km, sizes, strict=True)
    )
    normals = Normals(
        event=np.r_[spreads.peak * event[0], spreads.shape * event[1:]],
        site=spreads.site * np.stack([local, regional[:, 1:]]),
        path=spreads.peak * np.stack([detail[:, 0], regional[:, 0]]),
    )
    return normals, detail[:, 1:].reshape(len(sites), *prior.shape)
