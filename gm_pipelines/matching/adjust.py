"""Adjusting a recording to a target spectrum, keeping its character and its Husid curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines import limits
from gm_pipelines.matching.goals import Restraints, SpectralGoal
from gm_pipelines.matching.judge import Assessment, assess
from gm_pipelines.matching.solver import GENTLE, match
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import integrate, velocity_and_displacement
from gm_pipelines.physics.processing import correct_baseline, remove_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Energy, Target

_HUSID_BINS = 20
# The second is for a recording so strong beyond the band that Sa inside could not come down.
_REACHES = (1.8, 5.0)
# End velocities, over the peak: one that is no motion, and one that shows a drifting baseline.
_STILL, _DRIFTING = 0.002, 0.05
_BRAKING_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class MatchedRecord:
    """The adjusted record and how it meets its target. `seed` is the recording times `factor`."""

    record: Record
    assessment: Assessment
    target: Target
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


def match_record(
    record: Record,
    spectrum: Spectrum,
    period_range: Sequence[float] | None = None,
    max_matching_steps: int | None = None,
) -> MatchedRecord:
    """Scale `record` by one factor, then change only what lies in `period_range`.

    One that meets the target already is left as it is.
    """
    request = SuiteRequest(
        spectrum, period_range=period_range, max_matching_steps=max_matching_steps
    )
    return adjust(record, request)


def adjust(record: Record, request: SuiteRequest) -> MatchedRecord:
    dt, target = record.dt, replace(request.target, generated=False, band_limited=False)
    limits.within("The record's length", record.times[-1], (1, limits.MAX_SECONDS), "s")
    limits.within("The record's time step", dt, (1e-4, 0.05), "s")
    samples = _at_rest(record.acceleration, dt)
    husid = HusidCurve.from_record(replace(record, acceleration=samples))
    times = np.r_[0, husid.arrival(np.arange(1, _HUSID_BINS) / _HUSID_BINS), husid.length]
    energy = Energy(husid.significant_duration, husid.onset, husid=HusidCurve(times, husid(times)))
    vertical = bool(record.vertical and target.vertical)
    spectrum = target.vertical if vertical and target.vertical else target.horizontal[0]
    periods = np.geomspace(*target.period_range, 50)
    sa = response_spectrum(samples, dt, periods, spectrum.damping)

    for factor in (1.0, float(np.exp(np.log(spectrum(periods) / sa).mean()))):
        ground = seed = factor * samples[None]
        own = replace(energy, displacement=float(velocity_and_displacement(seed[0], dt)[1][-1]))
        target = replace(target, energies=(own,), vertical_energy=own)
        [part] = target.parts(int(not vertical), vertical)
        if (assessment := assess(ground, dt, target, part)).converged:
            break
    effort = GENTLE.limited_to(request.max_matching_steps)
    spectral = SpectralGoal.of(spectrum, target.period_range, dt, effort.periods_per_decade)
    for reach in _REACHES:
        if not assessment.converged:
            ground = match(
                seed, dt, spectral.band_only(reach), [own], effort, Restraints(recording=seed)
            )
            assessment = assess(ground, dt, target, part)
    adjusted, scaled = (replace(record, acceleration=samples[0]) for samples in (ground, seed))
    return MatchedRecord(adjusted, assessment, target, scaled, factor)


def _at_rest(acceleration: Array, dt: float) -> Array:
    """The recording with no offset and no velocity at its end. A permanent displacement stays."""
    samples = remove_offset(acceleration, dt)
    velocity = integrate(samples, dt)
    if abs(velocity[-1]) <= _STILL * np.abs(velocity).max():
        return samples
    if abs(velocity[-1]) > _DRIFTING * np.abs(velocity).max():
        return correct_baseline(samples, dt)
    braking = np.hanning(min(round(_BRAKING_SECONDS / dt), len(samples)))
    braking *= velocity[-1] / (dt * braking.sum())
    return samples - np.pad(braking, (len(samples) - len(braking), 0))
