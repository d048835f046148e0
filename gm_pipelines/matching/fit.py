"""A target for one or two components: matching a seed to it, and judging the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gm_pipelines.matching.assessment import (
    Assessment,
    assess,
    husid_misfit,
    pair_misses,
    strays_outside,
)
from gm_pipelines.matching.energy_rows import PARTNER_CORRELATION
from gm_pipelines.matching.goals import EnergyGoal, SpectralGoal
from gm_pipelines.matching.solver import Effort, match
from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.spectrum import Spectrum

SUITE_CORRELATION = 0.12
_HUSID_MISFIT = 0.002


@dataclass(frozen=True, eq=False)
class Target:
    """A spectrum for one component, or a RotD100 spectrum for two, with each one's energy.

    A `recorded` spectrum is a real record's own, and jagged.
    """

    spectrum: Spectrum
    band: tuple[float, float]
    dt: float
    energies: tuple[EnergyGoal, ...]
    effort: Effort
    recorded: bool = False
    band_limited: bool = False
    reach: float = 1.8

    @cached_property
    def spectral_goal(self) -> SpectralGoal:
        density = self.effort.periods_per_decade
        goal = SpectralGoal.of(self.spectrum, self.band, self.spectrum.damping, self.dt, density)
        return goal if self.energies[0].recording is None else goal.band_only(self.reach)

    def match(
        self, seed: Array, partners: Sequence[Array] = (), suite: Sequence[Array] = ()
    ) -> Array:
        """Adjust `seed`, uncorrelated with its `partners` and with the rest of its `suite`."""
        others = np.reshape([*partners, *suite], (-1, seed.shape[1]))
        limits = np.repeat([PARTNER_CORRELATION, SUITE_CORRELATION], [len(partners), len(suite)])
        goals = [replace(goal, others=others, correlation_limits=limits) for goal in self.energies]
        return match(seed, self.dt, self.spectral_goal, goals, self.effort)

    def flaw(self, ground: Array, twin: Array | None) -> float:
        """Above zero if another draw is worth trying, even if this one is within every tolerance.

        `twin` is the other horizontal, if it was matched on its own to the same spectrum.
        """
        if self.recorded:
            return max(husid_misfit(ground[0], self.dt, self.energies[0]) - _HUSID_MISFIT, 0.0)
        if strays_outside(ground, self.dt, self.spectrum, self.band):
            return 1.0
        if twin is None:
            return 0.0
        pair = np.concatenate([twin, ground])
        return float(bool(pair_misses(pair, self.dt, self.band, self.spectrum.damping)))

    def assess(self, ground: Array, partners: Sequence[Array] = ()) -> Assessment:
        goals = self.energies
        return assess(
            ground,
            self.dt,
            self.spectrum,
            self.band,
            goals,
            partners,
            self.recorded,
            self.band_limited,
        )
