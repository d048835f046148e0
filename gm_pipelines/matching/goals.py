"""The oscillators of a match, and the bounds on each one's peak."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import LONGEST_PERIOD
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.spectra import log_grid
from gm_pipelines.targets.spectrum import Spectrum

_STIFF_PERIODS_PER_DECADE, _LOOSE_PERIODS_PER_DECADE = 36, 50
LOOSE_RANGE = (0.01, LONGEST_PERIOD)
# Outside the band Sa may stray further above than below, since it dips between these periods.
_LOOSE_BOUNDS, _PGA_BOUNDS = (0.99, 1.09), (0.99, 1.01)
# Under a period of so many steps, Sa can only be the PGA. To ask for more would fight its row.
_RIGID_STEPS = 2.0
# Up to this period most records have little more than their PGA, so Sa may be this share as large.
_NEARLY_RIGID = (0.025, 0.9)
# Longer oscillators only cap the displacement, which would otherwise be free to bow.
_DRIFT_PERIODS = np.array([1.25, 1.6, 2.0, 3.0])
_FREE = 100.0
_BUILD_UP = 0.15
_HUMP, _PAST_THE_HUMP = 1.15, 1.5
# Over this share of their reach beyond the band, a recording's changes are at full strength.
_FULL_SHARE = 0.24


@dataclass(frozen=True, eq=False)
class SpectralGoal:
    """Sa must lie between `lower` and `upper`, which meet at `target` inside the band.

    The first period is so stiff that it stands for PGA. Further dampings follow the first.
    """

    periods: Array
    dampings: Array
    target: Array
    lower: Array
    upper: Array
    in_band: Array
    #: Where these rows lie in the whole goal.
    rows: Array
    #: A recording's changes have faded out at this factor in period beyond the band.
    reach: float = np.inf
    _shares: dict[tuple[int, int], "SpectralGoal"] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        spectra: Sequence[Spectrum],
        band: tuple[float, float],
        dt: float,
        per_decade: float,
        duration: float,
        play: float = 0.0,
    ) -> "SpectralGoal":
        """For one spectrum at each damping. In the band Sa may stray by the share `play`.

        `duration` is about how long the ground shakes.
        """
        grids = [_grid(band, per_decade, spectrum.damping, duration) for spectrum in spectra]
        if period := spectra[0].conditioning_period:
            grids[0] = np.union1d(grids[0], np.clip(period, *band))
        shortest, longest = min(band[0], LOOSE_RANGE[0]), max(band[1], LOOSE_RANGE[1])
        stiff = log_grid(shortest, band[0], _STIFF_PERIODS_PER_DECADE)[:-1]
        stiff = np.r_[0, stiff[stiff > _RIGID_STEPS * dt]]
        soft = log_grid(band[1], longest, _LOOSE_PERIODS_PER_DECADE)[1:]
        inside = grids[0][[0, -1]]
        grids[0] = np.r_[stiff, grids[0], soft, longest * _DRIFT_PERIODS]
        periods = np.concatenate(grids)
        target = np.concatenate([s(grid) for s, grid in zip(spectra, grids, strict=True)])
        dampings = np.repeat([s.damping for s in spectra], list(map(len, grids)))
        in_band = (periods >= inside[0]) & (periods <= inside[1])
        bounds = np.where(in_band[:, None], (1 - play, 1 + play), _LOOSE_BOUNDS)
        bounds[~in_band & (periods < _NEARLY_RIGID[0]), 0] = _NEARLY_RIGID[1]
        bounds[0], bounds[periods > longest * 1.1, 0] = _PGA_BOUNDS, 0
        periods[0], (lower, upper) = dt / 4, np.ascontiguousarray(target * bounds.T)
        return cls(periods, dampings, target, lower, upper, in_band, np.arange(len(periods)))

    def times(self, factors: Array) -> "SpectralGoal":
        names = ("target", "lower", "upper")
        return replace(self, **{name: factors * getattr(self, name) for name in names})

    def widened(self, share: float) -> "SpectralGoal":
        """With that much more room at periods longer than the band's."""
        give = share * (self.periods > self.periods[self.in_band].max())
        return replace(self, lower=self.lower * (1 - give), upper=self.upper * (1 + give))

    def band_only(self, reach: float) -> "SpectralGoal":
        """The same in the band, with the rest and PGA left free."""
        kept = self.subset(np.r_[0, np.flatnonzero(self.in_band)])
        kept.lower[0], kept.upper[0] = 0, _FREE * kept.target[0]
        return replace(kept, rows=np.arange(len(kept.rows)), reach=reach)

    @property
    def first_damping(self) -> "SpectralGoal":
        return self.subset(self.dampings == self.dampings[0])

    @property
    def longest_period(self) -> float:
        """The longest period at which the record must move, and not only stay under a cap."""
        return float(self.periods[self.lower > 0].max())

    @property
    def slowest_motion(self) -> float:
        """The longest period that a generated record may hold.

        Past the hump of its displacement spectrum, if it has one, Sd only reads the ground's own
        peak. A slow swing is the cheapest way to raise that, and recordings have none.
        """
        longest, own = max(self.longest_period, LONGEST_PERIOD), self.first_damping
        periods, sd = own.periods, own.target * own.periods**2
        hump = periods[(sd > _HUMP * np.interp(longest, periods, sd)) & (periods < longest)]
        return min(_PAST_THE_HUMP * hump.max(), longest) if hump.size else longest

    def window(self, frequencies: Array) -> Array:
        """1 where frequencies govern the band, fading to 0 beyond it."""
        shortest, longest = self.periods[self.in_band][[0, -1]]
        beyond = np.log(np.maximum(frequencies * shortest, 1 / (frequencies * longest + 1e-9)))
        return 1 - fade((beyond / np.log(self.reach) - _FULL_SHARE) / (1 - _FULL_SHARE))

    def share(self, stride: int, turn: int = 0) -> "SpectralGoal":
        """Every `stride`-th period in the band, and all outside it."""
        if (key := (stride, turn % stride)) not in self._shares:
            place = (np.cumsum(self.in_band) - 1) % stride
            self._shares[key] = self.subset(~self.in_band | (place == key[1] % self.in_band.sum()))
        return self._shares[key]

    def subset(self, index: Array) -> "SpectralGoal":
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: values[index] for name, values in arrays.items()})


def _grid(band: tuple[float, float], per_decade: float, damping: float, duration: float) -> Array:
    """Sa changes fastest between periods where an oscillator rings through the most cycles.

    Damping limits those, and so, at long periods, does the duration of the shaking.
    """
    fine = np.geomspace(*band, 64)
    density = np.clip(0.05 / (damping + _BUILD_UP * fine / duration), 0.25, 3)
    counted = np.r_[0, np.cumsum(density[1:])] * per_decade * np.log10(fine[1] / fine[0])
    places = np.linspace(0, counted[-1], int(np.ceil(counted[-1])) + 1)
    return np.r_[band[0], np.exp(np.interp(places[1:-1], counted, np.log(fine))), band[1]]
