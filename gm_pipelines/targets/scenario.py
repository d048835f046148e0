"""The spectrum and duration of a shallow crustal earthquake, from pygmm."""

import warnings

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array


def predict_scenario(
    magnitude: float, distance: float, vs30: float, mechanism: str, epsilon: float
) -> tuple[Array, Array, float]:
    """Periods, RotD50 in g (Boore et al. 2014) and median D5-95 (Afshari and Stewart 2016).

    One distance stands for both the Joyner-Boore and the rupture distance.
    """
    if mechanism not in ("SS", "NS", "RS"):
        raise ValueError(f"Unknown mechanism {mechanism!r}: use SS, NS or RS.")
    # Beyond these the ground-motion model is an extrapolation.
    limits.within("magnitude", magnitude, (3.0, 7.0 if mechanism == "NS" else 8.5))
    limits.within("distance", distance, (0.0, 300.0), "km")
    limits.within("vs30", vs30, (150.0, 1500.0), "m/s")
    limits.within("epsilon", epsilon, (-3.0, 3.0))

    import pygmm  # slow to import, and few requests need it

    scenario = pygmm.Scenario(
        mag=magnitude, dist_jb=distance, dist_rup=distance, v_s30=vs30, mechanism=mechanism
    )
    motion = pygmm.BooreStewartSeyhanAtkinson2014(scenario)
    median = np.r_[motion.pga, motion.spec_accels]
    deviation = np.r_[motion.ln_std_pga, motion.ln_stds]
    with warnings.catch_warnings(
        action="ignore"
    ):  # its range is narrower, but it is only a default
        duration = pygmm.AfshariStewart2016(scenario).duration["D_5t95"].item()
    return np.r_[0.0, motion.periods], median * np.exp(epsilon * deviation), duration
