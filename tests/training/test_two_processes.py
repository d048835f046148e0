import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from .toy import ToyPipeline, weights

ROOT = Path(__file__).parents[2]
EACH_RANK = """
import sys, torch, toy
from safetensors.torch import save_file
from gm_pipelines.training.run import train

recipe = toy.RECIPES["toy"].changed({"batch_size": 15, "accumulation": 2})
pipeline = train(recipe, sys.argv[1], "two", workers=1)
assert (torch.distributed.get_world_size(), torch.distributed.get_backend()) == (2, "gloo")
save_file({"weights": toy.weights(pipeline)}, f"rank-{torch.distributed.get_rank()}")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
@pytest.mark.skipif(torch.cuda.is_available(), reason="compares runs on the CPU")
def test_two_processes_train_what_one_does(train_toy, toy_data, tmp_path):
    (tmp_path / "each_rank.py").write_text(EACH_RANK)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=2"]
    launch += [f"--config_file={ROOT}/training/accelerate/several_gpus.yaml"]
    launch += ["--mixed_precision=no", "--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    environment = {
        "ACCELERATE_USE_CPU": "true",
        "GLOO_SOCKET_IFNAME": "lo",
        "PYTHONPATH": f"{ROOT}:{Path(__file__).parent}",
    }
    command = [*launch, "each_rank.py", toy_data]
    subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True, timeout=600)

    one, two = train_toy(batch_size=15), ToyPipeline.from_pretrained(tmp_path / "two")
    assert two.training_run["hardware"]["processes"] == 2
    for rank in (0, 1):
        assert torch.equal(load_file(tmp_path / f"rank-{rank}")["weights"], weights(two))
    assert torch.allclose(weights(one), weights(two), atol=1e-5)
    for ours, theirs in zip(one.training_run["losses"], two.training_run["losses"], strict=True):
        assert ours == pytest.approx(theirs, rel=1e-5)
