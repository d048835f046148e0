"""Waveforms for any source and receiver of a local network."""

DEFAULT_MODEL = "wavefield-campi-flegrei"
