"""Target spectra, design codes, energy histories and acceptance rules."""
