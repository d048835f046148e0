"""Real processes, ended by SIGKILL. They are forked, which spares each the import of torch."""

import itertools
import multiprocessing
import os
import random
import signal
import time

import pytest
import torch

from .toy import ToyPipeline, weights

pytestmark = pytest.mark.skipif(
    not hasattr(os, "fork") or torch.cuda.is_available() or torch.mps.is_available(),
    reason="needs fork, and a run on the CPU",
)
CHANGES = {"model": {"dropout": 0.2}, "accumulation": 2}


def forked(function):
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    return process


def exit_code(function):
    process = forked(function)
    process.join()
    return process.exitcode


def test_a_kill_inside_any_write_loses_nothing(train_toy, tmp_path):
    def dies_in_write(number):
        writes = itertools.count()

        def fsync(file):
            if next(writes) == number:
                os.ftruncate(file, 10)
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = fsync
        train_toy(f"killed-{number}", steps=10, **CHANGES)

    whole = weights(train_toy("whole", steps=10, **CHANGES))
    number = 0
    while exit_code(lambda number=number: dies_in_write(number)) == -signal.SIGKILL:
        train_toy(f"killed-{number}", steps=10, **CHANGES)
        resumed = ToyPipeline.from_pretrained(tmp_path / f"killed-{number}")
        assert torch.equal(weights(resumed), whole)
        assert [entry["step"] for entry in resumed.training_run["losses"]] == [0, 5, 10]
        assert not list(tmp_path.glob(f"killed-{number}/.*"))
        number += 1
    assert number >= 14


def test_a_run_killed_at_random_moments_ends_with_the_same_weights(train_toy):
    start = time.perf_counter()
    whole = weights(train_toy("whole", steps=60, workers=2, **CHANGES))
    length, rng = time.perf_counter() - start, random.Random(0)
    for _ in range(10):
        process = forked(lambda: train_toy(steps=60, workers=2, **CHANGES))
        process.join(rng.uniform(0, length / 2))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
    assert torch.equal(weights(train_toy(steps=60, **CHANGES)), whole)
