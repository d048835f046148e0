import numpy as np
import pytest

from gm_pipelines import WavefieldPipeline
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train
from gm_pipelines.wavefield.training.task import WavefieldTask

from ..networks import QUICK, SOURCE, TINY, dataset, seeded, tiny_pipeline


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
    assert out.waveforms.shape == (1, 1350)
    assert np.isfinite(out.waveforms).all()
    assert out.waveforms.any()


def test_a_dataset_of_another_kind_is_named():
    with pytest.raises(ValueError, match="no network's waveforms"):
        WavefieldTask(TINY).build([{"counts": np.ones(9)}])


def test_the_sample_plot_shows_the_stations():
    (axes,) = WavefieldTask(TINY).plot(tiny_pipeline()).axes
    assert len(axes.collections[0].get_segments()) == 5
