"""Wall seconds of one job on one core and on two, by turns, since a machine's speed wanders.

`benchmarks.speed cores` runs this, on two cores. Each round of records has a seed of its own.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numba
import numpy as np

from benchmarks.inputs import DT, shaking
from benchmarks.speed_costs import FUNCTIONS, prepared_call
from gm_pipelines import response_spectrum


def main(name: str, size: str, rounds: str, step: str, model: str, folder: str) -> None:
    def prepared(size: int, place: str) -> Callable[..., object]:
        if name == "response_spectrum":  # compiled code alone: the most that two cores can give
            periods = np.geomspace(0.05, 4, 10_000)
            return partial(response_spectrum, [shaking(4000)] * size, DT, periods)
        return prepared_call(name, size, model, Path(folder, place))

    prepared(min(FUNCTIONS[name][1], int(size)), "warm-up")()

    def seconds(round_: int, cores: int) -> float:
        call = prepared(int(size), f"{round_}-{cores}")
        request = {"seed": round_, "dt": None if step == "default" else float(step)} if step else {}
        numba.config.NUMBA_NUM_THREADS, start = cores, time.perf_counter()
        call(**request)
        return time.perf_counter() - start

    print(json.dumps([[seconds(k, cores) for cores in (1, 2)] for k in range(int(rounds))]))


if __name__ == "__main__":
    main(*sys.argv[1:])
