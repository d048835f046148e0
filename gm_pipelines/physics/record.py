"""One channel of ground acceleration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array


def checked_samples(acceleration: ArrayLike) -> Array:
    """Return finite float64 samples with time on the last axis, or refuse them."""
    samples = np.asarray(acceleration, dtype=np.float64)
    length = samples.shape[-1] if samples.ndim else 1
    if not 2 <= length <= limits.MAX_SAMPLES:
        raise ValueError(f"A record needs 2 to {limits.MAX_SAMPLES:,} samples, not {length:,}.")
    if not np.isfinite(samples).all():
        raise ValueError("The acceleration holds a value that is not a finite number.")
    return samples


@dataclass(frozen=True, eq=False)
class Record:
    """Acceleration in m/s², sampled every `dt` seconds.

    `component` is the channel as its file names it; `metadata` holds what else the header says.
    """

    acceleration: Array
    dt: float
    name: str = ""
    component: str = ""
    vertical: bool = False
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        samples = checked_samples(self.acceleration)
        if samples.ndim != 1:
            raise ValueError(f"A record is one channel, not an array of shape {samples.shape}.")
        object.__setattr__(self, "acceleration", samples)
        object.__setattr__(self, "dt", limits.positive("dt", self.dt))

    @property
    def synthetic(self) -> bool:
        """Whether its file says that it was generated."""
        return "synthetic" in str(self.metadata.get("description")).lower()

    @property
    def times(self) -> Array:
        return np.arange(len(self.acceleration)) * self.dt
