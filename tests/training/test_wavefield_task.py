from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gm_pipelines import Source, WavefieldPipeline
from gm_pipelines.training.fine_tuning import fine_tuning_recipe
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train
from gm_pipelines.wavefield.training.task import WavefieldTask

from ..networks import (
    P_SPEED,
    QUICK,
    S_SPEED,
    SOURCE,
    TINY,
    dataset,
    gathers,
    seeded,
    tiny_pipeline,
)


def examples(split, recipe=TINY):
    task, rng = WavefieldTask(recipe), np.random.default_rng(0)
    rows = list(open_splits(str(dataset()))[split])[:4]
    return [list(task.examples(tiny_pipeline(), row, rng)) for row in rows]


def test_every_stack_holds_three_or_more_traces_and_no_trace_is_in_two():
    stacks = tiny_pipeline().stacks
    members = np.bincount(stacks.array("stack_of").astype(int))
    assert len(members) == stacks.config.num_stacks
    assert members.min() >= 3


def test_training_residuals_are_as_large_as_those_of_unseen_earthquakes():
    train_size, unseen_size = (
        np.std([e["clean"].astype(float) for row in examples(split) for e in row])
        for split in ("train", "validation")
    )
    assert train_size == pytest.approx(1, abs=0.15)
    assert unseen_size == pytest.approx(train_size, abs=0.2)


def test_only_training_earthquakes_are_augmented_and_left_out_stations_never_count():
    recipe = TINY.changed({"data": {"virtual_receivers": 3}})
    assert {len(row) for row in examples("train", recipe)} == {5 + 3}
    assert {len(row) for row in examples("validation", recipe)} == {5}


def test_the_papers_recipe_trains_saves_loads_and_samples(tmp_path):
    paper = load_recipe("paper-cgm-wave")
    assert (paper.optimizer, paper.learning_rate, paper.scheduler) == ("adamw", 1e-5, "ddpm")
    narrow = {"widths": (8, 8), "layers_per_block": 1, "encoder_width": 8}
    changes = {"steps": 1, "batch_size": 1, "model": narrow, "data": {"virtual_receivers": 1}}
    train(paper.changed(QUICK | changes), dataset(), tmp_path / "run", workers=1)
    pipe = WavefieldPipeline.from_pretrained(tmp_path / "run")
    unet = pipe.denoiser.unet
    assert all(b.has_cross_attention for b in (*unet.down_blocks, unet.mid_block, *unet.up_blocks))
    assert np.ptp(pipe.prior.array("mean")) == np.ptp(pipe.prior.array("scale")) == 0
    out = pipe(SOURCE, [(46.01, 8.0)], num_inference_steps=2, generator=seeded())
    assert out.waveforms.shape == (1, 1700)
    assert np.isfinite(out.waveforms).all()
    assert out.waveforms.any()


def built(changed, **data):
    recipe = TINY.changed({"data": {"prior_steps": 0} | data})
    return WavefieldTask(recipe).build([changed(g).to_row() for g in gathers(dataset())[:8]])


def test_a_dataset_of_verticals_in_the_first_format_trains_and_says_what_it_used(capsys):
    rows = [gather.to_row() for gather in gathers(dataset())[:8]]
    first = [{k: v for k, v in row.items() if k not in ("north", "east", "band")} for row in rows]
    pipe = WavefieldTask(TINY.changed({"data": {"prior_steps": 0}})).build(first)
    assert "Fitted 40 of 40 traces, of 8 earthquakes: 1 component" in capsys.readouterr().err
    assert pipe(SOURCE, [(46.01, 8.0)]).waveforms.shape == (1, 1350)
    with pytest.raises(ValueError, match="trained on verticals"):
        pipe(SOURCE, [(46.01, 8.0)], components=3)


def test_a_regional_network_sets_its_own_window_band_and_distances():
    """The made-up network, twenty times as large and as slow."""

    def enlarged(gather):
        centre, source = np.array([46.0, 8.0]), gather.source
        source = Source(
            *centre + 20 * (source.epicentre - centre), 20 * source.depth_km, source.magnitude
        )
        receivers = centre + 20 * (gather.receivers - centre)
        return replace(
            gather, source=source, receivers=receivers, dt=0.2, start=-40, band=(5e-4, 2)
        )

    recipe = load_recipe("wavefield-small").changed(
        {"model": TINY.model, "data": {"prior_steps": 0}}
    )
    *train_set, unseen = map(enlarged, gathers(dataset())[:9])
    pipe = WavefieldTask(recipe).build([gather.to_row() for gather in train_set])
    out = pipe(unseen.source, unseen.receivers, median=True, extrapolate=True)
    assert (out.dt, out.start, out.waveforms.shape) == (0.2, -40, (5, 1700))
    assert 0.35 < out.band[1] < 1  # P rings at 0.35 Hz
    assert unseen.distances_km.max() > 140
    assert out.p_times == pytest.approx(unseen.distances_km / P_SPEED, abs=2)
    assert out.s_times == pytest.approx(unseen.distances_km / S_SPEED, abs=2.5)
    assert np.ptp(out.waveforms, axis=1) == pytest.approx(np.ptp(unseen.waveforms, axis=1), rel=0.5)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"window": (-1, 1), "max_distance_km": 16}, r"P takes 1\.\d s to \d+ km|miss the P waves"),
        ({"window": (-1, 40)}, "within the dataset's -2 to 15 s"),
        ({"high_corner": 45}, "`data.high_corner`"),
    ],
)
def test_a_window_or_band_that_the_data_cannot_fill_is_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        built(lambda gather: gather, **data)


def test_a_station_without_horizontals_trains_beside_those_with():
    def without_the_first(gather):
        horizontals = gather.horizontals.copy()
        horizontals[0] = np.nan
        return replace(gather, horizontals=horizontals)

    pipe, gather = built(without_the_first), without_the_first(gathers(dataset())[0])
    first, second, *_ = WavefieldTask(TINY).examples(pipe, gather.to_row(), None)
    assert first["weight"].mean(axis=(1, 2)) == pytest.approx([1, 0, 0], abs=0.01)
    assert second["weight"].min() > 0
    out = pipe(SOURCE, gather.receivers[:1], components=3, median=True)
    assert out.waveforms[0, 1].std() / out.waveforms[0, 0].std() == pytest.approx(1.7, rel=0.25)


def test_a_checkpoint_of_format_2_can_be_fine_tuned(tmp_path):
    earlier = Path(__file__).parents[1] / "checkpoints/format-2/wavefield"
    recipe = fine_tuning_recipe(earlier).changed({"steps": 1, "plot_every": 0})
    pipe = train(recipe, dataset(), tmp_path / "run", start_from=earlier, workers=1)
    before = WavefieldPipeline.from_pretrained(earlier).unet.conv_in.weight.detach().numpy()
    assert pipe.unet.conv_in.weight.detach().numpy() == pytest.approx(before, abs=0.01)
    assert pipe(SOURCE, [(46.01, 8.0)], components=3).waveforms.any()


def test_a_dataset_of_another_kind_is_named():
    with pytest.raises(ValueError, match="no network's waveforms"):
        WavefieldTask(TINY).build([{"counts": np.ones(9)}])


def test_the_sample_plot_shows_the_stations():
    (axes,) = WavefieldTask(TINY).plot(tiny_pipeline()).axes
    assert len(axes.collections[0].get_segments()) == 5
