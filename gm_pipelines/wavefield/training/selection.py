"""The window, band and distances that a model is trained on: a recipe's, or the data's own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import fft

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import FASTEST_P
from gm_pipelines.physics.traces import causal_filter, zero_phase_lowpass
from gm_pipelines.wavefield.models.axis import TOP_BIN, Axis
from gm_pipelines.wavefield.models.stft import BINS
from gm_pipelines.wavefield.training.arrivals import column, first_picks, robust_line

MOST_PATHS = 6000  # an exact Gaussian process costs their square in memory, their cube in time
_POWER_SHARES = (0.001, 0.99)  # below the low corner, and below the high
_HEADROOM = 1.5  # a corner right at the signal would make its onset ring
_LOWEST = 1 / 30  # of the high corner: the spectrogram resolves nothing below
_LATEST_P = 0.4  # of the window's end, which leaves room for S and some coda


def capped(gathers: Iterable[Gather]) -> list[Gather]:
    """At most MOST_PATHS traces, as a random choice of whole earthquakes, in one pass."""
    rng, kept = np.random.default_rng(0), list[Gather]()
    for seen, gather in enumerate(filter(len, gathers)):
        if seen == len(kept) and sum(map(len, kept)) + len(gather) <= MOST_PATHS:
            kept.append(gather)
        elif (slot := rng.integers(seen + 1)) < len(kept):
            kept[slot] = gather
    return kept


def _signal_band(gathers: Sequence[Gather]) -> tuple[float, float]:
    """The frequencies between which most traces have nearly all their power."""
    dt, top = gathers[0].dt, gathers[0].band[1]
    traces = causal_filter(column(gathers[:100], "waveforms"), dt, top * _LOWEST / 2)
    power = np.cumsum(np.abs(fft.rfft(traces)) ** 2, axis=1)
    low, high = ((power < share * power[:, -1:]).sum(axis=1) for share in _POWER_SHARES)
    return np.quantile(low, 0.25) / (dt * traces.shape[1]), np.quantile(high, 0.75) / (
        dt * traces.shape[1]
    )


def _rounded(frequency: float) -> float:
    return float(f"{frequency:.2g}")


def axis_of(gathers: Sequence[Gather], data: Mapping[str, Any]) -> Axis:
    first = gathers[0]
    start, end = data["window"] or (first.start, first.end)
    if not first.start <= start <= 0 < end <= first.end + first.dt / 2:
        raise ValueError(
            f"`data.window` must hold the origin, and lie within the dataset's {first.start:g} "
            f"to {first.end:g} s, not {start:g} to {end:g} s."
        )
    most = min(first.band[1], TOP_BIN / (2 * BINS * first.dt))
    lowest, highest = _signal_band(gathers)
    high = data["high_corner"] or min(_rounded(_HEADROOM * highest), most)
    high = limits.within("`data.high_corner`", high, (2 * first.band[0], most), "Hz")
    if (low := data["low_corner"]) is None:
        low = max(
            _rounded(np.clip(lowest, high * _LOWEST, high / 10)), min(first.band[0], high / 4)
        )
    low = limits.within("`data.low_corner`", low, (0, high / 4), "Hz")
    return Axis(start, round((end - start) / first.dt), first.dt, (low, high))


def in_band(gather: Gather, axis: Axis) -> Gather:
    """The gather, filtered wherever the model's band is narrower than its own."""
    if not np.isclose(gather.dt, axis.dt):
        raise ValueError(f"The model's step is {axis.dt:g} s, but the data's is {gather.dt:g} s.")
    (low, high), motion = axis.band, gather.motion(1 if gather.horizontals is None else 3)
    if low > gather.band[0]:
        motion = causal_filter(motion, axis.dt, low)
    if high < gather.band[1]:
        motion = zero_phase_lowpass(motion, axis.dt, high)
    return gather.with_motion(motion, band=axis.band)


def reach_km(gathers: Sequence[Gather], axis: Axis, wanted: float | None) -> float:
    """The `wanted` distance, or else the largest at which P, S and some coda are in the window."""
    picks = np.concatenate([first_picks(gather) for gather in gathers])
    lengths = column(gathers, "distances_km")
    # Where P comes after the window, an automatic pick is of noise.
    usable = np.isfinite(column(gathers, "p_times")) | (lengths / FASTEST_P < _LATEST_P * axis.end)
    intercept, slowness = (
        robust_line(lengths[usable], picks[usable]) if usable.sum() > 2 else (0, 0)
    )
    if not slowness > 1 / (2 * FASTEST_P):
        raise ValueError(
            f"P times do not grow with distance, so the window, which ends at {axis.end:g} s, "
            "may miss the P waves. Prepare the dataset with a longer `window`, or with picks."
        )
    farthest = min(wanted or 0, lengths.max())
    if (latest := intercept + slowness * farthest) >= axis.end:
        raise ValueError(
            f"P takes {latest:.1f} s to {farthest:.0f} km, but the window ends at {axis.end:g} s. "
            "Lower `data.max_distance_km`, or prepare the dataset with a longer `window`."
        )
    return wanted or (_LATEST_P * axis.end - intercept) / slowness


def components_of(gathers: Sequence[Gather], wanted: int | None) -> int:
    """The `wanted` number, or else three if most traces have horizontals."""
    share = np.concatenate([np.isfinite(gather.motion()[:, 1, 0]) for gather in gathers]).mean()
    if wanted not in (None, 1, 3) or (wanted == 3 and not share):
        raise ValueError("`data.components` must be 1, or 3 for a dataset with horizontals.")
    return wanted or (3 if share >= 0.5 else 1)


def padded_motion(gather: Gather, axis: Axis, components: int) -> tuple[Array, Array]:
    """(traces, components, samples) on the axis's `times`, and which of them were recorded.

    The vertical stands in for the others.
    """
    motion = axis.padded(gather.motion(components).astype(np.float32), gather.start)
    recorded = np.isfinite(motion[..., 0])
    return np.where(recorded[..., None], motion, motion[:, :1]).astype(np.float32), recorded
