"""Wall seconds of one job on one core and on two, by turns, since a machine's speed wanders.

`benchmarks.speed cores` runs this, on two cores. Each round of records has a seed of its own.
"""

import json
import sys
import time
from pathlib import Path

import numba

from benchmarks.speed_costs import FUNCTIONS, prepared_call


def main(name: str, size: str, rounds: str, step: str, model: str, folder: str) -> None:
    prepared_call(name, FUNCTIONS[name][1], model, Path(folder, "warm-up"))()

    def seconds(round_: int, cores: int) -> float:
        call = prepared_call(name, int(size), model, Path(folder, f"{round_}-{cores}"))
        request = {"seed": round_, "dt": None if step == "default" else float(step)} if step else {}
        numba.config.NUMBA_NUM_THREADS, start = cores, time.perf_counter()
        call(**request)
        return time.perf_counter() - start

    print(json.dumps([[seconds(k, cores) for cores in (1, 2)] for k in range(int(rounds))]))


if __name__ == "__main__":
    main(*sys.argv[1:])
