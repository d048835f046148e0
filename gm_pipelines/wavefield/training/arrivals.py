"""P and S times of training traces: supplied picks or the traces' own, held in line by a fit."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import aic_index, pick_p

_BEFORE, _AFTER = 0.6, 0.3  # s searched around an expected P
_TRUSTED = 0.2  # s; a pick that strays further is taken for another phase or for noise
_LOCAL = 5.0  # s of travel, beyond which these three grow in proportion
_CLEAR_ONSET = 2.5  # RMS after a pick over RMS before it
_VP_OVER_VS = np.linspace(1.45, 2.4, 96)


def column(gathers: Sequence[Gather], name: str) -> Array:
    return np.concatenate([getattr(gather, name) for gather in gathers])


def first_picks(gather: Gather) -> Array:
    """The supplied P times, or unguided AIC picks where there are none."""
    pairs = zip(gather.p_times, gather.waveforms, strict=True)
    return np.array([p if p == p else gather.start + pick_p(x, gather.dt) for p, x in pairs])


def robust_line(x: Array, y: Array) -> tuple[float, float]:
    """The intercept and slope of a line that up to half the points may miss."""
    some = slice(None, None, len(x) // 1000 + 1)
    slope, intercept = stats.siegelslopes(y[some], x[some])
    return intercept, slope


def _guided_pick(trace: Array, expected: int, dt: float, slack: float) -> float:
    first = max(expected - round(slack * _BEFORE / dt), 0)
    piece = trace[first : expected + round(slack * _AFTER / dt)]
    if len(piece) < round(_AFTER / dt):
        return np.nan
    split = aic_index(piece)
    return first + split if piece[split:].std() > _CLEAR_ONSET * piece[:split].std() else np.nan


def p_times(gather: Gather, expected: Array) -> Array:
    """A P time for every trace: a pick near the expected time, or else that time."""
    strays, slack = first_picks(gather) - expected, np.maximum(expected / _LOCAL, 1)
    plausible = np.abs(strays) < slack
    # An error of the catalogue's origin time moves every arrival alike.
    expected = expected + (np.median(strays[plausible]) if plausible.sum() >= 3 else 0.0)
    samples = np.round((expected - gather.start) / gather.dt).astype(int)
    guided = zip(gather.waveforms, samples, slack, strict=True)
    picks = [_guided_pick(trace, sample, gather.dt, each) for trace, sample, each in guided]
    times = gather.start + gather.dt * np.array(picks)
    times = np.where(np.abs(times - expected) < slack * _TRUSTED, times, gather.p_times)
    return np.where(np.abs(times - expected) < slack * _TRUSTED, times, expected)


def starts_quietly(gather: Gather, times: Array) -> Array:
    """False where an earlier earthquake or a clock error outshines the arrival."""
    clock = gather.start + gather.dt * np.arange(gather.waveforms.shape[1])
    size = np.abs(gather.waveforms)
    return (size * (clock < times[:, None] - _TRUSTED)).max(axis=1) < 0.8 * size.max(axis=1)


def vp_over_vs(motion: Array, clock: Array, p_times: Array) -> float:
    """The ratio at whose S times the energy rises most, on the horizontals if there are any."""
    dt = clock[1] - clock[0]
    energy = np.cumsum(np.square(motion[:, -2:], dtype=float).sum(axis=1), axis=-1)

    def until(times: Array) -> Array:
        index = np.round((times - clock[0]) / dt).astype(int).clip(0, len(clock) - 1)
        return np.take_along_axis(energy, index, axis=1)

    s_times = np.outer(p_times, _VP_OVER_VS)
    reach = np.maximum(0.2 * p_times, 5 * dt)[:, None]
    before, at, after = (until(s_times + shift) for shift in (-reach, 0, reach))
    tiny = 1e-12 * energy[:, -1:]
    rises = np.log((after - at + tiny) / (at - before + tiny))
    return float(_VP_OVER_VS[rises.mean(axis=0).argmax()])
