"""Waveforms for any source and receivers of a local network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from diffusers import SchedulerMixin
from numpy.typing import ArrayLike
from scipy import ndimage
from torch import Tensor

from gm_pipelines import limits
from gm_pipelines.diffusion.base import BasePipeline, StepCallback
from gm_pipelines.diffusion.sampling import Generators, checked_latents
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import checked_positions
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.source import SITE, Source
from gm_pipelines.physics.traces import cut
from gm_pipelines.wavefield.draws import Draws, coloured, scaled_to_peaks, scatter
from gm_pipelines.wavefield.models import phase_retrieval as retrieval
from gm_pipelines.wavefield.models.denoiser import SpectrogramDenoiser
from gm_pipelines.wavefield.models.phase_stacks import PhaseStacks, stack_amplitudes
from gm_pipelines.wavefield.models.prior import LEAD, Expectation, WavefieldPrior
from gm_pipelines.wavefield.models.stft import BINS, DT
from gm_pipelines.wavefield.models.texture import log_texture
from gm_pipelines.wavefield.output import WavefieldOutput, receiver_names
from gm_pipelines.wavefield.realisations import Realisation, realisations_of

START, SAMPLES = -1.5, 1350  # the delivered time axis, to 12 s after the origin
SPECTROGRAMS = ("network", "path", "mean")
RETRIEVALS = ("prm", "prm-thorough", "griffin-lim")

_BLOCK = 64  # traces made at once
_RAGGED = 30  # samples at the end, where too few windows overlap for the inverse STFT
_QUIET_FRAMES = 3  # these end before P


@dataclass(frozen=True)
class _Settings:
    spectrogram: str
    phase_retrieval: str
    steps: int
    temperature: float
    peak_spread: float
    site_spread: float
    generator: torch.Generator | None  # for a scheduler that adds noise
    callback: StepCallback | None


class WavefieldPipeline(BasePipeline):
    """A fitted prior, diffusion of the spectrogram's residual, then phase retrieval."""

    def __init__(
        self,
        denoiser: SpectrogramDenoiser,
        scheduler: SchedulerMixin,
        prior: WavefieldPrior,
        stacks: PhaseStacks,
    ) -> None:
        super().__init__()
        self.register_modules(denoiser=denoiser, scheduler=scheduler, prior=prior, stacks=stacks)

    @torch.no_grad()
    def __call__(
        self,
        source: Source | Sequence[Source],
        receivers: ArrayLike,
        *,
        num_realisations: int | None = None,
        names: Sequence[str] | None = None,
        extrapolate: bool = False,
        spectrogram: str = "network",
        phase_retrieval: str = "prm",
        temperature: float | None = None,
        peak_spread: float = 1.0,
        site_spread: float = 0.0,
        num_inference_steps: int | None = None,
        generator: Generators = None,
        latents: Tensor | None = None,
        callback_on_step_end: StepCallback | None = None,
        return_dict: bool = True,
    ) -> WavefieldOutput | tuple:
        """The vertical motion at (latitude, longitude) `receivers`, as one coherent gather.

        `num_realisations`, or a list of sources, adds a first axis.
        `temperature` scales how far each departs from the
        path's expected spectrogram and phase; 1 is all the way. `spectrogram` may be "path" or
        "mean" to do without the network, using that expectation or the mean of all paths.
        `peak_spread` scales the scatter of the peaks; 0 gives each receiver its median.
        `site_spread=1` also draws the unknown amplification of sites away from the stations.
        `latents` replace the network's noise: (realisations, receivers, 1, bins, frames).
        """
        positions, wanted = (
            checked_positions(receivers),
            realisations_of(source, num_realisations, generator),
        )
        size = len(wanted), len(positions)
        limits.count(
            "Receivers times realisations", size[0] * size[1], limits.MAX_OUTPUT_SAMPLES // SAMPLES
        )
        codes = receiver_names(len(positions), names)
        for each in dict.fromkeys(each.source for each in wanted):
            self.prior.covered.check(each, positions, extrapolate)
        noise = (
            None
            if latents is None
            else checked_latents(latents, (*size, 1, BINS, self.prior.config.frames))
        )
        config = self.denoiser.config
        heat = config.get("temperature", 1.0) if temperature is None else temperature
        settings = _Settings(
            _one_of("spectrogram", spectrogram, SPECTROGRAMS),
            _one_of("phase_retrieval", phase_retrieval, RETRIEVALS),
            config.inference_steps if num_inference_steps is None else num_inference_steps,
            limits.within("`temperature`", heat, (0, 2)),
            limits.within("`peak_spread`", peak_spread, (0, 3)),
            limits.within("`site_spread`", site_spread, (0, 3)),
            generator[0] if isinstance(generator, Sequence) else generator,
            callback_on_step_end,
        )

        waveforms, p_times = np.empty((*size, SAMPLES), np.float32), np.full(size, np.nan)
        with self.progress_bar(total=p_times.size) as bar:
            for where, block, anchors in self._blocks(wanted, positions, noise, settings):
                waveforms[where] = block
                if self.prior.follows_p:
                    p_times[where] = anchors
                bar.update(block.shape[0] * block.shape[1])
        if isinstance(source, Source):
            waveforms, p_times = waveforms[0] if num_realisations is None else waveforms, p_times[0]
        else:
            source = [each.source for each in wanted]
        units = self.prior.config.units
        output = WavefieldOutput(waveforms, DT, START, units, source, positions, codes, p_times)
        return output if return_dict else output.to_tuple()

    def _blocks(
        self,
        wanted: list[Realisation],
        positions: Array,
        latents: Array | None,
        settings: _Settings,
    ) -> Iterator[tuple[tuple[slice, slice], Array, Array]]:
        """Blocks of (realisations, receivers, samples), with their place and their anchors."""
        together = min(max(1, _BLOCK // len(positions)), 16)
        groups = groupby(range(len(wanted)), lambda i: (wanted[i].source, i // together))
        for (source, _), members in groups:
            numbers, paths = list(members), source.paths(positions, self.prior.covered.centre)
            draws = [Draws(self.prior, SAMPLES, wanted[i].rng()) for i in numbers]
            chosen = None  # the start that the first receivers pick serves all the others
            for i in range(0, len(paths), _BLOCK):
                where = slice(numbers[0], numbers[-1] + 1), slice(i, i + _BLOCK)
                given = None if latents is None else np.concatenate(latents[where])
                block, anchors, chosen = self._block(
                    paths[where[1]], draws, given, chosen, settings
                )
                yield where, block, anchors

    def _block(
        self,
        paths: Array,
        draws: list[Draws],
        given: Array | None,
        chosen: Tensor | None,
        settings: _Settings,
    ) -> tuple[Array, Array, Tensor | None]:
        prior, shape = self.prior, (len(draws), len(paths))
        normals = zip(*(each.at(paths[:, SITE]) for each in draws), strict=True)
        event, site, latent, start_noise, ambient = map(np.concatenate, normals)
        latent = latent if given is None else given
        repeat = np.tile(np.arange(len(paths)), len(draws))

        expected = Expectation(*(x[repeat] for x in vars(prior.expect(paths)).values()))
        if prior.follows_p:
            spreads = settings.peak_spread, settings.site_spread
            whole, strong_part = scatter(prior, paths[repeat], event, site, *spreads)
            expected = prior.with_peaks(expected, expected.log_peaks + whole)
        means = expected.spectrograms
        if settings.spectrogram == "mean":
            means = np.broadcast_to(prior.array("mean"), means.shape)
        stacked = self.stacks(paths)[repeat]
        heat = settings.temperature if prior.follows_p else 0.0
        loudness = max(self.prior.config.shaping["hot_start"] * heat, retrieval.START_NOISE)
        starts = retrieval.starts_from(_tensor(stacked[:, None]), _tensor(start_noise), loudness)
        broad, fine = self._residuals(latent, paths[repeat], means, stacked, settings)
        if prior.follows_p:
            fine = log_texture(starts[:, 0].numpy()) - self.prior.config.shaping["flatness"]
        amplitudes = 10 ** (means + settings.temperature * broad + fine)

        noise = coloured(ambient, means[..., :_QUIET_FRAMES].mean(axis=-1))
        onset = self._onset(_tensor(noise[:, SAMPLES:]).unflatten(0, shape))
        windowed, chosen = self._retrieve(
            _tensor(amplitudes).unflatten(0, shape),
            starts.unflatten(0, shape).movedim(2, 0),
            onset,
            chosen,
            settings.phase_retrieval,
        )

        traces = np.hstack([noise[:, :SAMPLES], windowed.flatten(0, 1)[:, :-_RAGGED].numpy()])
        if prior.follows_p:
            traces = scaled_to_peaks(traces, SAMPLES, means, strong_part, prior)
        offsets = SAMPLES + (START + LEAD - expected.anchors) / DT
        traces = cut(traces, offsets.clip(min=0), SAMPLES) * 10 ** expected.log_peaks[:, None]
        return traces.reshape(*shape, SAMPLES), expected.anchors[: len(paths)], chosen

    def _residuals(
        self, latent: Array, paths: Array, means: Array, stacked: Array, settings: _Settings
    ) -> tuple[Array, Array]:
        """The broad and the fine part of the network's departure from the expected spectrograms."""
        if settings.spectrogram != "network":
            return np.zeros_like(means), np.zeros_like(means)
        conditions = {"path": paths, "expected": means, "stacked": stack_amplitudes(stacked)}
        sample = self.sample(
            _tensor(latent), conditions, settings.steps, settings.generator, settings.callback
        )
        # No recording lies six deviations out, but a barely trained network's samples overflow.
        residuals = self.prior.array("scale") * sample[:, 0].clamp(-6, 6).cpu().numpy()
        broad = ndimage.gaussian_filter(residuals, (0, *self.prior.config.shaping["broad"]))
        return broad, residuals - broad

    def _onset(self, noise: Tensor) -> retrieval.Onset:
        times = np.arange(noise.shape[-1]) * DT - LEAD
        gate = (
            fade(times / self.prior.config.shaping["rise"])
            if self.prior.follows_p
            else np.ones_like(times)
        )
        return retrieval.Onset(_tensor(gate), noise)

    def _retrieve(
        self,
        amplitudes: Tensor,
        starts: Tensor,
        onset: retrieval.Onset,
        chosen: Tensor | None,
        method: str,
    ) -> tuple[Tensor, Tensor | None]:
        if method == "griffin-lim":
            return retrieval.griffin_lim(amplitudes, starts[0], onset=onset), None
        if chosen is not None:
            starts = starts[chosen, torch.arange(len(chosen))][None]
        quick = retrieval.POLISH if self.prior.follows_p else retrieval.GENTLE
        effort = quick if method == "prm" else retrieval.THOROUGH
        waveforms, best = retrieval.retrieve_phase(amplitudes, starts, effort, onset)
        return waveforms, best if chosen is None else chosen


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32))


def _one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"`{name}` must be {' or '.join(choices)}, not {value!r}.")
    return value
