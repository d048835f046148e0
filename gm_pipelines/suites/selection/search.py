"""Choosing a set of candidates by exchanging one at a time, for any measure of a set's misfit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gm_pipelines.physics.arrays import Array

_MOST_SWEEPS = 4


class Contest(Protocol):
    """Candidates for a goal. A set is given by its rows, one for each member as it is scaled."""

    def placeholders(self, count: int, random: np.random.Generator) -> Array:
        """Rows that stand for members that are not chosen yet."""

    def best_beside(self, others: Array, barred: Array) -> tuple[int, Array, float]:
        """The candidate that best completes the set, its row, and the set's misfit with it."""


@dataclass(frozen=True)
class Places:
    """Who may take each place: `allowed` is (places, candidates). No recording is taken twice."""

    allowed: list[Array]
    recordings: Array
    events: Array
    most_per_event: int

    def barred(self, place: int, picks: Array) -> Array:
        others = np.delete(picks, place)
        others = others[others >= 0]
        taken = np.zeros(self.recordings.max() + 1, bool)
        taken[self.recordings[others]] = True
        counts = np.bincount(self.events[others], minlength=self.events.max() + 1)
        full = counts >= self.most_per_event
        return ~self.allowed[place] | taken[self.recordings] | full[self.events]


def search(
    contest: Contest, places: Places, restarts: int, random: np.random.Generator
) -> Array | None:
    """The candidate for each place, or None if the places cannot all be taken.

    Each restart puts a third of the best set so far back, and descends again.
    """
    count = len(places.allowed)
    best, best_rows, least = np.full(count, -1), contest.placeholders(count, random), np.inf
    order = np.arange(count)
    for _ in range(restarts + 1):
        picks, rows, misfit = best.copy(), best_rows.copy(), np.inf
        vacated = order[: -(-count // 3)]
        picks[vacated], rows[vacated] = -1, contest.placeholders(count, random)[vacated]
        # Those that left stay out for one sweep, or they would simply come back.
        resting = np.isin(np.arange(len(places.events)), best[vacated])
        for _ in range(_MOST_SWEEPS):
            before = picks.copy()
            for place in order.tolist():
                barred = places.barred(place, picks)
                if barred.all():
                    return best if least < np.inf else None
                barred = barred if (barred | resting).all() else barred | resting
                others = np.delete(rows, place, axis=0)
                picks[place], rows[place], misfit = contest.best_beside(others, barred)
            resting[:] = False
            if (picks == before).all():
                break
        if misfit < least:
            best, best_rows, least = picks, rows, misfit
        order = random.permutation(count)
    return best
