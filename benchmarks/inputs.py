"""Seeded inputs, so that no benchmark of speed needs a dataset."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import gm_pipelines as gm

DT = 0.01
EC8 = "ec8:ag=0.25,ground=C"
STRIPE = "scenario:magnitude=6.5,distance=15,vs30=400,period=1,sa=0.5"


def shaking(samples: int, seed: int = 0, site_frequency: float = 2.5) -> np.ndarray:
    """Kanai-Tajimi noise under a gamma envelope, with a peak of 3 m/s²."""
    frequency = np.fft.rfftfreq(samples, DT)
    ratio = frequency / site_frequency
    site = np.abs((1 + 1.2j * ratio) / (1 - ratio**2 + 1.2j * ratio))
    gain = site * frequency**2 / (frequency**2 + 0.2**2) * np.exp(-0.06 * frequency)
    noise = np.fft.rfft(np.random.default_rng(seed).standard_normal(samples))
    time = np.linspace(0, 13, samples)
    record = np.fft.irfft(gain * noise, samples) * time**2.5 * np.exp(-time)
    return 3 * record / np.abs(record).max()


def write_records(folder: Path, count: int, samples: int) -> Path:
    """Fill a new folder with AT2 files, each of a recording of its own."""
    folder.mkdir()
    for seed in range(count):
        gm.write_record(gm.Record(shaking(samples, seed), DT, f"station{seed}_H1"), folder)
    return folder


@cache
def pipeline(model: str) -> Any:
    return gm.GroundMotionPipeline.from_pretrained(model)


def suite(pipe: Any, **request: Any) -> Any:
    """The records that speeds are quoted for: Eurocode 8, D5-95 14 s, 0.05-4 s."""
    from gm_pipelines.targets.parse import parse_spectrum

    usual = {"spectrum": parse_spectrum(EC8), "significant_duration": 14.0, "dt": DT, "seed": 0}
    return pipe(**usual | request)
