"""Matching one part of a generated record to its target."""

from collections.abc import Sequence

import numpy as np

from gm_pipelines.matching.energy_rows import PARTNER_CORRELATION
from gm_pipelines.matching.goals import LOOSE_RANGE, Restraints, SpectralGoal
from gm_pipelines.matching.judge import pair_readings
from gm_pipelines.matching.solver import DESIGN, RECORDED, match
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.physics.spectra import log_grid, peak_spectrum
from gm_pipelines.targets.target import Part, Target

_SUITE_CORRELATION = 0.12
_HUSID_MISFIT = 0.002
_STRAY, _LOOSE_PERIODS_PER_DECADE = 0.22, 100


def fit(
    seed: Array,
    dt: float,
    target: Target,
    part: Part,
    most_steps: int | None,
    partners: Sequence[Array],
    suite: Sequence[Array],
) -> Array:
    """Adjust `seed`, uncorrelated with its `partners` and with the rest of its `suite`."""
    assert part.spectrum
    effort = (RECORDED if target.fit == "jagged" else DESIGN).limited_to(most_steps)
    spectral = SpectralGoal.of(part.spectrum, target.period_range, dt, effort.periods_per_decade)
    limits = np.repeat([PARTNER_CORRELATION, _SUITE_CORRELATION], [len(partners), len(suite)])
    restraints = Restraints(np.reshape([*partners, *suite], (-1, seed.shape[1])), limits)
    return match(seed, dt, spectral, part.energies, effort, restraints)


def flaw(ground: Array, dt: float, target: Target) -> float:
    """Above zero if another draw is worth trying, even if this one is within every tolerance."""
    if target.fit == "jagged" and target.energy.husid:
        wanted = target.energy.husid(np.arange(ground.shape[1]) * dt)
        misfit = np.sum((husid_curve(ground[0]) - wanted) ** 2) / np.sum((1 - wanted) ** 2)
        return max(misfit - _HUSID_MISFIT, 0.0)
    periods = log_grid(*LOOSE_RANGE, _LOOSE_PERIODS_PER_DECADE)
    outside = periods[(periods < target.period_range[0]) | (periods > target.period_range[1])]
    flaws = 0
    for rows, spectrum, *_ in target.parts(min(len(ground), 2), len(ground) == 3):
        assert spectrum
        ratio = peak_spectrum(ground[rows], dt, outside, spectrum.damping) / spectrum(outside)
        flaws += bool((np.abs(ratio - 1) > _STRAY).any())
    if len(ground) > 1 and len(target.horizontal) == 1 and not target.rotd100:
        flaws += any(reading.missed for reading in pair_readings(ground[:2], dt, target))
    return flaws
