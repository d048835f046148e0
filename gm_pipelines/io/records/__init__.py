"""Acceleration records from the files of strong-motion agencies, solvers and spreadsheets."""

from gm_pipelines.io.records.reading import (
    alive,
    folder_records,
    read_folder,
    read_records,
    record_files,
    usable_records,
)

__all__ = [
    "alive",
    "folder_records",
    "read_folder",
    "read_records",
    "record_files",
    "usable_records",
]
