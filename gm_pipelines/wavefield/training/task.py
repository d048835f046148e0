"""Training a WavefieldPipeline: its fitted parts, its examples and its named recipes."""

import sys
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
from gm_pipelines.training.recipe import Recipe
from gm_pipelines.training.task import Example, Row, Task
from gm_pipelines.wavefield.interpolation import InterpolatedGather
from gm_pipelines.wavefield.models.denoiser import PatchSpectrogramDenoiser, SpectrogramDenoiser
from gm_pipelines.wavefield.pipeline import WavefieldPipeline
from gm_pipelines.wavefield.training import selection
from gm_pipelines.wavefield.training.arrivals import first_picks, p_times, starts_quietly
from gm_pipelines.wavefield.training.prior import fit_global_prior, fit_pinned_prior, paths_of
from gm_pipelines.wavefield.training.regression import HeldOut
from gm_pipelines.wavefield.training.stacks import fit_stacks

_FROM_THE_DATA = dict.fromkeys(
    ("window", "low_corner", "high_corner", "max_distance_km", "components")
)
# The share of the loss that all cells of a spectrogram have alike.
_EVEN_WEIGHT = 0.23
RECIPES = {
    "wavefield-small": Recipe(
        task="wavefield",
        scheduler="dpm-third-order",
        steps=2000,
        batch_size=32,
        learning_rate=3e-3,
        weight_decay=0.05,
        ema_decay=0.995,
        log_sigma_mean=1.0,
        log_sigma_std=1.4,
        checkpoint_every=1000,
        model={
            "widths": (48, 64),
            "layers_per_block": 1,
            "encoder_width": 32,
            "inference_steps": 6,
            "patch": (4, 2),
        },
        data={
            **_FROM_THE_DATA,
            "nodes": 32,
            "path_prior": True,
            "ranks": (2, 4, 18, 72),
            "event_modes": 8,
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
            **_FROM_THE_DATA,
            "low_corner": 0.0,  # the dataset's own
            "components": 1,
            "path_prior": False,
            "virtual_receivers": 30,
            "attribute_noise": 0.0,
        },
    ),
}


def _examples(prior: Any, gather: Gather, weights: list[Array] | None) -> Iterator[Example]:
    paths = paths_of([gather], prior.covered.centre)
    expected = prior.expect(paths, weights)
    motion, recorded = selection.padded_motion(gather, prior.axis, prior.shape[0])
    if prior.follows_p:
        expected = replace(expected, p_times=gather.p_times, s_times=prior.s_times(gather.p_times))
        expected = prior.with_peaks(expected, np.log10(prior.axis.peaks(motion[:, 0])))
    measured, known = prior.measure(motion, expected), recorded[..., None, None]
    weight = known
    if prior.follows_p:
        shared = prior.event_scores(known * (measured - expected.spectrograms))
        expected = prior.with_event(expected, shared)
        # Strong cells count for more, since they make a trace's duration and its frequencies.
        strength = 10**expected.spectrograms
        strength /= strength.mean(axis=(-2, -1), keepdims=True)
        weight = known * (_EVEN_WEIGHT + (1 - _EVEN_WEIGHT) * strength)
    # The vertical's residual stands in for a missing component's, where the loss has no weight.
    residuals = (measured - expected.spectrograms) / prior.cells("scale")
    arrays = {
        "clean": np.where(known, residuals, residuals[:, :1]),
        "expected": expected.spectrograms,
        "weight": weight,
    }
    for i, path in enumerate(paths):
        yield {"path": path} | {key: x[i].astype(np.float16) for key, x in arrays.items()}


