"""How ln Sa and ln D5-95 scatter about a spectrum's median, and how they vary together."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines.physics.arrays import Array

#: The periods over which the correlations are published. Beyond them they stay as they are.
CORRELATED_RANGE = (0.01, 10.0)
#: Of ln D5-95, where the source gives none: Afshari and Stewart's (2016) above magnitude 7.
USUAL_DURATION_DEVIATION = 0.40
# Bradley (2011): periods, and the correlation of ln Sa at each with ln D5-95.
_WITH_DURATION = (
    (0.01, 0.04, 0.08, 0.26, 1.4, 6.0, 10.0),
    (-0.41, -0.41, -0.38, -0.35, -0.02, 0.23, 0.02),
)


@dataclass(frozen=True, eq=False)
class Scatter:
    """A mixture of lognormal distributions, one row for each, that may be conditional.

    `offsets` is each one's mean less the mixture's, and `deviations` its own before any
    conditioning. Their columns are the `periods` and, last, the duration.
    """

    periods: Array
    weights: Array
    offsets: Array
    deviations: Array
    conditioning_period: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self)[:4]:
            object.__setattr__(self, field.name, np.array(getattr(self, field.name), dtype=float))
        size = (len(self.weights), len(self.periods) + 1)
        if not self.offsets.shape == self.deviations.shape == size:
            raise ValueError(f"`deviation` needs one value for each of {size[1] - 1} periods.")
        if not ((self.deviations >= 0) & (self.deviations <= 3)).all():
            raise ValueError("`deviation` is that of the natural logarithm of Sa, from 0 to 3.")

    @classmethod
    def lognormal(
        cls, periods: Array, deviation: ArrayLike, of_duration: float = USUAL_DURATION_DEVIATION
    ) -> "Scatter":
        deviations = np.append(deviation, of_duration)[None]
        return cls(periods, np.ones(1), np.zeros_like(deviations), deviations)

    def on(self, periods: ArrayLike) -> "Scatter":
        """The same at other periods."""
        periods = np.ravel(periods).astype(float)
        order = np.argsort(self.periods)
        wanted, known = (np.log(np.maximum(t, 1e-3)) for t in (periods, self.periods[order]))
        offsets, deviations = (
            np.array([np.append(np.interp(wanted, known, row[order]), row[-1]) for row in rows])
            for rows in (self.offsets, self.deviations)
        )
        return replace(self, periods=periods, offsets=offsets, deviations=deviations)

    def covariance(self, periods: ArrayLike) -> Array:
        """Of ln Sa at the `periods` and, in the last row and column, of ln D5-95."""
        own = self.on(periods)
        with_duration = np.append(_with_duration(own.periods), 1)
        correlation = np.vstack([correlations(own.periods, own.periods), with_duration])
        correlation -= np.outer(own._explained, own._explained)
        within, between = ((own.weights * rows.T) @ rows for rows in (own.deviations, own.offsets))
        return within * correlation + between

    def deviation(self, periods: ArrayLike) -> Array:
        """The standard deviation of ln Sa."""
        return self.on(periods)._total_deviations[:-1].reshape(np.shape(periods))

    def correlation(self, periods: ArrayLike) -> Array:
        """Of ln Sa between the periods. The conditioning period's own row is zero."""
        deviation = self.deviation(np.ravel(periods))
        inverse = (deviation > 1e-6) / np.maximum(deviation, 1e-6)
        return self.covariance(periods)[:-1, :-1] * np.outer(inverse, inverse)

    @property
    def duration_deviation(self) -> float:
        """The standard deviation of ln D5-95."""
        return float(self._total_deviations[-1])

    def conditioned(self, period: float, above: float) -> tuple["Scatter", Array, float]:
        """Given that ln Sa at `period` lies so far `above` the median.

        Also how far that moves the median in each column, and the level's mean epsilon. This is
        Lin et al. (2013), with the weights taken as the deaggregation at that level.
        """
        there = self.on([period])
        epsilons = (above - there.offsets[:, :1]) / np.maximum(there.deviations[:, :1], 1e-6)
        means = self.offsets + epsilons * self.deviations * correlations(period, self.periods)
        shift = self.weights @ means
        scatter = replace(self, offsets=means - shift, conditioning_period=period)
        return scatter, shift, float(self.weights @ epsilons[:, 0])

    def as_conditional(self) -> "Scatter":
        """For a table's deviations: if one all but vanishes, they are conditional there."""
        stated = self.deviations[0, :-1]
        if len(stated) < 3 or stated.min() >= 0.2 * np.median(stated):
            return self
        conditional = replace(self, conditioning_period=float(self.periods[stated.argmin()]))
        left = np.sqrt(1 - conditional._explained[:-1] ** 2)
        away = (left > 0.1) & (self.periods != conditional.conditioning_period)
        before = np.minimum(stated[away] / left[away], 3)
        restored = Scatter.lognormal(self.periods[away], before).on(self.periods)
        return replace(conditional, deviations=restored.deviations)

    @property
    def _explained(self) -> Array:
        if self.conditioning_period is None:
            return np.zeros(len(self.periods) + 1)
        return correlations(self.conditioning_period, self.periods)[0]

    @property
    def _total_deviations(self) -> Array:
        left = np.maximum(1 - self._explained**2, 0)
        return np.sqrt(self.weights @ (left * self.deviations**2 + self.offsets**2))


def correlations(rows: ArrayLike, periods: Array) -> Array:
    """Of ln Sa at each period of `rows` with that at the `periods`, and last with ln D5-95."""
    from pygmm.baker_jayaram_2008 import calc_correls  # slow to import, and few requests need it

    rows = np.clip(np.reshape(rows, (-1, 1)), *CORRELATED_RANGE)
    between = calc_correls(np.clip(periods, *CORRELATED_RANGE), rows)
    return np.hstack([np.minimum(between, 1), _with_duration(rows)])


def _with_duration(periods: Array) -> Array:
    known, values = _WITH_DURATION
    return np.interp(np.log(np.clip(periods, *CORRELATED_RANGE)), np.log(known), values)
