"""Generated records for the places that recordings cannot take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.pulses import pulse_period
from gm_pipelines.suites.folder import Progress, progress_bar
from gm_pipelines.suites.generate import Model, load_model
from gm_pipelines.suites.selection.goals import Goal, measured
from gm_pipelines.suites.selection.listing import Member
from gm_pipelines.suites.selection.spectra import Spectra
from gm_pipelines.targets.request import SuiteRequest

_ATTEMPTS = 8


class Filler:
    """The records last as long as the chosen recordings do, or as the code demands."""

    def __init__(
        self, request: SuiteRequest, goal: Goal, model: Model, no_pulses: bool, progress: Progress
    ) -> None:
        self._request, self._goal = request, goal
        self._pipe, self.source = load_model(model)
        self._no_pulses, self._progress = no_pulses, progress

    def complete(
        self, members: list[Member], spectra: Spectra, lacking: Array
    ) -> tuple[list[Member], Spectra]:
        """The whole suite and its spectra, with factors tuned to the records as they came out."""
        goal, recorded = self._goal, len(members)
        durations = [member.entry.durations[-1] for member in members if member.entry]
        with progress_bar(len(lacking), "Generating", self._progress) as bar:
            for motion in self._generate(lacking, durations):
                members = [*members, Member(motion, 1.0)]
                bar.update()
        made = measured(goal, (member.motion for member in members[recorded:]))
        spectra = replace(spectra, sa=np.concatenate([spectra.sa, made.sa]))
        rows = goal.rows(spectra)
        ranges = np.hstack([goal.factor_ranges(rows[:recorded]), goal.trim_ranges(rows[recorded:])])
        factors = goal.factors(rows, *ranges).tolist()
        return [replace(m, factor=f) for m, f in zip(members, factors, strict=True)], spectra

    def _generate(self, lacking: Array, durations: Sequence[float]) -> Iterator[Recording]:
        request, code = self._request, self._request.rules
        duration = float(np.clip(np.median(durations), 5, limits.DURATION_RANGE[1]))
        fields = {
            "components": request.component_count,
            "match": "rotd100" if request.target.rotd100 else True,
            "period_range": request.target.period_range,
            "significant_duration": 1.03 * code.duration_to_aim_at(duration, False)
            if code
            else duration,
            "tolerance": self._goal.tolerance,
            "min_length": request.shortest_record or None,
        }
        seeds = np.random.default_rng(request.seed).integers(2**62, size=(len(lacking), _ATTEMPTS))
        for row, own_seeds in zip(lacking, seeds.tolist(), strict=True):
            horizontal, vertical = self._goal.spectra_for(row)
            for seed in own_seeds:
                own = SuiteRequest(horizontal, vertical_spectrum=vertical, seed=seed, **fields)
                [output] = self._pipe.stream(own)
                misses, motion = output.misses(0), output.motion(0)
                if self._no_pulses and pulse_period(*on_one_axis(motion.horizontals)):
                    misses = ("it has a velocity pulse",)
                if not misses:
                    break
            else:
                raise ValueError(
                    f"No record could be made for what the library lacks: {misses[0]}."
                )
            yield motion
