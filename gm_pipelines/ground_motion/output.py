"""What GroundMotionPipeline returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gm_pipelines.matching.assessment import Assessment
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.record import Record
from gm_pipelines.targets.spectrum import Spectrum

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

COMPONENTS = ("H1", "H2", "V")


@dataclass(frozen=True, eq=False)
class GroundMotionOutput:
    """`acceleration` is (records, components, samples) in m/s², zero beyond each of `lengths`.

    Each record has one assessment a component, or one for its RotD100 pair and one for its
    vertical. `row_spectra` holds each record's target for each component. `conditions` is what
    was in force, with a duration that the pipeline chose, and `typical` gives the 16th, 50th and
    84th percentiles of intensity measures among recordings of that spectrum and duration. Both
    describe the first record.
    """

    acceleration: Array
    dt: float
    lengths: Array
    assessments: tuple[tuple[Assessment, ...], ...]
    row_spectra: tuple[tuple[Spectrum, ...], ...]
    period_range: tuple[float, float]
    match: bool | str
    conditions: dict[str, Any]
    typical: dict[str, tuple[float, ...]]

    @property
    def converged(self) -> Array:
        """For each record, whether its delivered samples meet every tolerance."""
        return np.array([all(part.converged for part in parts) for parts in self.assessments])

    @property
    def spectra(self) -> tuple[Spectrum, ...]:
        """The first record's target for each component, which a suite's records all share."""
        return self.row_spectra[0]

    def records(self, index: int) -> list[Record]:
        """The components of one record."""
        return [
            Record(samples[: self.lengths[index]], self.dt, "", name, vertical=name == "V")
            for samples, name in zip(self.acceleration[index], COMPONENTS, strict=False)
        ]

    def plot(self) -> "Figure":
        from gm_pipelines.reports.suite.figure import plot_suite

        return plot_suite(self)

    def to_dataframe(self) -> "DataFrame":
        from gm_pipelines.reports.suite.table import suite_table

        return suite_table(self)

    @staticmethod
    def join(parts: Sequence["GroundMotionOutput"]) -> "GroundMotionOutput":
        return replace(
            parts[0],
            acceleration=stack_padded([record for part in parts for record in part.acceleration]),
            lengths=np.concatenate([part.lengths for part in parts]),
            assessments=tuple(row for part in parts for row in part.assessments),
            row_spectra=tuple(row for part in parts for row in part.row_spectra),
        )


def stack_padded(records: Sequence[Array]) -> Array:
    stacked = np.zeros((len(records), len(records[0]), max(r.shape[1] for r in records)))
    for row, record in zip(stacked, records, strict=True):
        row[:, : record.shape[1]] = record
    return stacked
