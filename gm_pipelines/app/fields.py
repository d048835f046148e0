"""Fields made from the library's declarations, and its errors put in their labels."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from html import escape
from typing import Any, get_args, get_origin

import gradio as gr

from gm_pipelines.targets.options import About

Choices = Sequence[str | tuple[str, str]]
Values = dict[str, Any]

#: For events that show no spinner, and are no part of an API.
QUIET: Values = {"show_progress": "hidden", "api_visibility": "private"}

_LONGEST_TEXT = 200
_FIELD = re.compile(r"`([\w.-]+)`")


class Form:
    """Components by name. What is left empty is left out, so the library's default holds."""

    def __init__(self) -> None:
        self.components: dict[str, Any] = {}
        self.labels: dict[str, str] = {}
        self._parsers: dict[str, Callable[[str], Any]] = {}

    def add(self, name: str, component: Any, label: str = "") -> Any:
        component.elem_id = _element(name)
        self.components[name], self.labels[name] = component, label or component.label
        return component

    def field(
        self,
        name: str,
        about: About,
        kind: Any = float,
        start: Any = None,
        choices: Choices = (),
        empty: str = "automatic",
    ) -> Any:
        """A box for a value of the type `kind`. `empty` says what leaving it out means."""
        parts = (kind, *get_args(kind))
        choices = choices or [w for part in parts for w in get_args(part) if isinstance(w, str)]
        if kind is not bool:
            is_list = any(get_origin(part) is tuple for part in parts)
            self._parsers[name] = _numbers if is_list else str if str in parts else _number
        label = f"{about.label} ({about.unit})" if about.unit else about.label
        shown: Values = {"label": label, "info": about.help or None, "min_width": 170}
        component: Any
        if kind is bool:
            component = gr.Checkbox(bool(start), **shown)
        elif choices:
            listed = [*([(empty, "")] if empty else []), *choices]
            component = gr.Dropdown(listed, value=start or "", filterable=False, **shown)
        else:
            # A box for numbers would round a long seed, and drop a decimal comma in silence.
            shown |= {"placeholder": empty, "max_lines": 1, "max_length": _LONGEST_TEXT}
            component = gr.Textbox(as_text(start), **shown)
        return self.add(name, component, about.label)

    def declared(self, name: str, owner: type, help: str | None = None, **how: Any) -> Any:
        kind, about = get_args(owner.__annotations__[name])
        return self.field(name, about if help is None else replace(about, help=help), kind, **how)

    def files(self, name: str, label: str, several: bool = False) -> Any:
        count: Any = "multiple" if several else "single"
        return self.add(name, gr.File(label=label, file_count=count, height=130 if several else 84))

    def values(self, entered: Mapping[Any, Any]) -> Values:
        """What was entered, with text as the numbers that it stands for."""
        values = {}
        for name, component in self.components.items():
            value = entered.get(component)
            if name in self._parsers and value:
                value = self._parsers[name](value.strip())
            if value is not False and value not in (None, "", []):
                values[name] = value
        return values

    def explain(self, message: str, passed: bool | None = False) -> str:
        """An error as HTML, with labels for the `fields` that it names, and those marked."""
        named = named_in(message) & set(self.labels)
        text = _FIELD.sub(lambda field: f"“{self.labels.get(field[1], field[1])}”", message)
        marks = "".join(
            f"#{_element(name)} {{ box-shadow: var(--mistake) !important; }}" for name in named
        )
        return f"{notice(text, passed)}<style>{marks}</style>"


def named_in(message: str) -> set[str]:
    return set(_FIELD.findall(message))


def notice(text: str, passed: bool | None = None) -> str:
    tone = {True: "good", False: "bad", None: "neutral"}[passed]
    first, _, rest = escape(text).partition("\n")
    content = f"{first}<small>{rest}</small>"
    return f'<div class="sheet"><p class="notice {tone}" role="status">{content}</p></div>'


def as_text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return " ".join(map(as_text, value))
    return "" if value is None else str(value).removesuffix(".0")


def _number(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _numbers(text: str) -> Any:
    """A comma with no space after it may be a decimal one, so it parts nothing."""
    return text and tuple(map(_number, re.split(r"[,;]?\s+|;", text)))


def _element(name: str) -> str:
    return f"field-{name.replace('.', '-')}"
