"""A suite whose mean spectrum meets a code's limits, or lies on a plain spectrum."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gm_pipelines.physics.arrays import Array
from gm_pipelines.suites.selection.spectra import (
    FIRST,
    ROTD100,
    SECOND,
    VERTICAL,
    Spectra,
    reshaped,
)
from gm_pipelines.targets.codes import Code
from gm_pipelines.targets.codes.base import Limits
from gm_pipelines.targets.codes.rules import covers
from gm_pipelines.targets.findings import Finding
from gm_pipelines.targets.spectrum import Spectrum

#: With no code, the mean must cover this share of the spectrum.
PLAIN_LIMITS = Limits(0.9)
#: A factor stays within this ratio of the one that fits its recording alone.
_LATITUDE = 1.6
# What a record's own misfit counts beside the mean's, and a vertical's beside a horizontal's.
_OWN_WEIGHT, _VERTICAL_WEIGHT = 0.005, 0.1
# How far inside each limit the mean is kept, and how steeply.
_ROOM, _STEEPNESS = 1.003, 1e4
#: A generated record lies at most this far above the target, and is planned to spare this much.
_MOST_GENERATED, _SPARE = 1.6, 1.02


@dataclass(frozen=True, eq=False)
class MeanGoal:
    """A row holds one motion's ratios to the target: its band, its average, its PGA, its vertical.

    Each rule on the suite is then a pair of bounds on the mean of one column.
    """

    spectrum: Spectrum
    band: Array
    components: int
    scale_range: tuple[float, float]
    code: Code | None = None
    vertical: Spectrum | None = None
    vertical_band: Array = field(default_factory=lambda: np.zeros(0))
    rotd100: bool = False
    #: Of a generated record's Sa, if it is not the usual one.
    tolerance: float | None = None

    @property
    def limits(self) -> Limits:
        return self.code.limits if self.code else PLAIN_LIMITS

    @cached_property
    def periods(self) -> Array:
        return np.unique(np.r_[0, self.band, self.vertical_band])

    def rows(self, spectra: Spectra) -> Array:
        ordinates = self._ordinates(spectra)
        ratios = ordinates / self.spectrum(self.band).astype(ordinates.dtype)
        average = self.code.average(ordinates) if self.code else ratios.mean(axis=1)
        pga = spectra.sa[:, : min(self.components, 2), 0].mean(axis=1) / self.spectrum(0)
        upward = spectra.at(VERTICAL, self.vertical_band) / (self.vertical or self.spectrum)(
            self.vertical_band
        )
        return np.column_stack([ratios, average, pga, upward]).astype(ordinates.dtype)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        limits, upward = self.limits, self.code.vertical_limit if self.code else self.limits.lowest
        lowest = self._columns(limits.lowest, limits.average, float(limits.pga), upward)
        return lowest, self._columns(limits.highest, np.inf, np.inf, np.inf)

    @cached_property
    def aim(self) -> Array:
        """The target itself, or a little above a limit that is as high."""
        level = max(1.0, 1.03 * self.limits.lowest)
        return np.maximum(
            self._columns(level, level, level, 1.1 * self.bounds[0][-1]), self.bounds[0]
        )

    @cached_property
    def weights(self) -> Array:
        upward = _VERTICAL_WEIGHT / max(len(self.vertical_band), 1)
        return self._columns(1 / len(self.band), 0, 0.02 * self.limits.pga, upward)

    def factor_ranges(self, rows: Array) -> tuple[Array, Array]:
        """The least and the largest factor of each. None serves where the least is the larger."""
        ratios = rows[:, : len(self.band)]
        alone = np.exp(-np.log(ratios).mean(axis=1))
        least = np.maximum(alone / _LATITUDE, _ROOM * self.limits.each / ratios.min(axis=1))
        return np.maximum(least, self.scale_range[0]), np.minimum(
            alone * _LATITUDE, self.scale_range[1]
        )

    def trim_ranges(self, rows: Array) -> tuple[Array, Array]:
        """Generated records may be raised a little, where they came out low."""
        return np.ones(len(rows)), np.full(len(rows), 1.05)

    def own_misfits(self, rows: Array) -> Array:
        least, most = self.factor_ranges(rows)
        alone = np.clip(rows @ self.weights / (rows**2 @ self.weights), least, most)
        return (alone[:, None] * rows - 1) ** 2 @ self.weights

    def contest(self, rows: Array, emphasis: Array) -> "MeanContest":
        return MeanContest(rows, *self.factor_ranges(rows), self.aim, self.weights * emphasis)

    def factors(self, rows: Array, least: Array, most: Array) -> Array:
        """Those that put the mean nearest its aim, within the limits wherever that can be done."""
        from scipy.optimize import minimize  # slow to import, and `check` has no need of it

        rows, count = rows.astype(float), len(rows)
        lowest, highest = self.bounds[0] * _ROOM, self.bounds[1] / _ROOM
        scale = np.sqrt(least * most)

        def misfit(relative: Array) -> tuple[float, Array]:
            scaled = (scale * relative)[:, None] * rows
            mean = scaled.mean(axis=0)
            outside = mean - np.clip(mean, lowest, highest)
            own, off = _OWN_WEIGHT * self.weights * (scaled - 1), self.weights * (mean - self.aim)
            value = (
                off @ (mean - self.aim)
                + _STEEPNESS * outside @ outside
                + (own * (scaled - 1)).sum() / count
            )
            slope = ((off + _STEEPNESS * outside + own) * rows).sum(axis=1)
            return value, 2 * scale * slope / count

        ends = np.column_stack([least, most]) / scale[:, None]
        found = minimize(
            misfit, np.ones(count), jac=True, bounds=ends, method="L-BFGS-B", tol=1e-10
        )
        return np.clip(scale * found.x, least, most)

    def outside(self, scaled: Array) -> Array:
        """How far the mean lies outside its bounds in each column."""
        mean = scaled.mean(axis=0)
        return np.abs(mean - np.clip(mean, *self.bounds))

    def shortfall(self, scaled: Array, planned: bool) -> str:
        """What a set of scaled rows misses most, or nothing. Any `planned` have room to spare."""
        if not (outside := self.outside(scaled)).any():
            return ""
        column = int(outside.argmax())
        mean = scaled[:, column].mean()
        places = [f"mean at {period:.3g} s" for period in self.band]
        places += ["mean over the band", "mean PGA"]
        places += [f"verticals' mean at {period:.3g} s" for period in self.vertical_band]
        limit = np.clip(mean, self.bounds[0][column], self.bounds[1][column])
        return f"the {places[column]} is {mean:.0%} of the target, where the limit is {limit:.0%}"

    def findings(self, scaled: Array) -> list[Finding]:
        mean, lowest = scaled.mean(axis=0), self.limits.lowest
        found = [covers("Mean spectrum", "The mean", mean[: len(self.band)], self.band, lowest)]
        if self.vertical:
            upward = mean[len(self.band) + 2 :]
            found.append(
                covers("Vertical spectrum", "The mean", upward, self.vertical_band, lowest)
            )
        return found

    def lacking(self, scaled: Array, count: int) -> Array:
        """The rows that `count` generated records should have, beside the `scaled` recordings.

        They are matched records, so they also meet any higher limit that the code sets for those.
        """
        needed = ((len(scaled) + count) * self.aim - scaled.sum(axis=0)) / count
        floor = replace(self.code, scaled=False).limits.lowest if self.code else self.limits.lowest
        needed, size = np.clip(needed, _SPARE * floor, _MOST_GENERATED), len(self.band)
        for part in (needed[:size], needed[size + 2 :]):
            part[:] = gaussian_filter1d(part, max(len(part) / 25, 0.1), mode="nearest")
        average = self.code.average(needed[:size] * self.spectrum(self.band)) if self.code else 1
        needed[size : size + 2] = average, needed[0]
        return np.tile(needed / _SPARE, (count, 1))

    def spectra_for(self, row: Array) -> tuple[Spectrum, Spectrum | None]:
        """The horizontal and vertical spectra of a generated record that has this row."""
        size, one = len(self.band), np.ones(1)
        per_ordinate = (
            1 / self.code.of_pair(one, one, one) if self.code and self.components > 1 else 1
        )
        # Beyond the band it returns to the target, or it would move the ground for no reason.
        periods = np.append(self.band, self.band[-1] * np.array([1.1, 1.3, 1.6, 2.0]))
        ratios = np.append(row[:size], row[size - 1] ** np.array([1, 0.7, 0.3, 0]))
        horizontal = reshaped(self.spectrum, periods, _SPARE * per_ordinate * ratios)
        upward = self.vertical and reshaped(
            self.vertical, self.vertical_band, _SPARE * row[size + 2 :]
        )
        return horizontal, upward

    def _ordinates(self, spectra: Spectra) -> Array:
        if self.components == 1:
            return spectra.at(FIRST, self.band)
        if self.code:
            return self.code.of_pair(
                *(spectra.at(kind, self.band) for kind in (FIRST, SECOND, ROTD100))
            )
        if self.rotd100:
            return spectra.at(ROTD100, self.band)
        return (spectra.at(FIRST, self.band) + spectra.at(SECOND, self.band)) / 2

    def _columns(self, band: float, average: float, pga: float, vertical: float) -> Array:
        return np.repeat(
            [band, average, pga, vertical], [len(self.band), 1, 1, len(self.vertical_band)]
        )


class MeanContest:
    """Each candidate comes with the factor that suits the rest of the set, in closed form."""

    def __init__(self, rows: Array, least: Array, most: Array, aim: Array, weights: Array) -> None:
        self._rows, self._least, self._most, self._aim, self._weights = (
            rows,
            least,
            most,
            aim,
            weights,
        )
        self._sums, self._squares = rows @ weights, rows**2 @ weights

    def placeholders(self, count: int, random: np.random.Generator) -> Array:
        return np.tile(self._aim, (count, 1))

    def best_beside(self, others: Array, barred: Array) -> tuple[int, Array, float]:
        count, weights = len(others) + 1, self._weights
        wanted = count * self._aim - others.sum(axis=0)
        own = _OWN_WEIGHT * count
        linear = self._rows @ (weights * wanted).astype(self._rows.dtype) + own * self._sums
        square = (1 + own) * self._squares
        factors = np.clip(linear / square, self._least, self._most)
        gains = np.where(barred, np.inf, factors * (factors * square - 2 * linear))
        best = int(gains.argmin())
        rest = weights @ (wanted**2 + own * ((others - 1) ** 2).sum(axis=0))
        return best, factors[best] * self._rows[best], float(gains[best] + rest)


def even_directions(first: Array, second: Array) -> Array:
    """Which pairs to turn by 90°, so that the means of the two directions agree best."""
    apart, total = first - second, (first + second).sum(axis=0)
    starts = np.random.default_rng(0).choice([-1.0, 1.0], (32, len(apart)))
    for signs in starts:
        for _ in range(len(signs)):
            turned = np.abs((signs @ apart - 2 * signs[:, None] * apart) / total).max(axis=1)
            if turned.min() >= np.abs(signs @ apart / total).max():
                break
            signs[turned.argmin()] *= -1
    best = starts[np.abs(starts @ apart / total).max(axis=1).argmin()]
    return best != np.sign(best.sum() + 0.5)
