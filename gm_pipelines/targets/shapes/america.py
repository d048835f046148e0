"""The spectra of ASCE 7 and of the US Nuclear Regulatory Commission."""

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.shapes import Shape, check_positive, ground_acceleration, newmark, shape

LEVELS = {"design": "design", "mce": "MCE_R"}
ASCE7_PERIODS = (
    *(0.0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3),
    *(0.4, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5, 10.0),
)
_VERTICAL_PERIODS = np.r_[0, 0.025, 0.05, 0.1, 0.2, 1, 2, np.geomspace(0.01, 10, 150)]
# Damping: the factors on the PGA at 9 Hz, at the horizontal's 2.5 Hz and at the vertical's 3.5 Hz,
# and those on the ground's displacement at 0.25 Hz, horizontal and vertical.
_RG160 = {
    0.005: (4.96, 5.95, 5.67, 3.20, 2.13),
    0.02: (3.54, 4.25, 4.05, 2.50, 1.67),
    0.05: (2.61, 3.13, 2.98, 2.05, 1.37),
    0.07: (2.27, 2.72, 2.59, 1.88, 1.25),
    0.10: (1.90, 2.28, 2.17, 1.70, 1.13),
}
# Sa at 0.25 Hz over the PGA, for a displacement of 36 inches per g.
_RG160_DISPLACEMENT = 0.23007


def asce7(
    sds: float | None = None,
    sd1: float | None = None,
    tl: float | None = None,
    *,
    sms: float | None = None,
    sm1: float | None = None,
    cv: float | None = None,
    vertical: bool = False,
) -> Shape:
    """ASCE 7's two-period spectrum, in g: design from SDS and SD1, MCE_R from SMS and SM1.

    With `cv` it has the vertical spectrum of ASCE 7-22.
    """
    mce = sms is not None or sm1 is not None
    short, long = (sms, sm1) if mce else (sds, sd1)
    if short is None or long is None or tl is None or (mce and (sds, sd1) != (None, None)):
        raise ValueError("ASCE 7 needs sds, sd1 and tl (design), or sms, sm1 and tl (MCE_R).")
    names, level = (("SMS", "SM1"), "mce") if mce else (("SDS", "SD1"), "design")
    check_positive(**{names[0].lower(): short, names[1].lower(): long}, tl=tl)
    if tl < (ts := long / short):
        raise ValueError(f"TL = {tl:g} s must not be below {names[1]}/{names[0]} = {ts:.3g} s.")
    horizontal = shape(
        newmark(0.4 * short, short, 0.2 * ts, ts, tl),
        f"ASCE 7 two-period {LEVELS[level]} spectrum, "
        f"{names[0]} = {short:g} g, {names[1]} = {long:g} g, TL = {tl:g} s",
        level=level,
    )
    periods = np.union1d(_VERTICAL_PERIODS, [0.2 * ts, ts, tl])
    ramp = np.interp(periods, (0, 0.2 * ts), (0.4 * short, short))
    sa = ramp / np.maximum(periods / ts, 1) / np.maximum(periods / tl, 1)
    return _with_vertical(horizontal, periods, sa, cv, vertical)


def asce7_multi_period(
    sa: ArrayLike,
    level: str,
    tl: float | None = None,
    *,
    cv: float | None = None,
    vertical: bool = False,
) -> Shape:
    """The spectrum of ASCE 7-22, from Sa in g at its 22 periods; `level` is design or mce.

    Periods beyond 10 s need `tl`, and a vertical spectrum needs `cv`.
    """
    description = f"ASCE 7-22 multi-period {LEVELS.get(level)} spectrum"
    table = {"periods": ASCE7_PERIODS, "sa": np.asarray(sa), "units": "g", "linear": True}
    horizontal = table | {"description": description, "tl": tl, "level": level}
    periods = np.union1d(_VERTICAL_PERIODS, ASCE7_PERIODS)
    if np.shape(sa) != np.shape(ASCE7_PERIODS):
        raise ValueError(f"ASCE 7-22 gives Sa at 22 periods, not at {np.size(sa)}.")
    finer = np.interp(periods, ASCE7_PERIODS, np.asarray(sa, dtype=float))
    return _with_vertical(horizontal, periods, finer, cv, vertical)


def _with_vertical(
    horizontal: Shape, periods: Array, sa: Array, cv: float | None, vertical: bool
) -> Shape:
    """ASCE 7-22, 11.9, from the horizontal `sa` at `periods`."""
    if not vertical:
        return horizontal | {"vertical": None if cv is None else {"vertical": True}}
    if cv is None:
        raise ValueError("Give `cv` for ASCE 7's vertical spectrum.")
    cv = limits.within("`cv`", cv, (0.5, 2.0))
    ratio = cv * np.interp(periods, (0.025, 0.05), (0.65, 1.05))
    decay = np.maximum(ratio * np.sqrt(0.1 / periods.clip(0.1)), 0.5)
    ratio = np.select([periods <= 0.1, periods <= 2], [ratio, decay], 0.5)
    directional = np.interp(periods, (0.2, 1.0, 10.0), (1.2, 1.25, 1.3))
    return horizontal | {
        "periods": periods,
        "sa": ratio * sa / directional,
        "description": f"Vertical, with Cv = {cv:g}, of the {horizontal['description']}",
    }


def rg160(
    pga: float, *, damping: float = 0.05, vertical: bool = False, units: str | None = None
) -> Shape:
    """The spectrum of US NRC Regulatory Guide 1.60, for `pga` in g."""
    pga = ground_acceleration("pga", pga, units)
    limits.within("RG 1.60's `damping`", damping, (min(_RG160), max(_RG160)))
    columns = zip(*_RG160.values(), strict=True)
    at_9, *factors = (float(np.interp(damping, list(_RG160), column)) for column in columns)
    peak, displacement = factors[bool(vertical) :: 2]
    points = {33: 1, 9: at_9, 3.5 if vertical else 2.5: peak}
    points[0.25] = round(_RG160_DISPLACEMENT * displacement, 4)
    return shape(
        {0.0: pga} | {1 / hertz: pga * factor for hertz, factor in points.items()},
        f"RG 1.60 {'vertical' if vertical else 'horizontal'}, PGA = {pga:.4g} g",
        damping=damping,
        vertical=None if vertical else {"vertical": True},
    )
