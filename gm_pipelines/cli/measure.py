"""`gm-pipelines measure`"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gm_pipelines.cli.display import printable

if TYPE_CHECKING:
    from gm_pipelines.physics.record import Record


def measure(
    records: Annotated[list[Path], typer.Argument(help="Record files, or folders of them.")],
    periods: Annotated[
        str | None, typer.Option(help="Also give Sa at these periods in s, as 0.2,1,3.")
    ] = None,
    damping: Annotated[float, typer.Option(help="Damping of Sa, as a fraction.")] = 0.05,
    units: Annotated[
        str | None, typer.Option(help="g, m/s2 or cm/s2, for files that state no unit.")
    ] = None,
    dt: Annotated[
        float | None, typer.Option(help="The time step in s, for files that state none.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the measures to this CSV file, not the screen.")
    ] = None,
    spectra: Annotated[
        Path | None,
        typer.Option(help="Write spectra from 0 to 10 s, with RotD50 and RotD100, to this CSV."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those files.")] = False,
) -> None:
    """Print or write the intensity measures and response spectra of any records."""
    from gm_pipelines.io.atomic import reading, staged_file
    from gm_pipelines.io.records import usable_records
    from gm_pipelines.io.tables import write_csv
    from gm_pipelines.physics.processing import without_offset
    from gm_pipelines.reports.record_tables import SPECTRUM_PERIODS, measures_row, spectra_in_g

    listed = _periods(periods) if periods is not None else ()
    outputs = [path.resolve() for path in (out, spectra) if path]
    if len(set(outputs)) < len(outputs):
        raise ValueError("`out` and `spectra` each need a file of their own.")
    rows, sources = [], set[str]()

    def measured() -> Iterator["Record"]:
        for record in map(without_offset, usable_records(records, units, dt, _note_skipped)):
            rows.append(measures_row(record, listed, damping))
            sources.add(record.metadata["source"])
            yield record
        if not rows:
            raise ValueError(f"{', '.join(map(str, records))} holds no acceleration record.")

    with reading(sources), ExitStack() as stack:
        staged = {p: stack.enter_context(staged_file(p, overwrite)) for p in (out, spectra) if p}
        if spectra:
            names, columns = zip(*spectra_in_g(measured(), damping=damping), strict=True)
            lines = zip(SPECTRUM_PERIODS, *columns, strict=True)
            write_csv(staged[spectra], ["Period (s)", *names], lines)
        else:
            for _ in measured():
                pass
        if out:
            write_csv(staged[out], list(rows[0]), (row.values() for row in rows))
    typer.echo(f"Measured {len(rows):,} records: {out}" if out else _aligned(rows))


def _periods(text: str) -> list[float]:
    try:
        periods = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        periods = []
    # 0,2 is more likely 0.2 than PGA and 2 s, and PGA is always given.
    if not periods or not all(period > 0 for period in periods):
        raise ValueError(f"`periods` takes seconds above zero, such as 0.2,1,3, not {text!r}.")
    return periods


def _note_skipped(message: str) -> None:
    typer.echo(f"Skipped {message}", err=True)


def _aligned(rows: Sequence[Mapping[str, str | float]]) -> str:
    table = [list(rows[0])]
    for name, *values in (row.values() for row in rows):
        table.append([printable(str(name)), *(f"{value:.4g}" for value in values)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    )
