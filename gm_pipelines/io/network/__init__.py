"""The files of a seismic network."""
