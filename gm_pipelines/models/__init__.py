"""Denoisers, condition encoders, representations and phase retrieval."""
