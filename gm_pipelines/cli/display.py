"""A suite in the terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gm_pipelines.suites.folder import Suite

_MOST_ROWS = 36
_HEADINGS = {
    "mean_error_percent": "Mean Sa\nerror (%)",
    "worst_error_percent": "Worst Sa\nerror (%)",
    "target_d5_95_s": "Target\nD5-95 (s)",
    "d5_95_s": "D5-95\n(s)",
    "arias_m_s": "Arias\n(m/s)",
    "pga_g": "PGA\n(g)",
    "correlation_with_seed": "Correlation\nwith seed",
}


def show_suite(suite: "Suite", closing: str = "", records: bool = True) -> None:
    """Print the inputs, records and rules. A suite that fails then raises its verdict."""
    from gm_pipelines.reports.suite.table import summary_rows

    for name, value in suite.inputs.items():
        print(printable(f"{name}: {value}"))
    if records:
        rows = summary_rows(suite.summary)
        shown = [name for name in _HEADINGS if name in rows[0]]
        print_table(
            ["Component", *(_HEADINGS[name] for name in shown), ""],
            (
                [
                    row["component"],
                    *(row[name] for name in shown),
                    "MISSED" * (not row["converged"]),
                ]
                for row in rows[:_MOST_ROWS]
            ),
        )
        if len(rows) > _MOST_ROWS:
            print(f"and {len(rows) - _MOST_ROWS:,} more")
    print()
    for finding in suite.findings:
        margin = f" (margin {finding.margin_text})" * (finding.passed is not None)
        print(printable(f"{finding.verdict:>11}  {finding.rule}: {finding.found}{margin}"))
        print(f"{'':13}{finding.requirement}")
    if closing:
        print(f"\n{closing}")
    if not suite.passed:
        missed = list(suite.summary.missed.items())[:5]
        causes = [printable(f"  {motion.name}: {'; '.join(why)}") for motion, why in missed]
        raise ValueError("\n".join([suite.summary.verdict, *causes]))
    print(suite.summary.verdict)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from gm_pipelines.reports.html import cell_text

    first, *others = headings
    table = Table(
        first, *(Column(name, justify="right") for name in others), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(printable(cell_text(cell)) for cell in row))
    # Wide enough that no name or number is ever cut short.
    Console(markup=False, emoji=False, highlight=False, width=250).print("", table)


def printable(text: str) -> str:
    """Control characters in a file's name must not reach the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
