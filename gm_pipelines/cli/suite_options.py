"""The options that generate, match and check share."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from gm_pipelines.targets.spectrum import Spectrum

SpectrumText = Annotated[
    str | None,
    Option(
        "--spectrum",
        metavar="TARGET",
        help="A file, or ec8:ag=0.25,ground=C, asce7:sds=1,sd1=0.6,tl=8 (sms=, sm1= for MCE_R), "
        "rg160:pga=0.3, gb50011:alpha_max=0.16,tg=0.4, nzs1170:z=0.4,class=C or "
        "scenario:magnitude=7,distance=20,vs30=400. Accelerations are in g.",
    ),
]
SpectrumUnits = Annotated[
    str | None, Option(metavar="UNIT", help="g, m/s2 or cm/s2, if a spectrum's file states none.")
]
Select = Annotated[
    str | None, Option(metavar="NAME", help="Which spectrum, if its file holds several.")
]
Damping = Annotated[
    float | None,
    Option(metavar="RATIO", help="The damping of a spectrum's file, such as 0.02, if not stated."),
]
Scale = Annotated[float, Option(metavar="FACTOR", help="Multiply every spectrum by this.")]
Vertical = Annotated[
    str | None,
    Option(
        metavar="TARGET",
        help="The vertical spectrum, or its ratio to the horizontal, such as 2/3. "
        "Eurocode 8 and RG 1.60 have their own.",
    ),
]
VerticalSelect = Annotated[
    str | None, Option(metavar="NAME", help="Which vertical spectrum, if its file holds several.")
]
Periods = Annotated[
    tuple[float, float] | None,
    Option(
        metavar="SHORTEST LONGEST",
        help="The band in s: 0.05 4 by default. With a code, it widens the code's own.",
    ),
]
CodeName = Annotated[
    str | None, Option("--code", metavar="CODE", help="The rules to pass: ec8, asce7 or srp371.")
]
StructurePeriods = Annotated[
    list[float] | None,
    Option(
        "--t1",
        "--structure-period",
        metavar="SECONDS",
        help="The structure's first-mode period, for ec8 and asce7. Repeat it for each direction.",
    ),
]
Level = Annotated[
    str | None,
    Option(metavar="design|mce", help="For asce7: which spectrum a table is, design or MCE_R."),
]
RecordUnits = Annotated[
    str | None, Option(metavar="UNIT", help="g, m/s2 or cm/s2, for records that state none.")
]
RecordStep = Annotated[
    float | None, Option(metavar="SECONDS", help="The time step, for records that state none.")
]
Formats = Annotated[
    list[str] | None,
    Option(
        "--format",
        metavar="NAME",
        help="Beside AT2, write opensees, sap2000, etabs, abaqus, deepsoil, csv or mseed. "
        "Repeat it for several.",
    ),
]
ExportUnits = Annotated[
    str, Option(metavar="UNIT", help="For --format: g, m/s2, cm/s2, mm/s2, in/s2 or ft/s2.")
]
MatchingSteps = Annotated[
    int | None, Option(metavar="N", help="Stop the matcher after this many steps.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]


@contextmanager
def options_renamed(**names: str) -> Iterator[None]:
    """The readers' messages ask for --units, --dt or --select; a second file has its own."""
    try:
        yield
    except ValueError as error:
        message = str(error)
        for usual, own in names.items():
            message = message.replace(f"--{usual} ", f"{own} ").replace(f"`{usual}`", own)
        raise ValueError(message) from error


def read_target(
    text: str, units: str | None, select: str | None, scale: float, damping: float | None
) -> "Spectrum":
    from gm_pipelines.targets.parse import parse_spectrum

    with options_renamed(units="--spectrum-units"):
        return parse_spectrum(text, units, select, damping).scaled(scale)


def read_vertical(
    text: str | None,
    horizontal: "Spectrum | None",
    units: str | None,
    select: str | None,
    scale: float,
    damping: float | None,
) -> "Spectrum | None":
    if text is None:
        return None
    try:
        ratio = float(Fraction(text))
    except (ValueError, ArithmeticError):
        with options_renamed(select="--vertical-select"):
            spectrum = read_target(text, units, select, scale, damping)
        return spectrum.vertical or spectrum
    if horizontal is None:
        raise ValueError("--vertical as a ratio needs --spectrum.")
    return horizontal.scaled(ratio)
