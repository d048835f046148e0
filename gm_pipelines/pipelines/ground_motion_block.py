"""A block of records that are drawn together, matched in turn, and drawn again if they miss."""

from collections.abc import Sequence

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.pipelines.ground_motion_plan import Plan
from gm_pipelines.targets.assessment import Assessment
from gm_pipelines.targets.fit import fit_record

MOST_DRAWS = 4
# Each record of a suite is kept uncorrelated with the others of its block, so a block is one
# thread's work. It is as large as a design suite gets, and bounds the memory of a long job.
BLOCK_RECORDS = 32


class Block:
    def __init__(self, plans: Sequence[Plan], seeds: Sequence[int], adjust: bool) -> None:
        self.plans, self.adjust = plans, adjust
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self.records: dict[int, Array] = {}
        self.assessments: dict[int, tuple[Assessment, ...]] = {}
        self.pending = list(range(len(plans)))

    def fit(self, samples: Sequence[Array]) -> None:
        """Match a new sample for each pending record, and keep it unless the last was better."""
        for index, sample in zip(self.pending, samples, strict=True):
            targets = self.plans[index].targets
            suite = (
                [] if targets[0].recorded else [r for i, r in self.records.items() if i != index]
            )
            record, assessments = fit_record(targets, sample, suite, self.adjust)
            if index not in self.records or _badness(assessments) < _badness(
                self.assessments[index]
            ):
                self.records[index], self.assessments[index] = record, assessments
        self.pending = [i for i in self.pending if self.adjust and _badness(self.assessments[i])[0]]


def _badness(assessments: Sequence[Assessment]) -> tuple[int, float]:
    return sum(len(a.misses) for a in assessments), max(a.worst_error for a in assessments)
