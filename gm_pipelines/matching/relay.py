"""Matching records that nothing ties together, with no point at which all must wait.

A generated record keeps away from those before it, as they stood at the same step. So its result
does not depend on how many are matched at once.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import product
from typing import TypeVar

from gm_pipelines.matching.job import STEPS_A_ROUND, Job, Units, units_now
from gm_pipelines.physics.threads import map_in_threads

Result = TypeVar("Result")

# After these a record hardly changes, so it runs on to its end.
_ROUNDS = 3


def match_in_relay(
    rows: Sequence[int],
    jobs_of: Callable[[int], list[Job]],
    finish: Callable[[int], Result],
    settled: Units,
) -> list[Result]:
    """`finish` of each row, once its jobs are done. `settled` has the suite's other records."""
    shown = {row: [Future[Units]() for _ in range(_ROUNDS + 1)] for row in rows}

    def seen_by(row: int) -> list[int]:
        apart = any(job.apart for job in jobs_of(row))
        return [other for other in rows if other == row or (apart and other < row)]

    def advance(row: int, round_: int) -> None:
        units = dict(settled)
        for other in seen_by(row):
            units |= shown[other][round_].result()
        active = [job for job in jobs_of(row) if not job.done]
        map_in_threads(partial(_advance, units, round_ == _ROUNDS), active)

    def prepare(row: int) -> None:
        places = [place for _, place in units_now(jobs_of(row))]
        components = [*settled, *product(seen_by(row), places)]
        map_in_threads(partial(_prepare, components), jobs_of(row))
        shown[row][0].set_result(units_now(jobs_of(row)))

    def step(row: int) -> None:
        shown[row][0].result()
        for round_ in range(_ROUNDS):
            advance(row, round_)
            shown[row][round_ + 1].set_result(units_now(jobs_of(row)))

    def end(row: int) -> Result:
        shown[row][_ROUNDS].result()
        advance(row, _ROUNDS)
        return finish(row)

    def run(task: tuple[Callable[[int], Result | None], int]) -> Result | None:
        try:
            return task[0](task[1])
        except BaseException:
            for future in shown[task[1]]:  # or later rows would wait for ever
                future.cancel()
            raise

    # Preparing holds the GIL and stepping does not, so they take turns. The ends are brief, and
    # come last, so that no core is left alone with a whole record.
    ahead = [(prepare, row) for row in rows]
    turns = [task for k, row in enumerate(rows) for task in (*ahead[k + 1 : k + 2], (step, row))]
    tasks = [ahead[0], *turns, *((end, row) for row in rows)]
    return map_in_threads(run, tasks)[-len(rows) :]


def _prepare(components: list[tuple[int, int]], job: Job) -> None:
    while job.smoothings:
        job.shape()
    job.begin_among(components)


def _advance(units: Units, last: bool, job: Job) -> None:
    job.look_at(units)
    job.advance(job.effort.most_steps + 1 if last else STEPS_A_ROUND)
