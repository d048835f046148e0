"""Matching records that nothing ties together, each from start to end on one thread.

A generated record keeps away from those before it, as they stood at the same step. So it never
waits for long, and its result does not depend on how many are matched at once.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial

from gm_pipelines.matching.job import STEPS_A_ROUND, Job, Units, units_now
from gm_pipelines.physics.threads import map_in_threads

# After these a record hardly changes, and the last runs to its end.
_ROUNDS = 4


class Relay:
    """`rows` must start in order. `settled` has the components of the suite's other records."""

    def __init__(self, rows: Sequence[int], settled: Units) -> None:
        self._settled = settled
        self._shown = {row: [Future[Units]() for _ in range(_ROUNDS)] for row in rows}

    def match(self, row: int, make_jobs: Callable[[], list[Job]]) -> list[Job]:
        """The row's jobs, made and done."""
        try:
            jobs = make_jobs()
            map_in_threads(_shape, jobs)
            for round_, shown in enumerate(self._shown[row]):
                shown.set_result(units := units_now(jobs))
                if units and jobs[0].part.fit == "tight":
                    earlier = (seen[round_] for other, seen in self._shown.items() if other < row)
                    units = dict(item for each in earlier for item in each.result().items()) | units
                advance = partial(_advance, self._settled | units, round_ == _ROUNDS - 1)
                map_in_threads(advance, [job for job in jobs if not job.done])
            return jobs
        finally:
            for shown in self._shown[row]:  # if it failed, later rows must not wait for ever
                shown.cancel()


def _shape(job: Job) -> None:
    while job.smoothings:
        job.shape()


def _advance(units: Units, last: bool, job: Job) -> None:
    job.keep_from(units)
    job.advance(job.effort.most_steps + 1 if last else STEPS_A_ROUND)
