"""The package as users get it: from a wheel or a git URL, offline and outside the checkout.

The new environment borrows this one's dependencies, but not its copy of the project.
"""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import obspy
import pytest

from gm_pipelines import GroundMotionPipeline
from gm_pipelines.training.prepare_records import prepare_records

ROOT = Path(__file__).parents[1]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]
pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def run(folder, *words):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hf"), "OMP_NUM_THREADS": "1"}
    subprocess.run(words, cwd=folder, env=environment, check=True, timeout=900)


def install(folder, requirement):
    """A new environment with the requirement in it; returns its scripts and its packages."""
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    scripts, packages = Path(paths["scripts"]), Path(paths["purelib"])
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    pip = [scripts / "python", "-m", "pip", "install", "--ignore-installed", "--no-compile"]
    run(folder, *pip, *OFFLINE, requirement)
    return scripts, packages


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree, as a repository with one commit."""
    folder = tmp_path_factory.mktemp("source")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "gm_pipelines", folder / "gm_pipelines", ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "Source"]):
        run(folder, *git, *words)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(folder, sys.executable, "-m", "pip", "wheel", *OFFLINE, source)
    return next(folder.glob("*.whl"))


def package_files(folder):
    files = (file for file in (folder / "gm_pipelines").rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_the_wheel_and_a_git_install_both_hold_the_whole_package(source, wheel, tmp_path):
    assert wheel.stat().st_size < 30e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "wheel")
    packages = install(tmp_path / "env", f"git+{source.as_uri()}")[1]
    expected = package_files(source)
    assert "gm_pipelines/py.typed" in expected
    for installed in (package_files(tmp_path / "wheel"), package_files(packages)):
        assert installed.keys() == expected.keys()
        assert installed == expected


def test_the_installed_package_generates_and_trains(wheel, tmp_path):
    scripts, packages = install(tmp_path / "env", wheel)
    is_this_copy = "import sys, gm_pipelines as p; sys.exit(sys.argv[1] not in p.__file__)"
    run(tmp_path, scripts / "python", "-c", is_this_copy, packages)
    generate = "generate --spectrum ec8:ag=0.25,ground=C --duration 8 -n 3 --seed 0 --out suite"
    run(tmp_path, scripts / "gm-pipelines", *generate.split())
    assert len(list(tmp_path.glob("suite/*.AT2"))) == 3

    (tmp_path / "receivers.csv").write_text("latitude,longitude\n40.83,14.14\n40.82,14.13\n")
    wavefield = "wavefield --source 40.828 14.14 2.5 3.0 --receivers receivers.csv --out gather"
    run(tmp_path, scripts / "gm-pipelines", *wavefield.split())
    assert len(obspy.read(tmp_path / "gather" / "*.mseed")) == 2

    prepare_records(tmp_path / "suite", tmp_path / "dataset", validation_share=0, test_share=0)
    launch = [scripts / "python", "-m", "accelerate.commands.launch", "-m", "gm_pipelines.training"]
    train = "--from ground-motion-small --data dataset --out run --steps 2 --set plot_every=0"
    run(tmp_path, *launch, *train.split(), "--workers=1")
    assert GroundMotionPipeline.from_pretrained(tmp_path / "run").training_run["steps"] == 2
