"""From what the network is told to samples of ground acceleration."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import torch

from gm_pipelines.ground_motion.detailing import coupled, detailed_frames
from gm_pipelines.ground_motion.models.representations import Frame
from gm_pipelines.ground_motion.plan import Plan
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import remove_drift
from gm_pipelines.physics.processing import resample, taper, to_length
from gm_pipelines.physics.threads import started
from gm_pipelines.physics.units import DT

if TYPE_CHECKING:
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline

#: The frames and the network's sample of each row.
Samples = dict[int, tuple[Sequence[Frame], Array]]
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
) -> Callable[[int], Array]:
    """Start the networks, and give what turns the sample of a row into (components, time)."""
    if latents is not None:  # they stand for all of a record's chance, its details' too
        generators = [np.random.default_rng(_seed_of(noise[..., 0])) for noise in latents]
    drawn = pipe.details.draw([plan.told for plan in plans], generators) if pipe.details else None
    packet, frame_of = pipe.representation, cache(pipe.representation.frame)

    def start(row: int) -> tuple[Sequence[Frame], Array]:
        """The record's frames, and the noise that its components start from."""
        told = plans[row].told
        if drawn and pipe.details:
            frames = detailed_frames(told, drawn[row], packet, pipe.details.config.sharpening)
        else:
            frames = list(map(frame_of, told))
        noise = generators[row].standard_normal((len(told), *frames[0].shape), np.float32)
        if latents is not None:
            noise = latents[row, ..., : noise.shape[-1]]
        if drawn and pipe.details:
            bursts = pipe.details.config.burst_coupling
            noise = coupled(noise, frames, drawn[row], packet.bands, bursts)
        return frames, noise

    def sample(rows: Sequence[int]) -> Samples:
        frames, noise = zip(*map(start, rows), strict=True)
        samples = _denoised(pipe, network, np.concatenate(noise), list(chain(*frames)))
        return dict(zip(rows, zip(frames, np.split(samples, len(rows)), strict=True), strict=True))

    def ground(row: int) -> Array:
        decode, plan = packet.decode_sample if network else packet.decode_prior, plans[row]
        parts = zip(*batch_of[row]().pop(row), strict=True)
        return np.array([_delivered(pipe, decode(x, frame), frame, plan) for frame, x in parts])

    # The caller needs the first row first, so it samples that batch while helpers do the others.
    batch_of: dict[int, Callable[[], Samples]] = {}
    for rows in _batches(pipe, plans):
        batch_of |= dict.fromkeys(rows, started(partial(sample, rows), now=0 not in rows))
    return ground


def _batches(pipe: "GroundMotionPipeline", plans: Sequence[Plan]) -> list[list[int]]:
    """Rows of one shape. They must not depend on the number of cores, as they change rounding."""
    by_columns, batches = defaultdict(list), []
    for row, plan in enumerate(plans):
        by_columns[pipe.representation.columns(plan.told[0].samples)].append(row)
    for columns, rows in by_columns.items():
        # On a CPU they come in twos, for the cores to share, once there is enough for two.
        columns *= len(rows) * len(plans[0].conditions)
        twos = min(-(-columns // (2 * _BATCH_COLUMNS)), len(rows) // 2)
        count = max(2 * twos, 1) if pipe.device.type == "cpu" else 1
        batches += [rows[first::count] for first in range(count)]
    return batches


def _denoised(
    pipe: "GroundMotionPipeline", network: Network | None, noise: Array, frames: Sequence[Frame]
) -> Array:
    if network is None:
        return noise
    inputs = {frame: pipe.denoiser.inputs(frame) for frame in set(frames)}
    conditions = {key: np.array([inputs[f][key] for f in frames]) for key in inputs[frames[0]]}
    generator = torch.Generator().manual_seed(_seed_of(noise))  # for a stochastic scheduler
    samples = network(torch.from_numpy(noise), conditions, generator=generator)
    if not samples.isfinite().all():
        raise ValueError("The network gave a non-finite sample: check the weights and their dtype.")
    return samples.cpu().double().numpy()


def _delivered(pipe: "GroundMotionPipeline", record: Array, frame: Frame, plan: Plan) -> Array:
    """One component at its level and at rest, on the output's time axis."""
    # With drawn peaks, the energy is right as it is, and a factor would unbalance a pair.
    has_peaks, step = pipe.details and frame.conditions.peaks_free, DT / plan.slowing
    scaled = record if has_peaks else frame.conditions.scale(record)
    if plan.fades and pipe.details:  # outside the first and last knots of its drawn history
        quiet = np.diff(frame.conditions.husid.times)[[0, -1]] / DT
        scaled = taper(scaled, *quiet)
    elif plan.fades:
        scaled = taper(scaled, plan.fades[0] / step, plan.fades[1] / step)
    return remove_drift(to_length(resample(scaled, step, plan.dt), plan.samples), plan.dt)


def _seed_of(noise: Array) -> int:
    return zlib.crc32(noise.tobytes())
