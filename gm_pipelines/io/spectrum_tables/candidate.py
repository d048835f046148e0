"""A spectrum that a file may hold, and the checked table that it becomes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gm_pipelines.io import labels
from gm_pipelines.io.damping import Clues, without_damping
from gm_pipelines.physics.arrays import Array

MOST_SPECTRA = 100_000


@dataclass(frozen=True, eq=False)
class SpectrumTable:
    """Sa in m/s² at rising periods in seconds, and what else the file says of the spectrum."""

    periods: Array
    sa: Array
    damping: float
    name: str
    #: The standard deviation of ln Sa, where the file gives one beside a median.
    deviation: Array | None = None
    #: The same spectrum at the file's other dampings.
    others: tuple["SpectrumTable", ...] = ()
    #: USGS files give the level ("design" or "mce"), TL, and the vertical of the same level.
    level: str | None = None
    tl: float | None = None
    vertical: "SpectrumTable | None" = None
    #: Whether its source interpolates on linear axes.
    linear: bool = False


@dataclass(frozen=True)
class Candidate:
    """A spectrum that a file holds. Only the chosen one is read, so only its faults matter."""

    name: str
    #: Periods, Sa, and any deviation.
    read: Callable[[], tuple[Array, ...]]
    units: str | None = "g"
    clues: Clues = field(default_factory=Clues)
    is_target: bool = False
    is_recorded: bool = False
    details: Callable[[], dict[str, Any]] = dict

    def table(self, units: str | None, damping: float) -> SpectrumTable:
        periods, sa, *deviation = _in_order(*self.read())
        factor = labels.unit_factor(labels.settle_unit(self.units, units))
        return SpectrumTable(
            periods, sa * factor, damping, self.name, next(iter(deviation), None), **self.details()
        )

    def is_at_another_damping(self, other: "Candidate") -> bool:
        mine, theirs = self.clues.dampings, other.clues.dampings
        is_alike = without_damping(self.name) == without_damping(other.name)
        return is_alike and len(mine) == len(theirs) == 1 and mine != theirs


def _in_order(periods: Array, *columns: Array) -> tuple[Array, ...]:
    # By a common convention, the rows at -1 and -2 hold PGV and PGD.
    points = np.unique(np.column_stack([periods, *columns])[~np.isin(periods, (-1, -2))], axis=0)
    # PEER fills a target with zeros beyond the periods that its user gave.
    points = points[: len(np.trim_zeros(points[:, 1], "b"))]
    if len(points) < 2:
        raise ValueError("A spectrum needs at least two periods.")
    periods, sa, *deviation = points.T
    if not np.isfinite(points).all() or periods[0] < 0:
        raise ValueError("Periods and Sa must be finite, and no period below zero.")
    if (repeated := np.diff(periods) == 0).any():
        raise ValueError(f"The period {periods[1:][repeated][0]:g} s has two different values.")
    if (sa <= 0).any():
        raise ValueError(f"Sa at {periods[sa <= 0][0]:g} s is not above zero.")
    if not all(((values >= 0) & (values <= 2)).all() for values in deviation):
        raise ValueError("The deviation of ln Sa must be from 0 to 2.")
    return periods, sa, *deviation
