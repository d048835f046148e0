"""Uniform hazard spectra as OpenQuake writes them, with the periods along a row."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from gm_pipelines.io import labels
from gm_pipelines.io.numerals import NUMBER, to_float
from gm_pipelines.io.spectrum_tables.candidate import MOST_SPECTRA, Candidate
from gm_pipelines.io.tables import Table
from gm_pipelines.physics.arrays import Array

_OPENQUAKE_LABEL = re.compile(rf"(?:({NUMBER})[~-])?(?:PGA|SA\(({NUMBER})\))", re.IGNORECASE)


def lists_sites(table: Table) -> bool:
    return sum(bool(_OPENQUAKE_LABEL.fullmatch(label)) for label in table.labels) > 1


def site_spectra(table: Table) -> Iterator[Candidate]:
    """One row a site, and a column for each probability of exceedance and period."""
    by_probability: dict[str, dict[int, float]] = {}
    for column, label in enumerate(table.labels):
        if match := _OPENQUAKE_LABEL.fullmatch(label):
            by_probability.setdefault(match[1] or "", {})[column] = to_float(match[2] or "0")
    if len(table.rows) * len(by_probability) > MOST_SPECTRA:
        raise ValueError(f"The file holds over {MOST_SPECTRA:,} spectra: keep your site's row.")
    site_columns = [c for c in (table.find("lon"), table.find("lat")) if c is not None]

    def read(row: int, periods: dict[int, float]) -> tuple[Array, Array]:
        site = table.only([row])
        return np.array(list(periods.values())), np.concatenate([site.numbers(c) for c in periods])

    if table.labels[-1] == "" or any(len(row) < len(table.labels) for row in table.rows):
        raise ValueError("A site's row and the header differ in length.")
    for row, cells in enumerate(table.rows):
        site = " at " + " ".join(cells[c] for c in site_columns) if len(table.rows) > 1 else ""
        for probability, periods in by_probability.items():
            name = f"poe={probability}" if probability else f"line {table.lines[row]}"
            units = "g" if probability or site_columns else labels.stated_unit(table.notes)
            yield Candidate(name + site, partial(read, row, periods), units)
