"""From what the network is told to samples of ground acceleration."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from gm_pipelines.ground_motion.models.representations import Frame
from gm_pipelines.ground_motion.plan import Plan
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import remove_drift
from gm_pipelines.physics.processing import resample, taper, to_length
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.physics.units import DT

if TYPE_CHECKING:
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline

#: Turns noise and conditions into the representation's samples.
Network = Callable[..., torch.Tensor]

# Columns of the coefficient map in one batch of the network: this many stay in a CPU's cache.
_BATCH_COLUMNS = 640


def noise_shape(pipe: "GroundMotionPipeline", plans: Sequence[Plan]) -> tuple[int, ...]:
    """Of the `latents` for these records. A shorter record takes the first columns."""
    shapes = [pipe.representation.frame(plan.conditions[0]).shape for plan in set(plans)]
    return len(plans), len(plans[0].conditions), *max(shapes)


def draw(
    pipe: "GroundMotionPipeline",
    network: Network | None,
    plans: Sequence[Plan],
    generators: Sequence[np.random.Generator],
    latents: Array | None = None,
) -> list[Array]:
    """A sample (components, time) for each record, on its output's time axis."""
    frame_of = cache(pipe.representation.frame)
    samples = [np.empty((len(plan.conditions), plan.samples)) for plan in plans]
    by_shape = defaultdict(list)
    for row, (plan, generator) in enumerate(zip(plans, generators, strict=True)):
        for component, frame in enumerate(map(frame_of, plan.conditions)):
            noise = generator.standard_normal(frame.shape, np.float32)
            if latents is not None:
                noise = latents[row, component, ..., : frame.shape[-1]]
            by_shape[frame.shape].append((noise, frame, plan, samples[row][component]))

    def finish(batch: Sequence[Any]) -> None:
        noises, frames, owners, destinations = zip(*batch, strict=True)
        records = _decode(pipe, network, np.array(noises), frames)
        for record, frame, plan, row in zip(records, frames, owners, destinations, strict=True):
            scaled = frame.conditions.scale(record)
            if plan.fades:
                scaled = taper(scaled, plan.fades[0] / DT, plan.fades[1] / DT)
            row[:] = remove_drift(to_length(resample(scaled, DT, plan.dt), len(row)), plan.dt)

    # The batches must not depend on the number of cores, since they change the rounding.
    batches = []
    for shape, items in by_shape.items():
        size = len(items) if pipe.device.type != "cpu" else max(1, _BATCH_COLUMNS // shape[-1])
        batches += [items[first : first + size] for first in range(0, len(items), size)]
    map_in_threads(finish, batches)
    return samples


def _decode(
    pipe: "GroundMotionPipeline", network: Network | None, noise: Array, frames: Sequence[Frame]
) -> list[Array]:
    if network is None:
        return list(map(pipe.representation.decode_prior, noise, frames))
    inputs = {frame: pipe.denoiser.inputs(frame) for frame in set(frames)}
    conditions = {key: np.array([inputs[f][key] for f in frames]) for key in inputs[frames[0]]}
    # A stochastic scheduler draws from this.
    generator = torch.Generator().manual_seed(zlib.crc32(noise.tobytes()))
    samples = (
        network(torch.from_numpy(noise), conditions, generator=generator).cpu().double().numpy()
    )
    if not np.isfinite(samples).all():
        raise ValueError("The network gave a non-finite sample: check the weights and their dtype.")
    return list(map(pipe.representation.decode_sample, samples, frames))
