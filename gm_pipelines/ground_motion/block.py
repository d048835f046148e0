"""A block of records that are drawn together, matched in turn, and drawn again where they miss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gm_pipelines.ground_motion.plan import Plan
from gm_pipelines.matching.assessment import Assessment
from gm_pipelines.physics.arrays import Array

MOST_DRAWS, _DRAWS_FOR_FLAWS = 8, 3
# Each record of a suite is kept uncorrelated with the others of its block, so a block is one
# thread's work. It is as large as a design suite gets, and bounds the memory of a long job.
BLOCK_RECORDS = 32
_VERTICAL = 2


class Part(NamedTuple):
    """The components of one row that one of its targets covers."""

    row: int
    target: int
    components: tuple[int, ...]


class Draw(NamedTuple):
    ground: Array
    assessment: Assessment
    flaw: float

    def badness(self) -> tuple[int, float, float]:
        return len(self.assessment.misses), self.flaw, self.assessment.worst_error


class Block:
    def __init__(self, plans: Sequence[Plan], seeds: Sequence[int], adjust: bool) -> None:
        self.plans, self.adjust = plans, adjust
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self.parts = [
            Part(row, index, components)
            for row, plan in enumerate(plans)
            for index, components in enumerate(plan.components_of_targets)
        ]
        self.pending = self.parts
        self._kept: dict[Part, Draw] = {}
        self._draws = 0

    def fit(self, samples: Sequence[Array]) -> None:
        """Match a new sample for each pending part, and keep it unless the last was better."""
        for part, ground in zip(self.pending, samples, strict=True):
            target = self.plans[part.row].targets[part.target]
            partners, suite = self._others(part)
            if self.adjust:
                ground = target.match(ground, partners, () if target.recorded else suite)
            assessment = target.assess(ground, partners)
            flaw = target.flaw(ground, self._twin(part)) if self.adjust else 0.0
            drawn = Draw(ground, assessment, flaw)
            self._kept[part] = min(self._kept.get(part, drawn), drawn, key=Draw.badness)
        self._draws += 1
        choosy = self._draws < _DRAWS_FOR_FLAWS
        self.pending = [
            part
            for part in self.pending
            if self.adjust
            and (self._kept[part].assessment.misses or (choosy and self._kept[part].flaw))
        ]

    def record(self, row: int) -> Array:
        return np.concatenate([self._kept[part].ground for part in self.parts if part.row == row])

    def assessments(self, row: int) -> tuple[Assessment, ...]:
        return tuple(self._kept[part].assessment for part in self.parts if part.row == row)

    def _twin(self, part: Part) -> Array | None:
        """The other horizontal, once drawn, if both have one spectrum and are matched apart."""
        spectra = self.plans[part.row].spectra
        if part.components not in ((0,), (1,)) or len(spectra) < 2 or spectra[0] is not spectra[1]:
            return None
        other = 1 - part.target
        twin = self._kept.get(Part(part.row, other, (other,)))
        return twin.ground if twin else None

    def _others(self, part: Part) -> tuple[list[Array], list[Array]]:
        """The other components of its record, and the like components of the other records."""
        partners: list[Array] = []
        suite: list[Array] = []
        for other, (ground, *_) in self._kept.items():
            if other.row == part.row:
                partners.extend(() if other == part else ground)
            elif (_VERTICAL in other.components) == (_VERTICAL in part.components):
                suite.extend(ground)
        return partners, suite
