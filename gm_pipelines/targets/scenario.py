"""The spectrum and duration of an earthquake, and their scatter, from pygmm's models."""

import warnings
from typing import Any

import numpy as np

from gm_pipelines import limits
from gm_pipelines.targets.scatter import USUAL_DURATION_DEVIATION, Scatter
from gm_pipelines.targets.shapes import Shape, one_of, shape

# The class in pygmm, then the magnitudes, distances and Vs30 beyond which it is an extrapolation.
_MODELS = {
    "BSSA14": ("BooreStewartSeyhanAtkinson2014", (3.0, 8.5), (0, 300), (150, 1500)),
    "ASK14": ("AbrahamsonSilvaKamai2014", (3.0, 8.5), (0, 300), (180, 1000)),
    "CB14": ("CampbellBozorgnia2014", (3.3, 8.5), (0, 300), (150, 1500)),
    "CY14": ("ChiouYoungs2014", (3.5, 8.5), (0, 300), (180, 1500)),
    "I14": ("Idriss2014", (5.0, 8.0), (0, 150), (450, 1200)),
    "ASB14": ("AkkarSandikkayaBommer2014", (4.0, 8.0), (0, 200), (150, 1200)),
    "DBC14": ("DerrasBardCotton2014", (4.0, 7.0), (5, 200), (200, 800)),
    "AGA16": ("AbrahamsonGregorAddo2016", (5.0, 9.0), (0, 300), (150, 1500)),
}
# The largest magnitude of a mechanism, where that is less than the model's.
_LARGEST = {
    ("BSSA14", "NS"): 7.0,
    ("CB14", "NS"): 7.5,
    ("CB14", "RS"): 8.0,
    ("CY14", "NS"): 8.0,
    ("CY14", "RS"): 8.0,
    ("AGA16", "INTRASLAB"): 8.0,
}
_DIPS = {"SS": 90, "NS": 50, "RS": 40}


def scenario(
    magnitude: float,
    distance: float,
    vs30: float,
    *,
    mechanism: str = "SS",
    epsilon: float = 0.0,
    model: str | None = None,
    depth: float | None = None,
    duration: float | None = None,
) -> Shape:
    """The spectrum of an earthquake `distance` km away, `epsilon` deviations above the median.

    `mechanism` is SS, NS or RS in the crust, or INTERFACE or INTRASLAB. `depth` is the
    hypocentre's, in km. `duration` is the median D5-95: by default Afshari and Stewart's (2016).
    """
    mechanism = one_of("mechanism", mechanism, [*_DIPS, "INTERFACE", "INTRASLAB"])
    crustal = mechanism in _DIPS
    suited = [name for name in _MODELS if crustal != (name == "AGA16")]
    model = one_of("model", model or suited[0], suited)
    name, (least, most), distances, speeds = _MODELS[model]
    limits.within("`magnitude`", magnitude, (least, _LARGEST.get((model, mechanism), most)))
    limits.within("`distance`", distance, distances, "km")
    limits.within("`vs30`", vs30, speeds, "m/s")
    limits.within("`epsilon`", epsilon, (-3.0, 3.0))
    if depth is not None:
        limits.within("`depth`", depth, (0, 20) if crustal else (0, distance), "km")
    elif model == "DBC14" or mechanism == "INTRASLAB":
        raise ValueError(f"Give `depth`, the hypocentre's in km: {model} needs it.")
    if duration is not None:
        limits.within("`duration`", duration, limits.DURATION_RANGE, "s")
    elif not crustal:
        raise ValueError("Give `duration`, the median D5-95 in s: the model for it is crustal.")
    if (model, mechanism) == ("I14", "NS"):
        raise ValueError("I14 has no normal faulting: choose another `model`.")

    import pygmm  # slow to import, and few requests need it

    site: dict[str, Any] = {"mag": magnitude, "v_s30": vs30, "depth_hyp": depth}
    if crustal:  # on the footwall
        site |= {"mechanism": mechanism, "dip": _DIPS[mechanism], "dist_x": -distance}
    else:
        site |= {"event_type": mechanism.lower(), "dist_hyp": distance}
    known = pygmm.Scenario(dist_jb=distance, dist_rup=distance, **site)
    of_duration = USUAL_DURATION_DEVIATION
    with warnings.catch_warnings(action="ignore"):  # the duration model's range is narrower
        motion = getattr(pygmm, name)(known)
        if crustal:
            durations = pygmm.AfshariStewart2016(known)
            duration = duration or durations.duration["D_5t95"].item()
            of_duration = durations.std_err["D_5t95"].item()
    periods = np.r_[0.0, motion.periods]
    deviation = np.r_[motion.ln_std_pga, motion.ln_stds]
    sa = np.r_[motion.pga, motion.spec_accels] * np.exp(epsilon * deviation)
    return shape(
        dict(zip(periods, sa, strict=True)),
        f"Scenario M {magnitude:g} {mechanism} at {distance:g} km, Vs30 = {vs30:g} m/s, "
        f"ε = {epsilon:g} ({model})",
        tl=None,
        significant_duration=duration,
        scatter=None if epsilon else Scatter.lognormal(periods, deviation, of_duration),
        earthquake=(float(magnitude), float(distance)),
    )
