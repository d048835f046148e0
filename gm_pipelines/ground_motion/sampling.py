"""From what the network is told to samples of ground acceleration."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from gm_pipelines.ground_motion.detailing import coupled, detailed_frames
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
_BATCH_COLUMNS = 480


def noise_shape(pipe: "GroundMotionPipeline", plans: Sequence[Plan]) -> tuple[int, ...]:
    """Of the `latents` for these records. A shorter record takes the first columns."""
    shapes = [pipe.representation.frame(plan.told[0]).shape for plan in set(plans)]
    return len(plans), len(plans[0].conditions), *max(shapes)


def draw(
    pipe: "GroundMotionPipeline",
    network: Network | None,
    plans: Sequence[Plan],
    generators: Sequence[np.random.Generator],
    latents: Array | None = None,
) -> list[Array]:
    """A sample (components, time) for each record, on its output's time axis."""
    samples = [np.empty((len(plan.conditions), plan.samples)) for plan in plans]
    by_shape = defaultdict(list)
    for row, (frames, noise) in enumerate(_starts(pipe, plans, generators, latents)):
        for frame, own, destination in zip(frames, noise, samples[row], strict=True):
            by_shape[frame.shape].append((own, frame, plans[row], destination))

    def finish(batch: Sequence[Any]) -> None:
        noises, frames, owners, destinations = zip(*batch, strict=True)
        records = _decode(pipe, network, np.array(noises), frames)
        for record, frame, plan, row in zip(records, frames, owners, destinations, strict=True):
            # With drawn peaks, the energy is right as it is, and a factor would unbalance a pair.
            has_peaks, step = pipe.details and frame.conditions.peaks_free, DT / plan.slowing
            scaled = record if has_peaks else frame.conditions.scale(record)
            if plan.fades and pipe.details:  # outside the first and last knots of its drawn history
                quiet = np.diff(frame.conditions.husid.times)[[0, -1]] / DT
                scaled = taper(scaled, *quiet)
            elif plan.fades:
                scaled = taper(scaled, plan.fades[0] / step, plan.fades[1] / step)
            row[:] = remove_drift(to_length(resample(scaled, step, plan.dt), len(row)), plan.dt)

    # The batches must not depend on the number of cores, since they change the rounding.
    batches = []
    for shape, items in by_shape.items():
        # On a CPU they come in twos, for the cores to share, once there is enough for two.
        twos = min(-(-len(items) * shape[-1] // (2 * _BATCH_COLUMNS)), len(items) // 2)
        count = max(2 * twos, 1) if pipe.device.type == "cpu" else 1
        batches += [items[first::count] for first in range(count)]
    map_in_threads(finish, batches)
    return samples


def _starts(
    pipe: "GroundMotionPipeline",
    plans: Sequence[Plan],
    generators: Sequence[np.random.Generator],
    latents: Array | None,
) -> list[tuple[Sequence[Frame], Array]]:
    """Each record's frames, and the noise that its components start from."""
    packet, frame_of = pipe.representation, cache(pipe.representation.frame)
    if latents is not None:  # they stand for all of a record's chance, its details' too
        generators = [np.random.default_rng(_seed_of(noise[..., 0])) for noise in latents]
    drawn = pipe.details.draw([plan.told for plan in plans], generators) if pipe.details else None

    def start(row: int) -> tuple[Sequence[Frame], Array]:
        told = plans[row].told
        frames = detailed_frames(told, drawn[row], packet) if drawn else list(map(frame_of, told))
        noise = generators[row].standard_normal((len(told), *frames[0].shape), np.float32)
        if latents is not None:
            noise = latents[row, ..., : noise.shape[-1]]
        if drawn and pipe.details:
            bursts = pipe.details.config.burst_coupling
            noise = coupled(noise, frames, drawn[row], packet.bands, bursts)
        return frames, noise

    return map_in_threads(start, range(len(plans)))


def _decode(
    pipe: "GroundMotionPipeline", network: Network | None, noise: Array, frames: Sequence[Frame]
) -> list[Array]:
    if network is None:
        return list(map(pipe.representation.decode_prior, noise, frames))
    inputs = {frame: pipe.denoiser.inputs(frame) for frame in set(frames)}
    conditions = {key: np.array([inputs[f][key] for f in frames]) for key in inputs[frames[0]]}
    generator = torch.Generator().manual_seed(_seed_of(noise))  # for a stochastic scheduler
    samples = (
        network(torch.from_numpy(noise), conditions, generator=generator).cpu().double().numpy()
    )
    if not np.isfinite(samples).all():
        raise ValueError("The network gave a non-finite sample: check the weights and their dtype.")
    return list(map(pipe.representation.decode_sample, samples, frames))


def _seed_of(noise: Array) -> int:
    return zlib.crc32(noise.tobytes())
