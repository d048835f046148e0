"""Oscillators, intensity measures, transforms and matching, on arrays in SI units. No torch."""
