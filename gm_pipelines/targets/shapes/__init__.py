"""The spectra that standards define, each as a table that Spectrum interpolates exactly."""

from collections.abc import Collection
from typing import Any

from gm_pipelines import limits
from gm_pipelines.physics.units import GRAVITY, to_si

#: The fields of a Spectrum. Its "vertical" holds the arguments that give the vertical one.
Shape = dict[str, Any]
Points = dict[float, float]
#: Where two branches do not quite meet, the later one starts this far on.
JUST_PAST = 1 + 1e-9


def shape(points: Points, description: str, **fields: Any) -> Shape:
    """Sa in g by period, and constant displacement beyond the last."""
    table = {"periods": list(points), "sa": list(points.values()), "units": "g"}
    return table | {"description": description, "tl": max(points)} | fields


def newmark(pga: float, plateau: float, start: float, end: float, last: float) -> Points:
    """A ramp, constant acceleration from `start` to `end`, and constant velocity up to `last`."""
    return {0.0: pga, start: plateau, end: plateau, last: plateau * end / last}


def check_damping(damping: float) -> float:
    return limits.within("`damping`, as a ratio (0.05 is 5%),", damping, (0.001, 0.5))


def ground_acceleration(name: str, value: float, units: str | None) -> float:
    """The value in g. Europe writes it in m/s² too, so a large bare number is refused."""
    if limits.positive(f"`{name}`", value) > 1 and units is None:
        raise ValueError(
            f"{name}={value:g} could be in g or in m/s². Give `units`, or type it as "
            f"{name}={value:g}m/s2 or {name}={value:g}g."
        )
    return float(value) if units in (None, "g") else value * to_si(str(units)) / GRAVITY


def one_of(name: str, value: str, known: Collection[str]) -> str:
    if (word := str(value).strip().upper()) not in known:
        raise ValueError(f"Unknown `{name}` {value!r}: use one of {', '.join(known)}.")
    return word


def check_positive(**values: float) -> None:
    for name, value in values.items():
        limits.positive(f"`{name}`", value)
