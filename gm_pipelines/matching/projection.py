"""The compiled core of matching: the smallest correction that meets many linear conditions.

A row asks that the dot product of a stretch of `pool` with the correction lie between two bounds.
Rows are short and overlap little, so projecting on one after another (Hildreth's method) costs
far less than forming their normal equations, and takes inequalities as they come.
"""

from math import gcd

import numpy as np

from gm_pipelines.physics import oscillator
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import kernel

# Columns of a row: where its values lie in the pool and in the record, how it weighs the two
# components, its bounds, and how far it gives way, as a share of its own squared norm.
OFFSET, START, LENGTH, FIRST, SECOND, LOW, HIGH, SOFTNESS = range(8)
UNBOUNDED = 1e30

_PHASES_PER_PERIOD, _MOST_PHASES = 24, 8
# An impulse response is kept until it has decayed by e to this power.
_DECAY = 3.6
# A row that holds by itself is looked at again only this often.
_IDLE_SWEEPS = 3
# Rows that conflict make full projections circle; partial ones settle between them.
_RELAXATION = 0.7
_STRIDE = 64


def influence_table(
    pulse: Array, dt: float, periods: Array, dampings: Array, samples: int, spare: int
) -> tuple[Array, Array]:
    """How much a `pulse` at each earlier sample adds to each oscillator's response.

    Returns the values, after `spare` free ones, and for each oscillator their offset, length and
    number of phases. Each phase is for a peak that falls a little further between two samples.
    """
    ringing = _DECAY * periods / (2 * np.pi * dampings) / dt
    lengths = len(pulse) + np.minimum(ringing, samples + periods / dt).astype(np.int64)
    phases = np.minimum(np.ceil(_PHASES_PER_PERIOD * dt / periods), _MOST_PHASES).astype(np.int64)
    offsets = np.cumsum(np.r_[spare, lengths * phases])
    # NumPy asks for huge pages where numba does not, which spares a record a thousand faults.
    values, layout = np.empty(offsets[-1], np.float32), np.c_[offsets[:-1], lengths, phases]
    _fill_table(values, layout, pulse, dt, periods, dampings)
    return values, layout


@kernel
def _fill_table(
    values: Array, layout: Array, pulse: Array, dt: float, periods: Array, dampings: Array
) -> None:
    for k, period in enumerate(periods):
        offset, length, phases = layout[k]
        response = _ringing(pulse, dt, period, dampings[k], length, phases)
        for phase in range(phases):
            row, own = values[offset + phase * length :], response[phase::phases][::-1]
            for n in range(length):
                # Fading the oldest part keeps a step out of the correction.
                row[n] = own[n] * min(1.0, n * (5.0 / length))


@kernel
def _ringing(
    pulse: Array, dt: float, period: float, damping: float, samples: int, substeps: int
) -> Array:
    """`oscillator.history`, faster: in free vibration, two strides give the next as vector code."""
    known = min(samples, len(pulse) + 2 + 2 * _STRIDE)
    response, turn = np.empty(samples * substeps), 2 * np.pi / period * _STRIDE * dt / substeps
    for n, value in enumerate(oscillator.history(pulse, dt, period, damping, known, substeps)):
        response[n] = value
    decay = np.exp(-damping * turn)
    gain = 2 * decay * np.cos(turn * np.sqrt(1 - damping**2))
    for first in range(known * substeps, len(response), _STRIDE):
        new, last, older = (
            response[first:],
            response[first - _STRIDE :],
            response[first - 2 * _STRIDE :],
        )
        for n in range(min(_STRIDE, len(new))):
            new[n] = gain * last[n] - decay**2 * older[n]
    return response


def new_rows(offsets: Array, starts: Array, lengths: Array | int, softness: float) -> Array:
    rows = np.zeros((len(offsets), 8))
    rows[:, OFFSET], rows[:, START], rows[:, LENGTH] = offsets, starts, lengths
    rows[:, SOFTNESS] = softness
    return rows


