"""What a matched record must reach."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import LONGEST_PERIOD
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.spectra import log_grid
from gm_pipelines.targets.spectrum import Spectrum

_LOOSE_PERIODS_PER_DECADE = 40
LOOSE_RANGE = (0.01, LONGEST_PERIOD)
# Outside the band Sa may stray further above than below, since it dips between these periods.
_LOOSE_BOUNDS, _PGA_BOUNDS = (0.99, 1.07), (0.99, 1.01)
# Longer oscillators only cap the displacement, which would otherwise be free to bow.
_DRIFT_PERIODS = np.array([1.25, 1.6, 2.0, 3.0])

_FREE = 100.0
# Over this share of their reach beyond the band, a recording's changes are at full strength.
_FULL_SHARE = 0.24


@dataclass(frozen=True, eq=False)
class SpectralGoal:
    """Sa must lie between `lower` and `upper`, which meet at `target` inside the band.

    The first period is so stiff that it stands for PGA.
    """

    periods: Array
    target: Array
    lower: Array
    upper: Array
    in_band: Array
    damping: float
    #: A recording's changes have faded out at this factor in period beyond the band.
    reach: float = np.inf

    @classmethod
    def of(
        cls,
        spectrum: Spectrum,
        band: tuple[float, float],
        dt: float,
        per_decade: float,
    ) -> "SpectralGoal":
        # The less the damping, the faster Sa changes between periods.
        density = per_decade * np.clip(0.05 / spectrum.damping, 0.6, 3)
        shortest, longest = min(band[0], LOOSE_RANGE[0]), max(band[1], LOOSE_RANGE[1])
        stiff = np.r_[dt / 4, log_grid(shortest, band[0], _LOOSE_PERIODS_PER_DECADE)[:-1]]
        inside = log_grid(*band, density)
        soft = log_grid(band[1], longest, _LOOSE_PERIODS_PER_DECADE)[1:]
        periods = np.r_[stiff, inside, soft, longest * _DRIFT_PERIODS]
        in_band = (periods >= inside[0]) & (periods <= inside[-1])
        target = spectrum(np.r_[0, periods[1:]])
        bounds = np.where(in_band[:, None], 1.0, _LOOSE_BOUNDS)
        bounds[0], bounds[-len(_DRIFT_PERIODS) :, 0] = _PGA_BOUNDS, 0
        lower, upper = target * bounds.T
        return cls(periods, target, lower, upper, in_band, spectrum.damping)

    def band_only(self, reach: float) -> "SpectralGoal":
        """The same in the band, with the rest and PGA left free."""
        kept = self.subset(np.r_[0, np.flatnonzero(self.in_band)])
        kept.lower[0], kept.upper[0] = 0, _FREE * kept.target[0]
        return replace(kept, reach=reach)

    @property
    def longest_period(self) -> float:
        """The longest period at which the record must move, and not only stay under a cap."""
        return float(self.periods[self.lower > 0][-1])

    def window(self, frequencies: Array) -> Array:
        """1 where frequencies govern the band, fading to 0 beyond it."""
        shortest, longest = self.periods[self.in_band][[0, -1]]
        beyond = np.log(np.maximum(frequencies * shortest, 1 / (frequencies * longest + 1e-9)))
        return 1 - fade((beyond / np.log(self.reach) - _FULL_SHARE) / (1 - _FULL_SHARE))

    def share(self, stride: int, turn: int = 0) -> Array:
        """The indices of every `stride`-th period in the band, and of all outside it."""
        turn %= min(stride, self.in_band.sum())
        return np.flatnonzero(~self.in_band | ((np.cumsum(self.in_band) - 1) % stride == turn))

    def subset(self, index: Array) -> "SpectralGoal":
        rows: dict[str, Any] = {
            k: v[index] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **rows)

    def errors(self, sa: Array) -> Array:
        """How far each Sa lies beyond its bounds, over the target."""
        return (sa - np.clip(sa, self.lower, self.upper)) / self.target


@dataclass(frozen=True, eq=False)
class Restraints:
    """What ties a record to others.

    Each component's correlation with each row of `others` must stay within that row's
    `correlation_limits`. A `recording` (components, samples) is kept as it is outside the band,
    and the ground comes to rest where it does.
    """

    others: Array = field(default_factory=lambda: np.empty((0, 1)))
    correlation_limits: Array = field(default_factory=lambda: np.empty(0))
    recording: Array | None = None
