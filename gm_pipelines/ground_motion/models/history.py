"""The energy histories of a record's components, on knots that they share.

The knots are the times at which the components' mean Husid curve reaches fixed shares. So they
crowd into bursts, whatever the duration, and a burst falls at one time in every component.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.energy import HusidCurve

# From 0.03% to 99.97%, in steps of 6% at the middle.
SHARES = expit(8 * np.sinh(1.9 * np.linspace(-1, 1, 41)) / np.sinh(1.9))
_PORTIONS = np.diff(SHARES, prepend=0, append=1)
_LEAST_EMPHASIS = 0.02
_SKEWS = (0.25, 5.0)


@dataclass(frozen=True, eq=False)
class History:
    """`times` are the knots. `emphasis` (components, knots + 1) is ln of each component's share
    of its energy before, between and after them, over the mean curve's."""

    times: Array
    emphasis: Array

    @classmethod
    def of(cls, curves: Sequence[HusidCurve]) -> "History":
        grid = max(curves, key=lambda curve: curve.length).times
        times = HusidCurve(grid, np.mean([curve(grid) for curve in curves], axis=0)).arrival(SHARES)
        portions = np.diff([curve(times) for curve in curves], prepend=0, append=1)
        return cls(times, np.log(np.maximum(portions / _PORTIONS, _LEAST_EMPHASIS)))

    def curves(self, length: float) -> list[HusidCurve]:
        """Each component's Husid curve, in a record that ends after the last knot."""
        shares = np.cumsum(_PORTIONS * np.exp(self.emphasis), axis=1)
        return [HusidCurve(np.r_[self.times, length], own / own[-1]) for own in shares]

    def within(self, onset: float, duration: float, first: float, last: float) -> "History":
        """Moved so that time 0 falls at `onset`, with what lies before that and after `duration`
        squeezed to lie from `first` to `last`. Squeezing falls on the faint ends."""
        before = _squeezed(np.maximum(-self.times, 0), onset - first)
        after = _squeezed(np.maximum(self.times - duration, 0), last - onset - duration)
        return replace(self, times=onset + self.times.clip(0, duration) - before + after)


def with_strong_phase(curve: HusidCurve, onset: float, duration: float) -> HusidCurve:
    """The curve with that T5 and D5-95, by a smooth gain that leaves each burst where it is."""
    marks = np.array([onset, onset + duration])
    apart = np.abs(curve.times[:, None] - marks).min(axis=1) > 1e-3
    times = np.union1d(curve.times[apart], marks)
    low, high = logit(curve(marks))
    odds = (logit(curve(times)) - (low + high) / 2) * 2 * logit(0.95) / (high - low)
    return HusidCurve(times, expit(odds))


def with_centroid(skewed: Callable[[float], HusidCurve], centroid: float) -> HusidCurve:
    """The curve whose centroid is nearest, among those that a larger skew makes earlier."""

    def lateness(skew: float) -> float:
        return skewed(skew).centroid - centroid

    if lateness(_SKEWS[0]) > 0 > lateness(_SKEWS[1]):
        return skewed(brentq(lateness, *_SKEWS))
    return skewed(min(_SKEWS, key=lambda skew: abs(lateness(skew))))


def _squeezed(distances: Array, room: float) -> Array:
    excess = max(1 / room**2 - 1 / distances.max() ** 2, 0)
    return distances / np.sqrt(1 + excess * distances**2)
