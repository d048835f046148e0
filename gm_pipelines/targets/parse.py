"""A spectrum as it is typed on the command line: `ec8:ag=0.25,ground=C`, or a file's name."""

import inspect
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gm_pipelines.targets.spectrum import Spectrum

KINDS: dict[str, Callable[..., Spectrum]] = {
    "ec8": Spectrum.eurocode8,
    "ec8-2024": Spectrum.eurocode8_2024,
    "ntc": Spectrum.ntc2018,
    "tbdy": Spectrum.tbdy2018,
    "asce7": Spectrum.asce7,
    "rg160": Spectrum.rg160,
    "gb50011": Spectrum.gb50011,
    "nzs1170": Spectrum.nzs1170,
    "ts1170": Spectrum.ts1170,
    "is1893": Spectrum.is1893,
    "ac156": Spectrum.ac156,
    "ieee693": Spectrum.ieee693,
    "scenario": Spectrum.scenario,
}
_ALIASES = {"s": "soil_factor", "class": "site_class", "amax": "alpha_max", "m": "magnitude"}
_WORDS = ("ground", "site_class", "mechanism", "model", "units", "topography", "soil", "level")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# The unit that a parameter is in, which users may write after its number.
_UNIT_OF = {
    **dict.fromkeys(("sds", "sd1", "sms", "sm1", "alpha_max", "z", "ss", "s1", "sas"), "g"),
    **dict.fromkeys(("tb", "tc", "td", "tl", "tg", "tc_star", "period", "duration"), "s"),
    **dict.fromkeys(("distance", "depth"), "km"),
    "vs30": "m/s",
}
_LONGEST_TEXT = 4096
_CONDITION = re.compile(r"(?i)[,;:] ?((?:period|sa) ?=[^,;+]*(?:,\d+(?![^,;]*=))?)")
_QUANTITY = re.compile(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*(.*)")


def parse_spectrum(
    text: str, units: str | None = None, select: str | None = None, damping: float | None = None
) -> Spectrum:
    """The spectrum that `text` names. `units` and `select` apply to a file.

    Scenarios with a `weight` are joined by +, and `period` and `sa` make a spectrum conditional.
    """
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"A spectrum's name is at most {_LONGEST_TEXT:,} characters long.")
    given = ",".join(_CONDITION.findall(text)) if not _exists(text) else ""
    rest = _CONDITION.sub("", text) if given else text
    if not names_a_file(rest):
        spectrum = _typed(rest, damping)
    elif "=" in rest and not _exists(rest):
        raise ValueError(
            f"{text!r} is neither a file nor a spectrum like ec8:ag=0.25,ground=C. "
            f"The kinds are {', '.join(KINDS)}."
        )
    else:
        spectrum = Spectrum.read(rest, units, select, damping)
    if not given:
        return spectrum
    with _as_keys():
        condition: dict[str, Any] = {"units": "g"} | _settings(
            "A condition", given, spectrum.conditioned
        )
        return spectrum.conditioned(**condition)


def names_a_file(text: str) -> bool:
    return text.partition(":")[0].strip().lower() not in KINDS


def _typed(text: str, damping: float | None) -> Spectrum:
    terms, weights = [], []
    for term in re.split(r"(?i)\+\s*(?=scenario\s*:)", text):
        kind, _, settings = term.partition(":")
        make = KINDS[kind := kind.strip().lower()]
        arguments = _settings(kind, settings, make, *["weight"] * (kind == "scenario"))
        weights.append(arguments.pop("weight", None))
        if damping is not None and "damping" in inspect.signature(make).parameters:
            arguments.setdefault("damping", damping)
        with _as_keys():
            terms.append(make(**arguments))
    if damping is not None and damping != terms[0].damping:
        raise ValueError(f"`damping` is {damping:g}, but {text!r} is for {terms[0].damping:g}.")
    if len(terms) > 1 and None in weights:
        raise ValueError("Give each scenario of a mixture its weight=.")
    return Spectrum.mixture(terms, weights) if len(terms) > 1 else terms[0]


def _settings(kind: str, text: str, make: Callable[..., Spectrum], *more: str) -> dict[str, Any]:
    parameters = inspect.signature(make).parameters
    if re.search(r"=\s*\d+,\d+(?!\w*=)", text):
        raise ValueError(f"Write the numbers in {text!r} with a decimal point, not a comma.")
    arguments: dict[str, Any] = {}
    for setting in filter(str.strip, re.split("[,;]", text)):
        typed, equals, value = (part.strip() for part in setting.lower().partition("="))
        name = typed if typed in parameters else _ALIASES.get(typed, typed)
        if name not in (*parameters, *more):
            raise ValueError(f"{kind} has no {typed!r}. It takes {', '.join(parameters)}.")
        for key, parsed in _arguments(name, value if equals else "true").items():
            if key == "units" and key not in parameters:
                if parsed != "g":
                    raise ValueError(f"{name} is in g, not {value!r}.")
                continue
            if key in arguments and (key, parsed) != ("units", arguments[key]):
                raise ValueError(f"{key} is given twice in {text!r}.")
            arguments[key] = parsed
    required = [name for name, known in parameters.items() if known.default is known.empty]
    if missing := [name for name in required if name not in arguments]:
        raise ValueError(f"{kind} needs {' and '.join(f'{name}=' for name in missing)}.")
    return arguments


@contextmanager
def _as_keys() -> Iterator[None]:
    """The fields that an error names here are keys of the text, and no options of a command."""
    try:
        yield
    except ValueError as error:
        raise ValueError(str(error).replace("`", "")) from error


def _exists(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110 (Path raises on a long name)


def _arguments(name: str, value: str) -> dict[str, Any]:
    """The keywords that one `name=value` stands for."""
    if name in _WORDS:
        return {name: value if name == "units" else value.upper()}
    if name in ("vertical", "performance"):
        if value not in _FLAGS:
            raise ValueError(f"{name} is true or false, not {value!r}.")
        return {name: _FLAGS[value]}
    quantity = _QUANTITY.fullmatch(value)
    if not quantity:
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    number, unit = float(quantity[1]), quantity[2].replace("²", "2").replace("^", "")
    if name in ("ag", "pga", "sa", "s_alpha", "s_beta") and unit:
        return {name: number, "units": unit}
    if name == "damping" and unit == "%":
        return {name: number / 100}
    if unit and unit != _UNIT_OF.get(name):
        expected = f"in {_UNIT_OF[name]}" if name in _UNIT_OF else "a plain number"
        raise ValueError(f"{name} is {expected}, not {value!r}.")
    return {name: int(number) if name == "type" and number.is_integer() else number}
