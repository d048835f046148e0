"""Sa at one damping over Sa at another: Rezaeian et al. (2014), Earthquake Spectra 30(2)."""

from pathlib import Path

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array

#: The magnitude and distance in km that stand for a spectrum that names no earthquake.
USUAL_EARTHQUAKE = (7.0, 20.0)


def damping_factor(
    periods: Array, damping: float, earthquake: tuple[float, float], vertical: bool
) -> Array:
    """Up to a factor that is the same at every damping. It is 1 for the PGA."""
    log = np.log(100 * limits.within("A damping to scale from or to", damping, (0.005, 0.3)))
    table = np.loadtxt(Path(__file__).with_suffix(".csv"), delimiter=",", skiprows=2)
    table = table[table[:, 0] == vertical]
    magnitude, distance = earthquake
    terms = np.outer([1, magnitude, np.log(distance + 1)], [1, log, log**2]).ravel()
    logs = np.interp(np.log(np.maximum(periods, 0.01)), np.log(table[:, 1]), table[:, 2:] @ terms)
    return np.exp(logs * (periods > 0))
