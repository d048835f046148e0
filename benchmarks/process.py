"""Running a command on a set number of cores, under caps, and measuring what it used. Linux only.

A process inherits the peak memory of its parent, so commands start from this small launcher.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

COMMAND = (sys.executable, "-m", "gm_pipelines")
THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
ALL_CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Usage:
    status: int | None  # None when it ran out of time
    output: str
    errors: str
    wall: float
    cpu: float
    megabytes: float


def run(
    words: Sequence[object],
    folder: Path | None = None,
    *,
    cores: int = 1,
    seconds: float | None = None,
    megabytes: int | None = None,
    check: bool = True,
) -> Usage:
    request = json.dumps([list(map(str, words)), ALL_CORES[:cores], seconds, megabytes])
    launcher = [sys.executable, __file__, request]
    usage = Usage(**json.loads(subprocess.check_output(launcher, cwd=folder)))
    if check and usage.status != 0:
        raise RuntimeError(f"{' '.join(map(str, words))} failed:\n{usage.output}{usage.errors}")
    return usage


def _launch(words: list[str], cores: list[int], seconds: float, megabytes: int) -> Usage:
    os.sched_setaffinity(0, cores)
    for name in THREAD_VARIABLES:  # libraries size their pools by the cores, as for a user
        os.environ.pop(name, None)
    if megabytes:
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 10**6,) * 2)
    start = time.perf_counter()
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=seconds)
        result = done.returncode, done.stdout, done.stderr
    except subprocess.TimeoutExpired:
        result = None, "", ""
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Usage(*result, wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)


if __name__ == "__main__":
    print(json.dumps(vars(_launch(*json.loads(sys.argv[1])))))
