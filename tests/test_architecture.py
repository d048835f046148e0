"""Each layer imports only those before it, and light work loads no deep-learning library."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from itertools import permutations
from pathlib import Path

import pytest

import gm_pipelines

PACKAGE = Path(gm_pipelines.__file__).parent
LAYERS = (
    *("limits", "physics", "io", "targets", "matching", "evaluation", "reports"),
    *("diffusion", "training", "ground_motion", "wavefield", "suites", "cli", "app"),
)
PRODUCTS, FRONTS = {"ground_motion", "wavefield"}, {"cli", "app"}
HEAVY = {"torch", "diffusers", "transformers", "accelerate"}


def imports(source, package):
    """Every module that the source names: inside functions, for type checking and as text too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and str(node.value).startswith("gm_pipelines."):
            yield node.value
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                lazy = gm_pipelines._MODULE_OF if module == "gm_pipelines" else {}
                yield f"{module}.{lazy.get(alias.name, alias.name)}"


def forbidden_imports(source, package, layer):
    later = {*LAYERS[LAYERS.index(layer) + 1 :]}
    for peers in (PRODUCTS, FRONTS):
        later |= peers - {layer} if layer in peers else set()
    forbidden = {f"gm_pipelines.{name}" for name in later} | (
        HEAVY if "diffusion" in later else set()
    )
    return [
        name
        for name in imports(source, package)
        if any(f"{name}.".startswith(f"{prefix}.") for prefix in forbidden)
    ]


def modules_after(code, folder):
    """The top-level modules that a new interpreter holds after running `code`."""
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return {name.partition(".")[0] for name in done.stdout.decode().splitlines()[-1].split()}


def test_every_module_belongs_to_a_layer():
    found = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {*LAYERS, "__init__", "__main__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    faults = {}
    for file in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        package = ".".join(file.parent.relative_to(PACKAGE.parent).parts)
        if found := forbidden_imports(file.read_bytes(), package, layer):
            faults[file.name] = found
    assert faults == {}


@pytest.mark.parametrize(
    "source",
    [
        "import torch.nn",
        "from gm_pipelines import Spectrum",
        "from ..reports import html",
        "import_module('gm_pipelines.wavefield.pipeline')",
        "def later():\n    from gm_pipelines.ground_motion.models.conditions import DT",
    ],
)
def test_the_check_sees_every_form_of_import(source):
    assert len(forbidden_imports(source, "gm_pipelines.io", "io")) == 1


@pytest.mark.parametrize(("layer", "other"), list(permutations(sorted(PRODUCTS))))
def test_the_check_keeps_the_products_apart(layer, other):
    source = f"from gm_pipelines.{other} import pipeline\nfrom gm_pipelines.{layer} import output"
    assert forbidden_imports(source, "gm_pipelines", layer) == [f"gm_pipelines.{other}.pipeline"]


def test_reading_and_measuring_a_record_loads_no_torch(tmp_path):
    (tmp_path / "record.txt").write_text("0.0\n0.2\n-0.1\n0.05\n" * 50)
    code = """
from gm_pipelines import Spectrum, read_records, response_spectrum
from gm_pipelines.cli import app

[record] = read_records("record.txt", units="g", dt=0.01)
assert response_spectrum(record.acceleration, record.dt, [1.0]) > 0
assert Spectrum.eurocode8(0.25, "C")(1.0) > 0
app(["measure", "record.txt", "--units", "g", "--dt", "0.01"], standalone_mode=False)
"""
    loaded = modules_after(code, tmp_path)
    assert "numpy" in loaded
    assert not loaded & HEAVY


def test_help_loads_no_numerical_library(tmp_path):
    code = """
from typer.main import get_command

from gm_pipelines.cli import app

for words in [[], *([command] for command in get_command(app).commands)]:
    app([*words, "--help"], standalone_mode=False)
"""
    loaded = modules_after(code, tmp_path)
    assert "typer" in loaded
    assert not loaded & (HEAVY | {"numpy"})
