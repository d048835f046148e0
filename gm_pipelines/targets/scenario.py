"""The spectrum and duration of a shallow crustal earthquake, from pygmm."""

import warnings

import numpy as np

from gm_pipelines import limits
from gm_pipelines.targets.shapes import Shape, one_of, shape


def scenario(
    magnitude: float, distance: float, vs30: float, *, mechanism: str = "SS", epsilon: float = 0.0
) -> Shape:
    """RotD50 of a crustal earthquake `distance` km away, `epsilon` deviations above the median.

    It carries the median D5-95 of Afshari and Stewart (2016). `mechanism` is SS, NS or RS.
    """
    mechanism = one_of("mechanism", mechanism, ("SS", "NS", "RS"))
    # Beyond these the ground-motion model is an extrapolation.
    limits.within("magnitude", magnitude, (3.0, 7.0 if mechanism == "NS" else 8.5))
    limits.within("distance", distance, (0.0, 300.0), "km")
    limits.within("vs30", vs30, (150.0, 1500.0), "m/s")
    limits.within("epsilon", epsilon, (-3.0, 3.0))

    import pygmm  # slow to import, and few requests need it

    site = pygmm.Scenario(
        mag=magnitude, dist_jb=distance, dist_rup=distance, v_s30=vs30, mechanism=mechanism
    )
    motion = pygmm.BooreStewartSeyhanAtkinson2014(site)
    median = np.r_[motion.pga, motion.spec_accels]
    deviation = np.r_[motion.ln_std_pga, motion.ln_stds]
    with warnings.catch_warnings(
        action="ignore"
    ):  # its range is narrower, but it is only a default
        duration = pygmm.AfshariStewart2016(site).duration["D_5t95"].item()
    return shape(
        dict(zip([0.0, *motion.periods], median * np.exp(epsilon * deviation), strict=True)),
        f"Scenario M {magnitude:g} {mechanism} at {distance:g} km, Vs30 = {vs30:g} m/s, "
        f"ε = {epsilon:g} (Boore et al. 2014)",
        tl=None,
        significant_duration=duration,
    )
