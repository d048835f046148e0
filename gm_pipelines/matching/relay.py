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

# After these, few records change much.
_ROUNDS = 3


def match_in_relay(
    rows: Sequence[int],
    jobs_of: Callable[[int], list[Job]],
    finish: Callable[[int], Result],
    settled: Units,
) -> list[Result]:
    """`finish` of each row, once its jobs are done. `settled` has the suite's other records."""
    shown = {row: [Future[Units]() for _ in range(_ROUNDS + 1)] for row in rows}
    done, results = {row: Future[bool]() for row in rows}, dict[int, Result]()

    def seen_by(row: int) -> Sequence[int]:
        return rows if any(job.apart for job in jobs_of(row)) else [row]

    def advance(row: int, round_: int, steps: Callable[[Job], int], all_rows: bool = False) -> None:
        if not (active := [job for job in jobs_of(row) if not job.done]):
            return
        units = dict(settled)
        for other in (other for other in seen_by(row) if all_rows or other <= row):
            units |= shown[other][round_].result()
        for job in active:
            job.look_at(units)
        map_in_threads(lambda job: job.advance(steps(job)), active)

    def prepare(row: int) -> None:
        places = [place for _, place in units_now(jobs_of(row))]
        components = [*settled, *product(seen_by(row), places)]
        map_in_threads(partial(_prepare, components), jobs_of(row))
        shown[row][0].set_result(units_now(jobs_of(row)))

    def step(row: int) -> None:
        shown[row][0].result()
        for round_ in range(_ROUNDS):
            advance(row, round_, lambda job: STEPS_A_ROUND)
            shown[row][round_ + 1].set_result(units_now(jobs_of(row)))

    def end(row: int) -> None:
        shown[row][_ROUNDS].result()
        advance(row, _ROUNDS, lambda job: job.effort.steps + 1 - job.step)
        done[row].set_result(all(job.done for job in jobs_of(row)))

    def rescue(row: int) -> None:
        if not done[row].result():
            # A rescue moves a record far, so it must mind the later ones too.
            advance(row, _ROUNDS, lambda job: job.effort.most_steps + 1, all_rows=True)
            results[row] = finish(row)

    def leave(row: int) -> None:
        if done[row].result():
            results[row] = finish(row)

    def run(task: tuple[Callable[[int], None], int]) -> None:
        try:
            task[0](task[1])
        except BaseException:
            for future in shown[task[1]]:  # or others would wait for ever
                future.cancel()
            done[task[1]].cancel()
            raise

    def lead(row: int) -> None:
        prepare(row)
        step(row)

    # Preparing holds the GIL and stepping does not, so they take turns. What is brief comes last,
    # so that no core is left alone with a whole record, or with a rescue.
    first, *rest = rows
    ahead = [(prepare, row) for row in rest]
    turns = [task for k, row in enumerate(rest) for task in (*ahead[k + 1 : k + 2], (step, row))]
    map_in_threads(run, [(lead, first), *ahead[:1], *turns, *product((end, rescue, leave), rows)])
    return [results[row] for row in rows]


def _prepare(components: list[tuple[int, int]], job: Job) -> None:
    while job.smoothings:
        job.shape()
    job.begin_among(components)
