"""Accelerograms for a response spectrum and an energy history."""
