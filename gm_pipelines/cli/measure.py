"""`gm-pipelines measure`"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gm_pipelines.cli.display import printable
from gm_pipelines.cli.options import Overwrite, RecordStep, RecordUnits, text


def measure(
    records: Annotated[list[Path], typer.Argument(help="Record files, or folders of them.")],
    periods: Annotated[str | None, text("SECONDS", "Also give Sa here, as 0.2,1,3.")] = None,
    damping: Annotated[float, typer.Option(help="Damping of Sa, as a fraction.")] = 0.05,
    ordinates: Annotated[str, text("NAMES", "For --periods and --spectra: sa,sv,sd.")] = "sa",
    units: RecordUnits = None,
    dt: RecordStep = None,
    out: Annotated[Path | None, text("CSV", "Write the measures here, not on the screen.")] = None,
    spectra: Annotated[Path | None, text("CSV", "Write spectra, RotD50 and RotD100 here.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Print or write the intensity measures and response spectra of any records."""
    from gm_pipelines.io.atomic import reading, staged_file
    from gm_pipelines.io.records import usable_records
    from gm_pipelines.physics.processing import without_offset
    from gm_pipelines.reports.record_tables import RecordTables

    listed = _periods(periods) if periods is not None else ()
    if out and spectra and out.resolve() == spectra.resolve():
        raise ValueError("`out` and `spectra` each need a file of their own.")
    names = ordinates.lower().replace(",", " ").split()
    tables = RecordTables(listed, damping, names, with_spectra=bool(spectra))
    rows, sources = tables.rows, set[str]()
    with reading(sources), ExitStack() as stack:
        staged = {p: stack.enter_context(staged_file(p, overwrite)) for p in (out, spectra) if p}
        for record in map(without_offset, usable_records(records, units, dt, _note_skipped)):
            tables.add(record)
            sources.add(record.metadata["source"])
        if not rows:
            raise ValueError(f"{', '.join(map(str, records))} holds no acceleration record.")
        tables.write(out and staged[out], spectra and staged[spectra])
    typer.echo(f"Measured {len(rows):,} records: {out}" if out else _aligned(rows))


def _periods(typed: str) -> list[float]:
    try:
        periods = [float(word) for word in typed.replace(",", " ").split()]
    except ValueError:
        periods = []
    # 0,2 is more likely 0.2 than PGA and 2 s, and PGA is always given.
    if not periods or not all(period > 0 for period in periods):
        raise ValueError(f"`periods` takes seconds above zero, such as 0.2,1,3, not {typed!r}.")
    return periods


def _note_skipped(message: str) -> None:
    typer.echo(f"Skipped {message}", err=True)


def _aligned(rows: Sequence[Mapping[str, str | float | None]]) -> str:
    table = [list(rows[0])]
    for name, *values in (row.values() for row in rows):
        table.append(
            [printable(str(name)), *("-" if value is None else f"{value:.4g}" for value in values)]
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    )
