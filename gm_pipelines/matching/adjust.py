"""Adjusting recordings to a target spectrum, keeping their character and their Husid curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.block import Block, with_components
from gm_pipelines.matching.judge import Assessment, assess_motion
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import integrate, velocity_and_displacement
from gm_pipelines.physics.processing import correct_baseline, on_one_axis, remove_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import peak_spectrum
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Energy, Target

_HUSID_BINS = 20
# End velocities, over the peak: one that is no motion, and one that shows a drifting baseline.
_STILL, _DRIFTING = 0.002, 0.05
_BRAKING_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class MatchedRecord:
    """An adjusted channel and how it meets its target. `seed` is the recording times `factor`."""

    record: Record
    assessment: Assessment
    seed: Record
    factor: float

    @property
    def correlations(self) -> tuple[float, ...]:
        """With the seed, of acceleration, velocity and displacement."""
        both = np.array([self.record.acceleration, self.seed.acceleration])
        motions = (both, *velocity_and_displacement(both, self.seed.dt))
        return tuple(float(np.corrcoef(motion)[0, 1]) for motion in motions)

    @property
    def correlation(self) -> float:
        return self.correlations[0]


@dataclass(frozen=True, eq=False)
class MatchedMotion:
    motion: Recording
    target: Target
    misses: tuple[str, ...]
    channels: list[MatchedRecord]


def match_record(
    record: Record,
    spectrum: Spectrum,
    period_range: Sequence[float] | None = None,
    max_matching_steps: int | None = None,
    tolerance: float | None = None,
) -> MatchedRecord:
    """Scale `record` by one factor, then change only what lies in `period_range`.

    One that meets the target already is left as it is.
    """
    request = SuiteRequest(
        spectrum,
        period_range=period_range,
        max_matching_steps=max_matching_steps,
        tolerance=tolerance,
    )
    return adjust([Recording(record.name, (record,), None)], request)[0].channels[0]


def adjust(motions: Sequence[Recording], request: SuiteRequest) -> list[MatchedMotion]:
    """Match a block of recordings together."""
    seeds, targets, factors = zip(
        *map_in_threads(lambda m: _seed(m, request), motions), strict=True
    )
    block = Block(request, targets)

    def seed_of(row: int) -> Recording:
        """A second try starts again from the recording, for the parts that missed."""
        records = list(seeds[row].components)
        if kept := block.kept.get(row):
            for part, found in zip(
                targets[row].parts_of(seeds[row]), kept.assessments, strict=True
            ):
                if found.converged and part.fit == "tight":
                    records[part.rows] = kept.motion.components[part.rows]
        return with_components(seeds[row], records)

    matched = []
    for result, seed, target, scales in zip(
        block.complete(lambda rows: seed_of), seeds, targets, factors, strict=True
    ):
        parts = zip(target.parts_of(seed), result.assessments, strict=True)
        found = [assessment for part, assessment in parts for _ in part.energies]
        channels = map(MatchedRecord, result.motion.components, found, seed.components, scales)
        matched.append(MatchedMotion(result.motion, target, result.misses, list(channels)))
    return matched


def _seed(motion: Recording, request: SuiteRequest) -> tuple[Recording, Target, list[float]]:
    """The recording at rest and scaled, its own target, and each component's factor."""
    target = replace(request.target, generated=False, band_limited=False)
    records = [_at_rest(record) for record in motion.components]
    parts, levels = target.parts_of(motion), []
    periods = np.geomspace(*target.period_range, 50)
    for part in parts:
        ground, dt = on_one_axis(records[part.rows])
        aligned = zip(records[part.rows], ground, strict=True)
        records[part.rows] = [replace(record, acceleration=a, dt=dt) for record, a in aligned]
        sa = peak_spectrum(ground, dt, periods, part.spectra[0].damping)
        levels += [np.log(part.spectra[0](periods) / sa).mean()] * len(ground)

    def scaled(factors: Array) -> tuple[Recording, Target, list[float]]:
        own = [
            replace(r, acceleration=f * r.acceleration)
            for r, f in zip(records, factors, strict=True)
        ]
        asked = [energy for part in parts for energy in part.energies]
        energies = tuple(map(_energy_of, own, asked))
        across = energies[: len(motion.horizontals)] or energies
        own_target = replace(target, energies=across, vertical_energy=energies[-1])
        return with_components(motion, own), own_target, factors.tolist()

    factors = np.exp(levels)
    if target.fit == "mean" and (count := len(motion.horizontals)):
        factors[:count] = np.exp(np.mean(levels[:count]))  # so that a pair keeps its ratio
    elif np.abs(levels).min() < 0.1:
        for part, found in zip(parts, assess_motion(*scaled(factors**0)[:2]), strict=True):
            factors[part.rows] = 1 if found.converged else factors[part.rows]
    return scaled(factors)


def _energy_of(record: Record, asked: Energy) -> Energy:
    husid = HusidCurve.from_record(record)
    times = np.r_[0, husid.arrival(np.arange(1, _HUSID_BINS) / _HUSID_BINS), husid.length]
    return replace(
        asked,
        significant_duration=husid.significant_duration,
        onset=husid.onset,
        husid=HusidCurve(times, husid(times)),
        displacement=float(velocity_and_displacement(record.acceleration, record.dt)[1][-1]),
    )


def _at_rest(record: Record) -> Record:
    """The recording with no offset and no velocity at its end. A permanent displacement stays."""
    name, dt = record.name or "the record", record.dt
    limits.within(f"The length of {name}", record.times[-1], (1, limits.MAX_SECONDS), "s")
    limits.within(f"The time step of {name}", dt, (1e-4, 0.05), "s")
    if not np.ptp(record.acceleration):
        raise ValueError(f"{name} has no motion: every sample is the same.")
    samples = remove_offset(record.acceleration, dt)
    velocity = integrate(samples, dt)
    moving = abs(velocity[-1]) / np.abs(velocity).max()
    if moving > _DRIFTING:
        samples = correct_baseline(samples, dt)
    elif moving > _STILL:
        braking = np.hanning(min(round(_BRAKING_SECONDS / dt), len(samples)))
        braking *= velocity[-1] / (dt * braking.sum())
        samples = samples - np.pad(braking, (len(samples) - len(braking), 0))
    return replace(record, acceleration=samples)
