"""The match of one part of a record, as a member of a suite."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.matching.judge import TOLERANCES
from gm_pipelines.matching.solver import Effort, Solver
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.spectra import median_spectrum, peak_spectrum
from gm_pipelines.targets.target import Part, Target

#: Components of unit norm, by their row and their place in it.
Units = dict[tuple[int, int], Array]
#: The fits that tie the records of a suite to one another.
TIED = ("mean", "drawn")
#: A job takes so many steps before it looks again at the components that it keeps away from.
STEPS_A_ROUND = 8

_LIGHT = Effort(coarse_steps=0, steps=10, momentum=0.5, most_steps=40)
_EFFORTS = {
    "tight": Effort(periods_per_decade=310, most_steps=62, peaks=3),
    "jagged": replace(_LIGHT, periods_per_decade=60, tolerable=0.2),
    # The suite decides when these end.
    "drawn": replace(
        _LIGHT, smoothings=(0.15, 0.06, 0.04), periods_per_decade=90, steps=100, most_steps=22
    ),
    "mean": replace(_LIGHT, smoothings=(0.15, 0.05), periods_per_decade=130, steps=100),
}
_SEVERAL_DAMPINGS = Effort(
    periods_per_decade=200, coarse_steps=36, steps=72, momentum=0.93, tolerable=0.06, peaks=8
)
# A user's recording must keep its look.
_GENTLE = Effort(
    (0.3, 0.2), coarse_steps=16, steps=36, lift=0.0, momentum=0.6, tolerable=0.04, most_steps=200
)
_USUAL_DURATION = 25.0
# Between records; between the components of one that lies on the target; and of any other.
_SUITE_CORRELATION, _PARTNER_CORRELATION, _OWN_CORRELATION = 0.11, 0.03, 0.148
_POLARISED_CORRELATION = 0.28


class Job(Solver):
    """The match of one part of the record in `row`. `aim` is its goal before any suite moves it."""

    def __init__(
        self,
        row: int,
        seed: Array,
        dt: float,
        target: Target,
        part: Part,
        most_steps: int | None = None,
        reach: float | None = None,
    ) -> None:
        """With a `reach`, the seed is a recording that is changed no further beyond the band."""
        self.row, self.target, self.part = row, target, part
        effort, play = _EFFORTS[part.fit], 0.0
        if part.fit == "tight":
            effort = _SEVERAL_DAMPINGS if target.dampings else _GENTLE if reach else effort
            if target.tolerance:
                play = max(target.tolerance - TOLERANCES["Spectral error"].limit, 0) / 2
                effort = replace(effort, tolerable=0.6 * target.tolerance - play)
        # The records of a suite that is judged together share their rows.
        duration = _USUAL_DURATION if part.fit in TIED else part.energies[0].duration
        goal = SpectralGoal.of(
            part.spectra, target.period_range, dt, effort.periods_per_decade, duration, play
        )
        goal = goal.band_only(reach) if reach else goal
        if part.fit == "drawn":
            goal = goal.times(target.departure(np.r_[0, goal.periods[1:]]))
        self.aim = goal
        self._partner_limit = _PARTNER_CORRELATION if part.fit == "tight" else _OWN_CORRELATION
        if not reach:
            self.pair_limit = _POLARISED_CORRELATION if target.polarised else self._partner_limit
        effort = effort.limited_to(most_steps)
        super().__init__(seed, dt, goal, part.energies, effort, seed if reach else None)

    def measure(self) -> None:
        """Bring `held` up to date: what the suite counts of this part, for each row."""
        self.held = self.sa
        if self.part.median:
            inside, rows = self.aim.in_band, self.aim.rows
            median = median_spectrum(
                self.ground, self.dt, self.aim.periods[inside], self.aim.dampings[inside]
            )
            self.held = self.sa * np.interp(rows, rows[inside], median / self.sa[inside])

    def aim_at(self, wanted: Array) -> None:
        """Ask that `held` become this. Of a pair, the rows hold RotD100, which moves with it."""
        self.goal = self.aim.times(wanted / self.held * self.sa / self.aim.target)

    @property
    def apart(self) -> bool:
        """Whether it keeps away from the other records of its suite."""
        return self.target.generated and self.part.fit != "jagged"

    def begin_among(self, components: Iterable[tuple[int, int]]) -> None:
        """`begin`, with a limit of correlation for those of these `Units` that need one."""
        # If both of two components gave way to a narrow limit, they would overshoot it by turns.
        mutual, own, limits = self.part.fit != "tight", self.part.rows, {}
        for row, place in components:
            if row == self.row and (place < own.start or (mutual and place >= own.stop)):
                across = place < 2 and not self.part.vertical
                limits[row, place] = self.pair_limit if across else self._partner_limit
            elif row != self.row and self.apart and (place == 2) == self.part.vertical:
                limits[row, place] = _SUITE_CORRELATION
        self._others = list(limits)
        self.begin(list(limits.values()))

    def look_at(self, units: Units) -> None:
        self.keep_from([units.get(key, np.zeros(0)) for key in self._others])

    def result(self) -> Array:
        """A drawn record is at last scaled to the exact level at the conditioning period."""
        ground, spectrum = super().result(), self.part.spectra[0]
        if self.part.fit != "drawn" or (period := spectrum.conditioning_period) is None:
            return ground
        measure = median_spectrum if self.part.median else peak_spectrum
        sa = measure(ground, self.dt, np.array([max(period, self.dt / 32)]), spectrum.damping)
        return ground * spectrum(period) / sa


def units_of(grounds: Mapping[int, Iterable[Array]]) -> Units:
    """From the components of each row."""
    return {
        (row, place): (a / np.sqrt(a @ a)).astype(np.float32)
        for row, ground in grounds.items()
        for place, a in enumerate(ground)
    }


def units_now(jobs: Iterable[Job]) -> Units:
    """The components of generated records, as they stand. `jobs` has all the parts of its rows."""
    grounds: dict[int, list[Array]] = {}
    for job in jobs:
        if job.target.generated:
            grounds.setdefault(job.row, []).extend(job.ground)
    return units_of(grounds)
