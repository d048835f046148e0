"""The fields that choose a target spectrum, and the text and files that they stand for."""

import inspect
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import gradio as gr

from gm_pipelines.app.fields import QUIET, Form, Values, as_text
from gm_pipelines.app.runs import INPUTS, Run
from gm_pipelines.targets.options import About
from gm_pipelines.targets.parse import KINDS, names_a_file
from gm_pipelines.targets.typed import Spectra

FILE, PASTED, MANIFEST, TYPED = "file", "pasted", "manifest", "typed"
UNITS = ("g", "m/s2", "cm/s2")

# Each kind's name, and an example that fills its main fields. Its other parameters are rare.
EXAMPLES = {
    "ec8": ("Eurocode 8 (2004)", "ag=0.25 ground=C type=1"),
    "ec8-2024": ("Eurocode 8 (2024)", "s_alpha=0.5 s_beta=0.15 ground=C units=g"),
    "asce7": ("ASCE 7, two-period", "sds=1 sd1=0.6 tl=8"),
    "ntc": ("NTC 2018 (Italy)", "ag=0.25 f0=2.4 tc_star=0.35 ground=C"),
    "tbdy": ("TBDY 2018 (Türkiye)", "ss=1.2 s1=0.35 site_class=ZC"),
    "gb50011": ("GB 50011 (China)", "alpha_max=0.16 tg=0.4"),
    "is1893": ("IS 1893 (India)", "z=0.24 soil=II"),
    "nzs1170": ("NZS 1170.5 (New Zealand)", "z=0.4 site_class=C r=1"),
    "ts1170": ("TS 1170.5 (New Zealand)", "pga=0.6 sas=1.4 tc=0.6 td=3"),
    "rg160": ("RG 1.60 (nuclear)", "pga=0.3"),
    "ac156": ("AC156 (shake table)", "sds=1 height=1"),
    "ieee693": ("IEEE 693 (substations)", "level=high"),
    "scenario": ("An earthquake scenario", "magnitude=7 distance=20 vs30=400 period= sa="),
}
_LABELS = {
    **{key: (key.upper(), "g") for key in ("sds", "sd1", "sms", "sm1", "ss", "s1", "pga", "z")},
    **{key: (key.upper(), "s") for key in ("tb", "tc", "td", "tl")},
    "ag": ("ag", "g"),
    "alpha_max": ("αmax", "g"),
    "s_alpha": ("Sα on rock", ""),
    "s_beta": ("Sβ on rock", ""),
    "sas": ("Sa,s", "g"),
    "tg": ("Tg", "s"),
    "tc_star": ("TC*", "s"),
    "ground": ("Ground type", ""),
    "units": ("Unit", ""),
    "damping": ("Damping", "ratio"),
    "distance": ("Distance", "km"),
    "depth": ("Depth", "km"),
    "duration": ("Median D5-95", "s"),
    "vs30": ("Vs30", "m/s"),
    "period": ("Conditioned at", "s"),
    "sa": ("on Sa", "g"),
}
_CONDITION = ("period", "sa")
_OTHER_TABLE = "a vertical's or a second table"
_OTHER_SPECTRA = {"vertical_spectrum": "Vertical table", "second_spectrum": "Second table"}


class TargetFields:
    def __init__(self, form: Form) -> None:
        self.form = form
        kinds = [(EXAMPLES[kind][0], kind) for kind in EXAMPLES] + [
            ("A table in a file", FILE),
            ("A pasted table", PASTED),
            ("An earlier suite's manifest", MANIFEST),
            ("Typed, as on the command line", TYPED),
        ]
        self.kind = form.field("spectrum", About("Target spectrum", ""), str, "ec8", kinds, "")
        groups = [({kind}, self._parameters(kind)) for kind in EXAMPLES]
        with gr.Column(visible=False) as group:
            form.files(FILE, "Periods and Sa: CSV, text or a workbook")
        groups.append(({FILE}, group))
        with gr.Column(visible=False) as group:
            example = "Period (s)\tSa (g)\n0\t0.3\n0.15\t0.75\n0.5\t0.75\n2\t0.19\n4\t0.047"
            form.add(PASTED, gr.Textbox(example, label="Periods and Sa", lines=6, max_lines=6))
        groups.append(({PASTED}, group))
        with gr.Column(visible=False) as group:
            with gr.Row(elem_classes="narrow"):
                form.declared("spectrum_units", Spectra, "", choices=UNITS, empty="as stated")
                form.declared("select", Spectra, "", empty="the only one")
                form.declared("damping", Spectra, "", empty="as stated")
            with gr.Accordion("More of this spectrum", open=False), gr.Row():
                for key in _CONDITION:
                    label, unit = _LABELS[key]
                    form.field(f"table.{key}", About(label, "", unit), empty="none")
        groups.append(({FILE, PASTED, _OTHER_TABLE}, group))
        with gr.Column(visible=False) as group:
            self.manifest = form.files(MANIFEST, "The suite's manifest.json")
        groups.append(({MANIFEST}, group))
        with gr.Column(visible=False) as group:
            form.field(TYPED, About("Typed spectrum", ""), str, "ec8:ag=0.25,ground=C", empty="")
        groups.append(({TYPED}, group))
        self._groups = groups

    def _parameters(self, kind: str) -> Any:
        main = dict(setting.split("=") for setting in EXAMPLES[kind][1].split())
        parameters = inspect.signature(KINDS[kind]).parameters
        # The labels state the units, and a vertical is asked for with `components`.
        rare = [key for key in parameters if key not in (*main, "units", "vertical")]

        def field(key: str, start: str | None, default: Any) -> None:
            label, unit = _LABELS.get(key, (key.replace("_", " ").capitalize(), ""))
            of = bool if default is False else str
            choices = UNITS if key == "units" else ()
            empty = "" if start else as_text(default) or "optional"
            self.form.field(f"{kind}.{key}", About(label, "", unit), of, start, choices, empty)

        with gr.Column(visible=kind == "ec8") as group:
            with gr.Row(elem_classes="narrow"):
                for key, start in main.items():
                    field(key, start, None)
            if rare:
                with (
                    gr.Accordion("More of this spectrum", open=False),
                    gr.Row(elem_classes="narrow"),
                ):
                    for key in rare:
                        field(key, None, parameters[key].default)
        return group

    def add_rare_fields(self) -> None:
        with gr.Row():
            self.form.declared("scale", Spectra, empty="1")
            self.form.declared("vertical_select", Spectra, empty="the only one")
        tables = []
        for name, label in _OTHER_SPECTRA.items():
            with gr.Row():
                self.form.declared(name, Spectra, empty="none")
                tables.append(self.form.files(f"{name}.file", label))

        def arrange(kind: str, *files: str | None) -> list[Any]:
            chosen = {kind, _OTHER_TABLE if any(files) else kind}
            return [gr.update(visible=bool(chosen & kinds)) for kinds, _ in self._groups]

        boxes = [self.kind, *tables]
        groups = [group for _, group in self._groups]
        gr.on([box.change for box in boxes], arrange, boxes, groups, queue=False, **QUIET)


