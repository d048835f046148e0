"""The report, tables and figure of a suite."""
