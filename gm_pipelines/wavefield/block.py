"""Making some realisations of one source at some receivers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.source import SITE
from gm_pipelines.physics.traces import causal_filter
from gm_pipelines.wavefield import synthesis
from gm_pipelines.wavefield.carriers import Carriers, StationStacks
from gm_pipelines.wavefield.draws import Spreads, draw
from gm_pipelines.wavefield.models import phase_retrieval as retrieval
from gm_pipelines.wavefield.models.prior import Expectation, WavefieldPrior

_STARTS = 3  # of phase retrieval, where the amplitudes do not come from a start


@dataclass(frozen=True)
class Settings:
    """`sample` turns the network's noise and conditions into its output."""

    components: int
    spectrogram: str
    phase_retrieval: str
    spreads: Spreads
    sample: Callable[[Tensor, dict[str, Array]], Tensor]
    device: torch.device


class Block:
    """What every realisation shares at the receivers of these paths."""

    def __init__(
        self,
        prior: WavefieldPrior,
        phase: Any,
        stacks: StationStacks,
        paths: Array,
        settings: Settings,
    ) -> None:
        self.prior, self.paths, self.settings = prior, paths, settings
        self.expected = expected = prior.expect(paths)
        self.carriers = Carriers(prior.axis, phase, stacks, paths, expected)
        self.weights = [self._placed(each) for each in prior.weights(expected)]
        gate = fade((prior.axis.times - expected.p_times[:, None]) / (phase.rise * prior.axis.step))
        self.gate = self._placed(gate if prior.follows_p else np.ones_like(gate))[:, None]

    def _placed(self, values: Array | Tensor) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.settings.device)

    def _spectrograms(self, varied: Sequence[Expectation], latents: Array) -> Array:
        prior, settings = self.prior, self.settings
        cells = np.concatenate([each.spectrograms for each in varied])
        if settings.spectrogram == "mean":
            return np.tile(prior.cells("mean"), (len(cells), 1, 1, 1))
        if settings.spectrogram == "path" or not settings.spreads.shape:
            return cells
        conditions = {"path": np.tile(self.paths, (len(varied), 1)), "expected": cells}
        sample = settings.sample(torch.from_numpy(latents), conditions).cpu().numpy()
        return cells + settings.spreads.shape * prior.departure(sample)

    @torch.no_grad()
    def make(
        self, rngs: Sequence[np.random.Generator], latents: Array | None, chosen: Tensor | None
    ) -> tuple[Array, Tensor]:
        """(realisations, receivers, components, samples), and the start that each took.

        `chosen` holds the starts that other receivers of these realisations have taken.
        """
        prior, settings, axis = self.prior, self.settings, self.prior.axis
        normals, noise = zip(
            *(draw(prior, self.paths[:, SITE], settings.spreads, rng) for rng in rngs), strict=True
        )
        varied = [prior.vary(self.expected, self.paths, each) for each in normals]
        cells = self._spectrograms(varied, np.concatenate(noise if latents is None else latents))
        cells = cells[:, : settings.components].reshape(
            len(rngs), len(self.paths), -1, *prior.shape[1:]
        )
        target = synthesis.Target(self._placed(cells), *self.weights)
        starts = 1 if prior.follows_p else _STARTS
        drawn = [self.carriers.draw(starts, settings.components, rng) for rng in rngs]
        carriers = self._placed(torch.stack(drawn, dim=1))
        if prior.follows_p:
            shaped, domain = synthesis.shape_carriers(
                carriers[0], target, self.gate, axis.stft, prior.fitting_rounds
            )
            amplitudes, spectra, quick = retrieval.size(shaped), shaped[None], retrieval.POLISH
        else:
            spectra, domain = axis.stft(carriers), retrieval.Domain(axis.stft)
            amplitudes, quick = target.gains(target.cells), retrieval.GENTLE
            if chosen is not None:
                spectra = spectra[chosen, torch.arange(len(chosen))][None]
        padded, best = synthesis.retrieve(
            amplitudes, spectra, domain, settings.phase_retrieval, quick
        )

        waveforms, gains = padded.cpu().numpy(), 10 ** np.array([each.log_peaks for each in varied])
        if low := axis.band[0]:  # shaping spreads some power below the band
            waveforms = causal_filter(waveforms, axis.dt, low / np.sqrt(2))
        if prior.follows_p:
            gains /= axis.peaks(waveforms[:, :, 0])
        return axis.delivered(waveforms) * gains[
            ..., None, None
        ], best if chosen is None else chosen
