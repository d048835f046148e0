"""What makes another draw worth trying, even if this one is within every tolerance."""

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.goals import LOOSE_RANGE
from gm_pipelines.matching.judge import pair_readings
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.pulses import pulse_period
from gm_pipelines.physics.spectra import log_grid, peak_spectrum
from gm_pipelines.targets.target import Target

_HUSID_MISFIT, _PULSE_OFF = 0.002, 0.2
_STRAY, _LOOSE_PERIODS_PER_DECADE = 0.22, 100


def flaw(motion: Recording, target: Target) -> float:
    """Above zero for a generated record that has one."""
    ground, dt = on_one_axis(motion.components)
    if target.fit == "jagged" and target.energy.husid:
        wanted = target.energy.husid(np.arange(ground.shape[1]) * dt)
        misfit = np.sum((husid_curve(ground[0]) - wanted) ** 2) / np.sum((1 - wanted) ** 2)
        return max(misfit - _HUSID_MISFIT, 0.0)
    if target.pulse_period:
        found = pulse_period(ground[0], dt) or np.inf
        return float(abs(np.log(found / target.pulse_period)) > _PULSE_OFF)
    if target.fit != "tight":
        unasked = target.pulse_period == 0
        return float(unasked and any(pulse_period(a, dt) for a in ground[:2]))
    periods = log_grid(*LOOSE_RANGE, _LOOSE_PERIODS_PER_DECADE)
    outside = periods[(periods < target.period_range[0]) | (periods > target.period_range[1])]
    flaws = 0
    for part in target.parts_of(motion):
        spectrum = part.spectra[0]
        ratio = peak_spectrum(ground[part.rows], dt, outside, spectrum.damping) / spectrum(outside)
        flaws += bool((np.abs(ratio - 1) > _STRAY).any())
    if len(ground) > 1 and len(target.horizontal) == 1 and not target.rotd100:
        flaws += any(reading.missed for reading in pair_readings(ground[:2], dt, target))
    return flaws
