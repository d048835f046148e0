"""Accelerograms that match a response spectrum and an energy history."""

import warnings
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from diffusers import SchedulerMixin

from gm_pipelines import limits
from gm_pipelines.diffusion.base import BasePipeline, StepCallback
from gm_pipelines.diffusion.sampling import (
    Generators,
    checked_latents,
    seeds_for,
    unthreaded_libraries,
)
from gm_pipelines.ground_motion import sampling
from gm_pipelines.ground_motion.arias import check_arias, duration_for_arias
from gm_pipelines.ground_motion.models.denoiser import PacketDenoiser
from gm_pipelines.ground_motion.models.details import DetailsModel
from gm_pipelines.ground_motion.models.representations import WhitenedPacket
from gm_pipelines.ground_motion.models.standardized import PredictedPacket, StandardizedPacket
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.ground_motion.output import GroundMotionOutput, stack_padded
from gm_pipelines.ground_motion.plan import Plan, at_model_periods, plan_record, plausible_duration
from gm_pipelines.ground_motion.pulses import with_pulse
from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.block import Block, blocks_of, motion_of
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arias_intensity
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.threads import map_in_forks, side_by_side
from gm_pipelines.targets.feasibility import check_batch
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Target
from gm_pipelines.targets.variation import record_targets

Asked = Spectrum | Sequence[Spectrum | Sequence[Spectrum]] | SuiteRequest | None

_PROBE_RECORDS = 9


