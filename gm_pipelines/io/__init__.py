"""Readers of records, spectrum tables and networks, and exporters."""
