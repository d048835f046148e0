"""Starting phases for retrieval, from stacks of the training traces of neighbouring sources."""

from typing import Any

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config
from scipy.spatial.distance import cdist

from gm_pipelines.diffusion.fitted import FittedModel
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import MAGNITUDE, SITE
from gm_pipelines.physics.traces import correlations, cut
from gm_pipelines.wavefield.models.stft import stft

_KM_PER_UNIT = np.array([1, 1, 0.6, 0.2])  # east, north, depth and magnitude, by effect on phase
_MAX_LAG = 20  # samples
_STRONG = slice(100, 800)  # samples of a window, from just before P


def source_coordinates(paths: Array) -> Array:
    return paths[:, : MAGNITUDE + 1] * _KM_PER_UNIT


def best_fits(waveforms: Array, reference: Array) -> tuple[Array, Array]:
    """The lag at which each waveform is most like the reference or its negative, and how alike."""
    fits = correlations(waveforms[..., _STRONG], reference[..., _STRONG], _MAX_LAG)
    best = np.abs(fits).argmax(axis=-1, keepdims=True)
    return best[..., 0] - _MAX_LAG, np.take_along_axis(fits, best, axis=-1)[..., 0]


def _consensus(stacks: Array, distances: Array, config: Any) -> Array:
    """The mean of the nearest stacks, each shifted, signed and weighted to agree with the rest."""
    nearest = np.argsort(distances)[: config.neighbours]
    stacks, nearness = stacks[nearest], (1 + (distances[nearest] / config.source_km) ** 2) ** -1.5
    mean = stacks[0]
    for _ in range(2):
        lags, fits = best_fits(stacks, mean)
        weights = nearness * fits
        mean = weights @ cut(stacks, lags, stacks.shape[1]) / np.abs(weights).sum()
    return mean


class PhaseStacks(FittedModel):
    """Whitened waveforms, each the mean of three or more earthquakes at one station.

    A stack is strong where its traces agree in phase, so it leads only where it knows.
    """

    @register_to_config
    def __init__(
        self,
        num_stacks: int,
        num_paths: int,
        samples: int,
        source_km: float = 0.15,
        site_km: float = 0.35,
        nugget: float = 0.05,
        neighbours: int = 10,
    ) -> None:
        super().__init__()
        self.declare(paths=(num_stacks, 6), waveforms=(num_stacks, samples), stack_of=(num_paths,))

    def forward(self, paths: Array, without: Array | None = None) -> Array:
        """A waveform for each path of one source, which fades smoothly away from the stations.

        `without` indexes training paths, whose stacks are then passed over.
        """
        own, waveforms = self.array("paths"), self.array("waveforms")
        if without is not None:
            kept = ~np.isin(np.arange(len(own)), self.array("stack_of")[without])
            own, waveforms = own[kept], waveforms[kept]
        distances = cdist(source_coordinates(paths[:1]), source_coordinates(own))[0]
        sites, station = np.unique(own[:, SITE], axis=0, return_inverse=True)
        among, to_receivers = (
            np.exp(-cdist(sites, x, "sqeuclidean") / (2 * self.config.site_km**2))
            for x in (sites, paths[:, SITE])
        )
        weights = np.linalg.solve(among + self.config.nugget * np.eye(len(sites)), to_receivers)
        blend = np.zeros((len(paths), waveforms.shape[1]))
        for i in np.flatnonzero(np.abs(weights).max(axis=1) > 1e-5):
            rows = station.ravel() == i
            blend += weights[i, :, None] * _consensus(waveforms[rows], distances[rows], self.config)
        return blend.astype(np.float32)


def stack_amplitudes(stacked: Array) -> Array:
    """The structure that neighbouring earthquakes share, as the denoiser takes it."""
    return stft(torch.from_numpy(stacked)).abs().numpy()
