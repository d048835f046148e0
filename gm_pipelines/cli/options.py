"""The options that the commands on suites share: a request's fields, its spectra, and exports."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from typer import Option

from gm_pipelines.targets.options import Options

if TYPE_CHECKING:
    from gm_pipelines.targets.spectrum import Spectrum

# Shorter names than a field's own, which works too.
SHORT_FLAGS = {
    "significant_duration": ["--duration"],
    "period_range": ["--periods"],
    "num_records": ["-n"],
    "structure_periods": ["--t1", "--structure-period"],
    "arias_intensity": ["--arias"],
    "num_inference_steps": ["--steps"],
}


def text(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help)


RecordUnits = Annotated[str | None, text("UNIT", "g, m/s2 or cm/s2, for records that state none.")]
RecordStep = Annotated[float | None, text("SECONDS", "The time step, for records that state none.")]
Formats = Annotated[
    list[str] | None,
    text(
        "NAME",
        "Beside AT2, write opensees, sap2000, etabs, abaqus, deepsoil, csv or mseed. "
        "Repeat it for several.",
        "--format",
    ),
]
ExportUnits = Annotated[str, text("UNIT", "For --format: g, m/s2, cm/s2, mm/s2, in/s2 or ft/s2.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]


@dataclass
class Spectra:
    """The spectra as they are typed."""

    spectrum: Annotated[
        str | None,
        text(
            "TARGET",
            "A file, or ec8:ag=0.25,ground=C, asce7:sds=1,sd1=0.6,tl=8 (sms=, sm1= for MCE_R), "
            "rg160:pga=0.3, gb50011:alpha_max=0.16,tg=0.4, nzs1170:z=0.4,class=C or "
            "scenario:magnitude=7,distance=20,vs30=400. Accelerations are in g.",
        ),
    ] = None
    second_spectrum: Annotated[str | None, text("TARGET", "The second horizontal's own.")] = None
    vertical_spectrum: Annotated[
        str | None,
        text(
            "TARGET",
            "The vertical spectrum, or its ratio to the horizontal, such as 2/3. "
            "Eurocode 8 and RG 1.60 have their own.",
            "--vertical",
        ),
    ] = None
    spectrum_units: Annotated[
        str | None, text("UNIT", "g, m/s2 or cm/s2, if a spectrum's file states none.")
    ] = None
    select: Annotated[str | None, text("NAME", "Which spectrum, if its file has several.")] = None
    vertical_select: Annotated[str | None, text("NAME", "The same, for the vertical.")] = None
    damping: Annotated[
        float | None, text("RATIO", "The damping of a spectrum's file, such as 0.02.")
    ] = None
    scale: Annotated[float, text("FACTOR", "Multiply every spectrum by this.")] = 1.0

    def read(self, required: bool = True) -> dict[str, Any]:
        """The request's fields."""
        if self.spectrum is None and (required or self.scale != 1):
            raise ValueError("Give --spectrum, such as ec8:ag=0.25,ground=C or a file's name.")
        first, second = (self._parse(t, self.select) for t in (self.spectrum, self.second_spectrum))
        return {
            "spectrum": first,
            "second_spectrum": second,
            "vertical_spectrum": self._vertical(first),
        }

    def _parse(self, typed: str | None, select: str | None) -> "Spectrum | None":
        from gm_pipelines.targets.parse import parse_spectrum

        if typed is None:
            return None
        with renamed(units="spectrum_units"):
            return parse_spectrum(typed, self.spectrum_units, select, self.damping).scaled(
                self.scale
            )

    def _vertical(self, horizontal: "Spectrum | None") -> "Spectrum | None":
        try:
            ratio = float(Fraction(self.vertical_spectrum or ""))
        except (ValueError, ArithmeticError):
            with renamed(select="vertical_select"):
                spectrum = self._parse(self.vertical_spectrum, self.vertical_select)
            return spectrum and (spectrum.vertical or spectrum)
        if horizontal is None:
            raise ValueError("--vertical as a ratio needs --spectrum.")
        return horizontal.scaled(ratio)


def with_request(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command options for these fields of a request, and for `Spectra`.

    Its first two parameters get the spectra, and the fields that the user gave.
    """
    of_spectra = {field.name: (field.type, field.default) for field in fields(Spectra)}
    shared = of_spectra | {name: _option(name) for name in names}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**values: Any) -> None:
            spectra = Spectra(**{name: values.pop(name) for name in of_spectra})
            given = {name: values.pop(name) for name in names}
            command(
                spectra,
                {n: v for n, v in given.items() if v not in (None, []) and v is not False},
                **values,
            )

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = [p.replace(kind=keyword) for p in inspect.signature(command).parameters.values()][2:]
        added = [
            inspect.Parameter(n, keyword, default=d, annotation=a) for n, (a, d) in shared.items()
        ]
        run.__signature__ = inspect.Signature([*added, *own])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*added, *own)}
        return run

    return decorate


def _option(name: str) -> tuple[Any, Any]:
    """The annotation and default that make typer offer a field."""
    kind, about = get_args(Options.__annotations__[name])
    flags = [*SHORT_FLAGS.get(name, ()), f"--{name.replace('_', '-')}"]
    if kind is bool:
        return Annotated[bool, Option(*flags, help=about.help)], False
    metavar = {"s": "SECONDS", "": "N"}.get(about.unit, about.unit.upper())
    if words := [
        w for part in (kind, *get_args(kind)) for w in get_args(part) if isinstance(w, str)
    ]:
        kind, metavar = str, "|".join(["each"] * (name == "match") + words)
    elif get_origin(kind) is tuple:
        kind = list[float]
    elif kind == str | None:
        metavar = "NAME"
    elif kind == tuple[float, float] | None:
        metavar = "SHORTEST LONGEST"
    return Annotated[kind | None, text(metavar, about.help, *flags)], None


@contextmanager
def renamed(**names: str) -> Iterator[None]:
    """The readers' messages ask for `units`, `dt` or `select`; a second file has its own."""
    try:
        yield
    except ValueError as error:
        message = str(error)
        for usual, own in names.items():
            message = message.replace(f"`{usual}`", f"`{own}`")
        raise ValueError(message) from error
