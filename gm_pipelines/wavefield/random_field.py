"""Gaussian random fields over receiver position, from random Fourier features."""

import numpy as np

from gm_pipelines.physics.arrays import Array

_WAVES = 96


class RandomField:
    """`size` independent standard normal fields with correlation exp(-d² / 2 length²).

    The value at a site does not depend on which other sites are asked for.
    """

    def __init__(self, length_km: float, size: int, rng: np.random.Generator) -> None:
        # Stratified wavenumbers and golden-angle directions make few waves fit the kernel well.
        order = np.arange(_WAVES)
        wavenumbers = np.sqrt(-2 * np.log(1 - (order + rng.random(_WAVES)) / _WAVES)) / length_km
        angles = 2 * np.pi * (order * (np.sqrt(5) - 1) / 2 + rng.random())
        self.wavevectors = wavenumbers * np.stack([np.cos(angles), np.sin(angles)])
        self.coefficients = rng.standard_normal((2 * _WAVES, size), dtype=np.float32)

    def __call__(self, sites: Array) -> Array:
        """(sites, size) values at (east, north) positions in km."""
        phases = sites @ self.wavevectors
        waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(_WAVES)
        return waves.astype(np.float32) @ self.coefficients
