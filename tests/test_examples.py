"""The worked examples, in short form."""

import runpy
from pathlib import Path

import numpy as np
import obspy
import pytest
import torch

from gm_pipelines import GroundMotionPipeline

from .training.toy import weights

pytestmark = pytest.mark.filterwarnings("error:The sample plot failed")


def run_example(name, folder):
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))
    example["main"]([str(folder), "--steps", "4"])


def test_fine_tuning_on_at2_files(tmp_path, capsys):
    run_example("fine_tune_on_records.py", tmp_path)
    assert "3 of 3 records match" in capsys.readouterr().out
    tuned = GroundMotionPipeline.from_pretrained(tmp_path / "model")
    bundled = GroundMotionPipeline.from_pretrained("ground-motion-small")
    assert 0 < torch.dist(weights(tuned), weights(bundled), torch.inf) < 1e-3
    assert "PEER" in tuned.card("lab/tuned")  # the first model's credits carry over


def test_training_on_a_new_network(tmp_path):
    run_example("train_on_new_network.py", tmp_path)
    gather = obspy.read(tmp_path / "gather.mseed")
    assert sorted(trace.stats.station for trace in gather) == sorted(3 * "ABCDEF")
    # The made-up waves peak at about 2·10^(M - 7) m/s over the distance in km: M 2, some 5 km.
    assert 1e-6 < np.median(np.abs(gather.max())) < 1.5e-5
