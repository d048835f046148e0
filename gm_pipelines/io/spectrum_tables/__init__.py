"""Target spectra from files: tables, workbooks, PEER searches, OpenQuake and USGS design maps."""

from gm_pipelines.io.spectrum_tables.candidate import SpectrumTable
from gm_pipelines.io.spectrum_tables.reading import read_spectrum_table

__all__ = ["SpectrumTable", "read_spectrum_table"]
