"""Waveforms for any source and receivers of a local network."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from math import ceil

import numpy as np
from diffusers import SchedulerMixin
from numpy.typing import ArrayLike
from torch import Tensor

from gm_pipelines import limits
from gm_pipelines.diffusion.base import BasePipeline, StepCallback
from gm_pipelines.diffusion.sampling import Generators, checked_latents, unthreaded_libraries
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import checked_positions
from gm_pipelines.physics.source import FASTEST_P, SITE, Source, path_lengths
from gm_pipelines.physics.threads import map_on_cores
from gm_pipelines.wavefield import synthesis
from gm_pipelines.wavefield.block import Block, Settings
from gm_pipelines.wavefield.carriers import StationStacks
from gm_pipelines.wavefield.draws import Spreads
from gm_pipelines.wavefield.models.denoiser import SpectrogramDenoiser
from gm_pipelines.wavefield.models.phase_stacks import PhaseStacks
from gm_pipelines.wavefield.models.prior import WavefieldPrior
from gm_pipelines.wavefield.output import WavefieldOutput, receiver_names
from gm_pipelines.wavefield.realisations import Realisation, realisations_of

SPECTROGRAMS = ("network", "path", "mean")

# Traces made at once. A larger block needs less of Python's lock, but a job should have a few.
_BLOCK, _FEWEST_BLOCKS = (64, 128), 4
_TASK = 320  # traces at the same receivers that one thread makes in a row
_FEWEST_FOR_FORKS = 2000  # traces
_LAST_FRAMES = 5  # P must come this long before the end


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

    def __call__(
        self,
        source: Source | Sequence[Source],
        receivers: ArrayLike,
        *,
        num_realisations: int | None = None,
        components: int = 1,
        names: Sequence[str] | None = None,
        extrapolate: bool = False,
        median: bool = False,
        peak_spread: float = 1.0,
        site_spread: float = 1.0,
        temperature: float = 1.0,
        spectrogram: str = "network",
        phase_retrieval: str = "prm",
        num_inference_steps: int | None = None,
        generator: Generators = None,
        latents: Tensor | None = None,
        callback_on_step_end: StepCallback | None = None,
        return_dict: bool = True,
    ) -> WavefieldOutput | tuple:
        """The motion at (latitude, longitude) `receivers`, as one coherent gather.

        `num_realisations`, or a list of sources, adds a first axis, and `components=3` an axis of
        Z, N and E before the samples. Realisations vary as real earthquakes do. `peak_spread`,
        `site_spread` and `temperature` scale how much of that is in the peaks, at unknown sites
        and in the spectrograms; `median` turns all three off. `spectrogram` may be "path" or
        "mean" to do without the network, using the prior's or the mean of all paths.
        `latents` replace the network's noise: (realisations, receivers, *prior.shape).
        """
        prior, axis = self.prior, self.prior.axis
        positions = checked_positions(receivers)
        wanted = realisations_of(source, num_realisations, generator)
        size, codes = (len(wanted), len(positions)), receiver_names(len(positions), names)
        if components not in (1, prior.shape[0]):
            known = "1 or 3" if prior.shape[0] == 3 else "1: this model was trained on verticals"
            raise ValueError(f"`components` must be {known}, not {components}.")
        most = limits.MAX_OUTPUT_SAMPLES // (components * axis.samples)
        limits.count("Receivers times realisations", size[0] * size[1], most)
        for each in dict.fromkeys(each.source for each in wanted):
            prior.covered.check(each, positions, extrapolate)
        noise = None if latents is None else checked_latents(latents, (*size, *prior.shape))
        spreads = {
            "peak_spread": peak_spread,
            "site_spread": site_spread,
            "temperature": temperature,
        }
        factors = (
            limits.within(f"`{name}`", x, (0, 3)) * (not median) for name, x in spreads.items()
        )
        steps = (
            self.denoiser.config.inference_steps
            if num_inference_steps is None
            else num_inference_steps
        )
        step_noise = generator[0] if isinstance(generator, Sequence) else generator
        settings = Settings(
            components,
            _one_of("spectrogram", spectrogram, SPECTROGRAMS),
            _one_of("phase_retrieval", phase_retrieval, synthesis.METHODS),
            Spreads(*factors),
            lambda x, conditions: self.sample(
                x, conditions, steps, step_noise, callback_on_step_end
            ),
            self.device,
        )
        # Blocks depend on each other if they share a start, or a scheduler's state or noise.
        in_turn = not prior.follows_p or callback_on_step_end or adds_noise(self.scheduler)
        with unthreaded_libraries():
            waveforms, arrivals = self._generate(wanted, positions, noise, settings, bool(in_turn))

        waveforms = waveforms[:, :, 0] if components == 1 else waveforms
        if isinstance(source, Source):
            waveforms, arrivals = (
                waveforms[0] if num_realisations is None else waveforms,
                arrivals[:, 0],
            )
        else:
            source = [each.source for each in wanted]
        output = WavefieldOutput(
            waveforms,
            axis.dt,
            axis.start,
            prior.config.units,
            source,
            positions,
            codes,
            *arrivals,
            components,
            axis.band,
        )
        return output if return_dict else output.to_tuple()

    def _station_stacks(self, paths: Array) -> StationStacks:
        """For the source of these paths, whose P waves must all come inside the window."""
        prior, farthest = self.prior, paths[[path_lengths(paths).argmax()]]
        to_stations, stacks = self.stacks(farthest[0])
        expected = prior.expect(np.vstack([to_stations, farthest]))
        km, axis = path_lengths(farthest).item(), prior.axis
        if (
            p_time := max(expected.p_times[-1], km / FASTEST_P)
        ) > axis.end - _LAST_FRAMES * axis.step:
            raise ValueError(
                f"P takes {p_time:.1f} s to the receiver {km:.1f} km from the source, but this "
                f"model's traces end {axis.end:g} s after the origin."
            )
        return StationStacks(
            to_stations[:, SITE], stacks, (expected.s_times - expected.p_times)[:-1]
        )

    def _generate(
        self,
        wanted: list[Realisation],
        positions: Array,
        latents: Array | None,
        settings: Settings,
        in_turn: bool,
    ) -> tuple[Array, Array]:
        """(realisations, receivers, components, samples), and P and S times for the first two."""
        prior, size = self.prior, (len(wanted), len(positions))
        waveforms = np.empty((*size, settings.components, prior.axis.samples), np.float32)
        arrivals = np.full((2, *size), np.nan)
        paths = {r.source: r.source.paths(positions, prior.covered.centre) for r in wanted}
        stacks = {source: self._station_stacks(each) for source, each in paths.items()}
        at_once = int(np.clip(ceil(size[0] * size[1] / _FEWEST_BLOCKS), *_BLOCK))
        together, chosen = max(1, at_once // len(positions)), dict[int, Tensor]()
        in_a_row = together * (_TASK // at_once)
        runs = groupby(range(len(wanted)), lambda i: (wanted[i].source, i // in_a_row))
        even = ceil(len(positions) / ceil(len(positions) / at_once))  # so that threads end together
        tasks = [
            (source, numbers, slice(first, first + even))
            for source, numbers in [(source, list(run)) for (source, _), run in runs]
            for first in range(0, len(positions), even)
        ]

        def make(task: tuple[Source, list[int], slice]) -> tuple[Array, Array]:
            source, numbers, some = task
            block = Block(prior, self.stacks.config, stacks[source], paths[source][some], settings)
            made = []
            for i in range(0, len(numbers), together):
                rows = numbers[i : i + together]
                given = None if latents is None else latents[rows, some]
                rngs = [wanted[row].rng() for row in rows]
                traces, chosen[rows[0]] = block.make(rngs, given, chosen.get(rows[0]))
                made.append(traces.astype(np.float32))
            return np.concatenate(made), np.array([block.expected.p_times, block.expected.s_times])

        many = size[0] * size[1] >= _FEWEST_FOR_FORKS and settings.device.type == "cpu"
        spread = map if in_turn else partial(map_on_cores, forks=many)
        with self.progress_bar(total=size[0] * size[1]) as bar:
            for (_, numbers, some), (made, times) in zip(tasks, spread(make, tasks), strict=True):
                waveforms[numbers, some] = made
                if prior.follows_p:
                    arrivals[:, numbers, some] = times[:, None]
                bar.update(made.shape[0] * made.shape[1])
        return waveforms, arrivals


def adds_noise(scheduler: SchedulerMixin) -> bool:
    """Whether its steps may draw random numbers; EDM's deterministic solvers draw none."""
    solver = scheduler.config.get("algorithm_type", "")
    return not hasattr(scheduler, "precondition_outputs") or solver.startswith("sde")


def _one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"`{name}` must be {' or '.join(choices)}, not {value!r}.")
    return value
