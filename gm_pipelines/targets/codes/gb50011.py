"""GB 50011-2010, 5.1.2."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.codes.base import Code, Limits
from gm_pipelines.targets.codes.rules import Motions, by_part, horizontals_of
from gm_pipelines.targets.findings import Finding, at_least


class Gb50011(Code):
    title = "GB 50011-2010, 5.1.2"
    limits = Limits(0.8, 1.2)
    margin = 1.0
    recorded_share = 2 / 3
    # The rule is on the modal periods themselves, but a band cannot be empty.
    band_factors = (0.99, 1.01)
    unchecked: ClassVar[dict[str, str]] = {
        "Base shear": "Each from 65% to 135%, and the mean at least 80%, of the modal result",
        "PGA": "Each record is scaled to the PGA that the code tables",
    }

    @cached_property
    def periods(self) -> Array:
        stated = np.geomspace(*self.wider_range, 200) if self.wider_range else ()
        return np.union1d(self.structure_periods, stated)

    def duration_to_aim_at(self, duration: float, stated: bool) -> float:
        return duration if stated else max(duration, self._shortest_bracket)

    @property
    def _shortest_bracket(self) -> float:
        return 5 * max(self.structure_periods)

    @property
    def _mean_name(self) -> str:
        return "At the structure's periods, mean of the horizontals"

    def _each_record(self, motions: Motions) -> list[Finding]:
        least = self._shortest_bracket
        requirement = f"From the first to the last 10% of the PGA, at least 5 T1 = {least:g} s"
        spans = by_part(horizontals_of(motions), lambda part: part.half_cycles.bracketed_duration)
        return [at_least("Duration", requirement, least, "{:.2f} s", spans)]
