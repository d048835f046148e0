import itertools
import json
import math

import pytest
import torch
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gm_pipelines.training.__main__ import main
from gm_pipelines.training.fine_tuning import DEFAULTS, recipe_for
from gm_pipelines.training.recipe import Recipe

from .toy import ToyPipeline, ToyTask, weights, write_dataset


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_training_learns_the_distribution(train_toy):
    pipeline = train_toy(steps=600, batch_size=64, learning_rate=0.03, checkpoint_every=600)
    noise = torch.randn(1, 1, 4, 500, generator=torch.Generator().manual_seed(0))
    for deviation in (0.5, 2.0):
        samples = pipeline.sample(noise, {"deviation": torch.tensor([deviation])}, 12)
        assert samples.std() == pytest.approx(deviation, rel=0.12)


def test_the_folder_ends_as_a_pipeline_with_its_record_and_logs(train_toy, tmp_path):
    trained = train_toy(plot_every=10)
    loaded = ToyPipeline.from_pretrained(tmp_path / "run")
    assert torch.equal(weights(loaded), weights(trained))
    run = loaded.training_run
    assert (run["finished"], run["steps"], run["examples_seen"]) == (True, 20, 320)
    assert run["splits"]["train"] == {"rows": 120, "examples": 240}
    assert [entry["step"] for entry in run["losses"]] == [0, 5, 10, 15, 20]
    assert str(tmp_path.parent) not in json.dumps(run)
    events = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    logged = [event.value for event in events.Scalars("loss/validation")]
    assert logged == pytest.approx([entry["validation"] for entry in run["losses"]])
    assert [image.step for image in events.Images("samples")] == [10, 20]


def test_a_failed_plot_does_not_end_the_run(train_toy, monkeypatch):
    monkeypatch.setattr(ToyTask, "plot", lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="sample plot failed"):
        assert train_toy(plot_every=10).training_run["finished"]


def test_the_saved_weights_are_the_moving_average(train_toy):
    start = weights(train_toy("start", steps=1, learning_rate=1e-30))
    stepped = weights(train_toy("plain", steps=1, ema_decay=0))
    assert torch.allclose(weights(train_toy(steps=1)), 0.1 * start + 0.9 * stepped, atol=1e-7)


def test_uneven_accumulation_equals_one_pass(train_toy):
    whole, pieces = weights(train_toy("whole")), weights(train_toy("pieces", accumulation=3))
    assert torch.allclose(whole, pieces, atol=1e-5)
    assert not torch.allclose(whole, weights(train_toy("other", seed=1)), atol=1e-2)


def test_bf16_follows_full_precision(train_toy):
    full, half = train_toy("full"), train_toy("half", mixed_precision="bf16")
    losses = [pipeline.training_run["losses"][-1]["validation"] for pipeline in (full, half)]
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.01)


def test_the_clock_can_end_a_run(train_toy, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("gm_pipelines.training.loop.perf_counter", lambda: next(ticks))
    run = train_toy(minutes=1).training_run
    assert run["finished"]
    assert 60 <= run["seconds"] < 65


def test_a_non_finite_loss_stops_the_run_and_keeps_the_checkpoint(train_toy, tmp_path, monkeypatch):
    good = weights(train_toy("good", steps=10, schedule="constant"))
    rate = Recipe.learning_rate_at
    monkeypatch.setattr(
        Recipe, "learning_rate_at", lambda self, step, _: rate(self, step, 0) if step < 12 else 1e38
    )
    with pytest.raises(ValueError, match=r"by step 15.*checkpoint of step 10"):
        train_toy()
    with pytest.warns(UserWarning, match="has not finished"):
        kept = ToyPipeline.from_pretrained(tmp_path / "run")
    assert torch.equal(weights(kept), good)
    assert math.isfinite(kept.training_run["losses"][-1]["validation"])


def test_another_run_is_left_alone(train_toy, tmp_path):
    train_toy()
    before = contents(tmp_path / "run")
    with pytest.raises(ValueError, match="another run, with a different learning_rate"):
        train_toy(learning_rate=0.5)
    with pytest.raises(ValueError, match="another run, with a different dataset"):
        train_toy(dataset=write_dataset(tmp_path / "other", seed=1))
    assert contents(tmp_path / "run") == before


def test_repeating_a_finished_run_keeps_its_record(train_toy, monkeypatch):
    first = train_toy()
    monkeypatch.setattr("platform.machine", lambda: "another")
    again = train_toy()
    assert torch.equal(weights(again), weights(first))
    assert again.training_run["hardware"] == first.training_run["hardware"]


def test_a_folder_in_other_use_is_left_alone(train_toy, tmp_path, monkeypatch):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "thesis.txt").write_text("mine")
    with pytest.raises(ValueError, match="not empty and holds no run"):
        train_toy("notes")
    assert [file.name for file in (tmp_path / "notes").iterdir()] == ["thesis.txt"]
    monkeypatch.setattr("gm_pipelines.training.run_folder._LOCK_SECONDS", 0)
    with FileLock(tmp_path / "run/state/lock"), pytest.raises(ValueError, match="Another process"):
        train_toy()


def test_a_command_that_failed_before_training_can_be_corrected(train_toy):
    with pytest.raises(ValueError, match="No row of the train split"):
        train_toy(data={"copies": 0}, model={"width": 4})
    assert train_toy().denoiser.config.width == 16


def test_runs_share_examples_only_if_their_data_settings_agree(train_toy, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    train_toy("first", cache=cache, steps=1)
    monkeypatch.setattr(ToyTask, "examples", lambda *_: pytest.fail("computed again"))
    train_toy("second", cache=cache, steps=1, seed=5, model={"width": 4})
    monkeypatch.undo()
    more = train_toy("third", cache=cache, steps=1, data={"copies": 3})
    assert more.training_run["splits"]["train"]["examples"] == 360


def test_fine_tuning_starts_from_the_checkpoint(train_toy, toy_data, tmp_path):
    parent = train_toy("parent", model={"width": 8})
    source, child = str(tmp_path / "parent"), tmp_path / "child"
    main(["--from", source, "--data", str(toy_data), "--out", str(child), "--steps", "3"])
    run = ToyPipeline.from_pretrained(child).training_run
    assert run["losses"][0]["validation"] == parent.training_run["losses"][-1]["validation"]
    assert run["recipe"]["learning_rate"] == DEFAULTS["learning_rate"]
    assert (run["recipe"]["model"]["width"], run["fine_tuned_from"]["name"]) == (8, "parent")
    with pytest.raises(ValueError, match="wavefield recipe cannot fine-tune a ToyPipeline"):
        recipe_for(parent, Recipe("wavefield", steps=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give --recipe, --from or both"),
        ("--recipe missing.toml", "does not exist"),
        ("--recipe toy --steps 0", "--steps cannot be 0"),
        ("--recipe toy --workers 0", "workers must be"),
        ("--recipe toy --set colour=1", "no key colour"),
        ("--recipe toy --set scheduler=fastest", "neither a preset"),
        ("--from nowhere", "is not a folder"),
    ],
)
def test_a_bad_command_gets_one_message_and_no_folder(toy_data, tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main([*arguments.split(), "--data", str(toy_data), "--out", str(tmp_path / "run")])
    assert not (tmp_path / "run").exists()
