"""The building codes' spectral shapes: Sa over the peak ground acceleration, at periods in s."""

from collections.abc import Callable

import numpy as np

from gm_pipelines.physics.arrays import Array

# Spectrum type, then ground type: S, TB, TC, TD. These are the recommended values.
EUROCODE8_GROUND = {
    1: {
        "A": (1.00, 0.15, 0.40, 2.0),
        "B": (1.20, 0.15, 0.50, 2.0),
        "C": (1.15, 0.20, 0.60, 2.0),
        "D": (1.35, 0.20, 0.80, 2.0),
        "E": (1.40, 0.15, 0.50, 2.0),
    },
    2: {
        "A": (1.00, 0.05, 0.25, 1.2),
        "B": (1.35, 0.05, 0.25, 1.2),
        "C": (1.50, 0.10, 0.25, 1.2),
        "D": (1.80, 0.10, 0.30, 1.2),
        "E": (1.60, 0.05, 0.25, 1.2),
    },
}
EUROCODE8_VERTICAL_CORNERS = (0.05, 0.15, 1.0)
EUROCODE8_VERTICAL_RATIO = {1: 0.90, 2: 0.45}

ASCE7_PERIODS = (
    *(0.0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3),
    *(0.4, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5, 10.0),
)

# Frequency in Hz: amplification, at 5% damping.
RG160_HORIZONTAL = {33.0: 1.0, 9.0: 2.61, 2.5: 3.13, 0.25: 0.4716}
RG160_VERTICAL = {33.0: 1.0, 9.0: 2.61, 3.5: 2.98, 0.25: 0.3152}

# Site class: Ch(0), the plateau and its end, then the coefficients of T^-0.75, 1/T and 1/T².
NZS1170_SITE = {
    "A": (1.00, 2.35, 0.30, 1.6 * 0.5**0.75, 1.05, 3.15),
    "B": (1.00, 2.35, 0.30, 1.6 * 0.5**0.75, 1.05, 3.15),
    "C": (1.33, 2.93, 0.30, 2.0 * 0.5**0.75, 1.32, 3.96),
    "D": (1.12, 3.00, 0.56, 2.4 * 0.75**0.75, 2.14, 6.42),
    "E": (1.12, 3.00, 1.00, 3.0, 3.32, 9.96),
}
# Period: the near-fault factor within 2 km of a major fault.
NZS1170_NEAR_FAULT = {1.5: 1.0, 2.0: 1.12, 3.0: 1.36, 4.0: 1.60, 5.0: 1.72}


def newmark(periods: Array, plateau: float, start: float, end: float, corner: float) -> Array:
    """A ramp, then constant acceleration, velocity and displacement: Eurocode 8 and ASCE 7."""
    ramp = np.interp(periods, (0, start), (1, plateau))
    return ramp * end / np.maximum(periods, end) * corner / np.maximum(periods, corner)


def gb50011(periods: Array, tg: float, damping: float) -> Array:
    shortfall = 0.05 - damping
    gamma = 0.9 + shortfall / (0.3 + 6 * damping)
    eta1 = max(0.0, 0.02 + shortfall / (4 + 32 * damping))
    eta2 = max(0.55, 1 + shortfall / (0.08 + 1.6 * damping))
    ramp = np.interp(periods, (0, 0.1), (0.45, eta2))
    decay = (tg / np.clip(periods, tg, 5 * tg)) ** gamma
    return (ramp * decay - eta1 * np.maximum(periods - 5 * tg, 0)) / 0.45


def nzs1170(periods: Array, site_class: str, nearness: float = 0.0) -> Array:
    at_zero, plateau, end, middle, velocity, displacement = NZS1170_SITE[site_class]
    beyond = np.maximum(periods, end)
    branches = [
        np.interp(periods, (0, 0.1), (at_zero, plateau)),
        middle / beyond**0.75,
        velocity / beyond,
    ]
    reach = [periods <= end, periods <= 1.5, periods <= 3]
    nearest = np.interp(periods, list(NZS1170_NEAR_FAULT), list(NZS1170_NEAR_FAULT.values()))
    factor = 1 + nearness * (nearest - 1)
    return factor * np.select(reach, branches, displacement / beyond**2) / at_zero


SHAPES: dict[str, Callable[..., Array]] = {
    shape.__name__: shape for shape in (newmark, gb50011, nzs1170)
}
