"""The one redraw loop: records are drawn together, matched, and drawn again if they miss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.limits import BLOCK_RECORDS
from gm_pipelines.matching.flaws import flaw
from gm_pipelines.matching.job import TIED, Job, units_of
from gm_pipelines.matching.judge import Assessment, assess_motion, block_readings
from gm_pipelines.matching.lockstep import shape_together, step_together
from gm_pipelines.matching.relay import match_in_relay
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.targets.measurement import MeasuredMotion, measure_motion
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.target import Target

_COMPONENTS = {"H1": " fault-normal", "H2": " fault-parallel", "V": ""}
# A code objects to the company that a record keeps, a suite's mean may blur a pulse, and half of
# all draws miss one of several dampings: these take more draws. One record alone can afford more
# still, and needs them where, at a nuclear rule's longest periods, few triplets converge.
_DRAWS_FOR_FLAWS, _MOST_DRAWS, _DRAWS_WHEN_HARD, _DRAWS_FOR_THE_LAST = 3, 8, 16, 32
# How far beyond the band a recording is changed. The second is for one so strong there that Sa
# inside could not come down.
_REACHES = (1.8, 5.0)


class Draw(NamedTuple):
    """A record, with an assessment for each part of its target."""

    motion: Recording
    assessments: tuple[Assessment, ...]
    flaw: float = 0.0

    @property
    def misses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(miss for part in self.assessments for miss in part.misses))

    def badness(self) -> tuple[int, float, float]:
        return len(self.misses), self.flaw, max(part.worst_error for part in self.assessments)

    def objected(self, objections: Sequence[str]) -> "Draw":
        first, *others = self.assessments
        return self._replace(assessments=(replace(first, objections=tuple(objections)), *others))


def blocks_of(count: int) -> list[range]:
    """The rows of each block, in an even number of nearly one size, for cores to share."""
    blocks = 1 if count <= BLOCK_RECORDS else 2 * -(-count // (2 * BLOCK_RECORDS))
    edges = np.linspace(0, count, blocks + 1).round().astype(int)
    return list(map(range, edges[:-1], edges[1:]))


@dataclass
class Block:
    """One target for each row. `request` gives the code, and how hard to match."""

    request: SuiteRequest
    targets: Sequence[Target]
    kept: dict[int, Draw] = field(default_factory=dict)
    _accepted: list[MeasuredMotion] = field(default_factory=list)

    def complete(self, draw: Callable[[list[int]], Callable[[int], Recording]]) -> list[Draw]:
        """Each row's best record.

        `draw` begins new samples for some rows, and gives what finishes the one of a row, or
        gives its recording. That is left to the thread that matches it.
        """
        rows = pending = list(range(len(self.targets)))
        coupled, attempt, best = self.targets[0].fit in TIED, 0, list[Draw]()
        while pending and attempt < self._most_attempts(len(pending)):
            drawn = self._attempt(pending, draw(pending), attempt)
            parts = [part for new in drawn.values() for part in new.assessments]
            if shared := [str(r) for r in block_readings(parts, self.targets) if r.missed]:
                drawn = {row: new.objected(shared) for row, new in drawn.items()}
            for row, new in drawn.items():
                self.kept[row] = (
                    new if coupled else min(self.kept.get(row, new), new, key=Draw.badness)
                )
            attempt += 1
            pending = self._pending(rows if coupled else pending, attempt)
            # A tied suite goes on even from a worse state, which sheds the records that a new
            # mean would push out of tolerance again and again.
            now = [self.kept[row] for row in rows]
            best = min(best, now, key=_badness) if coupled and best else now
        return best

    def _most_attempts(self, pending: int) -> int:
        first = self.targets[0]
        if not first.generated:
            return len(_REACHES)
        if first.fit in TIED:
            return _DRAWS_WHEN_HARD if self.request.pulses else _MOST_DRAWS
        if not (self.request.rules or first.dampings):
            return _MOST_DRAWS
        return _DRAWS_WHEN_HARD if pending > 1 else _DRAWS_FOR_THE_LAST

    def _jobs(self, attempt: int, row: int, seed: Recording) -> list[Job]:
        target, steps = self.targets[row], self.request.max_matching_steps
        reach = None if target.generated else _REACHES[attempt]
        # A recording that meets its target is left as it is.
        found = assess_motion(seed, target) if reach and target.fit == "tight" else ()
        return [
            Job(row, *on_one_axis(seed.components[part.rows]), target, part, steps, reach)
            for part, met in zip_longest(target.parts_of(seed), found)
            if not (met and met.converged)
        ]

    def _attempt(
        self, new: list[int], seed_of: Callable[[int], Recording], attempt: int
    ) -> dict[int, Draw]:
        request, coupled = self.request, self.request.match and self.targets[0].fit in TIED
        # A new record moves a suite's mean, so the others are matched again with it.
        rows = list(range(len(self.targets))) if coupled else new
        kept = {row: draw.motion for row, draw in self.kept.items() if row not in new}
        seeds: dict[int, Recording] = {}

        @cache
        def jobs_of(row: int) -> list[Job]:
            seeds[row] = kept.get(row) or seed_of(row)
            return self._jobs(attempt, row, seeds[row]) if request.match else []

        balanced = _balances(request)
        if coupled or (balanced and not kept):
            if jobs := [job for own in map_in_threads(jobs_of, rows) for job in own]:
                shape_together(jobs, balanced)
            if coupled:
                step_together(jobs)

        def finished(row: int) -> Draw:
            jobs, records = jobs_of(row), list(seeds[row].components)
            while jobs:  # each is let go, since its tables are large
                job = jobs.pop()
                for place, samples in enumerate(job.result(), job.part.rows.start):
                    records[place] = replace(records[place], acceleration=samples, dt=job.dt)
            motion, target = with_components(seeds[row], records), self.targets[row]
            choosy = request.match and target.generated
            return Draw(
                motion, assess_motion(motion, target), flaw(motion, target) if choosy else 0
            )

        if coupled:
            return dict(zip(rows, map_in_threads(finished, rows), strict=True))
        grounds = {row: [r.acceleration for r in motion.components] for row, motion in kept.items()}
        settled = units_of(grounds) if self.targets[0].generated else {}
        return dict(zip(rows, match_in_relay(rows, jobs_of, finished, settled), strict=True))

    def _pending(self, rows: list[int], draws: int) -> list[int]:
        if not self.request.match:
            return []
        choosy = draws < (_MOST_DRAWS if self.request.pulses else _DRAWS_FOR_FLAWS)
        again = [row for row in rows if self.kept[row].misses or (choosy and self.kept[row].flaw)]
        return sorted(again + self._objected([row for row in rows if row not in again]))

    def _objected(self, rows: list[int]) -> list[int]:
        """Those that the code would not take beside the records that it has taken."""
        rules, first = self.request.rules, self.targets[0]
        if not (rules and first.generated and first.fit == "tight"):
            return []
        measured = map_in_threads(
            lambda r: measure_motion(self.kept[r].motion, self.targets[r]), rows
        )
        objected = []
        for row, motion in zip(rows, measured, strict=True):
            if objections := rules.objections(motion, self._accepted):
                self.kept[row] = self.kept[row].objected(objections)
                objected.append(row)
            else:
                self._accepted.append(motion)
        return objected


def ties_records(request: SuiteRequest) -> bool:
    """Whether the match of a recording depends on the others in its block."""
    return request.target.fit in TIED or _balances(request)


def _balances(request: SuiteRequest) -> bool:
    return bool(request.rules and request.rules.limits.directions and not request.pulses)


def _badness(draws: Sequence[Draw]) -> tuple[int, float]:
    return sum(len(draw.misses) for draw in draws), sum(draw.flaw for draw in draws)


def with_components(motion: Recording, records: Sequence[Record]) -> Recording:
    count = len(motion.horizontals)
    return Recording(motion.name, tuple(records[:count]), motion.vertical and records[count])


def motion_of(ground: Array, dt: float, name: str = "", near_fault: bool = False) -> Recording:
    """Generated components, named, and marked as synthetic and with any direction to the fault."""
    records = []
    for samples, (part, direction) in zip(np.asarray(ground), _COMPONENTS.items(), strict=False):
        marked = {"description": "synthetic record" + direction * near_fault}
        records.append(Record(samples, dt, f"{name}_{part}", part, part == "V", marked))
    return Recording(name, tuple(records[:2]), records[2] if len(records) == 3 else None)
