"""Matching records that a suite's statistics tie together, one step of each at a time."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from gm_pipelines.matching.job import STEPS_A_ROUND, TIED, Job, Units, units_now
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.spectra import peak_spectrum
from gm_pipelines.physics.threads import map_in_threads

# When a suite is done: the mean and worst error of its statistics, and any misfit in energy.
_DONE = {"mean": (0.002, 0.012, 0.003), "drawn": (0.004, 0.02, 0.003)}
# A record with a pulse takes this share of what the mean lacks, from this part of its period on.
_PULSE_YIELDS, _PULSE_FROM = 0.1, 0.3
# Further rounds of smooth gains, for pairs whose own narrow peaks would tip the directions' means.
_FOR_BALANCE = (0.03, 0.03)
# Up to these steps, a drawn record goes to its draw, and to that of its rank at each period.
_DRAWN_STEPS = (7, 11)


def shape_together(jobs: Sequence[Job], balanced: bool) -> None:
    """The rounds of smooth gains. Pairs that are `balanced` give each direction one mean."""
    groups = _groups(jobs)
    map_in_threads(Job.measure, jobs if groups else ())
    for job in jobs if balanced else ():
        job.smoothings += _FOR_BALANCE * (job.part.fit == "mean" and job.target.generated)
    for _ in range(max(len(job.smoothings) for job in jobs)):
        for group in groups:
            _aim(group, shaping=True)
        pairs = [job for job in jobs if len(job.ground) == 2 and balanced]
        unshaped = [job for job in jobs if job.smoothings]
        map_in_threads(partial(_shape, _balance(pairs) if pairs else None), unshaped)


def step_together(jobs: Sequence[Job]) -> None:
    """The steps that follow, until the suite has its statistics."""
    groups = _groups(jobs)
    components = list(units_now(jobs))
    map_in_threads(lambda job: job.begin_among(components), jobs)
    for step in count():
        for group in groups:
            _aim(group, shaping=False)
        if not (active := [job for job in jobs if not job.done]):
            return
        units = {} if step % STEPS_A_ROUND else units_now(jobs)
        map_in_threads(partial(_step, units), active)


def _groups(jobs: Sequence[Job]) -> list[list[Job]]:
    tied: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.part.fit in TIED:
            # Each direction of a generated suite has its own mean. Recordings keep their ratios.
            apart = job.target.generated or len(job.target.horizontal) > 1
            direction = job.part.rows.start * (apart and not job.part.vertical)
            tied[job.part.vertical, direction].append(job)
    return list(tied.values())


def _shape(balance: Array | None, job: Job) -> None:
    job.shape(balance if len(job.ground) == 2 else None)
    if job.part.fit in TIED:
        job.measure()


def _step(units: Units, job: Job) -> None:
    if units:
        job.look_at(units)
    job.advance(1, keep_best=False)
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
