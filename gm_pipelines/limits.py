"""The largest inputs that are accepted, and the checks of numbers that users give."""

import math
from numbers import Integral, Real

MAX_RECORDS = 10_000
MAX_CHANNELS = 200
MAX_SAMPLES = 2_000_000
MAX_OUTPUT_SAMPLES = 500_000_000
MAX_PERIODS = 10_000
MAX_RECEIVERS = 100_000
MAX_FILE_BYTES = 200_000_000
MAX_ARCHIVE_BYTES = 200_000_000_000
MAX_SECONDS = 1200.0
#: Each record of a suite is kept uncorrelated with the others of its block, and a block has the
#: suite's mean. It is as large as a design suite gets, and bounds the memory of a long job.
BLOCK_RECORDS = 32
DURATION_RANGE = (1.0, 180.0)
PULSE_RANGE = (0.4, 14.0)
PERIOD_RANGE = (0.01, 20.0)
DT_RANGE = (0.001, 0.02)


def positive(name: str, value: float) -> float:
    """Return `value` as a float, or refuse it unless it is finite and above zero."""
    if not isinstance(value, Real) or not math.isfinite(value) or value <= 0:
        raise ValueError(f"{name} must be a finite number above zero, not {value}.")
    return float(value)


def within(name: str, value: float, bounds: tuple[float, float], unit: str = "") -> float:
    """Return `value` as a float, or refuse it unless it lies within `bounds`."""
    if not isinstance(value, Real) or not bounds[0] <= value <= bounds[1]:
        span = f"{bounds[0]:,g} to {bounds[1]:,g} {unit}".strip()
        raise ValueError(f"{name} must be from {span}, not {value}.")
    return float(value)


def count(name: str, value: int, most: int) -> int:
    """Return `value` as an int, or refuse it unless it is a whole number from 1 to `most`."""
    if not isinstance(value, Integral) or not 1 <= value <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value}.")
    return int(value)
