"""Training a WavefieldPipeline: its fitted parts, its examples and its named recipes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from gm_pipelines import limits
from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import MAGNITUDE, Source
from gm_pipelines.physics.traces import causal_filter
from gm_pipelines.training.recipe import Recipe
from gm_pipelines.training.task import Example, Row, Task
from gm_pipelines.wavefield.coverage import Coverage
from gm_pipelines.wavefield.interpolation import InterpolatedGather
from gm_pipelines.wavefield.models.denoiser import PatchSpectrogramDenoiser, SpectrogramDenoiser
from gm_pipelines.wavefield.models.phase_stacks import stack_amplitudes
from gm_pipelines.wavefield.models.prior import log_peaks, log_spectrograms, windows
from gm_pipelines.wavefield.models.texture import log_texture
from gm_pipelines.wavefield.pipeline import WavefieldPipeline
from gm_pipelines.wavefield.training.prior import (
    MOST_PATHS,
    first_picks,
    fit_global_prior,
    fit_path_prior,
    p_times,
    paths_of,
    starts_quietly,
)
from gm_pipelines.wavefield.training.regression import HeldOut
from gm_pipelines.wavefield.training.stacks import fit_stacks

RECIPES = {
    "wavefield-small": Recipe(
        task="wavefield",
        scheduler="heun-fast",
        steps=1200,
        batch_size=32,
        learning_rate=3e-3,
        weight_decay=0.05,
        ema_decay=0.99,
        log_sigma_mean=0.0,
        log_sigma_std=1.2,
        checkpoint_every=600,
        model={
            "widths": (48, 64),
            "layers_per_block": 1,
            "encoder_width": 32,
            "inference_steps": 4,
            "temperature": 0.4,
        },
        data={
            "max_distance_km": 16.0,
            "low_corner": 0.5,
            "frames": 128,
            "path_prior": True,
            "ranks": (4, 20, 104),
            "prior_steps": 30,
            "peak_coverage": 0.8,
            "virtual_receivers": 0,
            "attribute_noise": 0.3,
        },
    ),
    # The paper states neither widths, batch size nor length; these suit its 15,750 traces.
    "paper-cgm-wave": Recipe(
        task="wavefield",
        scheduler="ddpm",
        epochs=500,
        batch_size=64,
        learning_rate=1e-5,
        betas=(0.9, 0.999),
        weight_decay=0.01,
        warmup_steps=500,
        model={
            "widths": (64, 128, 256, 256),
            "layers_per_block": 2,
            "encoder_width": 256,
            "inference_steps": 1000,
        },
        data={
            "max_distance_km": 16.0,
            "low_corner": 0.0,  # the dataset's own 0.01 Hz
            "frames": 144,
            "path_prior": False,
            "virtual_receivers": 30,
            "attribute_noise": 0.0,
        },
    ),
}


def _capped(gathers: Iterable[Gather]) -> list[Gather]:
    """At most MOST_PATHS traces, as a random choice of whole earthquakes, in one pass."""
    rng, kept = np.random.default_rng(0), list[Gather]()
    for seen, gather in enumerate(gathers):
        if seen == len(kept) and sum(map(len, kept)) + len(gather) <= MOST_PATHS:
            kept.append(gather)
        elif (slot := rng.integers(seen + 1)) < len(kept):
            kept[slot] = gather
    return kept


def _examples(
    pipeline: Any, gather: Gather, own: Array, weights: list[Array] | None
) -> Iterator[Example]:
    prior = pipeline.prior
    paths = paths_of([gather], prior.covered.centre)
    expected = prior.expect(paths, weights)
    anchors = gather.p_times if prior.follows_p else expected.anchors
    cuts = windows(gather.waveforms, gather.start, anchors, prior.config.frames)
    if prior.follows_p:
        expected = prior.with_peaks(expected, log_peaks(cuts))
    residuals = log_spectrograms(cuts, expected.log_peaks) - expected.spectrograms
    if prior.follows_p:
        residuals -= log_texture(cuts, expected.spectrograms)
    images = {
        "clean": residuals[:, None] / prior.array("scale"),
        "expected": expected.spectrograms,
        "stacked": stack_amplitudes(pipeline.stacks(paths, without=own)),
    }
    for i, path in enumerate(paths):
        yield {"path": path} | {key: x[i].astype(np.float16) for key, x in images.items()}


class WavefieldTask(Task):
    """Examples are the residuals of log spectrograms from a prior that has not seen their event."""

    name = "wavefield"
    recipes = RECIPES
    pipeline_class = WavefieldPipeline

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._held_out: list[HeldOut] = []

    def _gather(self, row: Row) -> Gather:
        gather = Gather.from_row(row).within(self.recipe.data["max_distance_km"])
        if corner := self.recipe.data["low_corner"]:
            return replace(gather, waveforms=causal_filter(gather.waveforms, gather.dt, corner))
        return gather

    def build(self, train_rows: Iterable[Row]) -> WavefieldPipeline:
        data, model = self.recipe.data, self.recipe.model
        if limits.count("data.frames", data["frames"], 160) < 128 or data["frames"] % 16:
            raise ValueError("data.frames must be 128, 144 or 160.")
        if data["path_prior"] != ("ranks" in data):
            raise ValueError("data.path_prior goes with the base recipe, and cannot be changed.")
        gathers = _capped(filter(len, map(self._gather, train_rows)))
        if not gathers:
            raise ValueError(f"No trace is within data.max_distance_km, {data['max_distance_km']}.")
        settings = gathers, Coverage.of(gathers), data["low_corner"], data["frames"]
        prior: Any
        if data["path_prior"]:
            prior, cuts = fit_path_prior(
                *settings, data["ranks"], data["prior_steps"], data["peak_coverage"]
            )
        else:
            prior, cuts = fit_global_prior(*settings)
        scaling = {
            "path_centre": cuts.paths.mean(axis=0).tolist(),
            "path_spread": cuts.paths.std(axis=0).clip(min=0.1).tolist(),
        }
        denoiser = (
            PatchSpectrogramDenoiser(**model, **scaling, frames=data["frames"])
            if data["path_prior"]
            else SpectrogramDenoiser(**model, **scaling)
        )
        return WavefieldPipeline(
            denoiser, load_preset(self.recipe.scheduler), prior, fit_stacks(cuts)
        )

    def adapt(self, pipeline: Any, train_rows: Iterable[Row]) -> WavefieldPipeline:
        """The fitted parts describe one network, so they are fitted anew; the weights stay."""
        fresh = self.build(train_rows)
        fresh.denoiser.load_state_dict(pipeline.denoiser.state_dict())
        return fresh

    def _held_out_weights(self, prior: Any, own: Array) -> list[Array] | None:
        """The regressions' weights without the fitted paths at the indices `own`, if any."""
        if not len(own):
            return None
        if not self._held_out or self._held_out[0].regression is not prior.regressions[0]:
            self._held_out = [HeldOut(each, prior.fitted_paths) for each in prior.regressions]
        return [held_out.weights_without(own) for held_out in self._held_out]

    def _virtual(self, gather: Gather, rng: np.random.Generator) -> list[Gather]:
        if not (count := self.recipe.data["virtual_receivers"]):
            return []
        try:
            continuous = InterpolatedGather(gather)
        except ValueError:  # its stations form no triangle
            return []
        return [continuous.at(continuous.random_receivers(count, rng))]

    def examples(self, pipeline: Any, row: Row, rng: np.random.Generator) -> Iterator[Example]:
        prior, gather = pipeline.prior, self._gather(row)
        if not len(gather := gather.select(~gather.left_out)):
            return
        own, weights, times = np.array([], int), None, first_picks(gather)
        if prior.follows_p:
            paths, source = paths_of([gather], prior.covered.centre), slice(MAGNITUDE + 1)
            own = np.flatnonzero((prior.fitted_paths[:, source] == paths[0, source]).all(axis=1))
            weights = self._held_out_weights(prior, own)
            times = p_times(gather, prior.expect(paths, weights).anchors)
        gather = replace(gather, p_times=times).select(starts_quietly(gather, times))
        if len(gather):
            virtual = self._virtual(gather, rng) if row.get("split") == "train" else []
            for traces in (gather, *virtual):
                yield from _examples(pipeline, traces, own, weights)

    def augment(self, batch: Example, rng: np.random.Generator) -> Example:
        """Blur the source, or a network that has seen few earthquakes learns them by heart.

        Some stacks fade, as they do at receivers far from any station.
        """
        blur = self.recipe.data["attribute_noise"] * np.array([1, 1, 1, 0.5, 0, 0])
        gains = 10 ** np.minimum(rng.uniform(-2, 10, (len(batch["path"]), 1, 1)), 0)
        return batch | {
            "path": batch["path"] + blur * rng.standard_normal(batch["path"].shape),
            "stacked": batch["stacked"] * gains.astype(np.float32),
        }

    def plot(self, pipeline: Any) -> Figure:
        from gm_pipelines.wavefield.figures import record_section

        covered = pipeline.prior.covered
        latitude, longitude = covered.centre
        source = Source(latitude, longitude, np.mean(covered.depth_km), np.mean(covered.magnitude))
        generator = torch.Generator().manual_seed(0)
        stations = list(covered.stations.values())[:16]
        return record_section(
            pipeline(source, stations, extrapolate=True, generator=generator).gather()
        )