class WavefieldTask(Task):
    """Examples are the residuals of log spectrograms from a prior that has not seen their event."""

    name = "wavefield"
    recipes = RECIPES
    pipeline_class = WavefieldPipeline

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._held_out: list[HeldOut] = []

    def build(self, train_rows: Iterable[Row]) -> WavefieldPipeline:
        # The recipe of an earlier checkpoint, which fine-tuning takes up, has fewer keys.
        base = RECIPES["wavefield-small" if "ranks" in self.recipe.data else "paper-cgm-wave"]
        data, model = base.data | self.recipe.data, base.model | self.recipe.model
        if data["path_prior"] != ("ranks" in data):
            raise ValueError("`data.path_prior` goes with the base recipe, and cannot be changed.")
        if data["path_prior"] and limits.count("`data.nodes`", data["nodes"], 128) % 16:
            raise ValueError("`data.nodes` must be a multiple of 16.")
        sample = selection.capped(map(Gather.from_row, train_rows))
        axis = selection.axis_of(sample, data)
        reach = selection.reach_km(
            [selection.in_band(g, axis) for g in sample], axis, data["max_distance_km"]
        )
        near = selection.capped(Gather.from_row(row).within(reach) for row in train_rows)
        if not (gathers := [selection.in_band(gather, axis) for gather in near]):
            raise ValueError(f"No trace is within {reach:g} km: see `data.max_distance_km`.")
        components = selection.components_of(gathers, data["components"])
        prior: Any
        if data["path_prior"]:
            prior, traces = fit_pinned_prior(gathers, axis, components, data)
            kind: Any = PatchSpectrogramDenoiser
            model = model | {"frames": prior.shape[-1], "sees_stacks": False}
        else:
            (prior, traces), kind = fit_global_prior(gathers, axis, components), SpectrogramDenoiser
        total = sum(len(row["stations"]) for row in train_rows)
        print(
            f"Fitted {len(traces.paths):,} of {total:,} traces, of {len(gathers):,} earthquakes: "
            f"{components} component(s) within {reach:.3g} km, "
            f"from {axis.start:g} to {axis.end:g} s, at {axis.band[0]:g}-{axis.band[1]:g} Hz.",
            file=sys.stderr,
        )
        denoiser = kind(
            **model,
            components=components,
            path_centre=traces.paths.mean(axis=0).tolist(),
            path_spread=traces.paths.std(axis=0).clip(min=0.1).tolist(),
        )
        stacks = fit_stacks(traces, axis, prior.config.get("unit_km", 1.0))
        return WavefieldPipeline(denoiser, load_preset(self.recipe.scheduler), prior, stacks)

    def adapt(self, pipeline: Any, train_rows: Iterable[Row]) -> WavefieldPipeline:
        """The fitted parts describe one network, so they are fitted anew; the weights stay.

        Those of a part whose shape changes, as with the number of components, start afresh.
        """
        fresh = self.build(train_rows)
        weights = fresh.denoiser.state_dict()
        earlier = pipeline.denoiser.state_dict().items()
        fresh.denoiser.load_state_dict(
            weights | {k: x for k, x in earlier if x.shape == weights[k].shape}
        )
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
        prior, gather = pipeline.prior, Gather.from_row(row)
        gather = gather.select(~gather.left_out).within(prior.covered.reach_km)
        if not len(gather):
            return
        gather = selection.in_band(gather, prior.axis)
        weights, times = None, first_picks(gather)
        if prior.follows_p:
            paths, source = paths_of([gather], prior.covered.centre), slice(MAGNITUDE + 1)
            own = np.flatnonzero((prior.fitted_paths[:, source] == paths[0, source]).all(axis=1))
            weights = self._held_out_weights(prior, own)
            times = p_times(gather, prior.expect(paths, weights).p_times)
        gather = replace(gather, p_times=times).select(starts_quietly(gather, times))
        if len(gather):
            virtual = self._virtual(gather, rng) if row.get("split") == "train" else []
            for traces in (gather, *virtual):
                yield from _examples(prior, traces, weights)

    def augment(self, batch: Example, rng: np.random.Generator) -> Example:
        """Blur the source, or a network that has seen few earthquakes learns them by heart."""
        blur = self.recipe.data["attribute_noise"] * np.array([1, 1, 1, 0.5, 0, 0])
        return batch | {"path": batch["path"] + blur * rng.standard_normal(batch["path"].shape)}

    def plot(self, pipeline: Any) -> Figure:
        from gm_pipelines.wavefield.figures import record_section

        covered = pipeline.prior.covered
        latitude, longitude = covered.centre
        source = Source(latitude, longitude, np.mean(covered.depth_km), np.mean(covered.magnitude))
        generator = torch.Generator().manual_seed(0)
        stations = covered.stations_near(source)[0][:16]
        return record_section(
            pipeline(source, stations, extrapolate=True, generator=generator).gather()
        )
