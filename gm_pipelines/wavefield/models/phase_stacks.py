"""What the training traces say of phase: stacks of similar ones, and how far likeness reaches."""

import numpy as np
from diffusers.configuration_utils import register_to_config
from scipy.spatial.distance import cdist

from gm_pipelines.diffusion.fitted import FittedModel
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import MAGNITUDE, SITE
from gm_pipelines.physics.traces import correlations, cut

# In hops: a stack's length, its time before P, its strong part, and the largest shift to align it.
LENGTH, LEAD, _STRONG, _MAX_LAG = 135, 12, (10, 80), 2
_KM_PER_UNIT = np.array([1, 1, 0.6, 0.2])  # east, north, depth and magnitude, by effect on phase


def source_coordinates(paths: Array) -> Array:
    return paths[:, : MAGNITUDE + 1] * _KM_PER_UNIT


def strong_part(stacks: Array) -> Array:
    hop = stacks.shape[-1] // LENGTH
    return stacks[..., _STRONG[0] * hop : _STRONG[1] * hop]


def best_fits(waveforms: Array, reference: Array) -> tuple[Array, Array]:
    """The lag at which each waveform is most like the reference or its negative, and how alike."""
    reach = _MAX_LAG * waveforms.shape[-1] // LENGTH
    fits = correlations(strong_part(waveforms), strong_part(reference), reach)
    best = np.abs(fits).argmax(axis=-1, keepdims=True)
    return best[..., 0] - reach, np.take_along_axis(fits, best, axis=-1)[..., 0]


class PhaseStacks(FittedModel):
    """Whitened waveforms, each the mean of three or more earthquakes at one station.

    `repeatability` is the share of a trace's power that neighbouring earthquakes have in common.
    Waves scatter with a deviation of `scatter_slowness` s/km, so coherence falls with distance
    over wavelength. `polarisation` ties P's radial motion to its vertical.
    """

    @register_to_config
    def __init__(
        self,
        num_stacks: int,
        num_paths: int,
        samples: int,
        components: int = 1,
        repeatability: float = 0.2,
        scatter_slowness: float = 0.5,
        polarisation: float = 0.0,
        source_km: float = 0.15,
        neighbours: int = 10,
        handover: tuple[float, float] = (0.4, 0.75),  # shares of the time from P to S
        rise: float = 0.4,  # frames over which the signal takes over from the noise
    ) -> None:
        super().__init__()
        self.declare(paths=(num_stacks, 6), stack_of=(num_paths,))
        self.declare(waveforms=(num_stacks, components * samples))

    def forward(self, path: Array) -> tuple[Array, Array]:
        """The paths from this one's source to the stations, and (stations, components, samples)."""
        own = self.array("paths")
        waveforms = self.array("waveforms").reshape(len(own), -1, self.config.samples)
        distances = cdist(source_coordinates(path[None]), source_coordinates(own))[0]
        sites, station = np.unique(own[:, SITE], axis=0, return_inverse=True)
        groups = (station.ravel() == i for i in range(len(sites)))
        stacks = np.array([self._consensus(waveforms[rows], distances[rows]) for rows in groups])
        return np.c_[np.tile(path[: MAGNITUDE + 1], (len(sites), 1)), sites], stacks

    def _consensus(self, stacks: Array, distances: Array) -> Array:
        """The mean of the nearest stacks, each shifted, signed and weighted to agree."""
        nearest = np.argsort(distances)[: self.config.neighbours]
        nearness = (1 + (distances[nearest] / self.config.source_km) ** 2) ** -1.5
        stacks = stacks[nearest]
        mean = stacks[0]
        for _ in range(2):
            lags, fits = best_fits(stacks[:, 0], mean[0])
            weights = nearness * fits
            aligned = cut(stacks, lags[:, None], stacks.shape[-1])
            mean = np.tensordot(weights / np.abs(weights).sum(), aligned, 1)
        return mean.astype(np.float32)
