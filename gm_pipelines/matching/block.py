"""The one redraw loop: records are drawn together, matched, and drawn again if they miss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.energy_rows import PARTNER_CORRELATION
from gm_pipelines.matching.goals import LOOSE_RANGE, Restraints, SpectralGoal
from gm_pipelines.matching.judge import Assessment, assess, pair_readings
from gm_pipelines.matching.solver import DESIGN, RECORDED, match
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import log_grid, peak_spectrum
from gm_pipelines.targets.codes import Code
from gm_pipelines.targets.measurement import MeasuredMotion, measure_motion
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.target import Part, Target

# Each record of a suite is kept uncorrelated with the others of its block. It is as large as a
# design suite gets, and bounds the memory of a long job.
BLOCK_RECORDS = 32
COMPONENTS = ("H1", "H2", "V")
_DRAWS_FOR_FLAWS, _DRAWS_FOR_MISSES, _MOST_DRAWS = 3, 8, 16
_SUITE_CORRELATION = 0.12
_HUSID_MISFIT = 0.002
_STRAY, _LOOSE_PERIODS_PER_DECADE = 0.22, 100


class Draw(NamedTuple):
    """A record's components, with an assessment for each part of its target."""

    ground: Array
    assessments: tuple[Assessment, ...]
    flaw: float

    def badness(self) -> tuple[int, float, float]:
        misses = sum(len(part.misses) for part in self.assessments)
        return misses, self.flaw, max(part.worst_error for part in self.assessments)


@dataclass
class Block:
    """One request and one target for each row."""

    requests: Sequence[SuiteRequest]
    targets: Sequence[Target]
    dt: float
    kept: dict[int, Draw] = field(default_factory=dict)
    _accepted: list[MeasuredMotion] = field(default_factory=list)

    def complete(self, draw: Callable[[list[int]], Sequence[Array]]) -> list[Draw]:
        """Each row's best record. `draw` gives new samples (components, time) for some rows."""
        pending = list(range(len(self.targets)))
        for attempt in range(1, _MOST_DRAWS + 1):
            for row, sample in zip(pending, draw(pending), strict=True):
                drawn = self._fit(row, sample)
                self.kept[row] = min(self.kept.get(row, drawn), drawn, key=Draw.badness)
            if not (pending := [row for row in pending if not self._settled(row, attempt)]):
                break
        return [self.kept[row] for row in range(len(self.targets))]

    def _fit(self, row: int, sample: Array) -> Draw:
        request, target, ground = self.requests[row], self.targets[row], sample.copy()
        others = [
            kept.ground
            for other, kept in self.kept.items()
            if other != row and self.targets[other] is target and target.fit == "tight"
        ]
        assessments = []
        for part in target.parts(min(len(ground), 2), len(ground) == 3):
            partners = list(ground[: part.rows.start])
            if request.match:
                alike = slice(2, 3) if part.vertical else slice(2)
                suite = [component for other in others for component in other[alike]]
                steps = request.max_matching_steps
                ground[part.rows] = fit(
                    ground[part.rows], self.dt, target, part, steps, partners, suite
                )
            assessments.append(assess(ground[part.rows], self.dt, target, part, partners))
        return Draw(
            ground, tuple(assessments), flaw(ground, self.dt, target) if request.match else 0
        )

    def _settled(self, row: int, attempt: int) -> bool:
        request, kept = self.requests[row], self.kept[row]
        if not request.match or kept.badness()[0]:
            return not request.match or attempt >= _DRAWS_FOR_MISSES
        if kept.flaw and attempt < _DRAWS_FOR_FLAWS:
            return False
        if objections := request.rules and self._objections(row, request.rules):
            first, *others = kept.assessments
            self.kept[row] = kept._replace(
                assessments=(replace(first, objections=objections), *others)
            )
        return not objections

    def _objections(self, row: int, code: Code) -> tuple[str, ...]:
        motion = motion_of(self.kept[row].ground, self.dt, "the record")
        measured = measure_motion(motion, self.targets[row])
        if not (objections := code.objections(measured, self._accepted)):
            self._accepted.append(measured)
        return tuple(objections)


def motion_of(ground: Array, dt: float, name: str) -> Recording:
    """Generated components, named, and marked as synthetic."""
    records = [
        Record(
            samples, dt, f"{name}_{part}", part, part == "V", {"description": "synthetic record"}
        )
        for samples, part in zip(np.asarray(ground), COMPONENTS, strict=False)
    ]
    return Recording(name, tuple(records[:2]), records[2] if len(records) == 3 else None)


def fit(
    seed: Array,
    dt: float,
    target: Target,
    part: Part,
    most_steps: int | None,
    partners: Sequence[Array],
    suite: Sequence[Array],
) -> Array:
    """Adjust `seed`, uncorrelated with its `partners` and with the rest of its `suite`."""
    assert part.spectrum
    effort = (RECORDED if target.fit == "jagged" else DESIGN).limited_to(most_steps)
    spectral = SpectralGoal.of(part.spectrum, target.period_range, dt, effort.periods_per_decade)
    limits = np.repeat([PARTNER_CORRELATION, _SUITE_CORRELATION], [len(partners), len(suite)])
    restraints = Restraints(np.reshape([*partners, *suite], (-1, seed.shape[1])), limits)
    return match(seed, dt, spectral, part.energies, effort, restraints)


def flaw(ground: Array, dt: float, target: Target) -> float:
    """Above zero if another draw is worth trying, even if this one is within every tolerance."""
    if target.fit == "jagged" and target.energy.husid:
        wanted = target.energy.husid(np.arange(ground.shape[1]) * dt)
        misfit = np.sum((husid_curve(ground[0]) - wanted) ** 2) / np.sum((1 - wanted) ** 2)
        return max(misfit - _HUSID_MISFIT, 0.0)
    periods = log_grid(*LOOSE_RANGE, _LOOSE_PERIODS_PER_DECADE)
    outside = periods[(periods < target.period_range[0]) | (periods > target.period_range[1])]
    flaws = 0
    for rows, spectrum, *_ in target.parts(min(len(ground), 2), len(ground) == 3):
        assert spectrum
        ratio = peak_spectrum(ground[rows], dt, outside, spectrum.damping) / spectrum(outside)
        flaws += bool((np.abs(ratio - 1) > _STRAY).any())
    if len(ground) > 1 and len(target.horizontal) == 1 and not target.rotd100:
        flaws += any(reading.missed for reading in pair_readings(ground[:2], dt, target))
    return flaws
