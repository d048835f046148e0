"""The training loop's guarantees, on the shipped ground-motion network and made-up records.

    python -m benchmarks.training_loop

Linux only. It uses the CPU, one thread a process, and takes about four minutes.
"""

import json
import multiprocessing
import os
import random
import resource
import runpy
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors.torch import save_file

from benchmarks.table import Row, print_rows
from gm_pipelines.diffusion.checkpoint import WEIGHTS
from gm_pipelines.training.prepare_records import prepare_records
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train
from gm_pipelines.training.store import build_store

KILLS = 10
SHORT = {"steps": 24, "batch_size": 8, "checkpoint_every": 2, "warmup_steps": 5}
LONG = {"steps": 100, "checkpoint_every": 10, "warmup_steps": 10}
# Children are forked from a server that has the libraries loaded, so kills land in the work.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["gm_pipelines.training.run", "gm_pipelines.ground_motion.training.task"]
)


def train_into(out: Path, changes: dict):
    sys.stdout = sys.stderr  # the table goes to the standard output
    fixed = {"plot_every": 0, "validation_examples": 16, "model": {"prior_steps": 50}}
    recipe = load_recipe("ground-motion-small").changed(fixed | changes)
    return train(recipe, out.parent / "dataset", out, workers=1)


def in_process(function, *arguments, kill_after: float | None = None) -> bool:
    """Whether the process was still running when it was to be killed."""
    process = PROCESSES.Process(target=function, args=arguments)
    process.start()
    process.join(kill_after)
    process.kill()
    process.join()
    if process.exitcode not in (0, -signal.SIGKILL):
        raise RuntimeError(f"{function.__name__} failed.")
    return process.exitcode != 0


def kills(work: Path) -> Iterator[Row]:
    in_process(int)  # starts the server
    start = time.perf_counter()
    in_process(train_into, work / "whole", SHORT)
    length, rng = time.perf_counter() - start, random.Random(0)
    same, attempt = [], 0
    while len(same) < KILLS:
        out = work / f"killed-{(attempt := attempt + 1)}"
        if in_process(train_into, out, SHORT, kill_after=rng.uniform(0, length)):
            in_process(train_into, out, SHORT)
            resumed, whole = (run / "denoiser" / WEIGHTS for run in (out, work / "whole"))
            same.append(resumed.read_bytes() == whole.read_bytes())
    yield Row("Killed runs that resume to identical weights", sum(same), "≥", KILLS)


def two_processes(work: Path) -> Iterator[Row]:
    in_process(train_into, work / "one", LONG)
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes=2", "--main_process_ip=127.0.0.1", "-m", __spec__.name, work]
    on_cpu = {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(launch, env=os.environ | on_cpu, check=True)
    one, two = (json.loads((work / n / "training.json").read_bytes()) for n in ("one", "two"))
    gap = max(
        abs(theirs[key] / ours[key] - 1)
        for ours, theirs in zip(one["losses"], two["losses"], strict=True)
        for key in ours.keys() - {"step"}
    )
    yield Row("Two processes against one: largest relative gap of the losses", gap, must=1e-3)
    equal = (work / "rank-0").read_bytes() == (work / "rank-1").read_bytes()
    yield Row("Both ranks end with identical weights", equal, "≥", 1)
    yield Row("Share of a step spent waiting for data", one["data_wait_share"], "≤", 0.1, 0.03, "%")


def as_rank(work: Path) -> None:
    pipeline = train_into(work / "two", LONG)
    assert (torch.distributed.get_world_size(), torch.distributed.get_backend()) == (2, "gloo")
    save_file(pipeline.denoiser.state_dict(), work / f"rank-{torch.distributed.get_rank()}")
    torch.distributed.destroy_process_group()


def store_rows(folder: Path) -> None:
    rows = open_splits(str(folder / "data"))["train"]
    build_store(folder / "store", rows, lambda row, rng: [{"clean": row["values"]}], workers=1)
    (folder / "peak").write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))


def memory(work: Path) -> Iterator[Row]:
    rows = pa.table({"values": list(np.random.default_rng(0).random((250, 10_000), np.float32))})
    peaks = []
    for megabytes in (200, 2000):
        folder = work / f"{megabytes}-megabytes"
        (folder / "data").mkdir(parents=True)
        file = folder / "data" / "train.parquet"
        with pq.ParquetWriter(file, rows.schema, use_dictionary=False) as writer:
            for _ in range(megabytes // 10):
                writer.write_table(rows)
        in_process(store_rows, folder)
        peaks.append(int((folder / "peak").read_text()) * 1024 / 1e6)
    note = f"{peaks[1]:,.0f} and {peaks[0]:,.0f} MB"
    yield Row(
        "Peak memory to store 2 GB of rows, over 0.2 GB", peaks[1] / peaks[0], must=1.5, note=note
    )


def main() -> bool:
    os.environ |= {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/fine_tune_on_records.py"))
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        prepare_records(example["write_made_up_records"](work / "records"), work / "dataset")
        return print_rows(row for part in (kills, two_processes, memory) for row in part(work))


if __name__ == "__main__":
    if "RANK" in os.environ:
        as_rank(Path(sys.argv[1]))
    else:
        sys.exit(not main())
