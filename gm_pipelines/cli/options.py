"""The options that the commands on suites share: a request's fields, its spectra, and exports."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from gm_pipelines.suites.selection.criteria import Criteria
from gm_pipelines.targets.options import Options
from gm_pipelines.targets.typed import Spectra

# Shorter names than a field's own, which works too.
SHORT_FLAGS = {
    "vertical_spectrum": ["--vertical"],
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
        "Beside AT2, write opensees, sap2000, etabs, abaqus, deepsoil, csv or mseed; or "
        "velocity, displacement, vt2 or dt2. Repeat it for several.",
        "--format",
    ),
]
ExportUnits = Annotated[str, text("UNIT", "For --format: g, m/s2, cm/s2, mm/s2, in/s2 or ft/s2.")]
Device = Annotated[
    str | None, text("NAME", "cpu or cuda. By default a GPU, if there is one and the job is large.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]


def with_request(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command options for these fields of a request, and for `Spectra`.

    Its first two parameters get the spectra, and the fields that the user gave.
    """
    of_spectra = Spectra.__annotations__
    shared = {name: _option(name) for name in (*of_spectra, *names)}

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
    kind, about = get_args(
        (Options.__annotations__ | Spectra.__annotations__ | Criteria.__annotations__)[name]
    )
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
        metavar = "TARGET" if name.endswith("spectrum") else "NAME"
    elif kind == tuple[float, float] | None:
        metavar = "MAGNITUDE KM" if name == "earthquake" else "LEAST MOST"
    return Annotated[kind | None, text(metavar, about.help, *flags)], None
