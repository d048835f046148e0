import pytest

from gm_pipelines.training.run import train

from . import toy


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return toy.write_dataset(tmp_path_factory.mktemp("toy") / "toy-data")


@pytest.fixture
def train_toy(toy_data, tmp_path):
    """Trains the toy recipe, with any changes to it, into a folder of the given name."""

    def run(name="run", *, start_from=None, cache=None, workers=1, dataset=toy_data, **changes):
        recipe = toy.RECIPES["toy"].changed(changes)
        return train(recipe, dataset, tmp_path / name, start_from, cache, workers)

    return run
