"""A request's spectra as a user types them, on the command line or in the app."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any

from gm_pipelines.targets.options import About

if TYPE_CHECKING:
    from gm_pipelines.targets.spectrum import Spectrum

_SPECTRUM = (
    "A file, or ec8:ag=0.25,ground=C, asce7:sds=1,sd1=0.6,tl=8 (sms=, sm1= for MCE_R), "
    "rg160:pga=0.3, gb50011:alpha_max=0.16,tg=0.4, nzs1170:z=0.4,class=C or "
    "scenario:magnitude=7,distance=20,vs30=400 (add period=1,sa=0.8 to make it conditional). "
    "Also ec8-2024, ntc, tbdy, ts1170, is1893, ac156 and ieee693. Accelerations are in g."
)
_VERTICAL = (
    "The vertical spectrum, or its ratio to the horizontal, such as 2/3. "
    "By default the code's own, where it has one."
)
_UNITS = "g, m/s2 or cm/s2, if a spectrum's file states none."
Text = str | None


@dataclass
class Spectra:
    spectrum: Annotated[Text, About("Target spectrum", _SPECTRUM)] = None
    second_spectrum: Annotated[Text, About("Second spectrum", "The second horizontal's.")] = None
    vertical_spectrum: Annotated[Text, About("Vertical spectrum", _VERTICAL)] = None
    spectrum_units: Annotated[Text, About("Unit of the table", _UNITS)] = None
    select: Annotated[
        Text, About("Name in the file", "Which spectrum, if its file has several.")
    ] = None
    vertical_select: Annotated[
        Text, About("Name of the vertical", "Which, if its file has several.")
    ] = None
    damping: Annotated[
        float | None, About("Damping ratio", "That of a spectrum's file, such as 0.02.")
    ] = None
    scale: Annotated[float | None, About("Scale", "Multiply every spectrum by this.")] = None

    def read(
        self, required: bool = True, given: tuple[float, float] | None = None
    ) -> dict[str, Any]:
        """The request's fields. The spectrum is conditioned on any `given` period and Sa in g."""
        if self.spectrum is None and required:
            raise ValueError("Give `spectrum`, such as ec8:ag=0.25,ground=C or a file's name.")
        self._refuse_unused()
        first, second = (self._parse(t, self.select) for t in (self.spectrum, self.second_spectrum))
        if first and given:
            first = first.conditioned(*given, "g")
        return {
            "spectrum": first,
            "second_spectrum": second,
            "vertical_spectrum": self._vertical(first),
        }

    def _refuse_unused(self) -> None:
        from gm_pipelines.targets.parse import names_a_file

        def has_file(*texts: Text) -> bool:
            return any(map(names_a_file, filter(None, texts)))

        horizontals = self.spectrum, self.second_spectrum
        vertical = None if self._ratio is not None else self.vertical_spectrum
        if self.spectrum_units and not has_file(*horizontals, vertical):
            raise ValueError(
                "`spectrum_units` is for a spectrum's file, and not for the output. Write a code's "
                "unit after its number, as in ag=2.45m/s2."
            )
        for name, used, what in (
            ("select", has_file(*horizontals), "a `spectrum` that is a file"),
            ("vertical_select", has_file(vertical), "a `vertical_spectrum` that is a file"),
            ("damping", any((*horizontals, vertical)), "the `spectrum` that it describes"),
            ("scale", self.spectrum, "the `spectrum` that it multiplies"),
        ):
            if getattr(self, name) is not None and not used:
                raise ValueError(f"`{name}` needs {what}.")

    @property
    def _ratio(self) -> float | None:
        """Of the vertical to the horizontal, if that is how it was typed."""
        try:
            return float(Fraction(self.vertical_spectrum or ""))
        except (ValueError, ArithmeticError):
            return None

    def _parse(self, typed: str | None, select: str | None) -> "Spectrum | None":
        from gm_pipelines.targets.parse import parse_spectrum

        if typed is None:
            return None
        with renamed(units="spectrum_units"):
            spectrum = parse_spectrum(typed, self.spectrum_units, select, self.damping)
        return spectrum if self.scale is None else spectrum.scaled(self.scale)

    def _vertical(self, horizontal: "Spectrum | None") -> "Spectrum | None":
        if (ratio := self._ratio) is None:
            with renamed(select="vertical_select"):
                spectrum = self._parse(self.vertical_spectrum, self.vertical_select)
            return spectrum and (spectrum.vertical or spectrum)
        if horizontal is None:
            raise ValueError("`vertical_spectrum` as a ratio needs `spectrum`.")
        return horizontal.scaled(ratio)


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
