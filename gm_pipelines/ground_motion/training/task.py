"""Training a GroundMotionPipeline: its fitted parts, and the examples of its two networks."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.ground_motion.models.condition_encoder import scalar_conditions
from gm_pipelines.ground_motion.models.conditions import Conditions
from gm_pipelines.ground_motion.models.denoiser import GatedPacketDenoiser, PacketDenoiser
from gm_pipelines.ground_motion.models.details import DetailsModel
from gm_pipelines.ground_motion.models.representations import WhitenedPacket
from gm_pipelines.ground_motion.models.standardized import PredictedPacket, StandardizedPacket
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline
from gm_pipelines.ground_motion.training import views
from gm_pipelines.ground_motion.training.recipes import DETAILS_RECIPES, RECIPES
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import DT
from gm_pipelines.physics.wavelet_packet import ROWS
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.training.task import Example, Row, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The fitted parts see this many recordings at most, which bounds memory on a streamed dataset.
_RECORDINGS_TO_FIT = 10_000
_PRIOR_VIEWS = 3
_NORMALISATIONS = {"predicted": PredictedPacket, "shared": StandardizedPacket}


class GroundMotionTask(Task):
    """Trains the network that samples the wavelet packet."""

    name = "ground-motion"
    recipes = RECIPES
    pipeline_class = GroundMotionPipeline

    def build(self, train_rows: Iterable[Row]) -> GroundMotionPipeline:
        model, rng = self.recipe.model, np.random.default_rng(self.recipe.seed)
        packet = self._representation()
        chosen = nsmallest(_RECORDINGS_TO_FIT, views.recordings(train_rows), lambda _: rng.random())
        recordings = [list(map(views.training_record, rows)) for rows in chosen]
        records = [record for recording in recordings for record in recording]
        if len(records) < 2:
            raise ValueError(f"Training needs at least two records, not {len(records)}.")
        conditions = [Conditions.of_record(record) for record in records]
        statistics = _made(RecordingStatistics, **model)
        statistics.fit(conditions, [intensity_measures(r.acceleration, DT) for r in records])

        if isinstance(packet, StandardizedPacket):
            packet.fit(np.array([packet.row_moments(r.acceleration) for r in records]))
        else:
            stated = [
                self._as_stated(c, packet, statistics, rng) for c in conditions * _PRIOR_VIEWS
            ]
            amplitudes = [packet.measured_amplitude(record.acceleration) for record in records]
            packet.fit(stated, np.array(amplitudes * _PRIOR_VIEWS), model["prior_steps"])

        scalars = pd.DataFrame(map(scalar_conditions, conditions))[list(model["scalars"])]
        ranges = {name: (s.min(), max(s.max(), s.min() + 1e-6)) for name, s in scalars.items()}
        details = self._details(packet, recordings, rng) if _has_cells(packet) else None
        kind = GatedPacketDenoiser if "bands" in model else PacketDenoiser
        denoiser = _made(kind, **model, scalar_ranges=ranges, use_timing=_has_cells(packet))
        scheduler = load_preset(self.recipe.scheduler)
        return GroundMotionPipeline(denoiser, scheduler, packet, statistics, details)

    def examples(
        self, pipeline: GroundMotionPipeline, row: Any, rng: np.random.Generator
    ) -> Iterator[Example]:
        original, data, packet = (
            views.training_record(row),
            self.recipe.data,
            pipeline.representation,
        )
        for view in range(data["views"]):
            record = views.varied([original], data["stretch"], rng)[0] if view else original
            true, samples = Conditions.of_record(record), record.acceleration
            frame = packet.frame(self._as_stated(true, packet, pipeline.statistics, rng))
            if frame.cells:
                frame = packet.timed(frame, frame.cells.timing(packet.padded(samples, frame)))
            example = {"clean": packet.encode(samples, frame, rng), "weight": frame.weight}
            yield _halved(example | pipeline.denoiser.inputs(frame))

    def example_settings(self, pipeline: GroundMotionPipeline) -> Any:
        return pipeline.denoiser.config.scalar_ranges

    def augment(self, batch: Example, rng: np.random.Generator) -> Example:
        if self.recipe.data["flip_sign"]:
            # Negating a float16 by arithmetic is slow on a CPU, and it only toggles the top bit.
            signs = rng.integers(2, size=(len(batch["clean"]), 1, 1, 1), dtype=np.uint16) << 15
            batch["clean"].view(np.uint16)[:, :, :ROWS] ^= signs
        return batch

    def plot(self, pipeline: GroundMotionPipeline) -> "Figure":
        site = Spectrum.eurocode8(ag=0.25, ground="C")
        return pipeline(site, significant_duration=15.0, num_records=3, match=False, seed=0).plot()

    def _representation(self) -> Any:
        model = {**self.recipe.model, "hidden": self.recipe.model["prior_width"]}
        if "bands" in model:
            multiple = model["patch_columns"] * 2 ** (len(model["widths"]) - 1)
            return _made(WhitenedPacket, **model, column_multiple=multiple)
        if (name := model["normalisation"]) not in _NORMALISATIONS:
            raise ValueError(
                f"`normalisation` must be {' or '.join(_NORMALISATIONS)}, not {name!r}."
            )
        return _made(_NORMALISATIONS[name], **model)

    def _details(
        self, packet: Any, recordings: Sequence[Sequence[Record]], rng: np.random.Generator
    ) -> DetailsModel:
        model, stretch = self.recipe.model, self.recipe.data["stretch"]
        details = DetailsModel(
            (len(model["cell_frequencies"]), len(model["cell_odds"])), **model["details"]
        )
        seen = [views.described(recording, packet, stretch, rng) for recording in recordings]
        details.fit(*zip(*seen, strict=True))
        return details

    def _as_stated(
        self,
        true: Conditions,
        packet: Any,
        statistics: RecordingStatistics,
        rng: np.random.Generator,
    ) -> Conditions:
        median = None if _has_cells(packet) else statistics
        return views.as_stated(true, self.recipe.data["sparse_share"], median, rng)


class GroundMotionDetailsTask(GroundMotionTask):
    """Trains the network that draws the details, on all the components of a recording at once."""

    name = "ground-motion-details"
    recipes = DETAILS_RECIPES

    def learner(self, pipeline: GroundMotionPipeline) -> tuple[Any, Any]:
        details = _details_of(pipeline)
        return details.network, details.scheduler()

    def units(self, rows: Iterable[Row]) -> Iterable[Any]:
        return views.recordings(rows)

    def examples(
        self, pipeline: GroundMotionPipeline, row: Any, rng: np.random.Generator
    ) -> Iterator[Example]:
        model, data = _details_of(pipeline), self.recipe.data
        recording = list(map(views.training_record, row))
        # Triplets are the fewest, and have the most to teach.
        for _ in range(data["views"] * len(recording)):
            stated, details = views.described(
                recording, pipeline.representation, data["stretch"], rng
            )
            inputs = model.inputs(stated)
            weight = inputs["free"] * inputs["salience"]
            yield _halved({"clean": model.encode(details, inputs), "weight": weight} | inputs)

    def augment(self, batch: Example, rng: np.random.Generator) -> Example:
        return batch


def _details_of(pipeline: GroundMotionPipeline) -> DetailsModel:
    if pipeline.details is None:
        raise ValueError("This pipeline has no details model to train. Start from one that has.")
    return pipeline.details


def _has_cells(packet: Any) -> bool:
    return bool(packet.config.get("cell_frequencies"))


def _halved(example: Example) -> Example:
    return {name: values.astype(np.float16) for name, values in example.items()}


def _made(kind: type, **settings: Any) -> Any:
    """A component, from those of the settings that it takes."""
    return kind(**{name: settings[name] for name in signature(kind).parameters if name in settings})
