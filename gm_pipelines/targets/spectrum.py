"""A target response spectrum: a table, a file, a building code's or a scenario's."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY, to_si
from gm_pipelines.targets import shapes
from gm_pipelines.targets.scenario import predict_scenario

LEVELS = {"design": "design", "mce": "MCE_R"}
# Sa at this period stands for the PGA, and a table's end may be rounded by this factor.
_RIGID_PERIOD, _ROUNDED = 0.01, 1.011


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum:
    """Pseudo-acceleration `sa`, in `units`, at `periods` in seconds; period 0 is the PGA.

    Once made, it holds and returns m/s². Call it for any period: between points it is a straight
    line on log-log axes; below its shortest period it runs to the PGA, or stays flat; beyond its
    longest it continues at constant displacement. `covered` says where that is no mere guess.
    """

    periods: Array
    sa: Array
    units: str
    damping: float = 0.05
    _: KW_ONLY
    description: str = "a table"
    #: Interpolate on linear axes instead, as ASCE 7-22 does in its multi-period spectra.
    linear: bool = False
    #: The source's own rule beyond the table: constant velocity up to this period, if it is later.
    tl: float | None = None
    #: "design" or "mce", where an ASCE 7 spectrum is known to be one or the other.
    level: str | None = None
    #: The vertical spectrum and the D5-95 that go with this one, where its source gives them.
    vertical: "Spectrum | None" = None
    significant_duration: float | None = None
    #: The name and arguments of a code's exact shape, which the table only samples.
    formula: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        periods, sa = _checked_table(self.periods, self.sa)
        limits.positive("The largest Sa in m/s²", float(sa.max()) * to_si(self.units))
        object.__setattr__(self, "periods", periods)
        object.__setattr__(self, "sa", sa * to_si(self.units))
        object.__setattr__(self, "units", "m/s2")
        _check_damping(self.damping)
        if self.tl is not None:
            limits.positive("TL", self.tl)
        if self.level not in (None, *LEVELS):
            raise ValueError(f"Unknown level {self.level!r}: use design or mce.")

    def __call__(self, periods: ArrayLike) -> Array:
        """Sa in m/s²."""
        wanted = np.asarray(periods, dtype=np.float64)
        if not (np.isfinite(wanted) & (wanted >= 0)).all():
            raise ValueError("Periods must be finite and not negative.")
        longest = self.periods[-1]
        corner = max(longest, self.tl or 0)
        decay = np.maximum(wanted / longest, 1) * np.maximum(wanted / corner, 1)
        return self._within(np.minimum(wanted, longest)) / decay

    def _within(self, periods: Array) -> Array:
        if self.formula:
            name, *arguments = self.formula
            return self.sa[0] * shapes.SHAPES[name](periods, *arguments)
        straight = np.interp(periods, self.periods, self.sa)
        if self.linear:
            return straight
        known, sa = self.periods[self.periods > 0], self.sa[self.periods > 0]
        log_sa = np.interp(np.log(np.maximum(periods, known[0])), np.log(known), np.log(sa))
        return np.where(periods < known[0], straight, np.exp(log_sa))

    def __repr__(self) -> str:
        return f"<Spectrum: {self.description}>"

    @property
    def covered(self) -> tuple[float, float]:
        """The periods at which the source states Sa, by its table or by a rule of its own."""
        shortest, longest = self.periods[[0, -1]].tolist()
        return (
            shortest if shortest > _ROUNDED * _RIGID_PERIOD else 0.0,
            inf if self.formula or self.tl else longest,
        )

    def require(self, shortest: float, longest: float, purpose: str) -> None:
        """Refuse a table that lacks any of these periods, which `purpose` needs."""
        first, last = self.covered
        missing = []
        if first > _ROUNDED * shortest:
            below = f"from {shortest:g} to {min(first, longest):g} s"
            missing.append(below if longest else "at period 0 (the PGA)")
        if _ROUNDED * last < longest:
            missing.append(f"from {max(last, shortest):g} to {longest:g} s")
        if missing:
            raise ValueError(
                f"The spectrum ({self.description}) gives Sa from {self.periods[0]:g} to "
                f"{self.periods[-1]:g} s only, and {purpose} needs it {' and '.join(missing)} too."
            )

    def band(
        self, stated: tuple[float, float] | None, default: tuple[float, float]
    ) -> tuple[float, float]:
        """The `stated` band, which must be covered, or else what is covered of the `default`."""
        first, last = self.covered
        if stated is None and max(first, default[0]) < min(last, default[1]):
            return max(first, default[0]), min(last, default[1])
        self.require(*(stated or default), "the band")
        return stated or default

    def scaled(self, factor: float) -> "Spectrum":
        """This spectrum, and its vertical, times `factor`."""
        if limits.positive("The factor", factor) == 1:
            return self
        return replace(
            self,
            sa=factor * self.sa,
            description=f"{factor:.4g} × {self.description}",
            vertical=self.vertical and self.vertical.scaled(factor),
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values that `from_dict` turns back into the same spectrum."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "periods": self.periods.tolist(),
            "sa": self.sa.tolist(),
            "vertical": self.vertical and self.vertical.to_dict(),
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Spectrum":
        values = values | {"formula": tuple(values["formula"])}
        if "tl" not in values and "RG 1.60" in values["description"]:  # as 0.1.0 wrote it
            values["tl"] = 4.0
        values["vertical"] = values["vertical"] and cls.from_dict(values["vertical"])
        return cls(**values)

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        units: str | None = None,
        select: str | None = None,
        damping: float | None = None,
    ) -> "Spectrum":
        """Read a file.

        Give `units` or `damping` if it states none, and `select` if it holds several spectra.
        """
        from gm_pipelines.io.spectrum_tables import read_spectrum_table

        table = read_spectrum_table(Path(path), units, select, damping)
        name = table.name
        return cls(
            table.periods,
            table.sa,
            "m/s2",
            table.damping,
            description=f"{Path(path).name}, {name}" if name else Path(path).name,
            linear=table.linear,
            tl=table.tl,
            level=table.level,
        )

    @classmethod
    def eurocode8(
        cls,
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
    ) -> "Spectrum":
        """The elastic spectrum of EN 1998-1:2004, for `ag` in g unless `units` says otherwise.

        The keywords from `soil_factor` on replace the recommended values with a national annex's.
        """
        ag = _ground_acceleration("ag", ag, units)
        if type not in shapes.EUROCODE8_GROUND:
            raise ValueError(f"The Eurocode 8 spectrum type is 1 or 2, not {type}.")
        ground = _one_of("ground type", ground, shapes.EUROCODE8_GROUND[type])
        ratio = shapes.EUROCODE8_VERTICAL_RATIO[type] if vertical_ratio is None else vertical_ratio
        limits.positive("vertical_ratio", ratio)
        usual = (*shapes.EUROCODE8_GROUND[type][ground], 2.5)
        if vertical:
            usual = (1.0, *shapes.EUROCODE8_VERTICAL_CORNERS, 3.0)
        given = {"S": soil_factor, "TB": tb, "TC": tc, "TD": td, "plateau": plateau}
        soil_factor, tb, tc, td, plateau = (
            default if value is None else limits.positive(name, value)
            for (name, value), default in zip(given.items(), usual, strict=True)
        )
        if not tb <= tc <= td:
            raise ValueError(f"TB, TC and TD must rise in that order, not {tb:g}, {tc:g}, {td:g}.")
        _check_damping(damping)
        eta = max(0.55, (10 / (5 + 100 * damping)) ** 0.5)
        site = f"vertical, avg = {ratio:g} ag" if vertical else f"ground {ground}"
        corners = f"TB = {tb:g} s, TC = {tc:g} s, TD = {td:g} s"
        spectrum = cls._from_formula(
            ag * soil_factor * (ratio if vertical else 1),
            ("newmark", plateau * eta, tb, tc, td),
            [tb, tc, td, max(td, 4.0)],
            f"Eurocode 8 type {type}, {site}, ag = {ag:.4g} g "
            f"(S = {soil_factor:g}, {corners}, plateau {plateau:g})",
            damping,
        )
        if vertical:
            return spectrum
        upward = cls.eurocode8(
            ag, ground, type, damping=damping, vertical=True, units="g", vertical_ratio=ratio
        )
        return replace(spectrum, vertical=upward)

    @classmethod
    def asce7(
        cls,
        sds: float | None = None,
        sd1: float | None = None,
        tl: float | None = None,
        *,
        sms: float | None = None,
        sm1: float | None = None,
    ) -> "Spectrum":
        """ASCE 7's two-period spectrum, in g: design from SDS and SD1, MCE_R from SMS and SM1."""
        mce = sms is not None or sm1 is not None
        short, long = (sms, sm1) if mce else (sds, sd1)
        if short is None or long is None or tl is None or (mce and (sds, sd1) != (None, None)):
            raise ValueError("ASCE 7 needs sds, sd1 and tl (design), or sms, sm1 and tl (MCE_R).")
        names, level = (("SMS", "SM1"), "mce") if mce else (("SDS", "SD1"), "design")
        short, long = limits.positive(names[0], short), limits.positive(names[1], long)
        ts = long / short
        if limits.positive("TL", tl) < ts:
            raise ValueError(f"TL = {tl:g} s must not be below {names[1]}/{names[0]} = {ts:.3g} s.")
        spectrum = cls._from_formula(
            0.4 * short,
            ("newmark", 2.5, 0.2 * ts, ts, float(tl)),
            [0.2 * ts, ts, tl],
            f"ASCE 7 two-period {LEVELS[level]} spectrum, "
            f"{names[0]} = {short:g} g, {names[1]} = {long:g} g, TL = {tl:g} s",
        )
        return replace(spectrum, level=level)

    @classmethod
    def asce7_multi_period(cls, sa: ArrayLike, level: str, tl: float | None = None) -> "Spectrum":
        """The spectrum of ASCE 7-22, from Sa in g at its 22 periods; `level` is design or mce.

        Periods beyond 10 s need `tl`.
        """
        description = f"ASCE 7-22 multi-period {LEVELS.get(level)} spectrum"
        periods = np.array(shapes.ASCE7_PERIODS)
        return cls(
            periods, np.asarray(sa), "g", description=description, linear=True, tl=tl, level=level
        )

    @classmethod
    def rg160(cls, pga: float, *, vertical: bool = False, units: str | None = None) -> "Spectrum":
        """The 5%-damped spectrum of US NRC Regulatory Guide 1.60, for `pga` in g."""
        pga = _ground_acceleration("pga", pga, units)
        points = shapes.RG160_VERTICAL if vertical else shapes.RG160_HORIZONTAL
        return cls(
            np.r_[0.0, 1 / np.array(list(points))],
            pga * np.r_[1.0, list(points.values())],
            "g",
            description=f"RG 1.60 {'vertical' if vertical else 'horizontal'}, PGA = {pga:.4g} g",
            tl=4.0,
            vertical=None if vertical else cls.rg160(pga, vertical=True, units="g"),
        )

    @classmethod
    def gb50011(cls, alpha_max: float, tg: float, *, damping: float = 0.05) -> "Spectrum":
        """The seismic influence coefficient of GB 50011, for `alpha_max` in g and `tg` in s."""
        alpha_max = limits.positive("alpha_max", alpha_max)
        tg = limits.within("tg", tg, (0.1, 1.2), "s")
        _check_damping(damping)
        description = f"GB 50011, αmax = {alpha_max:g} g, Tg = {tg:g} s"
        formula = ("gb50011", tg, damping)
        return cls._from_formula(
            0.45 * alpha_max, formula, [0.1, tg, 5 * tg, 6.0], description, damping
        )

    @classmethod
    def nzs1170(
        cls, z: float, site_class: str, r: float = 1.0, n: float = 1.0, *, distance: float = 20.0
    ) -> "Spectrum":
        """The elastic site spectrum of NZS 1170.5, Ch·Z·R·N in g.

        N follows from the period, and the `distance` in km to the nearest major fault.
        """
        if n != 1:
            raise ValueError(
                "N depends on the period, so `n` cannot be one number. "
                "Give `distance`, in km to the nearest major fault."
            )
        site_class = _one_of("site class", site_class, shapes.NZS1170_SITE)
        scale = limits.positive("z", z) * limits.positive("r", r)
        distance = limits.within("distance", distance, (0, 2000), "km")
        nearness = float(np.interp(distance, (2, 20), (1, 0))) if r > 0.75 else 0.0
        at_zero, _, plateau_end, *_ = shapes.NZS1170_SITE[site_class]
        description = (
            f"NZS 1170.5, class {site_class}, Z = {z:g} g, R = {r:g}, "
            + "Z·R capped at 0.7, " * (scale > 0.7)
            + (f"{distance:g} km from a major fault" if nearness else "N = 1")
        )
        corners = [0.1, plateau_end, *shapes.NZS1170_NEAR_FAULT]
        formula = ("nzs1170", site_class, nearness)
        return cls._from_formula(min(scale, 0.7) * at_zero, formula, corners, description)

    @classmethod
    def scenario(
        cls,
        magnitude: float,
        distance: float,
        vs30: float,
        *,
        mechanism: str = "SS",
        epsilon: float = 0.0,
    ) -> "Spectrum":
        """A crustal earthquake `distance` km away, `epsilon` deviations above the median.

        It carries the scenario's median D5-95. `mechanism` is SS, NS or RS.
        """
        mechanism = str(mechanism).upper()
        periods, sa, duration = predict_scenario(magnitude, distance, vs30, mechanism, epsilon)
        description = (
            f"Scenario M {magnitude:g} {mechanism} at {distance:g} km, Vs30 = {vs30:g} m/s, "
            f"ε = {epsilon:g} (Boore et al. 2014)"
        )
        return cls(periods, sa, "g", description=description, significant_duration=duration)

    @classmethod
    def _from_formula(
        cls,
        pga: float,
        formula: tuple[Any, ...],
        corners: list[float],
        description: str,
        damping: float = 0.05,
    ) -> "Spectrum":
        periods = np.union1d([0.0, *corners], np.geomspace(0.01, max(corners), 40)[:-1])
        sa = pga * shapes.SHAPES[formula[0]](periods, *formula[1:])
        return cls(periods, sa, "g", damping, description=description, formula=formula)


