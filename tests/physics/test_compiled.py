import os
import subprocess
import sys

STEPS = """
import hashlib
import numpy as np
from gm_pipelines.physics.oscillator import largest_peaks

ground, periods = np.random.default_rng(0).normal(size=(1, 3000)), np.geomspace(0.02, 10, 200)
rows = np.full(200, 0.05), 4, np.zeros(200), np.full(200, 3000)
peaks = largest_peaks(ground, 0.01, periods, *rows)
print(hashlib.sha256(peaks.tobytes()).hexdigest())
"""


def test_a_kernel_gives_the_same_when_newly_compiled_and_from_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", STEPS]
    first, second = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert first == second and list(tmp_path.rglob("*.nbc"))
