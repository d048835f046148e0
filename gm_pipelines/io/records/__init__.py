"""Acceleration records from the files of strong-motion agencies, solvers and spreadsheets."""

from gm_pipelines.io.records.reading import read_folder, read_records, record_files, usable_records

__all__ = ["read_folder", "read_records", "record_files", "usable_records"]
