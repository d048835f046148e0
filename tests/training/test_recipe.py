from pathlib import Path

import pytest

from gm_pipelines.training.recipe import Recipe, load_recipe

from .toy import RECIPES


def recipe_file(folder, text, encoding="utf-8"):
    (folder / "mine.toml").write_text(text, encoding=encoding)
    return str(folder / "mine.toml")


def test_a_file_changes_only_the_keys_it_names(tmp_path):
    text = 'base = "toy"\r\nepochs = 3\r\nbetas = [0.8, 0.9]\r\n[model]\r\nwidth = 4\r\n'
    recipe = load_recipe(recipe_file(tmp_path, text, "utf-8-sig"))
    assert (recipe.steps, recipe.epochs, recipe.betas) == (None, 3, (0.8, 0.9))
    assert recipe.model == {"width": 4, "dropout": 0.0}
    assert recipe.total_steps(num_examples=100) == 19
    assert RECIPES["toy"].model["width"] == 16


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learning_rte = 0.1", "no key learning_rte. Did you mean learning_rate"),
        ("model.depth = 2", "no key model.depth"),
        ("data.colour = 2", "no key data.colour"),
        ('model.width = "wide"', "`model.width` must be a number"),
        ("model = 3", "`model` must be a table"),
        ("batch_size = true", "`batch_size` must be a number"),
        ("batch_size = 1.5", "`batch_size` cannot be 1.5. .*integer"),
        ("batch_size = 1000000000", "`batch_size` cannot be .*65536"),
        ("accumulation = 17", "`accumulation` must be at most `batch_size`, 16"),
        ("learning_rate = nan", "`learning_rate` cannot be nan. .*finite"),
        ('minutes = "five"', "`minutes` cannot be 'five'"),
        ("steps = 5\nepochs = 5", "exactly one of"),
        ("betas = [0.9]", "`betas` cannot be"),
        ('mixed_precision = "fp16"', "'no' or 'bf16'"),
        ('task = "wavefield"', "`task` cannot be changed"),
        ("schedule = cosine", "not valid TOML"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, line, message):
    with pytest.raises(ValueError, match=message):
        load_recipe(recipe_file(tmp_path, f'base = "toy"\n{line}'))


def test_a_file_needs_a_base_unless_a_checkpoint_gives_one(tmp_path):
    file = recipe_file(tmp_path, "steps = 7")
    with pytest.raises(ValueError, match="base ="):
        load_recipe(file)
    assert load_recipe(file, lambda: RECIPES["toy"]).steps == 7


def test_a_scheduler_folder_is_found_beside_the_file(tmp_path):
    (tmp_path / "mine").mkdir()
    recipe = load_recipe(recipe_file(tmp_path, 'base = "toy"\nscheduler = "mine"'))
    assert recipe.scheduler == str(tmp_path / "mine")


def test_an_unknown_name_lists_the_recipes():
    with pytest.raises(ValueError, match=r"no recipe named 'small'.*ground-motion-small"):
        load_recipe("small")


def test_the_example_recipes_load():
    files = list((Path(__file__).parents[2] / "training").glob("*.toml"))
    assert files
    assert all(load_recipe(str(file)).task == "ground-motion" for file in files)


def test_the_rate_warms_up_and_follows_a_cosine():
    recipe = Recipe("toy", steps=100, learning_rate=2.0, warmup_steps=3)
    assert [recipe.learning_rate_at(step, 0) for step in range(5)] == [0.5, 1, 1.5, 2, 2]
    assert recipe.learning_rate_at(50, 0.5) == pytest.approx(1)
    assert recipe.changed({"schedule": "constant"}).learning_rate_at(99, 0.99) == 2