class GroundMotionPipeline(BasePipeline):
    """Diffusion in the wavelet packet gives a realistic record; matching then makes it exact."""

    denoiser: PacketDenoiser
    representation: WhitenedPacket | PredictedPacket | StandardizedPacket
    statistics: RecordingStatistics
    details: DetailsModel | None
    _optional_components = ["details"]  # noqa: RUF012

    def __init__(
        self,
        denoiser: PacketDenoiser,
        scheduler: SchedulerMixin,
        representation: WhitenedPacket | PredictedPacket | StandardizedPacket,
        statistics: RecordingStatistics,
        details: DetailsModel | None = None,
    ) -> None:
        super().__init__()
        self.register_modules(
            denoiser=denoiser,
            scheduler=scheduler,
            representation=representation,
            statistics=statistics,
            details=details,
        )

    def __call__(
        self, spectrum: Asked = None, *, return_dict: bool = True, **arguments: Any
    ) -> Any:
        """Make records for a spectrum. One that misses tolerance is flagged, with a warning.

        The keywords are those of `stream`, and the fields of `SuiteRequest`, such as
        `significant_duration`, `num_records`, `components` and `like`. It returns a
        `GroundMotionOutput`, or its fields as a tuple.
        """
        blocks = self.stream(spectrum, **arguments, max_samples=limits.MAX_OUTPUT_SAMPLES)
        output = GroundMotionOutput.join(list(blocks))
        if output.match and (missed := np.flatnonzero(~output.converged)).size:
            warnings.warn(
                f"{missed.size} of {len(output.lengths)} records missed their target and have "
                f"converged=False. In record {missed[0]}: {output.misses(missed[0])[0]}.",
                stacklevel=2,
            )
        return output if return_dict else output.to_tuple()

    def stream(
        self,
        spectrum: Asked = None,
        *,
        generator: Generators = None,
        latents: torch.Tensor | None = None,
        callback_on_step_end: StepCallback | None = None,
        use_network: bool = True,
        max_samples: float = np.inf,
        **conditions: Any,
    ) -> Iterator[GroundMotionOutput]:
        """The records of a call, block by block, in flat memory.

        Args:
            spectrum: The target, or a whole request. A list here, or in a condition, is a batch.
            generator: One for the call, or one for each record.
            latents: The noise of each record's first draw.
            use_network: False leaves the U-Net out, as a baseline. The details are still drawn.
        """
        if isinstance(spectrum, SuiteRequest):
            requests = [spectrum.changed(**conditions) if conditions else spectrum]
        else:
            requests = SuiteRequest.batch(spectrum=spectrum, **conditions)
        first, dt = requests[0], check_batch(requests, max_samples)
        if first.seed is not None:
            if generator is not None:
                raise ValueError("Give `seed` or `generator`, not both.")
            generator = torch.Generator().manual_seed(first.seed)
        starts = np.cumsum([0, *(request.count for request in requests)]).tolist()
        seeds = seeds_for(generator, starts[-1])
        steps = first.num_inference_steps or self.denoiser.config.noise_levels
        network = partial(self.sample, num_inference_steps=steps) if use_network else None

        @lru_cache(1)
        def planner(index: int) -> Callable[[int], Plan]:
            request = requests[index]
            target = self._with_duration(request, network)
            spread = np.log(self.statistics.durations(*at_model_periods(target.horizontal[0])))
            target_of = record_targets(
                request, target, seeds[starts[index]], (spread[2] - spread[0]) / 2
            )
            planned = lru_cache(1)(lambda own: plan_record(request, own, dt, self.statistics))
            return lambda row: planned(target_of(row - starts[index]))

        def plans_of(block: range) -> list[Plan]:
            return [planner(bisect(starts, row) - 1)(row) for row in block]

        # A suite's mean and its code tie the records of one request.
        tied = first.rules or any(request.target.fit in ("mean", "drawn") for request in requests)
        spans = pairwise(starts if tied else [0, starts[-1]])
        blocks = [range(a + b.start, a + b.stop) for a, end in spans for b in blocks_of(end - a)]
        noise = None
        if latents is not None:
            with unthreaded_libraries():
                noise = checked_latents(
                    latents, sampling.noise_shape(self, plans_of(range(starts[-1])))
                )

        def completed(block: range) -> GroundMotionOutput:
            rows, request = (
                slice(block.start, block.stop),
                requests[bisect(starts, block.start) - 1],
            )
            own = network and partial(network, callback_on_step_end=callback_on_step_end)
            given = None if noise is None else noise[rows]
            # A callback sees the pipeline's own scheduler, so its steps must come in turn.
            with unthreaded_libraries(), side_by_side(callback_on_step_end is None):
                return self._complete(request, plans_of(block), seeds[rows], own, given)

        forks = self.device.type == "cpu" and not callback_on_step_end
        with unthreaded_libraries():
            planner(0)  # once for all the forks
        with self.progress_bar(total=starts[-1]) as bar:
            for output in (map_in_forks if forks else map)(completed, blocks):
                bar.update(len(output.lengths))
                yield output

    def _complete(
        self,
        request: SuiteRequest,
        plans: Sequence[Plan],
        seeds: Sequence[int],
        network: sampling.Network | None,
        latents: Array | None = None,
    ) -> GroundMotionOutput:
        generators = [np.random.default_rng(seed) for seed in seeds]
        block = Block(request, [plan.target for plan in plans])

        def draw(rows: list[int]) -> Callable[[int], Recording]:
            own, randoms = [plans[row] for row in rows], [generators[row] for row in rows]
            ground = sampling.draw(self, network, own, randoms, None if block.kept else latents)

            def seed_of(row: int) -> Recording:
                plan, sample = plans[row], ground(rows.index(row))
                return motion_of(with_pulse(sample, plan.dt, plan.target, generators[row]), plan.dt)

            return seed_of

        records, told = block.complete(draw), plans[0].conditions[0]
        return GroundMotionOutput(
            acceleration=stack_padded([on_one_axis(r.motion.components)[0] for r in records]),
            dt=plans[0].dt,
            lengths=np.array([plan.samples for plan in plans]),
            assessments=tuple(record.assessments for record in records),
            targets=tuple(block.targets),
            match=request.match,
            typical=self.statistics.typical(told.sa, told.pga, told.significant_duration),
        )

    def _with_duration(self, request: SuiteRequest, network: sampling.Network | None) -> Target:
        """The request's target, with a duration that suits its spectrum or its Arias intensity."""
        target, rules = request.target, request.rules
        if not request.spectrum:
            return target
        stated = target.energy.significant_duration
        duration = stated or plausible_duration(request.spectrum, self.statistics)

        def natural(duration: float) -> float:
            """Probes with fixed seeds, so that what is refused does not depend on the generator."""
            unasked = SuiteRequest(
                target.horizontal,
                components=min(request.component_count, 2),
                match="rotd100" if target.rotd100 else True,
                period_range=target.period_range,
                variability="none",
                dt=max(request.time_step, 0.005),
                **{"husid": request.husid} if request.husid else {"significant_duration": duration},
            )
            plan = plan_record(unasked, unasked.target, unasked.time_step, self.statistics)
            count = _PROBE_RECORDS
            probes = self._complete(unasked, [plan] * count, range(count), network)
            return float(np.median(arias_intensity(probes.acceleration, plan.dt)))

        if request.arias_intensity and stated:
            check_arias(request.arias_intensity, duration, natural)
        elif request.arias_intensity:
            duration = duration_for_arias(request.arias_intensity, duration, natural)
        elif rules and not stated:
            duration = rules.duration_to_aim_at(duration, stated=False)
        if rules:
            rules.check_duration(duration)
        return (
            target
            if stated
            else target.with_duration(duration, request.vertical_duration or duration)
        )
