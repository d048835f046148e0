"""Waveforms for any source and receiver of a local network."""
