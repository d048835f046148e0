"""Whitened waveforms across a gather, which a spectrogram then shapes.

One field of scattered waves travels with P and another with S. Near a station, part of both is
the stack of the earthquakes that it has recorded.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.source import SITE, path_lengths
from gm_pipelines.wavefield.draws import scattered_waves
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.models.phase_stacks import LEAD, strong_part
from gm_pipelines.wavefield.models.prior import Expectation


@dataclass(frozen=True)
class StationStacks:
    """One source's (stations, components, samples) stacks, and S less P at their `sites`."""

    sites: Array
    waveforms: Array
    s_delays: Array


def _delay(frequencies: Array, seconds: Array) -> Tensor:
    phases = torch.from_numpy(-2 * np.pi * seconds[..., None] * frequencies).float()
    return torch.complex(phases.cos(), phases.sin())


class Carriers:
    """What one source's realisations share at some receivers. `phase` is the stacks' config."""

    def __init__(
        self, axis: Axis, phase: Any, stacks: StationStacks, paths: Array, expected: Expectation
    ) -> None:
        self.sites, self.length, frequencies = paths[:, SITE], len(axis.times), axis.frequencies
        self.wavenumbers = 2 * np.pi * frequencies * phase.scatter_slowness
        # Unit variance in time is this much at each frequency.
        unit = self.length / np.sqrt(2 * len(frequencies))

        coherence = np.exp(
            -0.5 * (cdist(self.sites, stacks.sites)[..., None] * self.wavenumbers).clip(max=9) ** 2
        )
        weights = (
            coherence**2 * phase.repeatability / (coherence**2).sum(1, keepdims=True).clip(min=1)
        )
        self.fresh = torch.from_numpy(np.sqrt(1 - weights.sum(axis=1))).float()[:, None, None]
        sizes = strong_part(stacks.waveforms).std(axis=-1, keepdims=True).clip(min=1e-6)
        spectra = torch.fft.rfft(torch.from_numpy(stacks.waveforms / sizes), self.length)
        leads = LEAD * axis.step + np.c_[0 * stacks.s_delays, stacks.s_delays]
        from_arrival = (
            spectra[:, None, :, : len(frequencies)] * _delay(frequencies, -leads)[:, :, None]
        )
        roots = torch.from_numpy(np.sqrt(weights) / unit).to(torch.complex64)
        self.known = torch.einsum("nsf,sacf->nacf", roots, from_arrival)

        arrivals = np.c_[expected.p_times, expected.s_times]
        above = np.divide(frequencies, axis.band[0] or 1e-9) ** 4
        high_pass = torch.from_numpy(unit * above / np.hypot(1, above)).float()
        self.travel = (high_pass * _delay(frequencies, arrivals - axis.times[0]))[:, :, None]
        # The field that travels with S takes over before S, which may come early.
        progress = (axis.times - arrivals[:, :1]) / np.maximum(np.diff(arrivals), axis.step)
        share = fade((progress - phase.handover[0]) / (phase.handover[1] - phase.handover[0]))
        self.blend = torch.from_numpy(np.sqrt(np.stack([1 - share, share], 1))).float()[:, :, None]
        east, north = ((self.sites - paths[:, :2]) / path_lengths(paths)[:, None]).T
        self.radial = torch.from_numpy(phase.polarisation * np.c_[0 * east, north, east]).float()

    def draw(self, starts: int, components: int, rng: np.random.Generator) -> Tensor:
        """(starts, receivers, components, samples) waveforms."""
        shape = starts, *self.known.shape[1:3]
        waves = scattered_waves(self.sites, self.wavenumbers, shape, rng).movedim(1, 0)
        waves, radial = waves[..., :components, :], self.radial[:, :components, None]
        p_waves = waves[:, :, 0]
        waves[:, :, 0] = radial * p_waves[:, :, :1] + (1 - radial**2).sqrt() * p_waves
        spectra = (self.known[:, :, :components] + self.fresh * waves) * self.travel
        return (torch.fft.irfft(spectra, self.length) * self.blend).sum(dim=2)
