"""Faults of a raw seismogram."""

import numpy as np

from gm_pipelines.physics.arrays import Array

_STUCK = 0.5  # s of one value: a dead sensor, or a gap that a recorder filled in
# Tolerance as a share of the range, samples in a run, samples in all: a digitiser's hard limit,
# and a limit that the decimation filter has rippled.
_FLAT_TOPS = ((1e-6, 2, 3), (0.02, 4, 12))
_ROUNDING = 50  # counts; a weaker crest can be flat by rounding alone


def _runs(flags: Array) -> tuple[Array, Array]:
    """First and one-past-last indices of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _has_flat_top(counts: Array) -> bool:
    """Whether the trace stays at its maximum, having come up too steeply for a smooth crest."""
    span = np.ptp(counts)
    for tolerance, shortest, total in _FLAT_TOPS:
        firsts, ends = _runs(counts >= counts.max() - tolerance * span)
        rises = counts[firsts] - counts[(firsts - 2).clip(min=0)]
        flat = (ends - firsts >= shortest) & (rises > max(0.05 * span, _ROUNDING))
        if (ends - firsts)[flat].sum() >= total:
            return True
    return False


def trace_fault(counts: Array, dt: float, clip_counts: float | None = None) -> str | None:
    """ "gap", "dead" or "clipped", or None for a sound trace."""
    if not np.isfinite(counts).all():
        return "gap"
    firsts, ends = _runs(np.diff(counts) == 0)
    stuck = (ends - firsts) * dt >= _STUCK
    if (ends - firsts)[stuck].sum() > len(counts) / 2:
        return "dead"
    saturated = clip_counts is not None and np.abs(counts).max() >= clip_counts
    if saturated or _has_flat_top(counts) or _has_flat_top(-counts):
        return "clipped"
    return "gap" if stuck.any() else None
