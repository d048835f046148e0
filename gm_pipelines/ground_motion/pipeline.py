"""Accelerograms that match a response spectrum and an energy history."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from diffusers import SchedulerMixin
from threadpoolctl import threadpool_limits

from gm_pipelines import limits
from gm_pipelines.diffusion.base import BasePipeline, StepCallback
from gm_pipelines.ground_motion import plan as planning
from gm_pipelines.ground_motion.arias import check_arias, duration_for_arias
from gm_pipelines.ground_motion.block import BLOCK_RECORDS, MOST_DRAWS, Block
from gm_pipelines.ground_motion.models.denoiser import PacketDenoiser
from gm_pipelines.ground_motion.models.representations import (
    Frame,
    StandardizedPacket,
    WhitenedPacket,
)
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.ground_motion.output import GroundMotionOutput, stack_padded
from gm_pipelines.ground_motion.plan import Plan
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import remove_drift
from gm_pipelines.physics.intensity import arias_intensity as measure_arias
from gm_pipelines.physics.processing import resample, taper, to_length
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.threads import map_in_threads, thread_count
from gm_pipelines.physics.units import DT
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.motion_request import MotionRequest
from gm_pipelines.targets.spectrum import Spectrum

Sampler = Callable[[torch.Tensor, dict[str, Array]], torch.Tensor]

# Columns of the coefficient map in one batch of the network: this many stay in a CPU's cache.
_BATCH_COLUMNS = 640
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
        self,
        spectrum: Spectrum | Sequence[Spectrum] | None = None,
        *,
        like: Record | Sequence[Record] | None = None,
        significant_duration: float | None = None,
        arias_intensity: float | None = None,
        onset: float | None = None,
        centroid: float | None = None,
        husid: HusidCurve | Record | None = None,
        period_range: Sequence[float] | None = None,
        num_records: int = 1,
        components: int = 1,
        vertical_spectrum: Spectrum | None = None,
        dt: float | None = None,
        match: bool | str = True,
        min_length: float | None = None,
        max_matching_steps: int | None = None,
        num_inference_steps: int | None = None,
        use_network: bool = True,
        generator: torch.Generator | None = None,
        callback_on_step_end: StepCallback | None = None,
    ) -> GroundMotionOutput:
        """Make `num_records` records. One that misses tolerance is flagged, with a warning.

        Args:
            spectrum: The target, or one for each horizontal component.
            like: In place of a spectrum, a record that gives every condition and the time axis.
                A list gives one row for each record.
            significant_duration: D5-95 in s. By default, one that suits the spectrum.
            arias_intensity: In m/s, of each horizontal. Given alone, it sets the duration.
            onset: T5 in s.
            centroid: The mean time of the energy, in s.
            husid: The whole energy history, in place of the duration, onset and centroid.
            period_range: The band to match: 0.05-4 s by default, and 0.02-10 s with `like`.
            components: 1, 2 (a horizontal pair) or 3 (with a vertical).
            vertical_spectrum: By default, the vertical that comes with `spectrum`.
            dt: The output's time step: by default the coarsest at which the match holds in any
                program, and the record's own with `like`.
            match: True for each component, "rotd100" for the pair's largest direction, or False
                for the network's own sample.
            min_length: The shortest acceptable record, in s.
            max_matching_steps: A cap on the matcher's steps for each draw.
            num_inference_steps: Noise levels of the sampler. By default, the checkpoint's.
            use_network: False leaves the network out, as a baseline to measure it against.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        blocks = self.stream(**arguments, max_samples=limits.MAX_OUTPUT_SAMPLES)
        output = GroundMotionOutput.join(list(blocks))
        if match and (missed := np.flatnonzero(~output.converged)).size:
            cause = next(miss for part in output.assessments[missed[0]] for miss in part.misses)
            warnings.warn(
                f"{missed.size} of {len(output.lengths)} records missed their target and have "
                f"converged=False. In record {missed[0]}, {cause}.",
                stacklevel=2,
            )
        return output

    def stream(
        self,
        spectrum: Spectrum | Sequence[Spectrum] | None = None,
        *,
        num_inference_steps: int | None = None,
        use_network: bool = True,
        generator: torch.Generator | None = None,
        callback_on_step_end: StepCallback | None = None,
        max_samples: float = np.inf,
        **conditions: Any,
    ) -> Iterator[GroundMotionOutput]:
        """The same records as a call with these arguments, block by block, in flat memory."""
        request = MotionRequest(spectrum, **conditions)
        steps = (
            self.denoiser.config.noise_levels
            if num_inference_steps is None
            else num_inference_steps
        )
        sampler = partial(self.sample, num_inference_steps=steps) if use_network else None
        with _unthreaded_libraries():
            count, plan_of = self._planner(request, sampler, max_samples)
        device = generator.device if generator else None
        seeds = torch.randint(2**62, (count,), generator=generator, device=device).tolist()

        def completed(rows: Array) -> GroundMotionOutput:
            own = [seeds[row] for row in rows]
            block = Block(list(map(plan_of, rows.tolist())), own, bool(request.match))
            draw = sampler and partial(
                sampler,
                generator=torch.Generator().manual_seed(own[0]),  # for a stochastic scheduler
                callback_on_step_end=callback_on_step_end,
            )
            for _ in range(MOST_DRAWS):
                block.fit(self._draw(block, draw))
                if not block.pending:
                    break
            return self._output(block, request)

        blocks = np.array_split(np.arange(count), -(-count // BLOCK_RECORDS))
        # Two blocks a thread, so that one which finishes early has another to take.
        together = 1 if callback_on_step_end or thread_count() == 1 else 2 * thread_count()
        for first in range(0, len(blocks), together):
            with _unthreaded_libraries():
                outputs = map_in_threads(completed, blocks[first : first + together])
            yield from outputs

    def _planner(
        self, request: MotionRequest, sampler: Sampler | None, max_samples: float
    ) -> tuple[int, Callable[[int], Plan]]:
        """The number of rows, and what plans each. Nothing large is made before the size check."""
        if request.like is not None and len(records := request.records) > 1:
            longest = max(record.times[-1] for record in records) / request.time_step
            _check_size(len(records) * longest, max_samples)
            return len(records), lambda row: planning.plan_like(records[row], request)
        if request.like is None:
            plan = planning.plan_design(request, self._duration(request, sampler), self.statistics)
        else:
            plan = planning.plan_like(request.records[0], request)
        _check_size(request.num_records * request.components * plan.samples, max_samples)
        return request.num_records, lambda row: plan

    def _duration(self, request: MotionRequest, sampler: Sampler | None) -> float:
        stated = planning.stated_duration(request)
        duration = stated or planning.plausible_duration(request.spectra[0], self.statistics)
        if request.arias_intensity is None:
            return duration

        def natural(duration: float) -> float:
            """Probes with fixed seeds, so that what is refused does not depend on the generator."""
            unasked = replace(
                request,
                arias_intensity=None,
                components=min(request.components, 2),
                vertical_spectrum=None,
                dt=max(request.time_step, 0.005),
                max_matching_steps=None,
            )
            plan = planning.plan_design(unasked, duration, self.statistics)
            block = Block([plan] * _PROBE_RECORDS, range(_PROBE_RECORDS), adjust=True)
            block.fit(self._draw(block, sampler))
            records = np.array([block.record(row) for row in range(_PROBE_RECORDS)])
            return float(np.median(measure_arias(records, plan.dt)))

        if stated is None:
            return duration_for_arias(request.arias_intensity, duration, natural)
        check_arias(request.arias_intensity, duration, natural)
        return duration

    def _draw(self, block: Block, sampler: Sampler | None) -> list[Array]:
        """A sample (components, time) for each pending part, on its output's time axis."""
        frame_of = cache(self.representation.frame)
        samples = [np.empty((len(p.components), block.plans[p.row].samples)) for p in block.pending]
        by_shape = defaultdict(list)
        for part, sample in zip(block.pending, samples, strict=True):
            plan = block.plans[part.row]
            for component, destination in zip(part.components, sample, strict=True):
                frame = frame_of(plan.conditions[component])
                noise = block.generators[part.row].standard_normal(frame.shape, np.float32)
                by_shape[frame.shape].append((noise, frame, plan, destination))

        for shape, items in by_shape.items():
            size = len(items) if self.device.type != "cpu" else max(1, _BATCH_COLUMNS // shape[-1])
            for batch in (items[first : first + size] for first in range(0, len(items), size)):
                noises, frames, plans, destinations = zip(*batch, strict=True)
                records = self._decode(np.array(noises), frames, sampler)
                for record, frame, plan, row in zip(
                    records, frames, plans, destinations, strict=True
                ):
                    scaled, dt = frame.conditions.scale(record), plan.dt
                    if plan.fades:
                        scaled = taper(scaled, plan.fades[0] / DT, plan.fades[1] / DT)
                    row[:] = remove_drift(to_length(resample(scaled, DT, dt), len(row)), dt)
        return samples

    def _decode(
        self, noise: Array, frames: Sequence[Frame], sampler: Sampler | None
    ) -> list[Array]:
        if sampler is None:
            return list(map(self.representation.decode_prior, noise, frames))
        inputs = {frame: self.denoiser.inputs(frame) for frame in set(frames)}
        conditions = {key: np.array([inputs[f][key] for f in frames]) for key in inputs[frames[0]]}
        samples = sampler(torch.from_numpy(noise), conditions).cpu().double().numpy()
        if not np.isfinite(samples).all():
            raise ValueError(
                "The network gave a non-finite sample: check the weights and their dtype."
            )
        return list(map(self.representation.decode_sample, samples, frames))

    def _output(self, block: Block, request: MotionRequest) -> GroundMotionOutput:
        plans, rows = block.plans, range(len(block.plans))
        first = plans[0].conditions[0]
        return GroundMotionOutput(
            acceleration=stack_padded([block.record(row) for row in rows]),
            dt=request.time_step,
            lengths=np.array([plan.samples for plan in plans]),
            assessments=tuple(block.assessments(row) for row in rows),
            row_spectra=tuple(plan.spectra for plan in plans),
            period_range=request.band,
            match=request.match,
            conditions=plans[0].stated,
            typical=self.statistics.typical(first.sa, first.pga, first.significant_duration),
        )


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


def _check_size(samples: float, most: float) -> None:
    if samples > most:
        raise ValueError(
            f"The output would hold {samples:,.0f} samples, and the limit of one call is "
            f"{most:,.0f}. Use `stream`, which gives the records block by block."
        )