@kernel
def peak_rows(
    peaks: Array, bounds: Array, layout: Array, lead: int, dt: float, samples: int
) -> Array:
    """Rows that move each largest peak into its bounds, and keep its rivals under the upper one.

    For each oscillator, `bounds` gives the lower and upper bound, the size from which a peak is a
    rival, the softness, and the lift. Where Sa dips, between the periods that two peaks govern,
    a lift raises the rivals with the largest peak, since one of them is often easier to raise.
    `lead` is the number of samples by which the table's pulse precedes its centre.
    """
    rows = np.empty((peaks.shape[0] * peaks.shape[1], 8))
    count = 0
    for k in range(len(peaks)):
        offset, length, phases = layout[k]
        lower, upper, rival, softness, lift = bounds[k]
        dip = lower - peaks[k, 0, 0]
        for rank in range(peaks.shape[1]):
            size, time, first, second = peaks[k, rank]
            if size == 0 or (rank > 0 and size < rival):
                break
            sample, phase = divmod(round(time / dt * phases), phases)
            start = sample + lead + 1 - length
            skipped = max(0, -start)
            row = rows[count]
            row[OFFSET], row[START] = offset + phase * length + skipped, start + skipped
            row[LENGTH] = min(length, samples - start) - skipped
            row[FIRST], row[SECOND], row[SOFTNESS] = first, second, softness
            row[HIGH] = upper - size
            row[LOW] = dip if rank == 0 else lift * dip if lift * dip > 0 else -UNBOUNDED
            count += row[LENGTH] > 0
    return rows[:count]


@kernel
def convolve(signals: Array, pulse: Array) -> Array:
    """`numpy.convolve` of each row in its "same" mode, several times faster for a short pulse."""
    result, half = np.zeros(signals.shape, np.float32), len(pulse) // 2
    signal = np.empty(signals.shape[1], np.float32)
    for c in range(len(signals)):
        for n in range(len(signal)):
            signal[n] = signals[c, n]
        for tap, weight in enumerate(pulse):
            source, target = signal[max(half - tap, 0) :], result[c, max(tap - half, 0) :]
            for n in range(min(len(source), len(target))):
                target[n] += weight * source[n]
    return result


@kernel
def project(
    pool: Array,
    rows: Array,
    freedom: Array,
    correction: Array,
    momentum: float,
    sweeps: int,
) -> None:
    """Change `correction` (components, samples) from `momentum` times itself, by the least
    Σ change² / `freedom`.
    """
    # Neighbouring rows are nearly parallel; striding by the golden ratio converges much faster.
    stride = round(0.618034 * len(rows))
    while gcd(stride, len(rows)) > 1:
        stride += 1
    for c in range(len(correction)):
        for n in range(correction.shape[1]):
            correction[c, n] *= momentum
    multipliers, norms = np.zeros(len(rows)), np.zeros(len(rows))
    for sweep in range(sweeps):
        i = 0
        for _ in range(len(rows)):
            i += stride - len(rows) * (i + stride >= len(rows))
            if multipliers[i] == 0 and sweep % _IDLE_SWEEPS:
                continue
            # Unsigned indices spare the check for negative ones, which would stop vector code.
            offset, start = np.uint64(rows[i, OFFSET]), np.uint64(rows[i, START])
            length = np.uint64(rows[i, LENGTH])
            reached = -multipliers[i] * norms[i]
            for c in range(len(correction)):
                if rows[i, FIRST + c] != 0:
                    dot = np.float32(0)
                    for n in range(length):
                        dot += pool[offset + n] * correction[c, start + n]
                    reached += rows[i, FIRST + c] * dot
            shortfall = min(max(reached, rows[i, LOW]), rows[i, HIGH]) - reached
            if shortfall == 0 and multipliers[i] == 0:
                continue
            if norms[i] == 0:
                norm = np.float32(1e-30)
                for n in range(length):
                    norm += pool[offset + n] ** 2 * freedom[start + n]
                norms[i] = norm
            change = _RELAXATION * (
                shortfall / (norms[i] * (1 + rows[i, SOFTNESS])) - multipliers[i]
            )
            multipliers[i] += change
            for c in range(len(correction)):
                if rows[i, FIRST + c] != 0:
                    amount = np.float32(change * rows[i, FIRST + c])
                    for n in range(length):
                        correction[c, start + n] += amount * pool[offset + n] * freedom[start + n]
