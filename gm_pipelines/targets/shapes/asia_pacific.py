"""The spectra of the codes of China, India and New Zealand."""

import numpy as np

from gm_pipelines import limits
from gm_pipelines.targets.shapes import (
    JUST_PAST,
    Shape,
    check_damping,
    check_positive,
    newmark,
    one_of,
    shape,
)

# Site class: Ch(0), the plateau and its end, then the coefficients of T^-0.75, 1/T and 1/T².
_NZS1170_SITE = {
    "A": (1.00, 2.35, 0.30, 1.6 * 0.5**0.75, 1.05, 3.15),
    "B": (1.00, 2.35, 0.30, 1.6 * 0.5**0.75, 1.05, 3.15),
    "C": (1.33, 2.93, 0.30, 2.0 * 0.5**0.75, 1.32, 3.96),
    "D": (1.12, 3.00, 0.56, 2.4 * 0.75**0.75, 2.14, 6.42),
    "E": (1.12, 3.00, 1.00, 3.0, 3.32, 9.96),
}
# Periods, and the near-fault factor at each within 2 km of a major fault.
_NZS1170_NEAR_FAULT = (1.5, 2.0, 3.0, 4.0, 5.0), (1.0, 1.12, 1.36, 1.60, 1.72)
# Soil: the plateau's end, the coefficient of 1/T, and the constant beyond 4 s.
_IS1893_SOIL = {"I": (0.40, 1.00, 0.25), "II": (0.55, 1.36, 0.34), "III": (0.67, 1.67, 0.42)}


def gb50011(alpha_max: float, tg: float, *, damping: float = 0.05) -> Shape:
    """The seismic influence coefficient of GB 50011, for `alpha_max` in g and `tg` in s."""
    check_positive(alpha_max=alpha_max)
    tg = limits.within("`tg`", tg, (0.1, 1.2), "s")
    shortfall = 0.05 - check_damping(damping)
    gamma = 0.9 + shortfall / (0.3 + 6 * damping)
    eta1 = max(0.0, 0.02 + shortfall / (4 + 32 * damping))
    eta2 = max(0.55, 1 + shortfall / (0.08 + 1.6 * damping))
    foot = eta2 * 0.2**gamma
    points = {0.0: 0.45, 0.1: eta2, tg: eta2, 5 * tg: foot, 6.0: foot - eta1 * (6 - 5 * tg)}
    return shape(
        {period: alpha_max * share for period, share in points.items()},
        f"GB 50011, αmax = {alpha_max:g} g, Tg = {tg:g} s",
        damping=damping,
        linear=(5 * tg, 6.0),
    )


def nzs1170(
    z: float, site_class: str, r: float = 1.0, n: float = 1.0, *, distance: float = 20.0
) -> Shape:
    """The elastic site spectrum of NZS 1170.5, Ch·Z·R·N in g.

    N follows from the period, and the `distance` in km to the nearest major fault.
    """
    if n != 1:
        raise ValueError(
            "N depends on the period, so `n` cannot be one number. "
            "Give `distance`, in km to the nearest major fault."
        )
    site_class = one_of("site_class", site_class, _NZS1170_SITE)
    check_positive(z=z, r=r)
    distance = limits.within("`distance`", distance, (0, 2000), "km")
    nearness = np.interp(distance, (2, 20), (1, 0)) if r > 0.75 else 0.0
    at_zero, plateau, end, middle, velocity, displacement = _NZS1170_SITE[site_class]
    t = np.r_[JUST_PAST * np.array([end, 1.5]), np.arange(30, 101) / 20]
    ch = np.select([t <= 1.5, t <= 3], [middle / t**0.75, velocity / t], displacement / t**2)
    ch *= 1 + nearness * (np.interp(t, *_NZS1170_NEAR_FAULT) - 1)
    points = {0.0: at_zero, 0.1: plateau, end: plateau} | dict(zip(t, ch, strict=True))
    return shape(
        {period: min(z * r, 0.7) * factor for period, factor in points.items()},
        f"NZS 1170.5, class {site_class}, Z = {z:g} g, R = {r:g}, "
        + "Z·R capped at 0.7, " * (z * r > 0.7)
        + (f"{distance:g} km from a major fault" if nearness else "N = 1"),
    )


def ts1170(pga: float, sas: float, tc: float, td: float) -> Shape:
    """The spectrum of New Zealand's TS 1170.5, from its tabled PGA and Sa,s in g, Tc and Td."""
    check_positive(pga=pga, sas=sas)
    longest = limits.PERIOD_RANGE[1]
    limits.within("`td`", td, (limits.within("`tc`", tc, (0.1, longest), "s"), longest), "s")
    return shape(
        newmark(pga, sas, 0.1, tc, td) | {longest: sas * tc / longest * (td / longest) ** 0.5},
        f"TS 1170.5, PGA = {pga:g} g, Sa,s = {sas:g} g, Tc = {tc:g} s, Td = {td:g} s",
    )


def is1893(z: float, soil: str, *, importance: float = 1.0, reduction: float = 1.0) -> Shape:
    """The design spectrum of IS 1893 (Part 1):2016, (Z/2)(I/R)(Sa/g), for `soil` I, II or III."""
    check_positive(z=z, importance=importance, reduction=reduction)
    soil = one_of("soil", {"1": "I", "2": "II", "3": "III"}.get(str(soil), soil), _IS1893_SOIL)
    end, velocity, floor = _IS1893_SOIL[soil]
    points = {0.0: 1.0, 0.1: 2.5, end: 2.5} | {t: velocity / t for t in (JUST_PAST * end, 4.0)}
    points |= {JUST_PAST * 4: floor, 6.0: floor}
    return shape(
        {period: z / 2 * importance / reduction * sa for period, sa in points.items()},
        f"IS 1893, soil {soil}, (Z/2)(I/R) with Z = {z:g}, I = {importance:g}, R = {reduction:g}",
        tl=None,
    )
