"""A target response spectrum: a table, a file, a building code's or a scenario's."""

from collections.abc import Callable
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import wraps
from inspect import signature
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import core_schema

from gm_pipelines import limits
from gm_pipelines.io.spectrum_tables import SpectrumTable, read_spectrum_table
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import to_si
from gm_pipelines.targets import derived, scenario
from gm_pipelines.targets.scatter import Scatter
from gm_pipelines.targets.shapes import (
    Shape,
    america,
    asia_pacific,
    check_damping,
    equipment,
    europe,
)

# Sa at this period stands for the PGA, and a table's end may be rounded by this factor.
_RIGID_PERIOD, _ROUNDED = 0.01, 1.011
_Arguments = ParamSpec("_Arguments")
_WITH_DAMPING: set[str] = set()


def _constructor(make: Callable[_Arguments, Shape]) -> "staticmethod[_Arguments, Spectrum]":
    if "damping" in signature(make).parameters:
        _WITH_DAMPING.add(make.__name__)

    @wraps(make)
    def construct(*args: Any, **kwargs: Any) -> "Spectrum":
        arguments = signature(make).bind(*args, **kwargs).arguments
        fields = make(*args, **kwargs)
        if changes := fields.get("vertical"):
            fields["vertical"] = construct(**arguments | changes)
        if make.__name__ in _WITH_DAMPING:
            plain = {name: np.asarray(value).tolist() for name, value in arguments.items()}
            fields["recipe"] = make.__name__, plain
        spectrum = Spectrum(**fields)
        if not spectrum.tl or spectrum.linear is True:
            return spectrum
        # Corners say all, but a plot of the table should show the curves between them.
        curves = np.geomspace(spectrum.periods[1], max(spectrum.tl, 4), 40)
        periods = np.union1d(spectrum.periods, curves)
        return replace(spectrum, periods=periods, sa=spectrum(periods))

    return staticmethod(construct)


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
    #: Interpolate on linear axes instead: everywhere, as ASCE 7-22 does, or between two periods.
    linear: bool | tuple[float, float] = False
    #: The source's own rule beyond the table: constant velocity up to this period, if it is later.
    tl: float | None = None
    #: "design" or "mce", where an ASCE 7 spectrum is known to be one or the other.
    level: str | None = None
    #: The vertical spectrum and the D5-95 that go with this one, where its source gives them.
    vertical: "Spectrum | None" = None
    significant_duration: float | None = None
    #: How motions scatter about it, if it is a median, and its magnitude and distance in km.
    scatter: Scatter | None = None
    earthquake: tuple[float, float] | None = None
    #: What gives it at other dampings: a code's constructor and arguments, or a table's columns.
    recipe: tuple[str, dict[str, Any]] | None = None
    columns: "tuple[Spectrum, ...]" = ()

    eurocode8 = _constructor(europe.eurocode8)
    eurocode8_2024 = _constructor(europe.eurocode8_2024)
    ntc2018 = _constructor(europe.ntc2018)
    tbdy2018 = _constructor(europe.tbdy2018)
    asce7 = _constructor(america.asce7)
    asce7_multi_period = _constructor(america.asce7_multi_period)
    rg160 = _constructor(america.rg160)
    gb50011 = _constructor(asia_pacific.gb50011)
    nzs1170 = _constructor(asia_pacific.nzs1170)
    ts1170 = _constructor(asia_pacific.ts1170)
    is1893 = _constructor(asia_pacific.is1893)
    ac156 = _constructor(equipment.ac156)
    ieee693 = _constructor(equipment.ieee693)
    scenario = _constructor(scenario.scenario)
    mixture = staticmethod(derived.mixture)
    conditioned = derived.conditioned
    at_damping = derived.at_damping

    def __post_init__(self) -> None:
        periods, sa = _checked_table(self.periods, self.sa)
        limits.positive("The largest Sa in m/s²", float(sa.max()) * to_si(self.units))
        object.__setattr__(self, "periods", periods)
        object.__setattr__(self, "sa", sa * to_si(self.units))
        object.__setattr__(self, "units", "m/s2")
        check_damping(self.damping)
        if self.recipe and self.recipe[0] not in _WITH_DAMPING:
            raise ValueError(f"No spectrum of a code is named {self.recipe[0]!r}.")
        if self.tl is not None:
            limits.positive("`tl`", self.tl)
        if self.level not in (None, *america.LEVELS):
            raise ValueError(f"Unknown `level` {self.level!r}: use design or mce.")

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
        known, sa = self.periods[self.periods > 0], self.sa[self.periods > 0]
        log_sa = np.interp(np.log(np.maximum(periods, known[0])), np.log(known), np.log(sa))
        first, last = (0, inf) if self.linear is True else self.linear or (0, 0)
        straight = (periods < known[0]) | ((first <= periods) & (periods <= last))
        return np.where(straight, np.interp(periods, self.periods, self.sa), np.exp(log_sa))

    def __repr__(self) -> str:
        return f"<Spectrum: {self.description}>"

    @property
    def covered(self) -> tuple[float, float]:
        """The periods at which the source states Sa, by its table or by a rule of its own."""
        shortest, longest = self.periods[[0, -1]].tolist()
        return (
            shortest if shortest > _ROUNDED * _RIGID_PERIOD else 0.0,
            inf if self.tl else longest,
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
            columns=tuple(column.scaled(factor) for column in self.columns),
        )

    def with_deviation(self, periods: ArrayLike, deviation: ArrayLike) -> "Spectrum":
        """This table as a median, with the standard deviation of ln Sa at some periods.

        If the deviation all but vanishes at one of them, the table is conditional on Sa there.
        """
        scatter = Scatter.lognormal(np.ravel(periods), deviation)
        return replace(self, scatter=scatter.as_conditional())

    @property
    def distribution(self) -> Scatter:
        """The `scatter`, for what cannot do without one."""
        if self.scatter is None:
            raise ValueError(
                f"The spectrum ({self.description}) has no distribution. Give a scenario without "
                "epsilon, or a table with a column for the standard deviation of ln Sa."
            )
        return self.scatter

    @property
    def conditioning_period(self) -> float | None:
        return self.scatter.conditioning_period if self.scatter else None

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values that `from_dict` turns back into the same spectrum."""
        return asdict(self, dict_factory=_plain)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Spectrum":
        try:
            values = _upgraded(values) if "formula" in values else dict(values)
            if values.get("vertical"):
                values["vertical"] = cls.from_dict(values["vertical"])
            if values.get("scatter"):
                values["scatter"] = Scatter(**values["scatter"])
            values["columns"] = tuple(map(cls.from_dict, values.get("columns", ())))
            return cls(**values)
        except (KeyError, TypeError, IndexError) as error:
            raise ValueError(f"These values are not a spectrum's: {error!r}.") from error

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        def validate(value: Any) -> "Spectrum":
            if not isinstance(value, Spectrum | dict):
                raise ValueError(f"Give a Spectrum, such as Spectrum.read(path), not {value!r}.")
            return value if isinstance(value, Spectrum) else cls.from_dict(value)

        plain = core_schema.plain_serializer_function_ser_schema(cls.to_dict)
        return core_schema.no_info_plain_validator_function(validate, serialization=plain)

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
        return _from_file(read_spectrum_table(Path(path), units, select, damping), Path(path).name)


def _from_file(table: SpectrumTable, file: str) -> Spectrum:
    stated = {name: getattr(table, name) for name in ("damping", "linear", "tl", "level")}
    stated["description"] = f"{file}, {table.name}" if table.name else file
    stated["vertical"] = table.vertical and _from_file(table.vertical, file)
    stated["columns"] = tuple(_from_file(other, file) for other in table.others)
    spectrum = Spectrum(table.periods, table.sa, "m/s2", **stated)
    if table.deviation is None:
        return spectrum
    return spectrum.with_deviation(table.periods, table.deviation)


def _plain(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in items}


def _upgraded(values: dict[str, Any]) -> dict[str, Any]:
    """Version 0.1.0 named a code's `formula` beside a table that held the formula's corners."""
    values = dict(values)
    name, *arguments = values.pop("formula") or [""]
    if name or "RG 1.60" in values["description"]:
        values["tl"] = values["periods"][-1]
    if name:
        plateau = arguments[1] if name == "newmark" else 0.1
        points = zip(values["periods"], values["sa"], strict=True)
        values["periods"], values["sa"] = np.array([p for p in points if not 0 < p[0] < plateau]).T
        values["linear"] = name == "gb50011" and (5 * arguments[0], 6.0)
    return values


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
