"""The sources and receivers that a wavefield model has seen, and the refusal of others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import to_degrees, to_kilometres
from gm_pipelines.physics.source import Source

Span = Sequence[float]

# How far past the training data a request may go before it counts as extrapolation. In a network
# larger than _LOCAL_KM, the lengths grow in proportion.
_LOCAL_KM = 30.0
_EPICENTRE_MARGIN_KM = 3.0
_DEPTH_MARGIN_KM = 1.5
_MAGNITUDE_MARGIN = 0.5
_DISTANCE_MARGIN_KM = 3.0
_FARTHEST_KM = 200.0  # beyond this a position can only be a slip


def _span(values: Array) -> list[float]:
    return [round(float(np.min(values)), 4), round(float(np.max(values)), 4)]


def _outside(value: float, span: Span, margin: float) -> bool:
    return not span[0] - margin <= value <= span[1] + margin


@dataclass(frozen=True)
class Coverage:
    """Epicentres in km from `centre`, depths, magnitudes, distances and stations in training."""

    centre: Span
    east_km: Span
    north_km: Span
    depth_km: Span
    magnitude: Span
    distance_km: Span
    stations: dict[str, Span]

    @classmethod
    def of(cls, gathers: Sequence[Gather]) -> "Coverage":
        sources = [gather.source for gather in gathers]
        epicentres, first = [source.epicentre for source in sources], sources[0].epicentre
        centre = to_degrees(to_kilometres(epicentres, first).mean(axis=0), first).round(4)
        east, north = to_kilometres(epicentres, centre).T
        stations = {
            str(name): position.tolist()
            for gather in gathers
            for name, position in zip(gather.stations, gather.receivers, strict=True)
        }
        return cls(
            centre=centre.tolist(),
            east_km=_span(east),
            north_km=_span(north),
            depth_km=_span(np.array([source.depth_km for source in sources])),
            magnitude=_span(np.array([source.magnitude for source in sources])),
            distance_km=_span(np.concatenate([gather.distances_km for gather in gathers])),
            stations=dict(sorted(stations.items())),
        )

    @property
    def epicentres(self) -> str:
        (south, west), (north, east) = to_degrees(np.c_[self.east_km, self.north_km], self.centre)
        return f"latitude {south:.3f} to {north:.3f}, longitude {west:.3f} to {east:.3f}"

    @property
    def reach_km(self) -> float:
        """The longest trained distance, with room for its rounding."""
        return self.distance_km[1] + 1e-3

    @property
    def _size(self) -> float:
        return max(1.0, self.distance_km[1] / _LOCAL_KM)

    def stations_near(self, source: Source) -> tuple[Array, list[str]]:
        """Positions and names of the stations within the trained distances, or else of all."""
        names, positions = np.array(list(self.stations)), np.array(list(self.stations.values()))
        near = (
            source.distances_km(positions) <= self.distance_km[1] + self._size * _DISTANCE_MARGIN_KM
        )
        near |= not near.any()
        return positions[near], names[near].tolist()

    def _holds(self, epicentre: Span) -> bool:
        spans = zip(
            to_kilometres(epicentre, self.centre), (self.east_km, self.north_km), strict=True
        )
        return not any(_outside(km, span, self._size * _EPICENTRE_MARGIN_KM) for km, span in spans)

    def _check_mistakes(self, source: Source, receivers: Array) -> None:
        """Refuse what can only be a slip, even when extrapolating."""
        for what, positions in (("source", np.array([source.epicentre])), ("receiver", receivers)):
            away, if_swapped = (
                np.hypot(*to_kilometres(x, self.centre).T) for x in (positions, positions[:, ::-1])
            )
            if (far := away > self._size * _FARTHEST_KM).any():
                latitude, longitude = positions[first := far.argmax()]
                swapped = if_swapped[first] <= self._size * _FARTHEST_KM
                raise ValueError(
                    f"The {what} at latitude {latitude:g}, longitude {longitude:g} is far from the "
                    f"network; the model was trained on earthquakes at {self.epicentres}."
                    + " Latitude and longitude are swapped: give the latitude first."
                    * bool(swapped)
                )
        if source.depth_km > max(10 * self.depth_km[1], 50):
            raise ValueError(
                f"The depth is {source.depth_km:g} km, and the model was trained on "
                f"{self.depth_km[0]:g} to {self.depth_km[1]:g} km. Is it in metres? "
                f"Give it in kilometres: {source.depth_km / 1000:g}."
            )

    def check(self, source: Source, receivers: Array, extrapolate: bool = False) -> None:
        """Refuse a request well outside the training data, naming the trained range."""
        self._check_mistakes(source, receivers)
        distances = source.distances_km(receivers)
        if not self._holds(source.epicentre):
            problem = f"The source is at {source.latitude:g}, {source.longitude:g}", self.epicentres
        elif _outside(source.depth_km, self.depth_km, self._size * _DEPTH_MARGIN_KM):
            problem = (
                f"The depth is {source.depth_km:g} km",
                "{:g} to {:g} km".format(*self.depth_km),
            )
        elif _outside(source.magnitude, self.magnitude, _MAGNITUDE_MARGIN):
            problem = (
                f"The magnitude is {source.magnitude:g}",
                "{:g} to {:g}".format(*self.magnitude),
            )
        elif distances.max() > self.distance_km[1] + self._size * _DISTANCE_MARGIN_KM:
            latitude, longitude = receivers[distances.argmax()]
            problem = (
                f"The receiver at {latitude:g}, {longitude:g} is "
                f"{distances.max():.1f} km from the source",
                "{:.1f} to {:.1f} km".format(*self.distance_km),
            )
        else:
            return
        if not extrapolate:
            raise ValueError(
                "{}, but the model was trained on {}. ".format(*problem)
                + "To go on regardless, pass `extrapolate`."
            )
