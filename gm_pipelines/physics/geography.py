"""Positions in a local network: degrees outside, kilometres east and north inside."""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array

KM_PER_DEGREE = 111.195


def checked_positions(positions: ArrayLike | Sequence[ArrayLike], what: str = "receiver") -> Array:
    """Return (n, 2) latitudes and longitudes in degrees, or refuse them."""
    if isinstance(positions, Sized) and len(positions) > limits.MAX_RECEIVERS:
        raise ValueError(f"At most {limits.MAX_RECEIVERS:,} {what}s fit in one call.")
    expected = f"Give the {what}s as a list of (latitude, longitude) pairs in degrees."
    try:
        degrees = np.asarray(positions, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(expected) from None
    if degrees.ndim != 2 or degrees.shape[1] != 2 or not len(degrees):
        raise ValueError(expected)
    wrong = ~((np.abs(degrees[:, 0]) <= 90) & (np.abs(degrees[:, 1]) <= 360))
    if wrong.any():
        latitude, longitude = degrees[wrong][0]
        swapped = abs(longitude) <= 90 < abs(latitude) <= 360
        hint = "Are latitude and longitude swapped?" if swapped else "Give both in degrees."
        raise ValueError(
            f"A {what} at latitude {latitude:g}, longitude {longitude:g} is not on Earth. {hint}"
        )
    return degrees


def to_kilometres(positions: ArrayLike, centre: ArrayLike) -> Array:
    """(east, north) of (latitude, longitude) pairs from `centre`, on the local tangent plane."""
    degrees, middle = np.asarray(positions, dtype=np.float64), np.asarray(centre, dtype=np.float64)
    east = (degrees[..., 1] - middle[..., 1] + 180) % 360 - 180
    north = degrees[..., 0] - middle[..., 0]
    return KM_PER_DEGREE * np.stack([east * np.cos(np.radians(middle[..., 0])), north], axis=-1)


def to_degrees(kilometres: ArrayLike, centre: ArrayLike) -> Array:
    """The inverse of `to_kilometres`."""
    east, north = np.moveaxis(np.asarray(kilometres) / KM_PER_DEGREE, -1, 0)
    latitude, longitude = np.asarray(centre, dtype=np.float64)
    longitudes = (longitude + east / np.cos(np.radians(latitude)) + 180) % 360 - 180
    return np.stack([latitude + north, longitudes], axis=-1)


def receiver_line(first: ArrayLike, last: ArrayLike, count: int) -> Array:
    """`count` evenly spaced (latitude, longitude) pairs from `first` to `last`."""
    ends = checked_positions([first, last])
    count = limits.count("The number of receivers", count, limits.MAX_RECEIVERS)
    return to_degrees(np.linspace(0, to_kilometres(ends[1], ends[0]), count), ends[0])


def receiver_grid(corner: ArrayLike, opposite: ArrayLike, rows: int, columns: int) -> Array:
    """A grid of (latitude, longitude) pairs between two corners, one latitude after another."""
    ends = checked_positions([corner, opposite])
    limits.count("The number of rows", rows, limits.MAX_RECEIVERS)
    limits.count("The number of columns", columns, limits.MAX_RECEIVERS)
    limits.count("The number of receivers", rows * columns, limits.MAX_RECEIVERS)
    east, north = to_kilometres(ends[1], ends[0])
    nodes = np.meshgrid(np.linspace(0, east, columns), np.linspace(0, north, rows))
    return to_degrees(np.stack(nodes, axis=-1).reshape(-1, 2), ends[0])
