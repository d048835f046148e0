import numpy as np
import pytest
import torch
from datasets import Dataset

from gm_pipelines import GroundMotionPipeline, Spectrum
from gm_pipelines.ground_motion.training.task import RECIPES, GroundMotionTask
from gm_pipelines.training.run import train


def rows(count):
    rng = np.random.default_rng(0)
    for index in range(count):
        time = np.linspace(0, 9 + index, 1500)
        noise = np.convolve(rng.normal(size=len(time)), np.hanning(5 + index), "same")
        counts = (noise * time**2 * np.exp(-time) * 3000).astype(np.int16)
        yield {"counts": counts, "scale": 1e-4, "dt": 0.01, "is_vertical": index == 0}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    Dataset.from_list(list(rows(6))).to_parquet(folder / "train.parquet")
    return folder


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("ground-motion-small", {"prior_steps": 5}),
        # The paper's network, on the first 20 s of its 164, which is all that a CPU has time for.
        ("paper-case1", {"columns": 16}),
        ("paper-case2", {"columns": 16}),
    ],
)
def test_each_recipe_trains_saves_loads_and_samples(name, model, dataset, tmp_path):
    short = {"steps": 2, "batch_size": 1, "plot_every": 0, "mixed_precision": "no", "model": model}
    trained = train(RECIPES[name].changed(short), dataset, tmp_path / "run", workers=1)
    loaded = GroundMotionPipeline.from_pretrained(tmp_path / "run")
    first, second = (
        pipe(
            Spectrum.eurocode8(0.25, "C"),
            significant_duration=6.0,
            match=False,
            num_inference_steps=2,
            generator=torch.Generator().manual_seed(0),
        ).acceleration
        for pipe in (trained, loaded)
    )
    assert np.array_equal(first, second)
    assert 0 < np.abs(first).max() < np.inf
    losses = loaded.training_run["losses"]
    assert 0 < losses[-1]["train"] < 100
    if name.startswith("paper"):
        assert loaded.denoiser.unet.num_parameters() == 32_403_585
        assert (loaded.denoiser.encoder.husid is None) == (name == "paper-case1")


def test_runs_with_other_scalars_do_not_share_examples(dataset, tmp_path):
    short = {"steps": 1, "batch_size": 1, "plot_every": 0, "data": {"views": 1}}
    for scalar in ("log_pga", "log_duration"):
        model = {"prior_steps": 1, "widths": (8, 8), "scalars": (scalar,)}
        recipe = RECIPES["ground-motion-small"].changed(short | {"model": model})
        train(recipe, dataset, tmp_path / scalar, cache=tmp_path / "cache", workers=1)
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_a_sign_flip_leaves_the_levels_alone():
    clean = np.random.default_rng(0).normal(size=(16, 1, 144, 8)).astype(np.float16)
    task = GroundMotionTask(RECIPES["ground-motion-small"])
    signs = task.augment({"clean": clean.copy()}, np.random.default_rng(0))["clean"] / clean
    assert set(signs[:, :, :128].mean(axis=(1, 2, 3))) == {-1, 1}
    assert (signs[:, :, 128:] == 1).all()
