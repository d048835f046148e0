"""Training a GroundMotionPipeline: its recipes, its fitted parts and its examples."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from heapq import nsmallest
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.ground_motion.models.condition_encoder import scalar_conditions
from gm_pipelines.ground_motion.models.conditions import Conditions, at_model_rate, smooth_spectrum
from gm_pipelines.ground_motion.models.denoiser import GatedPacketDenoiser, PacketDenoiser
from gm_pipelines.ground_motion.models.representations import StandardizedPacket, WhitenedPacket
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline
from gm_pipelines.ground_motion.training.recipes import RECIPES
from gm_pipelines.ground_motion.training.recordings import row_to_record
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import resample, taper
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import DT
from gm_pipelines.physics.wavelet_packet import ROWS
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.training.task import Example, Row, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The fitted parts see this many rows at most, which bounds memory on a streamed dataset.
_ROWS_TO_FIT = 20_000
_PRIOR_VIEWS = 3
_LONGEST_SAMPLES = 128 * ROWS


class GroundMotionTask(Task):
    name = "ground-motion"
    recipes = RECIPES
    pipeline_class = GroundMotionPipeline

    def build(self, train_rows: Iterable[Row]) -> GroundMotionPipeline:
        model, rng = self.recipe.model, np.random.default_rng(self.recipe.seed)
        records = nsmallest(_ROWS_TO_FIT, map(_training_record, train_rows), lambda _: rng.random())
        if len(records) < 2:
            raise ValueError(f"Training needs at least two records, not {len(records)}.")
        conditions = [Conditions.of_record(record) for record in records]
        statistics = RecordingStatistics()
        statistics.fit(conditions, [intensity_measures(r.acceleration, DT) for r in records])

        scalars = pd.DataFrame(map(scalar_conditions, conditions))[list(model["scalars"])]
        ranges = {name: (s.min(), max(s.max(), s.min() + 1e-6)) for name, s in scalars.items()}
        settings = {**model, "scalar_ranges": ranges}
        if "bands" in model:
            multiple = model["patch_columns"] * 2 ** (len(model["widths"]) - 1)
            packet = _made(
                WhitenedPacket, **model, column_multiple=multiple, hidden=model["prior_width"]
            )
            stated = [self._as_stated(c, statistics, rng) for c in conditions * _PRIOR_VIEWS]
            amplitudes = [packet.measured_amplitude(record.acceleration) for record in records]
            packet.fit(stated, np.array(amplitudes * _PRIOR_VIEWS), model["prior_steps"])
        else:
            packet = _made(StandardizedPacket, **model)
            packet.fit(np.array([packet.row_moments(r.acceleration) for r in records]))
        denoiser = _made(GatedPacketDenoiser if "bands" in model else PacketDenoiser, **settings)
        return GroundMotionPipeline(
            denoiser, load_preset(self.recipe.scheduler), packet, statistics
        )

    def examples(
        self, pipeline: GroundMotionPipeline, row: Row, rng: np.random.Generator
    ) -> Iterator[Example]:
        original = _training_record(row)
        for view in range(self.recipe.data["views"]):
            record = self._varied(original, rng) if view else original
            conditions = self._as_stated(Conditions.of_record(record), pipeline.statistics, rng)
            frame = pipeline.representation.frame(conditions)
            clean = pipeline.representation.encode(record.acceleration, frame, rng)
            example = {"clean": clean, "weight": frame.weight} | pipeline.denoiser.inputs(frame)
            yield {name: values.astype(np.float16) for name, values in example.items()}

    def example_settings(self, pipeline: GroundMotionPipeline) -> Any:
        return pipeline.denoiser.config.scalar_ranges

    def _varied(self, record: Record, rng: np.random.Generator) -> Record:
        """Stretched, and shifted: the packet of a shifted record has quite other coefficients."""
        stretch = round(np.exp(rng.uniform(-1, 1) * self.recipe.data["stretch"]) * 50) / 50
        samples = resample(record.acceleration, DT, DT / stretch)
        return replace(
            record, acceleration=np.pad(samples, (int(rng.integers(ROWS)), 0))[:_LONGEST_SAMPLES]
        )

    def _as_stated(
        self, conditions: Conditions, statistics: RecordingStatistics, rng: np.random.Generator
    ) -> Conditions:
        """At random, only what an engineer states: a smooth spectrum, a duration, few scalars."""
        data = self.recipe.data
        sparse = rng.random() < data["sparse_share"]
        if sparse:
            timing = conditions.onset, conditions.significant_duration, conditions.husid.length
            conditions = replace(conditions, husid=statistics.husid(*timing), detailed=False)
        if data["sparse_share"]:
            dropped = rng.random(3) < (0.8 if sparse else 0.15)
            if dropped[0]:
                smooth = smooth_spectrum(conditions.sa, rng.uniform(0.15, 0.7))
                conditions = replace(conditions, sa=smooth)
            if dropped[1]:
                conditions = replace(conditions, arias_intensity=None)
            if dropped[2]:
                conditions = replace(conditions, centroid=None)
        return conditions

    def augment(self, batch: Example, rng: np.random.Generator) -> Example:
        if self.recipe.data["flip_sign"]:
            # Negating a float16 by arithmetic is slow on a CPU, and it only toggles the top bit.
            signs = rng.integers(2, size=(len(batch["clean"]), 1, 1, 1), dtype=np.uint16) << 15
            batch["clean"].view(np.uint16)[:, :, :ROWS] ^= signs
        return batch

    def plot(self, pipeline: GroundMotionPipeline) -> "Figure":
        site = Spectrum.eurocode8(ag=0.25, ground="C")
        return pipeline(site, significant_duration=15.0, num_records=3, match=False, seed=0).plot()


def _training_record(row: Row) -> Record:
    record = at_model_rate(row_to_record(row))
    return replace(record, acceleration=taper(record.acceleration[:_LONGEST_SAMPLES], 5, 30))


def _made(kind: type, **settings: Any) -> Any:
    """A component, from those of the settings that it takes."""
    return kind(**{name: settings[name] for name in signature(kind).parameters if name in settings})