def _checked_table(periods: ArrayLike, sa: ArrayLike) -> tuple[Array, Array]:
    """The table in rising order of period, each period once."""
    periods, sa = np.asarray(periods, dtype=np.float64), np.asarray(sa, dtype=np.float64)
    if periods.ndim != 1 or periods.shape != sa.shape:
        raise ValueError(f"A spectrum needs one Sa a period, not {sa.size} for {periods.size}.")
    if not (np.isfinite(periods) & (periods >= 0)).all():
        raise ValueError("A spectrum's periods must be finite and not negative.")
    if (bad := ~(np.isfinite(sa) & (sa > 0))).any():
        raise ValueError(
            f"Sa must be a finite number above zero, not {sa[bad][0]:g} at {periods[bad][0]:g} s."
        )
    unique, first, position = np.unique(periods, return_index=True, return_inverse=True)
    if (clash := sa != sa[first][position]).any():
        raise ValueError(f"The spectrum has two values at {periods[clash][0]:g} s.")
    if len(unique) < 2:
        raise ValueError("A spectrum needs two periods or more.")
    return unique, sa[first]


def _check_damping(damping: float) -> None:
    limits.within("Damping, as a ratio (0.05 is 5%),", damping, (0.001, 0.5))


def _ground_acceleration(name: str, value: float, units: str | None) -> float:
    """The value in g. Europe writes it in m/s² too, so a large bare number is refused."""
    if limits.positive(name, value) > 1 and units is None:
        raise ValueError(
            f"{name}={value:g} could be in g or in m/s². Give its unit: {name}={value:g}m/s2 "
            f"or {name}={value:g}g (units= in Python)."
        )
    return float(value) if units in (None, "g") else value * to_si(str(units)) / GRAVITY


def _one_of(what: str, value: str, known: dict[str, Any]) -> str:
    letter = str(value).strip().upper()
    if letter not in known:
        raise ValueError(f"Unknown {what} {value!r}: use one of {', '.join(known)}.")
    return letter
