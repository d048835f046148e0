from pathlib import Path

import numpy as np
import pytest
import torch
from datasets import Dataset

from gm_pipelines import GroundMotionPipeline, Spectrum
from gm_pipelines.ground_motion.training.task import RECIPES, GroundMotionTask
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.run import train


def rows(count):
    rng = np.random.default_rng(0)
    for index in range(count):
        time = np.linspace(0, 9 + index, 1500)
        noise = np.convolve(rng.normal(size=len(time)), np.hanning(5 + index), "same")
        counts = (noise * time**2 * np.exp(-time) * 3000).astype(np.int16)
        yield {
            "counts": counts,
            "scale": 1e-4,
            "dt": 0.01,
            "is_vertical": index == 0,
            "recording_id": f"r{index // 3}",
        }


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
        ("paper-case1", {"columns": 16, "normalisation": "shared"}),
        ("paper-case2", {"columns": 16, "prior_steps": 5}),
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


EARLIER = Path(__file__).parents[1] / "checkpoints/format-2/ground_motion"
SHORT = {"steps": 3, "batch_size": 4, "warmup_steps": 0, "plot_every": 0, "data": {"views": 1}}


@pytest.mark.parametrize(("name", "trained"), [("small", "denoiser"), ("details", "details")])
def test_each_recipe_changes_only_its_own_network(
    name, trained, ground_motion_pipe, dataset, tmp_path
):
    recipe = load_recipe(f"ground-motion-{name}").changed(SHORT)
    tuned = train(recipe, dataset, tmp_path / "run", start_from="ground-motion-small", workers=1)
    parts = "denoiser", "details", "representation", "statistics"
    assert [p for p in parts if tuned.fingerprint(p) != ground_motion_pipe.fingerprint(p)] == [
        trained
    ]


@pytest.mark.filterwarnings("ignore:Fine-tuning keeps")
def test_a_checkpoint_without_details_is_fine_tuned_but_has_none_to_train(dataset, tmp_path):
    small, details = (
        load_recipe(f"ground-motion-{n}").changed(SHORT) for n in ("small", "details")
    )
    assert train(small, dataset, tmp_path / "a", start_from=EARLIER, workers=1).details is None
    with pytest.raises(ValueError, match="no details model"):
        train(details, dataset, tmp_path / "b", start_from=EARLIER, workers=1)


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
