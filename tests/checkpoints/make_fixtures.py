"""Write a tiny checkpoint of each pipeline in today's format, with one input and its output.

    python tests/checkpoints/make_fixtures.py

Run it once for each new format version. Earlier folders stay as they are, for good.
"""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import save_file

from gm_pipelines.diffusion.base import BasePipeline
from gm_pipelines.diffusion.checkpoint import FORMAT_VERSION
from gm_pipelines.training.prepare_network import prepare_network
from gm_pipelines.training.prepare_records import prepare_records
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.run import train
from gm_pipelines.training.store import ExampleStore

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
# Enough steps that no layer is left at zero, where it would hide a change.
LOOP = {"steps": 40, "batch_size": 4, "warmup_steps": 0, "plot_every": 0}
NETWORK = {"widths": (8, 8), "encoder_width": 8}


def write_fixture(recipe_name, changes, work, out):
    recipe = load_recipe(recipe_name).changed(LOOP | changes)
    train(recipe, work / "dataset", work / "run").to(torch.float16).write_files(out)

    store = ExampleStore(next(work.glob("run/state/examples/*/train")))
    batch = {key: torch.tensor(array[:1]) for key, array in store.groups[0].items()}
    batch = {key: v.float() if v.is_floating_point() else v for key, v in batch.items()}
    batch.pop("weight", None)
    batch |= {"sample": batch.pop("clean"), "timestep": torch.tensor([0.1])}
    with torch.no_grad():
        output = BasePipeline.from_pretrained(out).denoiser(**batch)
    save_file(batch | {"output": output.contiguous()}, out / "expected.safetensors")


def ground_motion(work, out):
    example = runpy.run_path(str(EXAMPLES / "fine_tune_on_records.py"))
    prepare_records(example["write_made_up_records"](work / "records"), work / "dataset")
    model = NETWORK | {"encoder_layers": 1, "prior_width": 8, "prior_steps": 20}
    ranks = dict.fromkeys(("pace", "polarisation", "emphasis", "peaks", "timing"), 4)
    model["details"] = {"ranks": ranks, "width": 8, "layers": 1}
    write_fixture("ground-motion-small", {"model": model, "data": {"views": 1}}, work, out)


def wavefield(work, out):
    example = runpy.run_path(str(EXAMPLES / "train_on_new_network.py"))
    network = example["write_made_up_network"](work / "network", earthquakes=8)
    files = network / "waveforms", network / "stations.csv", network / "events.csv"
    prepare_network(*files, work / "dataset")
    write_fixture(
        "wavefield-small",
        {"model": NETWORK, "data": {"ranks": (2, 2), "prior_steps": 2}},
        work,
        out,
    )


if __name__ == "__main__":
    folder = HERE / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    for make in (ground_motion, wavefield):
        with TemporaryDirectory() as scratch:
            make(Path(scratch), folder / make.__name__)
