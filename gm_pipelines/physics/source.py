"""An earthquake as a point source."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import checked_positions, to_kilometres

DEPTH_RANGE_KM = (-9.0, 700.0)
MAGNITUDE_RANGE = (-5.0, 10.0)
FASTEST_P = 8.5  # km/s, at the top of the mantle
MAX_REALISATIONS = 1000  # of one source in one call


@dataclass(frozen=True)
class Source:
    """Epicentre in degrees, depth in km, and magnitude on the scale of the training catalogue."""

    latitude: float
    longitude: float
    depth_km: float
    magnitude: float

    def __post_init__(self) -> None:
        checked_positions([self.epicentre], "source")
        if isinstance(self.depth_km, Real) and self.depth_km > DEPTH_RANGE_KM[1]:
            raise ValueError(
                f"No earthquake is {self.depth_km:g} km deep. Is the depth in metres? "
                f"Give it in kilometres: {self.depth_km / 1000:g}."
            )
        limits.within("The depth", self.depth_km, DEPTH_RANGE_KM, "km")
        limits.within("The magnitude", self.magnitude, MAGNITUDE_RANGE)
        for name, value in vars(self).items():
            object.__setattr__(self, name, float(value))

    @property
    def epicentre(self) -> tuple[float, float]:
        return self.latitude, self.longitude

    def distances_km(self, receivers: ArrayLike) -> Array:
        """Hypocentral distances to (latitude, longitude) pairs; elevation is ignored."""
        offsets = to_kilometres(receivers, self.epicentre)
        return np.sqrt((offsets**2).sum(axis=-1) + self.depth_km**2)

    def paths(self, receivers: ArrayLike, centre: ArrayLike) -> Array:
        """One row a receiver: source east, north, depth, magnitude, receiver east, north."""
        sites = to_kilometres(receivers, centre)
        origin = [*to_kilometres(self.epicentre, centre), self.depth_km, self.magnitude]
        return np.hstack([np.broadcast_to(origin, (len(sites), 4)), sites])


# The columns of `Source.paths`.
HYPOCENTRE, DEPTH, MAGNITUDE, SITE = slice(0, 3), 2, 3, slice(4, 6)


def path_lengths(paths: Array) -> Array:
    """Hypocentral distances of rows of `Source.paths`, kept above zero for logarithms."""
    squares = ((paths[:, :2] - paths[:, SITE]) ** 2).sum(axis=1) + paths[:, DEPTH] ** 2
    return np.sqrt(squares).clip(min=0.05)
