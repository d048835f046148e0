"""The real `huggingface_hub` client against a server on the loopback interface."""

import json
import shutil
import socket
import threading

import pytest
import torch
from huggingface_hub import HfApi, ModelCard, constants, file_download, hf_hub_url
from typer.testing import CliRunner

from gm_pipelines.cli import app
from gm_pipelines.diffusion import hub as product_hub
from gm_pipelines.diffusion.base import BasePipeline

from .loopback_hub import TOKEN, Hub
from .toy import ToyPipeline, weights


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "empty-cache"),
        "HF_TOKEN_PATH": str(tmp_path / "no-token"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_OFFLINE": False,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    template = "HUGGINGFACE_CO_URL_TEMPLATE"  # of which older clients keep a copy
    monkeypatch.setattr(file_download, template, settings[template], raising=False)
    assert HfApi().endpoint == server.url
    assert hf_hub_url("lab/toy", "README.md").startswith(server.url)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def publish(*arguments):
    return CliRunner().invoke(app, ["publish", *map(str, arguments)], catch_exceptions=False).stdout


def test_a_published_run_loads_into_an_empty_cache_and_samples_the_same(hub, train_toy, tmp_path):
    trained = train_toy()
    (tmp_path / "run" / "notes.json").write_text("{}")
    assert f"{hub.url}/lab/toy" in publish(tmp_path / "run", "lab/toy")
    files = hub.revision("lab/toy")[1]
    assert hub.repos["lab/toy"]["private"]
    assert sorted(files) == [
        "README.md",
        "denoiser/config.json",
        "denoiser/diffusion_pytorch_model.safetensors",
        "model_index.json",
        "scale/config.json",
        "scale/diffusion_pytorch_model.safetensors",
        "scheduler/scheduler_config.json",
        "training.json",
    ]
    for secret in (TOKEN, str(tmp_path.parent)):
        assert not any(secret.encode() in content for content in files.values())
    arguments = torch.randn(2, 1, 4, 8), {"deviation": torch.ones(2)}, 4
    loaded = ToyPipeline.from_pretrained("lab/toy")
    assert torch.equal(loaded.sample(*arguments), trained.sample(*arguments))


def test_revision_token_cache_and_offline_use(hub, train_toy, tmp_path, monkeypatch):
    first, second = train_toy("first", steps=1), train_toy("second", steps=2)
    first.push_to_hub("lab/toy")
    revision = hub.revision("lab/toy")[0]
    second.push_to_hub("lab/toy")
    hub.commit("lab/toy", {"pipeline.py": b"", "denoiser/diffusion_pytorch_model.bin": b""})
    monkeypatch.delenv("HF_TOKEN")

    def load(**options):
        return weights(ToyPipeline.from_pretrained("lab/toy", cache_dir=tmp_path / "c", **options))

    for options in ({}, {"local_files_only": True}, {"token": TOKEN, "revision": "v9"}):
        with pytest.raises(ValueError, match="Hub repository that could be read"):
            load(**options)
    assert torch.equal(load(token=TOKEN, revision=revision), weights(first))
    assert torch.equal(load(token=TOKEN), weights(second))
    assert not any(name.endswith((".py", ".bin")) for name in hub.downloads)
    hub.repos.clear()
    assert torch.equal(load(local_files_only=True), weights(second))
    with pytest.raises(ValueError, match="Could not publish to lab/toy"):
        first.push_to_hub("lab/toy", token="hf_wrong")


def test_no_network_is_a_message(hub, train_toy, monkeypatch):
    pipeline = train_toy(steps=1)
    with socket.socket() as closed:  # bound, so that it is nobody else's, but not listening
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert HfApi().endpoint == constants.ENDPOINT
        with pytest.raises(ValueError, match=f"{constants.ENDPOINT} cannot be reached"):
            pipeline.push_to_hub("lab/toy")
        with pytest.raises(ValueError, match="Hub repository that could be read"):
            ToyPipeline.from_pretrained("lab/toy")


def test_the_card_tells_of_the_data_the_parent_and_the_figures(hub, train_toy, toy_data, tmp_path):
    for name, start_from in (("parent", None), ("child", tmp_path / "parent")):
        data = shutil.copytree(toy_data, tmp_path / f"<{name}> data")
        card = f"# Data\n\n## Credits and terms\n\nThe {name} network.\n\n## Columns\n\nTwo."
        (data / "README.md").write_text(card)
        run = train_toy(name, dataset=data, start_from=start_from).training_run
    figures = tmp_path / "figures.json"
    figures.write_text(
        json.dumps(
            {
                "headline": {"AUC | pairs": {"value": 0.71234}},
                "source": {"split": "test"},
                "rest": 0.999,
            }
        )
    )
    arguments = tmp_path / "child", "lab/toy", "--figures", figures, "--license", "cc-by-4.0"
    preview = publish(*arguments, "--dry-run")
    assert not hub.repos
    publish(*arguments, "--public")
    assert not hub.repos["lab/toy"]["private"]
    assert hub.revision("lab/toy")[1]["README.md"].decode() == preview
    card = ModelCard(preview)
    assert (card.data.license, card.data.library_name) == ("cc-by-4.0", "gm-pipelines")
    for text in (
        r"dataset \<child\> data",
        "\nThe child network.",
        "> The parent network.",
        r"| AUC \| pairs | 0.712 |",
        "on the test split",
        "| model.width | 16 |",
        f"to {run['losses'][-1]['validation']:.4f}",
    ):
        assert text in card.text
    assert "Two." not in preview
    assert "| rest" not in preview
    assert str(tmp_path) not in preview


@pytest.mark.parametrize("name", ["ground-motion-small", "wavefield-campi-flegrei"])
def test_a_bundled_checkpoint_is_published_with_its_own_card(hub, name):
    publish(name, "lab/copy")
    original, copy = BasePipeline.from_pretrained(name), BasePipeline.from_pretrained("lab/copy")
    assert copy.model_card == (product_hub.BUNDLED / name / "README.md").read_text("utf-8")
    assert torch.equal(weights(copy), weights(original))
    with pytest.raises(ValueError, match="its own README"):
        publish(name, "lab/copy", "--license", "mit")
