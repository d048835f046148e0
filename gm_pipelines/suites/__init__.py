"""Suites on disk: generate, match and check."""
