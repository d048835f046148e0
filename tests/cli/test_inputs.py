"""No command removes or replaces a file that it reads."""

import shlex
import shutil

import pytest
from typer.testing import CliRunner

from gm_pipelines import Spectrum, generate_stripes
from gm_pipelines.cli import app

EC8 = "--spectrum ec8:ag=0.25,ground=C"


def run(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / "g"
    run(f"generate {EC8} --duration 8 --seed 0 --format csv --out {folder}")
    return folder


@pytest.fixture
def suite(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original, tmp_path / "g")


@pytest.mark.parametrize(
    "command",
    [
        "prepare g --out g",
        "prepare g/csv --out g",
        f"match g/csv {EC8} --out g",
        "check g --report {record}",
        "check g --report g/manifest.json",
        "measure g --out {record}",
        "measure {record} --spectra {record}",
        "generate --from-manifest g/manifest.json --out g",
        "generate --spectrum g/spectra.csv --select target --out g",
        f"generate {EC8} --husid-record {{record}} --out g",
        f"generate {EC8} --model g --out g",
        "wavefield --source 40.83 14.14 2 2 --model g --out g",
    ],
)
def test_an_input_is_refused_as_output(suite, command):
    before = contents(suite.parent)
    with pytest.raises(ValueError, match="is an input"):
        run(command.format(record=next(suite.glob("*.AT2"))) + " --overwrite")
    assert contents(suite.parent) == before


def test_stripes_do_not_replace_their_model(suite):
    stripe = Spectrum.scenario(6, 10, 400).conditioned(1.0, 0.2, "g")
    with pytest.raises(ValueError, match="is an input"):
        generate_stripes([stripe], suite, model=suite, overwrite=True)


def test_output_beside_the_input_may_be_replaced(suite):
    for command in ("check g --report g/report.html", "measure g --out g/summary.csv"):
        before = contents(suite)
        assert run(f"{command} --overwrite").exit_code == 0
        assert sum(content != before[path] for path, content in contents(suite).items()) == 1
