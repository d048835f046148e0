"""The spectra that equipment is tested to, on a shake table."""

from math import log

from gm_pipelines import limits
from gm_pipelines.targets.shapes import JUST_PAST, Shape, check_positive, one_of, shape


def ac156(sds: float, height: float = 1.0, *, edition: int = 16, vertical: bool = False) -> Shape:
    """The required response spectrum of ICC-ES AC156, for `sds` in g.

    `height` is z/h, from 0 at grade to 1 on the roof. `edition` is that of ASCE 7: 16 or 22.
    """
    check_positive(sds=sds)
    limits.within("`height`, which is z/h,", height, (0, 1))
    if edition not in (16, 22):
        raise ValueError(f"`edition` is 16 or 22, not {edition:g}.")
    factor = 1 + 2 * height if edition == 16 else (1 + 2.5 * height) / (1.3 if height else 1)
    flexible, rigid = (0.67, 0.27) if vertical else (min(factor, 1.6), 0.4 * factor)
    points = {0: rigid, 1 / 33.3: rigid, 1 / 8.3: flexible, 1 / 1.3: flexible, 10: flexible / 10}
    return shape(
        {period: sds * share for period, share in points.items()},
        f"AC156 {'vertical' if vertical else 'horizontal'}, SDS = {sds:g} g, z/h = {height:g}, "
        f"ASCE 7-{edition:g}",
        vertical=None if vertical else {"vertical": True},
    )


def ieee693(
    level: str, *, performance: bool = False, damping: float = 0.05, vertical: bool = False
) -> Shape:
    """The spectrum of IEEE 693-2005 at the high or moderate `level`; `performance` doubles it."""
    level = one_of("level", level, ("HIGH", "MODERATE")).lower()
    beta = (3.21 - 0.68 * log(100 * limits.within("`damping`", damping, (0.005, 0.2)))) / 2.1156
    scale = (1 if level == "high" else 0.5) * (2 if performance else 1) * (0.8 if vertical else 1)
    points = {0: 0.5, 1 / 33: 0.5, 1 / 8: 1.25 * beta, 1 / 1.1 / JUST_PAST: 1.25 * beta}
    points |= {period: 1.144 * beta / period for period in (1 / 1.1, limits.PERIOD_RANGE[1])}
    return shape(
        {period: scale * sa for period, sa in points.items()},
        f"IEEE 693-2005 {'vertical' if vertical else 'horizontal'}, {level} "
        f"{'performance' if performance else 'qualification'} level",
        damping=damping,
        linear=(1 / 33, 1 / 8),
        vertical=None if vertical else {"vertical": True},
    )
