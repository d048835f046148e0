"""The spectra of European codes."""

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.shapes import (
    Shape,
    check_damping,
    check_positive,
    ground_acceleration,
    newmark,
    one_of,
    shape,
)

# Spectrum type, then ground type: S, TB, TC, TD. These are the recommended values.
_EUROCODE8_GROUND = {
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

# Site category: Fα and Fβ on weak shaking, and how fast each falls, per g on rock.
_EUROCODE8_2024_SITE = {
    "A": (1.0, 1.0, 0.0, 0.0),
    "B": (1.3, 1.6, 0.1, 0.2),
    "C": (1.6, 2.3, 0.2, 0.3),
    "D": (1.8, 3.2, 0.3, 1.0),
}
# Ground: SS's intercept, slope and bounds, then CC's factor and power.
_NTC_GROUND = {
    "A": (1.0, 0.0, 1.0, 1.0, 1.00, 0.00),
    "B": (1.4, 0.4, 1.0, 1.2, 1.10, -0.20),
    "C": (1.7, 0.6, 1.0, 1.5, 1.05, -0.33),
    "D": (2.4, 1.5, 0.9, 1.8, 1.25, -0.50),
    "E": (2.0, 1.1, 1.0, 1.6, 1.15, -0.40),
}
_NTC_TOPOGRAPHY = {"T1": 1.0, "T2": 1.2, "T3": 1.2, "T4": 1.4}
# Site class: FS at an SS of 0.25 to 1.5, and F1 at an S1 of 0.1 to 0.6.
_TBDY_SITE = {
    "ZA": ((0.8,) * 6, (0.8,) * 6),
    "ZB": ((0.9,) * 6, (0.8,) * 6),
    "ZC": ((1.3, 1.3, 1.2, 1.2, 1.2, 1.2), (1.5, 1.5, 1.5, 1.5, 1.5, 1.4)),
    "ZD": ((1.6, 1.4, 1.2, 1.1, 1.0, 1.0), (2.4, 2.2, 2.0, 1.9, 1.8, 1.7)),
    "ZE": ((2.4, 1.7, 1.3, 1.1, 0.9, 0.8), (4.2, 3.3, 2.8, 2.4, 2.2, 2.0)),
}


def eurocode8(
    ag: float,
    ground: str,
    type: int = 1,
    *,
    damping: float = 0.05,
    vertical: bool = False,
    units: str | None = None,
    soil_factor: float | None = None,
    tb: float | None = None,
    tc: float | None = None,
    td: float | None = None,
    plateau: float | None = None,
    vertical_ratio: float | None = None,
) -> Shape:
    """The elastic spectrum of EN 1998-1:2004, for `ag` in g unless `units` says otherwise.

    The keywords from `soil_factor` on replace the recommended values with a national annex's.
    """
    ag = ground_acceleration("ag", ag, units)
    if type not in _EUROCODE8_GROUND:
        raise ValueError(f"The Eurocode 8 spectrum `type` is 1 or 2, not {type}.")
    ground = one_of("ground", ground, _EUROCODE8_GROUND[type])
    ratio = {1: 0.90, 2: 0.45}[type] if vertical_ratio is None else vertical_ratio
    usual = (1.0, 0.05, 0.15, 1.0, 3.0) if vertical else (*_EUROCODE8_GROUND[type][ground], 2.5)
    given = {"soil_factor": soil_factor, "tb": tb, "tc": tc, "td": td, "plateau": plateau}
    soil_factor, tb, tc, td, plateau = (
        default if value is None else value
        for value, default in zip(given.values(), usual, strict=True)
    )
    check_positive(soil_factor=soil_factor, tb=tb, td=td, plateau=plateau, vertical_ratio=ratio)
    if not tb <= tc <= td:
        raise ValueError(f"TB, TC and TD must rise in that order, not {tb:g}, {tc:g}, {td:g}.")
    pga = ag * soil_factor * (ratio if vertical else 1)
    site = f"vertical, avg = {ratio:g} ag" if vertical else f"ground {ground}"
    return shape(
        newmark(pga, pga * plateau * _eta(damping), tb, tc, td),
        f"Eurocode 8 type {type}, {site}, ag = {ag:.4g} g (S = {soil_factor:g}, "
        f"TB = {tb:g} s, TC = {tc:g} s, TD = {td:g} s, plateau {plateau:g})",
        damping=damping,
        vertical=None if vertical else dict.fromkeys(given) | {"vertical": True},
    )


def eurocode8_2024(
    s_alpha: float,
    s_beta: float,
    ground: str = "A",
    *,
    units: str | None = None,
    f_alpha: float | None = None,
    f_beta: float | None = None,
    f_t: float = 1.0,
) -> Shape:
    """The elastic spectrum of EN 1998-1-1:2024, from Sα and Sβ on rock, in `units`.

    `f_alpha` and `f_beta` replace the site category's default factors. `f_t` is the topography's.
    """
    if units is None:
        raise ValueError("Give the `units` of Sα and Sβ, or type them as s_alpha=6m/s2 or 0.6g.")
    on_rock = (
        ground_acceleration("s_alpha", s_alpha, units),
        ground_acceleration("s_beta", s_beta, units),
    )
    if f_alpha is None or f_beta is None:
        if ground.upper() in ("E", "F"):
            raise ValueError(f"Give `f_alpha` and `f_beta` for site category {ground}.")
        *weak, alpha_falls, beta_falls = _EUROCODE8_2024_SITE[
            one_of("ground", ground, _EUROCODE8_2024_SITE)
        ]
        f_alpha = weak[0] * (1 - alpha_falls * on_rock[0]) if f_alpha is None else f_alpha
        f_beta = weak[1] * (1 - beta_falls * on_rock[1]) if f_beta is None else f_beta
    check_positive(f_alpha=f_alpha, f_beta=f_beta, f_t=f_t)
    plateau, tc = f_t * f_alpha * on_rock[0], f_beta * on_rock[1] / (f_alpha * on_rock[0])
    tb, td = min(max(tc / 4, 0.05), 0.1), max(2.0, 1 + GRAVITY * on_rock[1])
    limits.within("TC, which is Sβ over Sα,", tc, (tb, td), "s")
    return shape(
        newmark(plateau / 2.5, plateau, tb, tc, td) | {0.02: plateau / 2.5},
        f"EN 1998-1-1:2024, category {ground.upper()}, Sα = {plateau:.4g} g, "
        f"Sβ = {plateau * tc:.4g} g (Fα = {f_alpha:.3g}, Fβ = {f_beta:.3g}, FT = {f_t:g})",
        linear=(0.02, tb),
    )


def ntc2018(
    ag: float,
    f0: float,
    tc_star: float,
    ground: str,
    topography: str = "T1",
    *,
    damping: float = 0.05,
    units: str | None = None,
) -> Shape:
    """The horizontal elastic spectrum of Italy's NTC 2018, for `ag` in g and `tc_star` in s."""
    ag, ground = ground_acceleration("ag", ag, units), one_of("ground", ground, _NTC_GROUND)
    topography = one_of("topography", topography, _NTC_TOPOGRAPHY)
    limits.within("`f0`", f0, (1.5, 4.0))
    limits.within("`tc_star`", tc_star, (0.05, 1.0), "s")
    intercept, slope, least, most, factor, power = _NTC_GROUND[ground]
    pga = ag * min(max(intercept - slope * f0 * ag, least), most) * _NTC_TOPOGRAPHY[topography]
    tc = factor * tc_star ** (1 + power)
    return shape(
        newmark(pga, pga * f0 * _eta(damping), tc / 3, tc, 4 * ag + 1.6),
        f"NTC 2018, ground {ground}, {topography}, ag = {ag:.4g} g, F0 = {f0:g}, "
        f"TC* = {tc_star:g} s",
        damping=damping,
    )


def tbdy2018(
    ss: float | None = None,
    s1: float | None = None,
    site_class: str | None = None,
    *,
    sds: float | None = None,
    sd1: float | None = None,
    vertical: bool = False,
) -> Shape:
    """The spectrum of Türkiye's TBDY 2018, in g: from the map's SS and S1, or from SDS and SD1."""
    if ss is not None and s1 is not None and site_class and (sds, sd1) == (None, None):
        check_positive(ss=ss, s1=s1)
        short, long = _TBDY_SITE[one_of("site_class", site_class, _TBDY_SITE)]
        sds = ss * float(np.interp(ss, np.linspace(0.25, 1.5, 6), short))
        sd1 = s1 * float(np.interp(s1, np.linspace(0.1, 0.6, 6), long))
    elif sds is None or sd1 is None or (ss, s1, site_class) != (None, None, None):
        raise ValueError("TBDY needs ss, s1 and site_class, or sds and sd1.")
    check_positive(sds=sds, sd1=sd1)
    tb = limits.within("TB, which is SD1 over SDS,", sd1 / sds, (0.01, 6.0), "s")
    description = f"TBDY 2018{' vertical' * vertical}, SDS = {sds:.4g} g, SD1 = {sd1:.4g} g"
    if vertical:
        return shape(newmark(0.32 * sds, 0.8 * sds, tb / 15, tb / 3, 3.0), description, tl=None)
    return shape(newmark(0.4 * sds, sds, tb / 5, tb, 6.0), description, vertical={"vertical": True})


def _eta(damping: float) -> float:
    return max(0.55, (10 / (5 + 100 * check_damping(damping))) ** 0.5)
