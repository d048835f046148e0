"""Matching several records side by side. What ties them is settled between rounds of steps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from gm_pipelines.matching.goals import SpectralGoal
from gm_pipelines.matching.judge import TOLERANCES
from gm_pipelines.matching.solver import Effort, Solver
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import fade, to_length
from gm_pipelines.physics.spectra import median_spectrum, peak_spectrum
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.targets.target import Part, Target

#: Components of unit norm, by their row and their place in it.
Units = dict[tuple[int, int], Array]

_LIGHT = Effort(coarse_steps=0, steps=10, momentum=0.5, most_steps=40)
_EFFORTS = {
    "tight": Effort(most_steps=62),
    "jagged": replace(_LIGHT, periods_per_decade=60, tolerable=0.2),
    # The suite decides when these end.
    "drawn": replace(
        _LIGHT, smoothings=(0.15, 0.06, 0.04), periods_per_decade=90, steps=100, most_steps=22
    ),
    "mean": replace(_LIGHT, smoothings=(0.15, 0.05), periods_per_decade=130, steps=100),
}
_SEVERAL_DAMPINGS = Effort(periods_per_decade=200, coarse_steps=36, steps=72, tolerable=0.06)
# A user's recording must keep its look.
_GENTLE = Effort(
    (0.3, 0.2), coarse_steps=16, steps=36, lift=0.0, momentum=0.6, tolerable=0.04, most_steps=200
)
_STEPS_A_ROUND, _USUAL_DURATION = 8, 25.0
# Between records; between the components of one; and of one that keeps its own polarisation.
_SUITE_CORRELATION, _PARTNER_CORRELATION, _OWN_POLARISATION = 0.11, 0.03, 0.13
# When a suite is done: the mean and worst error of its statistics, and any misfit in energy.
_DONE = {"mean": (0.002, 0.012, 0.003), "drawn": (0.004, 0.02, 0.003)}
# A record with a pulse takes this share of what the mean lacks, from this part of its period on.
_PULSE_YIELDS, _PULSE_FROM = 0.1, 0.3
# Up to these steps, a drawn record goes to its draw, and to that of its rank at each period.
_DRAWN_STEPS = (7, 11)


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
        duration = _USUAL_DURATION if part.fit in _DONE else part.energies[0].duration
        goal = SpectralGoal.of(
            part.spectra, target.period_range, dt, effort.periods_per_decade, duration, play
        )
        goal = goal.band_only(reach) if reach else goal
        if part.fit == "drawn":
            goal = goal.times(target.departure(np.r_[0, goal.periods[1:]]))
        self.aim = goal
        if not reach:
            self.pair_limit = _PARTNER_CORRELATION if part.fit == "tight" else _OWN_POLARISATION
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

    def result(self) -> Array:
        """A drawn record is at last scaled to the exact level at the conditioning period."""
        ground, spectrum = super().result(), self.part.spectra[0]
        if self.part.fit != "drawn" or (period := spectrum.conditioning_period) is None:
            return ground
        measure = median_spectrum if self.part.median else peak_spectrum
        sa = measure(ground, self.dt, np.array([max(period, self.dt / 32)]), spectrum.damping)
        return ground * spectrum(period) / sa


def match_together(
    jobs: Sequence[Job], settled: dict[int, Sequence[Array]], balanced: bool
) -> list[Array]:
    """Each job's result. Generated records are kept uncorrelated with one another.

    `settled` has the components of further records of the suite, by row. Pairs that are `balanced`
    give each direction the same mean spectrum.
    """
    tied: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.part.fit in _DONE:
            # Each direction of a generated suite has its own mean. Recordings keep their ratios.
            apart = job.target.generated or len(job.target.horizontal) > 1
            tied[job.part.vertical, job.part.rows.start * (apart and not job.part.vertical)].append(
                job
            )
    groups = list(tied.values())
    map_in_threads(Job.measure, jobs if groups else ())
    for index in range(max(len(job.effort.smoothings) for job in jobs)):
        for group in groups:
            _aim(group, shaping=True)
        pairs = [job for job in jobs if len(job.ground) == 2 and balanced]
        map_in_threads(partial(_shape, index, _balance(pairs) if pairs else None), jobs)
    for round_ in count():
        for group in groups:
            _aim(group, shaping=False)
        if not (active := [job for job in jobs if not job.done]):
            break
        if not groups or round_ % _STEPS_A_ROUND == 0:
            units = _unit_rows(jobs, settled)
        map_in_threads(partial(_advance, units), active)
    return map_in_threads(Job.result, jobs)


def _shape(index: int, balance: Array | None, job: Job) -> None:
    for smoothing in job.effort.smoothings[index : index + 1]:
        job.shape(smoothing, balance if len(job.ground) == 2 else None)
        if job.part.fit in _DONE:
            job.measure()


def _advance(units: Units, job: Job) -> None:
    alone = job.part.fit not in _DONE
    job.advance(_STEPS_A_ROUND if alone else 1, *_others(job, units), keep_best=alone)
    if not alone:
        job.measure()


def _aim(group: Sequence[Job], shaping: bool) -> None:
    """Ask each record for the least change that gives the suite its statistics."""
    aim, fit, held = group[0].aim, group[0].part.fit, np.array([job.held for job in group])
    if fit == "mean":
        mean = held.mean(axis=0)
        errors = np.abs(mean / aim.target - 1)
        shares = np.array(list(map(_share, group)))
        lacking = aim.target / mean
        if group[0].target.pulse_period is not None:
            # Beyond the band, what the pulses leave out would give the other records pulses too.
            lacking = np.where(
                aim.periods > aim.periods[aim.in_band].max(), lacking.clip(max=1), lacking
            )
        wanted = held * lacking ** (shares * mean / (shares * held).mean(axis=0))
        errors[0] = 2 * max(1 - mean[0] / aim.lower[0], 0) if aim.lower[0] else 0
        counted = aim.in_band | (aim.rows == 0)  # codes have a rule on the mean PGA
    else:
        # Some draws no motion has, so at last only the mean and the deviation are held.
        logs, draws = np.log(held), np.log([job.aim.target for job in group])
        own = logs - logs.mean(axis=0)
        even = draws.mean(axis=0) + own * draws.std(axis=0) / own.std(axis=0).clip(1e-9)
        ranked = np.take_along_axis(np.sort(draws, 0), logs.argsort(0).argsort(0), 0)
        drawing, ranking = (group[0].step < steps for steps in _DRAWN_STEPS)
        wanted = np.exp(draws if drawing else ranked if ranking else even)
        errors, counted = np.sqrt(np.mean((even - logs) ** 2, axis=0)) + ranking, aim.in_band
    mean_done, worst_done, misfit_done = _DONE[fit]
    close = errors[counted].mean() < mean_done and errors[counted].max() < worst_done
    done = not shaping and close and max(job.misfit for job in group) < misfit_done
    for job, own in zip(group, wanted, strict=True):
        job.aim_at(own)
        job.done = job.done or done


def _share(job: Job) -> Array:
    """How much of a change to the mean this record takes at each period, beside the others."""
    period = job.target.pulse_period if job.part.rows.start == 0 else None
    carried = fade(np.log(job.aim.periods / (_PULSE_FROM * (period or 1e9))) / np.log(2))
    return 1 - (1 - _PULSE_YIELDS) * carried


def _balance(pairs: Sequence[Job]) -> Array:
    """Periods, and ln of the mean Sa of the second components over that of the first."""
    periods = np.geomspace(*pairs[0].target.period_range, 150)
    sa = map_in_threads(
        lambda job: [peak_spectrum(a[None], job.dt, periods, 0.05) for a in job.ground], pairs
    )
    first, second = np.mean(sa, axis=0)
    return np.array([periods, np.log(second / first)])


def _unit_rows(jobs: Sequence[Job], settled: dict[int, Sequence[Array]]) -> Units:
    """Every component as it stands, by row and place, with unit norm and one length."""
    if not jobs[0].target.generated:
        return {}
    grounds = {(row, k): a for row, record in settled.items() for k, a in enumerate(record)}
    for job in jobs:
        grounds |= {(job.row, k): a for k, a in enumerate(job.ground, job.part.rows.start)}
    longest = max(map(len, grounds.values()))
    return {
        key: to_length((a / np.linalg.norm(a)).astype(np.float32), longest)
        for key, a in grounds.items()
    }


def _others(job: Job, units: Units) -> tuple[Array, Array]:
    """The components that a job keeps away from, and its limit of correlation with each."""
    rows, limits = [], []
    # If both of two components gave way to a narrow limit, they would overshoot it by turns.
    mutual = job.part.fit != "tight"
    for (row, place), unit in units.items():
        if row == job.row and (
            place < job.part.rows.start or (mutual and place >= job.part.rows.stop)
        ):
            limits.append(job.pair_limit)
        elif row != job.row and (place == 2) == job.part.vertical:
            if job.part.fit == "jagged":
                continue
            limits.append(_SUITE_CORRELATION)
        else:
            continue
        rows.append(unit[: job.ground.shape[1]])
    return np.reshape(rows, (-1, job.ground.shape[1])), np.array(limits)
