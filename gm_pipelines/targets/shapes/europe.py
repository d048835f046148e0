"""The spectra of European codes."""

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


def _eta(damping: float) -> float:
    return max(0.55, (10 / (5 + 100 * check_damping(damping))) ** 0.5)
