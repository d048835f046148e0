"""Adjusting records to their targets, and the one judge of the result."""
