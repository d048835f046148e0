"""One self-contained HTML page that prints well. Every string in it stays text."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from gm_pipelines import __version__
from gm_pipelines.reports.chart import Chart, to_svg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Figures and punctuation, with at most one short unit or a "to" among them.
_NUMERIC = re.compile(r"[-+−–\d][^a-z]*(?:[a-z/]{1,4}[^a-z]*)?", re.IGNORECASE)


class Verdict(NamedTuple):
    """Text marked as good, bad or, with None, neither. It is a table cell or a block."""

    text: str
    passed: bool | None = None


class Table(NamedTuple):
    """Floats are shown to three figures, and None as a dash. Columns of numbers align right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    #: Whether its cells leave room to write by hand.
    to_fill: bool = False


class Facts(NamedTuple):
    """Names and their values, in two columns."""

    values: Mapping[str, object]


class Code(NamedTuple):
    """A command, or other text whose spacing matters."""

    text: str


class Picture(NamedTuple):
    """An image that is embedded in the page."""

    content: bytes
    caption: str = ""
    media_type: str = "image/png"

    @classmethod
    def of(cls, figure: "Figure", caption: str = "", dpi: int = 130) -> "Picture":
        buffer = BytesIO()
        figure.savefig(buffer, format="png", dpi=dpi)
        return cls(buffer.getvalue(), caption)

    @classmethod
    def of_charts(cls, rows: Iterable[Iterable[Chart]], height: int, caption: str) -> "Picture":
        return cls(to_svg([list(row) for row in rows], height), caption, "image/svg+xml")

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.content).decode()}"


#: A plain string is a paragraph.
Block = str | Verdict | Table | Facts | Code | Picture


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__, text=cell_text, numeric_columns=numeric_columns
    )
    return environment.get_template("page.html")


def render_page(title: str, sections: Mapping[str, Iterable[Block]], subtitle: str = "") -> str:
    """The page, to be saved as UTF-8. `sections` maps each heading, or "", to any blocks."""
    filled = {heading: found for heading, blocks in sections.items() if (found := list(blocks))}
    return _template().render(title=title, subtitle=subtitle, sections=filled, version=__version__)


def cell_text(value: object) -> str:
    if value is None:
        return "–"
    if isinstance(value, Verdict):
        return value.text
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return str(value)


def numeric_columns(table: Table) -> list[bool]:
    """Whether each column holds only numbers, formatted or not."""
    columns = zip(*table.rows, strict=True)
    numeric = [all(_NUMERIC.fullmatch(cell_text(cell)) for cell in column) for column in columns]
    return numeric or [False] * len(table.columns)
