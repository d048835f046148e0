"""The papers' metrics and baselines, on arrays."""
