"""Target spectra and durations for a suite, whose sample statistics are its distribution's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.spectrum import Spectrum

_PERIODS_PER_DECADE = 24
# The deviation rises as a square root on either side of the conditioning period.
_NEAR_CONDITIONING = np.exp([-0.1, -0.05, -0.02, 0, 0.02, 0.05, 0.1])
# From this count on, draws come in mirrored pairs, which makes the sample's median exact as well.
_MIRRORED_FROM = 20
# How much a few modes should care for a period outside the band, and for the duration.
_OUTSIDE_WEIGHT, _DURATION_WEIGHT = 0.3, 2.0


class Draws(Sequence[Spectrum]):
    """`count` spectra, each with a D5-95, which are made as they are asked for.

    The sample's mean and deviation of ln Sa and ln D5-95 are exact. Its correlations are those of
    as many principal modes as the count can carry, chosen for the `band`. `duration` is the
    median D5-95, for a spectrum that has none.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        count: int,
        seed: int,
        band: tuple[float, float] = (0.05, 4.0),
        duration: float | None = None,
    ) -> None:
        self._spectrum, self._duration = spectrum, spectrum.significant_duration or duration
        self._periods = _grid(spectrum, band)
        inside = (band[0] <= self._periods) & (self._periods <= band[1])
        weights = np.append(np.where(inside, 1, _OUTSIDE_WEIGHT), _DURATION_WEIGHT)
        self._scores = _scores(count, len(weights), np.random.default_rng(seed))
        covariance = spectrum.distribution.covariance(self._periods)
        self._modes = _modes(covariance, weights, self._scores.shape[1])

    def __len__(self) -> int:
        return len(self._scores)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        median, factors = self._spectrum, np.exp(self._modes @ self._scores[index])
        duration = self._duration and np.clip(self._duration * factors[-1], *limits.DURATION_RANGE)
        return Spectrum(
            self._periods,
            median(self._periods) * factors[:-1],
            "m/s2",
            median.damping,
            description=f"a draw from {median.description}",
            tl=median.tl,
            level=median.level,
            significant_duration=duration and float(duration),
            earthquake=median.earthquake,
        )


def _grid(spectrum: Spectrum, band: tuple[float, float]) -> Array:
    first, last = spectrum.periods[0], max(spectrum.periods[-1], band[1])
    even = 10 ** (np.arange(-2 * _PERIODS_PER_DECADE, 32) / _PERIODS_PER_DECADE)
    if period := spectrum.conditioning_period:
        even = np.r_[even[np.abs(np.log(even / period)) > 0.13], period * _NEAR_CONDITIONING]
    return np.unique(np.clip([0, *even], first, last))


def _scores(count: int, most: int, rng: np.random.Generator) -> Array:
    """Normal scores (count, modes) with a sample mean of 0 and a sample covariance of 1."""
    mirrored = count >= _MIRRORED_FROM
    modes = min(count // 2 if mirrored else count - 1, most)
    if mirrored:
        half = rng.standard_normal((count // 2, modes))
        scores = rng.permutation(np.vstack([half, -half, np.zeros((count % 2, modes))]))
    else:
        scores = rng.standard_normal((count, modes))
    left, _, right = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return np.sqrt(count - 1) * left @ right


def _modes(covariance: Array, weights: Array, count: int) -> Array:
    """The leading modes of the weighted correlations, scaled back to the full deviations."""
    deviations = np.sqrt(np.diag(covariance).clip(0))
    scale = weights * (deviations > 1e-6) / np.maximum(deviations, 1e-6)
    values, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    modes = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :count]
    modes *= np.sign(modes[-1])  # a solver's choice of sign must not change a seed's suite
    return modes * (deviations / np.linalg.norm(modes, axis=1).clip(1e-12))[:, None]
