"""Acceleration records from the files of strong-motion agencies, solvers and spreadsheets."""

from gm_pipelines.io.records.reading import folder_records, read_folder, read_records, record_files

__all__ = ["folder_records", "read_folder", "read_records", "record_files"]
