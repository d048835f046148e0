"""Find the spectra of a file, and choose one."""

import re
from dataclasses import replace
from pathlib import Path

from gm_pipelines.io.damping import USUAL_DAMPING, settle_damping
from gm_pipelines.io.sheets import is_workbook, read_sheets, text_sheet
from gm_pipelines.io.spectrum_tables.candidate import Candidate, SpectrumTable
from gm_pipelines.io.spectrum_tables.columns import prose_of, sheet_spectra
from gm_pipelines.io.spectrum_tables.usgs import usgs_spectra
from gm_pipelines.io.text import as_text, excerpt, naming, read_bytes

_MOST_LISTED = 12


def read_spectrum_table(
    path: str | Path,
    units: str | None = None,
    select: str | None = None,
    damping: float | None = None,
) -> SpectrumTable:
    """Read one spectrum.

    `units` and `damping` (a ratio) are for a file that does not state them. Where a file holds
    several spectra, `select` is a name, a part of one, or a number in the error's list.
    """
    with naming(Path(path)):
        spectra, prose = _candidates(read_bytes(Path(path)))
        if damping in (0.02, 0.1):  # so labels of 2% and 10% are dampings, and not hazard levels
            spectra = [replace(s, clues=replace(s.clues, header=())) for s in spectra]
        chosen = _choose(spectra, select, USUAL_DAMPING if damping is None else damping)
        damping = settle_damping(chosen.clues, [*prose, Path(path).stem], damping)
        sisters = [s for s in spectra if s.is_at_another_damping(chosen)]
        # If `damping` overrules the label of the chosen one, then no label gives a damping.
        others = [
            s.table(units, *s.clues.dampings) for s in sisters if damping in chosen.clues.dampings
        ]
        return replace(chosen.table(units, damping), others=tuple(others))


def _candidates(data: bytes) -> tuple[list[Candidate], list[str]]:
    """The file's spectra, and all its words."""
    if is_workbook(data):
        sheets = read_sheets(data)
    elif re.match(r"\s*(?:```\w*+\s*+|//[^\n]*+\s*+)?\{", text := as_text(data)):
        return usgs_spectra(text.strip().strip("`").removeprefix("json")), []
    else:
        sheets = [text_sheet(text)]
    by_sheet = {sheet.name: list(sheet_spectra(sheet)) for sheet in sheets}
    several = sum(map(bool, by_sheet.values())) > 1
    spectra = [
        replace(spectrum, name=f"{sheet}!{spectrum.name}") if several else spectrum
        for sheet, found in by_sheet.items()
        for spectrum in found
    ]
    return spectra, [line for sheet in sheets for line in prose_of(sheet)]


def _choose(spectra: list[Candidate], select: str | None, damping: float) -> Candidate:
    if not spectra:
        raise ValueError(
            "No spectrum was found. It needs a column of periods or frequencies and one of "
            "spectral acceleration (not Sv or Sd), under a header such as 'Period (s), Sa (g)'."
        )
    if select is None:
        matches = [s for s in spectra if s.is_target] or [s for s in spectra if not s.is_recorded]
        problem = "The file holds several spectra" if matches else "The file holds no target"
    else:
        wanted = str(select).strip().lower()
        matches = (
            [s for s in spectra if s.name.lower() == wanted]
            or [s for number, s in enumerate(spectra, start=1) if str(number) == wanted]
            or [s for s in spectra if wanted in s.name.lower()]
        )
        problem = f"{excerpt(wanted)} names {len(matches) or 'none'} of the file's spectra"
    # Of one spectrum at several dampings, the one at `damping` is meant.
    for kept in [s for s in matches if len(matches) == 1 or s.clues.dampings == {damping}][:1]:
        if all(s is kept or s.is_at_another_damping(kept) for s in matches):
            return kept
    listed = [f"  {number}: {s.name[:80]}" for number, s in enumerate(spectra, start=1)]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"  and {len(listed) - _MOST_LISTED} more"]
    ask = f"{problem}. Choose one by name or number with `select`:"
    raise ValueError("\n".join([ask, *listed]))
