"""Energy histories: when a record's Arias intensity arrives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import core_schema

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.processing import remove_offset
from gm_pipelines.physics.record import Record

# The paper's 256 points over 163.84 s.
HUSID_STEP = 0.64
_ROUNDING = 0.005


@dataclass(frozen=True, eq=False)
class HusidCurve:
    """The share of the Arias intensity, 0 to 1, that has arrived by each time, in seconds."""

    times: Array
    shares: Array

    def __post_init__(self) -> None:
        times, shares = np.array(self.times, float), np.array(self.shares, float)
        if times.ndim != 1 or times.shape != shares.shape:
            raise ValueError("A Husid curve needs one share for each time.")
        limits.count("The number of points of a Husid curve", len(times), limits.MAX_SAMPLES)
        if not (np.isfinite(times).all() and times[0] >= 0 and (np.diff(times) > 0).all()):
            raise ValueError("The times of a Husid curve must be finite and rise from 0 or later.")
        if not (np.diff(shares, prepend=0) >= -1e-9).all() or abs(shares[-1] - 1) > _ROUNDING:
            raise ValueError("A Husid curve must rise from 0 to 1 and never fall.")
        if times[0] > 0:
            times, shares = np.r_[0, times], np.r_[0, shares]
        elif shares[0] > _ROUNDING:
            raise ValueError(f"A Husid curve must be 0 at time 0, not {shares[0]:g}.")
        shares[0] = 0
        object.__setattr__(self, "times", times)
        object.__setattr__(self, "shares", np.maximum.accumulate(shares) / shares.max())

    @classmethod
    def from_record(cls, record: Record) -> "HusidCurve":
        return cls(record.times, husid_curve(remove_offset(record.acceleration, record.dt)))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        def checked(given: Any) -> "HusidCurve":
            if isinstance(given, dict) and set(given) == {"times", "shares"}:
                return cls(**given)
            if not isinstance(given, cls | Record):
                raise ValueError("`husid` must be a HusidCurve(times, shares) or a Record.")
            return cls.from_record(given) if isinstance(given, Record) else given

        plain = core_schema.plain_serializer_function_ser_schema(
            lambda curve: {name: values.tolist() for name, values in vars(curve).items()}
        )
        return core_schema.no_info_plain_validator_function(checked, serialization=plain)

    @classmethod
    def read(cls, path: str | Path) -> "HusidCurve":
        """Read a table of time and share."""
        from gm_pipelines.io.tables import read_husid_table

        return cls(*read_husid_table(path))

    def __call__(self, times: ArrayLike) -> Array:
        return np.interp(np.asarray(times, float), self.times, self.shares)

    def arrival(self, shares: ArrayLike) -> Array:
        """When the curve first reaches each share."""
        position = arrival_times(self.shares, 1.0, shares)
        return np.interp(position, np.arange(len(self.times)), self.times)

    def coarsened(self) -> "HusidCurve":
        """The curve at the steps that the models and the matcher work with."""
        times = np.r_[np.arange(0, self.length - HUSID_STEP / 4, HUSID_STEP), self.length]
        return HusidCurve(times, self(times))

    def thinned(self, step: float) -> "HusidCurve":
        """The curve at one of its times, at most, in each `step` seconds."""
        kept = np.r_[0, np.unique(self.times // step, return_index=True)[1][1:-1], -1]
        return HusidCurve(self.times[kept], self.shares[kept])

    def gain(self, acceleration: Array, times: Array, smoothing: float) -> Array:
        """ln of the gain that brings a record toward this curve, smoothed over so many steps."""
        from scipy.ndimage import gaussian_filter1d

        own = np.interp(self.times, times, husid_curve(acceleration))
        wanted, held = gaussian_filter1d(np.diff([self.shares, own]), smoothing) + 1e-7
        return np.interp(times, (self.times[1:] + self.times[:-1]) / 2, 0.5 * np.log(wanted / held))

    @property
    def length(self) -> float:
        return float(self.times[-1])

    @property
    def onset(self) -> float:
        return float(self.arrival(0.05))

    @property
    def significant_duration(self) -> float:
        return float(self.arrival(0.95)) - self.onset

    @property
    def centroid(self) -> float:
        return self.length - float(np.trapezoid(self.shares, self.times))
