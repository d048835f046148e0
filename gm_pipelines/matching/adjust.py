"""Adjusting a recording to a target spectrum, keeping its character and its Husid curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines import limits
from gm_pipelines.matching.assessment import Assessment
from gm_pipelines.matching.fit import Target
from gm_pipelines.matching.goals import EnergyGoal
from gm_pipelines.matching.solver import GENTLE
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import integrate, velocity_and_displacement
from gm_pipelines.physics.processing import correct_baseline, remove_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.motion_request import checked_steps, covered_band
from gm_pipelines.targets.spectrum import Spectrum

_HUSID_BINS = 20
# The second is for a recording so strong beyond the band that Sa inside could not come down.
_REACHES = (1.8, 5.0)
# End velocities, over the peak: one that is no motion, and one that shows a drifting baseline.
_STILL, _DRIFTING = 0.002, 0.05
_BRAKING_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class MatchedRecord:
    """The adjusted record and how it meets the target. `seed` is the recording times `factor`."""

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


def match_record(
    record: Record,
    spectrum: Spectrum,
    period_range: Sequence[float] | None = None,
    max_matching_steps: int | None = None,
) -> MatchedRecord:
    """Scale `record` by one factor, then change only what lies in `period_range`.

    One that meets the target already is left as it is.
    """
    limits.within("The record's length", record.times[-1], (1, limits.MAX_SECONDS), "s")
    limits.within("The record's time step", record.dt, (1e-4, 0.05), "s")
    band = covered_band([spectrum], period_range)
    samples = _at_rest(record.acceleration, record.dt)
    husid = HusidCurve.from_record(replace(record, acceleration=samples))
    periods = np.geomspace(*band, 50)
    sa = response_spectrum(samples, record.dt, periods, spectrum.damping)
    factor = float(np.exp(np.log(spectrum(periods) / sa).mean()))
    times = np.r_[0, husid.arrival(np.arange(1, _HUSID_BINS) / _HUSID_BINS), husid.length]
    energy = EnergyGoal(husid.significant_duration, husid.onset, husid=(times, husid(times)))
    effort = GENTLE.limited_to(checked_steps(max_matching_steps))

    for scale in (1.0, factor):
        ground = scale * samples[None]
        target = Target(spectrum, band, record.dt, (replace(energy, recording=ground[0]),), effort)
        if (assessment := target.assess(ground)).converged:
            break
    else:
        for reach in _REACHES:
            ground = replace(target, reach=reach).match(scale * samples[None])
            if (assessment := target.assess(ground)).converged:
                break
    adjusted, seed = (replace(record, acceleration=a) for a in (ground[0], scale * samples))
    return MatchedRecord(adjusted, assessment, seed, scale)


def _at_rest(acceleration: Array, dt: float) -> Array:
    """The recording with no offset and no velocity at its end. A permanent displacement stays."""
    samples = remove_offset(acceleration, dt)
    velocity = integrate(samples, dt)
    if abs(velocity[-1]) <= _STILL * np.abs(velocity).max():
        return samples
    if abs(velocity[-1]) > _DRIFTING * np.abs(velocity).max():
        return correct_baseline(samples, dt)
    braking = np.hanning(min(round(_BRAKING_SECONDS / dt), len(samples)))
    return samples - np.pad(braking, (len(samples) - len(braking), 0)) * velocity[-1] / (
        dt * braking.sum()
    )
