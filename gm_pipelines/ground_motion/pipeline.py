"""Accelerograms that match a response spectrum and an energy history."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from diffusers import SchedulerMixin
from threadpoolctl import threadpool_limits

from gm_pipelines import limits
from gm_pipelines.diffusion.base import BasePipeline, StepCallback
from gm_pipelines.diffusion.sampling import Generators, checked_latents, seeds_for
from gm_pipelines.ground_motion import sampling
from gm_pipelines.ground_motion.arias import check_arias, duration_for_arias
from gm_pipelines.ground_motion.models.denoiser import PacketDenoiser
from gm_pipelines.ground_motion.models.representations import StandardizedPacket, WhitenedPacket
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.ground_motion.output import GroundMotionOutput, stack_padded
from gm_pipelines.ground_motion.plan import Plan, plan_record, plausible_duration
from gm_pipelines.matching.block import BLOCK_RECORDS, Block
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arias_intensity
from gm_pipelines.physics.threads import map_in_threads, thread_count
from gm_pipelines.targets.request import SuiteRequest, check_batch
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Target

Asked = Spectrum | Sequence[Spectrum | Sequence[Spectrum]] | SuiteRequest | None

_PROBE_RECORDS = 9


class GroundMotionPipeline(BasePipeline):
    """Diffusion in the wavelet packet gives a realistic record; matching then makes it exact."""

    denoiser: PacketDenoiser
    representation: WhitenedPacket | StandardizedPacket
    statistics: RecordingStatistics

    def __init__(
        self,
        denoiser: PacketDenoiser,
        scheduler: SchedulerMixin,
        representation: WhitenedPacket | StandardizedPacket,
        statistics: RecordingStatistics,
    ) -> None:
        super().__init__()
        self.register_modules(
            denoiser=denoiser,
            scheduler=scheduler,
            representation=representation,
            statistics=statistics,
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
            use_network: False leaves the network out, as a baseline to measure it against.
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
        rows = [request for request in requests for _ in range(request.count)]
        steps = first.num_inference_steps or self.denoiser.config.noise_levels
        network = partial(self.sample, num_inference_steps=steps) if use_network else None

        @lru_cache(2 * BLOCK_RECORDS)
        def plan_of(index: int) -> Plan:
            target = self._with_duration(requests[index], network)
            return plan_record(requests[index], target, dt, self.statistics)

        def plans_of(block: Sequence[int]) -> list[Plan]:
            return [plan_of(row // first.count) for row in block]

        seeds = seeds_for(generator, len(rows))
        noise = None
        if latents is not None:
            with _unthreaded_libraries():
                shape = sampling.noise_shape(self, plans_of(range(len(rows))))
            noise = checked_latents(latents, shape)

        def completed(block: list[int]) -> GroundMotionOutput:
            own = network and partial(
                network,
                generator=torch.Generator().manual_seed(
                    seeds[block[0]]
                ),  # for a stochastic scheduler
                callback_on_step_end=callback_on_step_end,
            )
            given = None if noise is None else noise[block]
            asked = [rows[row] for row in block]
            return self._complete(asked, plans_of(block), [seeds[row] for row in block], own, given)

        blocks = [
            b.tolist() for b in np.array_split(range(len(rows)), -(-len(rows) // BLOCK_RECORDS))
        ]
        # Two blocks a thread, so that one which finishes early has another to take.
        together = 1 if callback_on_step_end or thread_count() == 1 else 2 * thread_count()
        with self.progress_bar(total=len(rows)) as bar:
            for start in range(0, len(blocks), together):
                with _unthreaded_libraries():
                    plans_of(blocks[start][:1])  # once, before the threads ask for it
                    outputs = map_in_threads(completed, blocks[start : start + together])
                bar.update(sum(len(output.lengths) for output in outputs))
                yield from outputs

    def _complete(
        self,
        requests: Sequence[SuiteRequest],
        plans: Sequence[Plan],
        seeds: Sequence[int],
        network: sampling.Network | None,
        latents: Array | None = None,
    ) -> GroundMotionOutput:
        generators = [np.random.default_rng(seed) for seed in seeds]
        block = Block(requests, [plan.target for plan in plans], plans[0].dt)

        def draw(rows: list[int]) -> list[Array]:
            own = [plans[row] for row in rows], [generators[row] for row in rows]
            return sampling.draw(self, network, *own, None if block.kept else latents)

        records, told = block.complete(draw), plans[0].conditions[0]
        return GroundMotionOutput(
            acceleration=stack_padded([record.ground for record in records]),
            dt=block.dt,
            lengths=np.array([plan.samples for plan in plans]),
            assessments=tuple(record.assessments for record in records),
            targets=tuple(block.targets),
            match=requests[0].match,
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
                dt=max(request.time_step, 0.005),
                **{"husid": request.husid} if request.husid else {"significant_duration": duration},
            )
            plan = plan_record(unasked, unasked.target, unasked.time_step, self.statistics)
            count = _PROBE_RECORDS
            probes = self._complete([unasked] * count, [plan] * count, range(count), network)
            return float(np.median(arias_intensity(probes.acceleration, plan.dt)))

        if request.arias_intensity and stated:
            check_arias(request.arias_intensity, duration, natural)
        elif request.arias_intensity:
            duration = duration_for_arias(request.arias_intensity, duration, natural)
        elif rules and not stated:
            duration = rules.duration_to_aim_at(duration, stated=False)
        if rules:
            rules.check_duration(duration)
        return target if stated else target.with_energy(significant_duration=duration)


@contextmanager
def _unthreaded_libraries() -> Iterator[None]:
    """Their threads would sum in another order, and matching makes that another record."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
