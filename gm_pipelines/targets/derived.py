"""Spectra made from others: mixtures, conditional spectra, and other dampings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY, to_si
from gm_pipelines.targets.damping import USUAL_EARTHQUAKE, damping_factor
from gm_pipelines.targets.scatter import CORRELATED_RANGE, Scatter

if TYPE_CHECKING:
    from gm_pipelines.targets.spectrum import Spectrum

_MOST_DEVIATIONS = 5
_MOST_SCENARIOS = 1000
_FINE_PERIODS = np.geomspace(*limits.PERIOD_RANGE, 200)


def mixture(spectra: "Sequence[Spectrum]", weights: Sequence[float] | None = None) -> "Spectrum":
    """Scenarios or models taken together. The `weights` are scaled to add up to 1."""
    limits.count("The number of scenarios", len(spectra), _MOST_SCENARIOS)
    weights = [1.0] * len(spectra) if weights is None else weights
    shares = np.array([limits.positive("A weight", weight) for weight in weights])
    if len(shares) != len(spectra):
        raise ValueError(f"Give one of `weights` for each of the {len(spectra)} scenarios.")
    if any(s.conditioning_period is not None or s.damping != spectra[0].damping for s in spectra):
        raise ValueError("A mixture takes scenarios of one damping. Condition it afterwards.")
    shares /= shares.sum()
    first, last = max(s.periods[0] for s in spectra), min(s.periods[-1] for s in spectra)
    periods = np.unique(np.concatenate([s.periods for s in spectra]).clip(first, last))
    timed = all(s.significant_duration for s in spectra)
    logs = np.log([[*s(periods), s.significant_duration or 1] for s in spectra])
    logs[:, -1] *= timed
    mean, parts = shares @ logs, [s.distribution.on(periods) for s in spectra]
    scatter = Scatter(
        periods,
        np.concatenate([share * part.weights for share, part in zip(shares, parts, strict=True)]),
        np.vstack([part.offsets + own - mean for part, own in zip(parts, logs, strict=True)]),
        np.vstack([part.deviations for part in parts]),
    )
    named = (f"{share:.3g} × {s.description}" for share, s in zip(shares, spectra, strict=True))
    earthquakes = [s.earthquake for s in spectra if s.earthquake]
    all_named = len(earthquakes) == len(spectra)
    return _tabled(
        spectra[0],
        periods,
        np.exp(mean[:-1]),
        description=" + ".join(named) if len(spectra) < 5 else f"{len(spectra)} scenarios",
        scatter=scatter,
        significant_duration=float(np.exp(mean[-1])) if timed else None,
        earthquake=tuple((shares @ earthquakes).tolist()) if all_named else None,
        vertical=None,
    )


def conditioned(self: "Spectrum", period: float, sa: float, units: str | None = None) -> "Spectrum":
    """The spectrum of the motions whose Sa at `period` is `sa`: its median, and its scatter."""
    if units is None:
        raise ValueError('Give the `units` of `sa`, such as "g".')
    scatter, level = self.distribution, limits.positive("`sa`", sa) * to_si(units)
    reach = self.covered[0], min(self.covered[1], CORRELATED_RANGE[1])
    period = limits.within("The conditioning `period`", period, reach, "s")
    if scatter.conditioning_period is not None:
        raise ValueError(f"{self.description} is conditional already.")
    periods = _finer(self, period)
    above = float(np.log(level / self(period)))
    scatter, shift, epsilon = scatter.on(periods).conditioned(period, above)
    if abs(epsilon) > _MOST_DEVIATIONS:
        raise ValueError(
            f"Sa = {level / GRAVITY:.3g} g at {period:g} s lies {abs(epsilon):.1f} deviations from "
            f"the median, {self(period) / GRAVITY:.3g} g, and the limit is {_MOST_DEVIATIONS}. "
            "Check the unit, or choose the scenario that causes this level."
        )
    duration = self.significant_duration
    return _tabled(
        self,
        periods,
        self(periods) * np.exp(shift[:-1]),
        description=f"{self.description}, given Sa({period:g} s) = {level / GRAVITY:.4g} g",
        scatter=scatter,
        significant_duration=duration and duration * float(np.exp(shift[-1])),
    )


def at_damping(self: "Spectrum", damping: float, vertical: bool = False) -> "Spectrum":
    """The code's own spectrum at this damping, the table's column, or else a published relation's.

    `vertical` says that this is a vertical spectrum, for which that relation differs.
    """
    if np.isclose(damping, self.damping):
        return self
    upward = self.vertical and self.vertical.at_damping(damping, vertical=True)
    for column in self.columns:
        if np.isclose(damping, column.damping):
            others = [c for c in (replace(self, columns=()), *self.columns) if c is not column]
            return replace(column, level=self.level, vertical=upward, columns=tuple(others))
    if self.recipe:
        name, arguments = self.recipe
        made: Spectrum = getattr(self, name)(**arguments | {"damping": damping})
        made = made.scaled(round(float(self(0) / made(0)), 12))
        return replace(made, level=self.level, vertical=upward)
    periods, earthquake = _finer(self), self.earthquake or USUAL_EARTHQUAKE
    new, old = (damping_factor(periods, d, earthquake, vertical) for d in (damping, self.damping))
    return _tabled(
        self,
        periods,
        self(periods) * new / old,
        damping=damping,
        description=f"{self.description}, scaled to {100 * damping:g}% (Rezaeian et al. 2014)",
        vertical=upward,
    )


def _finer(spectrum: "Spectrum", *more: float) -> Array:
    """Its own periods and enough others, for a factor that changes with the period."""
    first, last = spectrum.periods[0], spectrum.covered[1]
    return np.unique([*spectrum.periods, *_FINE_PERIODS.clip(first, last), *more])


def _tabled(spectrum: "Spectrum", periods: Array, sa: Array, **changes: Any) -> "Spectrum":
    return replace(spectrum, periods=periods, sa=sa, recipe=None, columns=(), **changes)
