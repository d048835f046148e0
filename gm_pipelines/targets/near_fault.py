"""How likely a velocity pulse is near a crustal fault, and what period it has."""

import numpy as np

from gm_pipelines import limits

#: The deviation of ln(pulse period) about its median (Dabaghi and Der Kiureghian).
PULSE_PERIOD_DEVIATION = 0.58

_MAGNITUDES = (5.0, 8.5)
_FARTHEST_KM = 1000.0


def median_pulse_period(magnitude: float) -> float:
    """In seconds (Shahi and Baker 2011)."""
    return float(np.exp(-5.73 + 0.99 * limits.within("`magnitude`", magnitude, _MAGNITUDES)))


def pulse_probability(
    magnitude: float, distance: float, toward: float | None = None, angle: float | None = None
) -> float:
    """The chance of a pulse in some direction, `distance` km from a rupture (Shahi and Baker 2011).

    `toward` is how many km the rupture runs toward the site: along a strike-slip fault, or up the
    dip of another, which also needs the `angle` in degrees between that run and the path to the
    site. Without them, the hypocentre and the site lie anywhere along a strike-slip rupture.
    """
    magnitude = limits.within("`magnitude`", magnitude, _MAGNITUDES)
    distance = limits.within("`distance`", distance, (0, _FARTHEST_KM), "km")
    if toward is not None:
        run = np.array([limits.within("`toward`", toward, (0, _FARTHEST_KM), "km")])
    elif angle is None:
        length = 10 ** (-2.57 + 0.62 * magnitude)  # Wells and Coppersmith (1994)
        # Quantiles of the gap between two points that are uniform along it.
        run = length * (1 - np.sqrt(np.linspace(0.005, 0.995, 100)))
    else:
        raise ValueError("`angle` needs `toward`, the length of rupture up the dip.")
    if angle is None:
        odds_against = np.exp(0.642 + 0.167 * distance - 0.075 * run)
    else:
        angle = limits.within("`angle`", angle, (0, 90), "degrees")
        odds_against = np.exp(0.128 + 0.055 * distance - 0.061 * run + 0.036 * angle)
    return float(np.mean(1 / (1 + odds_against)))
