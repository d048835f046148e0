"""A Hub model card, made from the record of a training run."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2

from gm_pipelines.reports.html import cell_text

_HEADING = re.compile(r"^#{1,2} +(.*)\n", re.MULTILINE)
_MARKUP = re.compile(r"[\\`*\[\]<>|]")


def render_card(
    pipeline_class: str,
    run: Mapping[str, Any] | None,
    repo_id: str,
    license: str | None = None,
    credits: str | None = None,
    figures: Mapping[str, Any] | None = None,
) -> str:
    """The card as Markdown. `run` is a checkpoint's training.json.

    `license` is a Hub identifier such as "cc-by-4.0". `credits` is Markdown, and replaces those
    of the dataset's card. `figures` is the figures.json of `evaluate`, or any table of numbers.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=_plain_text, quoted=json.dumps, leaves=_leaves)
    return environment.get_template("model_card.md.jinja").render(
        pipeline_class=pipeline_class,
        run=run,
        repo_id=repo_id,
        license=license,
        credits=credits or (run and run["data"].get("credits")),
        figures=_numbers(figures or {}),
        split=dict(_leaves(figures or {})).get("source.split"),
    )


def credits_in(card: str) -> str | None:
    """The sections of a model's or dataset's card whose headings speak of credits or terms."""
    parts = _HEADING.split(card)
    sections = zip(parts[1::2], parts[2::2], strict=True)
    wanted = re.compile("credit|terms|licen[cs]e", re.IGNORECASE)
    return "\n\n".join(text.strip() for heading, text in sections if wanted.search(heading)) or None


def _numbers(figures: Mapping[str, Any]) -> dict[str, str]:
    """An evaluation's headline, or else every number. Text is left out: it could be a path."""
    leaves = dict(_leaves(figures))
    headline = {
        found[1]: value
        for name, value in leaves.items()
        if (found := re.fullmatch(r"headline\.(.*)\.value", name))
    }
    shown = (headline or leaves).items()
    return {name: cell_text(value) for name, value in shown if isinstance(value, int | float)}


def _leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _plain_text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
