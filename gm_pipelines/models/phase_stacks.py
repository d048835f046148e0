"""Starting phases for retrieval, from stacks of the training traces of neighbouring sources."""

from typing import Any

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config

from gm_pipelines.models.fitted import FittedModel
from gm_pipelines.models.stft import stft
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import HYPOCENTRE, MAGNITUDE, SITE

SOURCE_KM = 0.15
SITE_KM = 0.35
_KM_PER_MAGNITUDE = 0.2
POWER = 2.0


def source_coordinates(paths: Array) -> Array:
    """Hypocentre and magnitude, in km of equal effect on a waveform's phase."""
    return np.c_[paths[:, HYPOCENTRE], _KM_PER_MAGNITUDE * paths[:, MAGNITUDE]]


def similarity(paths: Array, others: Array) -> Array:
    """Weights of `others` for each path. They sum to 1 at a station, and fade away from it."""
    apart = source_coordinates(paths)[:, None] - source_coordinates(others)
    by_source = (1 + (apart**2).sum(axis=-1) / SOURCE_KM**2) ** -POWER
    sites, station = np.unique(others[:, SITE], axis=0, return_inverse=True)
    totals = by_source @ (station.ravel()[:, None] == np.arange(len(sites)))
    by_site = np.exp(-((paths[:, None, SITE] - sites) ** 2).sum(axis=-1) / (2 * SITE_KM**2))
    return by_source * (by_site / totals)[:, station.ravel()]


class PhaseStacks(FittedModel):
    """Whitened waveforms, each the mean of three or more earthquakes at one station.

    A stack is strong where its traces agree in phase, so it leads only where it knows.
    """

    @register_to_config
    def __init__(self, num_stacks: int, num_paths: int, samples: int) -> None:
        super().__init__()
        self.declare(paths=(num_stacks, 6), waveforms=(num_stacks, samples), stack_of=(num_paths,))

    def forward(self, paths: Array, without: Array | None = None) -> Array:
        """One waveform a path, continuous in the receiver's position.

        `without` indexes training paths, whose stacks are then passed over.
        """
        kept: Any = slice(None)
        if without is not None:
            kept = ~np.isin(np.arange(self.config.num_stacks), self.array("stack_of")[without])
        weights = similarity(paths, self.array("paths")[kept]).astype(np.float32)
        weights[weights < 1e-12] = 0  # denormal numbers would slow the product
        return weights @ self.array("waveforms")[kept]


def stack_amplitudes(stacked: Array) -> Array:
    """The fine structure that neighbouring earthquakes share, as the denoiser takes it."""
    return stft(torch.from_numpy(stacked)).abs().numpy()