def typed_spectra(values: Values, run: Run) -> Values:
    """The fields of `Spectra`, with any files in the run's folder and named from there."""
    kind, typed = values["spectrum"], {}
    if kind == PASTED:
        typed["spectrum"] = run.write(f"{INPUTS}/pasted.txt", values.get(PASTED, ""))
    elif kind == FILE:
        typed["spectrum"] = uploaded(values, FILE, run)
    elif kind == TYPED:
        typed["spectrum"] = _no_file(TYPED, values.get(TYPED, ""))
    else:
        typed["spectrum"] = f"{kind}:{','.join(_settings(values, kind))}"
    if kind in (FILE, PASTED):
        typed["spectrum"] = ",".join([typed["spectrum"], *_settings(values, "table")])
    for name in _OTHER_SPECTRA:
        if name in values and f"{name}.file" in values:
            raise ValueError(f"Give `{name}` or `{name}.file`, not both.")
        if name in values:
            typed[name] = _no_file(name, values[name])
        elif f"{name}.file" in values:
            typed[name] = uploaded(values, f"{name}.file", run)
    tables = {name for name, text in typed.items() if text.startswith(INPUTS)}
    names = ["scale", *(["spectrum_units", "damping"] if tables else [])]
    names += ["select"] if tables - {"vertical_spectrum"} else []
    names += ["vertical_select"] if "vertical_spectrum" in tables else []
    for name in ("scale", "damping"):
        if name in names and isinstance(values.get(name), str):
            raise ValueError(f"`{name}` must be a number, not {values[name]!r}.")
    return typed | {name: values[name] for name in names if name in values}


def read_spectra(typed: Values, run: Run) -> Values:
    """The request's spectra. An error in a code's parameter names that parameter's field."""
    located: Values = {
        name: str(run.folder / text) if str(text).startswith(f"{INPUTS}/") else text
        for name, text in typed.items()
    }
    try:
        return Spectra(**located).read()
    except ValueError as error:
        raise ValueError(_naming_parameters(typed["spectrum"], str(error))) from error


def uploaded(values: Values, name: str, run: Run) -> str:
    if name not in values:
        raise ValueError(f"Upload a file in `{name}`.")
    return run.keep([values[name]], INPUTS)[0]


def _settings(values: Values, kind: str) -> Iterator[str]:
    for name, value in values.items():
        if name.startswith(f"{kind}."):
            if re.search("[,;=]", text := as_text(value)):
                raise ValueError(f"`{name}` takes one value, with a decimal point, not {text!r}.")
            yield f"{name.partition('.')[2]}={text}"


def _no_file(name: str, value: Any) -> str:
    """Typed text may be a code's spectrum or a ratio. It never opens a file on this computer."""
    text = as_text(value)
    try:
        if names_a_file(text) and (name != "vertical_spectrum" or not Fraction(text)):
            raise ValueError
    except (ValueError, ArithmeticError):
        raise ValueError(f"`{name}` takes a spectrum such as ec8:ag=0.25,ground=C.") from None
    return text


def _naming_parameters(spectrum: str, message: str) -> str:
    kind = spectrum.partition(":")[0]
    if kind not in KINDS:
        return message
    keys = "|".join([*inspect.signature(KINDS[kind]).parameters, *_CONDITION])
    leading = rf"(?i)(?:^|(?<=needs )|(?<=and ))`?({keys})\b[`=]?"
    named = re.sub(leading, lambda key: f"`{kind}.{key[1].lower()}`", message)
    return named if "`" in named else f"`spectrum`: {message}"
