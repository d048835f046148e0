"""The example's made-up network, its dataset and a tiny pipeline, each made once a process.

Its truth is known: P travels at 5.5 km/s and S at 3.2, peaks follow 10^M / distance, and S is
twice as strong to the north as upwards. It has no picks.
"""

import runpy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import Source
from gm_pipelines.training.prepare_network import prepare_network
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train

SOURCE = Source(46.003, 8.002, 3.5, 2.0)
P_SPEED, S_SPEED = 5.5, 3.2
QUICK = {"steps": 3, "batch_size": 2, "plot_every": 0, "validation_examples": 2}
TINY = load_recipe("wavefield-small").changed(
    QUICK
    | {
        "model": {"widths": (8, 8), "encoder_width": 8, "inference_steps": 2},
        "data": {"ranks": (3, 9), "prior_steps": 6, "window": (-1.5, 12), "high_corner": 15},
    }
)
_scratch = TemporaryDirectory()


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@cache
def network():
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/train_on_new_network.py"))
    return example["write_made_up_network"](Path(_scratch.name) / "network", earthquakes=24)


@cache
def dataset():
    """Station F is left out of training."""
    files = (network() / name for name in ("waveforms", "stations.csv", "events.csv"))
    out = Path(_scratch.name) / "dataset"
    prepare_network(*files, out, leave_out=["F"], validation_share=0.15, test_share=0)
    return out


def gathers(folder, split="train"):
    return [Gather.from_row(row) for row in open_splits(str(folder))[split]]


@cache
def tiny_checkpoint():
    train(TINY, dataset(), out := Path(_scratch.name) / "run", workers=1)
    return out


@cache
def tiny_pipeline():
    from gm_pipelines import WavefieldPipeline

    return WavefieldPipeline.from_pretrained(tiny_checkpoint())
