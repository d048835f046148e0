"""A suite with the median, deviation and correlations of a conditional spectrum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.suites.selection.spectra import FIRST, ROTD50, ROTD100, Spectra, reshaped
from gm_pipelines.targets.findings import Finding, at_most
from gm_pipelines.targets.spectrum import Spectrum

#: The largest RMS error over the band, of the mean and of the deviation of ln Sa.
TOLERANCE = 0.10
# Beside the errors of the mean and the deviation. Correlations are held at every few periods.
_MEDIAN_WEIGHT, _COVARIANCE_WEIGHT, _CORRELATED_PERIODS = 0.5, 0.2, 10
_DEEPEST_DIP = 3.5


@dataclass(frozen=True, eq=False)
class ScatterGoal:
    """A row holds a motion's ratios to the median: over the band, and last where it is scaled."""

    spectrum: Spectrum
    band: Array
    components: int
    scale_range: tuple[float, float]
    rotd100: bool = False
    #: Only for generated records: a recording's vertical comes as it is.
    vertical: Spectrum | None = None

    #: Of a generated record's Sa. The suite is judged as a whole, so it can be loose.
    tolerance: float | None = 0.3

    @cached_property
    def periods(self) -> Array:
        return np.unique(np.r_[0, self.band, self.spectrum.conditioning_period or 0])

    @cached_property
    def covariance(self) -> Array:
        return self.spectrum.distribution.covariance(self.band)[:-1, :-1]

    @cached_property
    def deviations(self) -> Array:
        return np.sqrt(np.diag(self.covariance).clip(0))

    def rows(self, spectra: Spectra) -> Array:
        kind = FIRST if self.components == 1 else ROTD100 if self.rotd100 else ROTD50
        periods = np.append(self.band, self.spectrum.conditioning_period or 0)
        return spectra.at(kind, periods) / self.spectrum(periods).astype(spectra.sa.dtype)

    def factor_ranges(self, rows: Array) -> tuple[Array, Array]:
        """Only one factor serves: that which meets the condition."""
        factors = 1 / rows[:, -1]
        return np.maximum(factors, self.scale_range[0]), np.minimum(factors, self.scale_range[1])

    def trim_ranges(self, rows: Array) -> tuple[Array, Array]:
        return 1 / rows[:, -1], 1 / rows[:, -1]

    def own_misfits(self, rows: Array) -> Array:
        """How near each comes to being the best for some draw, so that the best still scatter."""
        logs, random = self._logs(rows), np.random.default_rng(0)
        draws = ScatterContest(logs, self.covariance).placeholders(300, random)
        distances = _squares(logs)[:, None] - 2 * logs @ draws.T + _squares(draws)
        return (distances / distances.min(axis=0, initial=np.inf)).min(axis=1)

    def contest(self, rows: Array, emphasis: Array) -> "ScatterContest":
        return ScatterContest(self._logs(rows), self.covariance)

    def factors(self, rows: Array, least: Array, most: Array) -> Array:
        return least

    def outside(self, scaled: Array) -> Array:
        """Nothing in particular, since no one period has a limit."""
        return np.zeros(scaled.shape[1])

    def findings(self, scaled: Array) -> list[Finding]:
        logs = np.log(scaled[:, :-1])
        errors = {
            "median": logs.mean(axis=0),
            "deviation": logs.std(axis=0, ddof=1) - self.deviations,
        }
        requirement = f"RMS over the band at most {TOLERANCE:.2f}"
        return [
            at_most(f"Error of the {name} of ln Sa", requirement, TOLERANCE, "{:.3f}", [(rms, "")])
            for name, error in errors.items()
            for rms in [float(np.sqrt(np.mean(error**2)))]
        ]

    def shortfall(self, scaled: Array, planned: bool) -> str:
        """Records that are only `planned` will come out a little off, so they must leave room."""
        limit = TOLERANCE * (0.7 if planned else 1)
        missed = (f for f in self.findings(scaled) if float(f.found) > limit)
        return " and ".join(
            f"the e{f.rule[1:]} is {f.found}, where the limit is {limit:.2f}" for f in missed
        )

    def lacking(self, scaled: Array, count: int) -> Array:
        """The rows that `count` generated records should have: the draws that complete the set."""
        random, logs = np.random.default_rng(0), np.log(scaled[:, :-1])
        draws = ScatterContest(logs, self.covariance).placeholders(1000 + 4 * count, random)
        # No motion has a spectrum far below a peak of its own at a longer period.
        sa = np.exp(draws) * self.spectrum(self.band)
        dips = (np.maximum.accumulate(sa[:, ::-1], axis=1)[:, ::-1] / sa).max(axis=1)
        draws = draws[dips <= max(_DEEPEST_DIP, np.quantile(dips, 0.3))]
        contest, rows = ScatterContest(draws, self.covariance), np.vstack([draws[:count], logs])
        picks = np.arange(count)
        for place in np.tile(np.arange(count), 3):
            barred = np.isin(np.arange(len(draws)), np.delete(picks, place))
            picks[place], rows[place], _ = contest.best_beside(np.delete(rows, place, 0), barred)
        return np.column_stack([np.exp(rows[:count]), np.ones(count)])

    def spectra_for(self, row: Array) -> tuple[Spectrum, Spectrum | None]:
        periods = np.append(self.band, self.spectrum.conditioning_period or 0)
        order = np.argsort(periods)
        return reshaped(self.spectrum, periods[order], row[order]), self.vertical

    def _logs(self, rows: Array) -> Array:
        return np.log(rows[:, :-1] / rows[:, -1:])


class ScatterContest:
    """The set's statistics with each candidate in it, from those of the others."""

    def __init__(self, logs: Array, covariance: Array) -> None:
        self._logs, self._covariance = logs.astype(np.float32), covariance
        self._deviations = np.sqrt(np.diag(covariance).clip(0)).astype(np.float32)
        self._few = np.linspace(0, len(covariance) - 1, _CORRELATED_PERIODS).round().astype(int)

    def placeholders(self, count: int, random: np.random.Generator) -> Array:
        values, vectors = np.linalg.eigh(self._covariance)
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        return (random.standard_normal((count, len(root))) @ root).astype(np.float32)

    def best_beside(self, others: Array, barred: Array) -> tuple[int, Array, float]:
        others, count, few = others.astype(np.float32), len(others) + 1, self._few
        centre = others.mean(axis=0)
        apart, spread = self._logs - centre, others - centre
        variance = (spread**2).sum(axis=0) / (count - 1) + apart**2 / count
        # One more value moves the median only as far as the others next to the middle.
        ordered = np.pad(
            np.sort(others, axis=0), ((1, 1), (0, 0)), constant_values=((-99, 99), (0, 0))
        )
        middle = (count - 1) // 2
        medians = [np.clip(self._logs, ordered[k], ordered[k + 1]) for k in (middle, count // 2)]
        excess = (
            spread[:, few].T @ spread[:, few] / (count - 1) - self._covariance[np.ix_(few, few)]
        )
        own = apart[:, few] / np.sqrt(count)
        of_covariance = (
            (excess**2).sum() + 2 * ((own @ excess) * own).sum(axis=1) + _squares(own) ** 2
        )
        misfits = (
            _squares(centre + apart / count)
            + _squares(np.sqrt(variance) - self._deviations)
            + _MEDIAN_WEIGHT / 4 * _squares(medians[0] + medians[1])
        ) / len(centre) + _COVARIANCE_WEIGHT * of_covariance / len(few) ** 2
        best = int(np.where(barred, np.inf, misfits).argmin())
        return best, self._logs[best], float(misfits[best])


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
