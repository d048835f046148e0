"""P times of training traces: supplied picks or AIC, held in line by the fitted travel times."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import aic_index, pick_p

_BEFORE, _AFTER = 0.6, 0.3  # s searched around an expected P
_TRUSTED = 0.2  # s; a pick that strays further is taken for another phase or for noise
_CLEAR_ONSET = 2.5  # RMS after a pick over RMS before it


def first_picks(gather: Gather) -> Array:
    """The supplied P times, or unguided AIC picks where there are none."""
    automatic = gather.start + np.array([pick_p(trace, gather.dt) for trace in gather.waveforms])
    return np.where(np.isfinite(gather.p_times), gather.p_times, automatic)


def _guided_pick(trace: Array, expected: int, dt: float) -> float:
    first = max(expected - round(_BEFORE / dt), 0)
    piece = trace[first : expected + round(_AFTER / dt)]
    if len(piece) < round(_AFTER / dt):
        return np.nan
    split = aic_index(piece)
    return first + split if piece[split:].std() > _CLEAR_ONSET * piece[:split].std() else np.nan


def p_times(gather: Gather, expected: Array) -> Array:
    """A P time for every trace: a pick near the expected time, or else that time."""
    strays = first_picks(gather) - expected
    plausible = np.abs(strays) < 1.0
    # An error of the catalogue's origin time moves every arrival alike.
    expected = expected + (np.median(strays[plausible]) if plausible.sum() >= 3 else 0.0)
    samples = np.round((expected - gather.start) / gather.dt).astype(int)
    picks = [_guided_pick(x, i, gather.dt) for x, i in zip(gather.waveforms, samples, strict=True)]
    times = gather.start + gather.dt * np.array(picks)
    times = np.where(np.abs(times - expected) < _TRUSTED, times, gather.p_times)
    return np.where(np.abs(times - expected) < _TRUSTED, times, expected)


def starts_quietly(gather: Gather, times: Array) -> Array:
    """False where an earlier earthquake or a clock error outshines the arrival."""
    clock = gather.start + gather.dt * np.arange(gather.waveforms.shape[1])
    size = np.abs(gather.waveforms)
    return (size * (clock < times[:, None] - _TRUSTED)).max(axis=1) < 0.8 * size.max(axis=1)
