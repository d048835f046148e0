"""What GroundMotionPipeline returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from diffusers.utils import BaseOutput

from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.block import motion_of
from gm_pipelines.matching.judge import Assessment
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.record import Record
from gm_pipelines.reports.suite.summary import Examined, SuiteSummary, Viewable
from gm_pipelines.targets.target import Target


@dataclass
class GroundMotionOutput(BaseOutput, Viewable):
    """`acceleration` is (records, components, samples) in m/s², zero beyond each of `lengths`.

    Each record has its own target, and one assessment a component, or one for its RotD100 pair
    and one for its vertical. `typical` gives the 16th, 50th and 84th percentiles of intensity
    measures among recordings of the first record's spectrum and duration.
    """

    acceleration: Array
    dt: float
    lengths: Array
    assessments: tuple[tuple[Assessment, ...], ...]
    targets: tuple[Target, ...]
    match: bool | str
    typical: dict[str, tuple[float, ...]]

    @property
    def converged(self) -> Array:
        """For each record, whether its delivered samples meet every tolerance."""
        return np.array([not self.misses(index) for index in range(len(self.lengths))])

    @property
    def conditions(self) -> dict[str, float | None]:
        """Those in force for the first record, with a duration that the pipeline chose."""
        names = ("significant_duration", "arias_intensity", "onset", "centroid")
        return {name: getattr(self.targets[0].energy, name) for name in names}

    def misses(self, index: int) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(miss for part in self.assessments[index] for miss in part.misses)
        )

    def motion(self, index: int, name: str = "") -> Recording:
        ground = self.acceleration[index, :, : self.lengths[index]]
        return motion_of(
            ground,
            self.dt,
            name or f"record_{index + 1}",
            self.targets[index].pulse_period is not None,
        )

    def records(self, index: int) -> list[Record]:
        """The components of one record."""
        return list(self.motion(index).components)

    @property
    def summary(self) -> SuiteSummary:
        summary = SuiteSummary()
        for index, target in enumerate(self.targets):
            summary.add(Examined.of(self.motion(index), target), self.misses(index), shown=True)
        return summary

    @staticmethod
    def join(parts: Sequence["GroundMotionOutput"]) -> "GroundMotionOutput":
        return replace(
            parts[0],
            acceleration=stack_padded([record for part in parts for record in part.acceleration]),
            lengths=np.concatenate([part.lengths for part in parts]),
            assessments=tuple(row for part in parts for row in part.assessments),
            targets=tuple(row for part in parts for row in part.targets),
        )


def stack_padded(records: Sequence[Array]) -> Array:
    stacked = np.zeros((len(records), len(records[0]), max(r.shape[1] for r in records)))
    for row, record in zip(stacked, records, strict=True):
        row[:, : record.shape[1]] = record
    return stacked
