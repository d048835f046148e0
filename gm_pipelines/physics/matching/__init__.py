"""Matching a record to a response spectrum and an energy history together."""
