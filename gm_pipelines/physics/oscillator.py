"""Compiled peaks of linear oscillators, exact for piecewise-linear ground acceleration.

Between two samples, where the ground has slope m, pseudo-acceleration is

    y(τ) = a(τ) - 2ζm/ω + Re(Z·exp(sτ)),    s = -ζω + iω√(1 - ζ²),

and each change of slope kicks Z. One vectorised sweep keeps Z, and an upper bound of |y|, for
each block of samples. Only the few blocks that can hold a peak are then traced between samples.
Ground motion has the shape (components, samples); the response of several is their vector sum.
"""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import inlined, kernel

Four = tuple[float, float, float, float]
Tracer = tuple[Array, tuple[complex, complex, float, float, complex, float]]

BLOCK = 16
# Oscillators swept together: enough to fill the vector units, few enough to stay in cache.
BANK = 32
# Cubic interpolation between these steps finds a peak to 1e-4.
PEAK_STEPS_PER_PERIOD = 16
# Rotated peaks are read at the steps themselves, to 1e-3.
ROTATION_STEPS_PER_PERIOD = 72
ANGLES = 180
# Up to this period, single precision finds a peak to 1e-4 or better.
_SINGLE_PRECISION_SECONDS = 6.0

_RE, _IM, _TURN_RE, _TURN_IM, _LAG, _KICK_IM, _SLACK, _TOP, _RING = range(0, 9 * BANK, BANK)


@kernel
def _padded(ground: Array, dt: float) -> tuple[Array, Array]:
    """The ground and its slopes in whole blocks, the last of which is at rest."""
    components, samples = ground.shape
    length = (samples // BLOCK + 2) * BLOCK + 1
    padded, slope = np.zeros((components, length)), np.zeros((components, length))
    for c in range(components):
        for n in range(samples):
            padded[c, n] = ground[c, n]
        for n in range(samples):
            slope[c, n] = (padded[c, n + 1] - padded[c, n]) / dt
    return padded, slope


@kernel
def _constants(period: float, damping: float) -> tuple[complex, complex, float]:
    """The pole s, the kick of Z for a unit change of slope, and the lag 2ζ/ω."""
    omega = 2 * np.pi / period
    pole = complex(-damping * omega, omega * np.sqrt(1 - damping**2))
    lag = 2 * damping / omega
    return pole, complex(lag, (1 - 2 * damping**2) / pole.imag), lag


@kernel
def _at_rest(ground: float, pole: complex) -> complex:
    """The Z that starts the oscillator from rest under a steady ground acceleration."""
    return ground * complex(-1, -pole.real / pole.imag)


@inlined
def _step(own: Four, now: Four, ground: float, slope: float, change: float) -> Four:
    """One sample on: Z's two parts, and the largest |y| and |Z|² so far."""
    (turn_re, turn_im, lag, kick_im), (re, im, top, ring) = own, now
    new_re = turn_re * re - turn_im * im + lag * change
    new_im = turn_re * im + turn_im * re + kick_im * change
    top = np.fmax(top, abs(ground - lag * slope + new_re))
    return new_re, new_im, top, np.fmax(ring, re * re + im * im)


@kernel
def _sweep(
    ground: Array, slope: Array, dt: float, periods: Array, dampings: Array, end: int
) -> tuple[Array, Array, Array]:
    """For each block and oscillator, Z at the start (block, component, part, oscillator) and the
    bound of y²; then each oscillator's block with the highest bound.

    Blocks that start after the sample `end` are left out.
    """
    components, last = ground.shape[0], ground.shape[1] // BLOCK - 1
    blocks = min(last, end // BLOCK + 1) + 1
    state = np.empty((blocks, components, 2, BANK))
    bound = np.zeros((blocks, BANK))
    # Rows of one array, at offsets known when compiling, let the loops over k become vector code.
    work = np.zeros(9 * BANK, ground.dtype)
    for c in range(components):
        for k in range(len(periods)):
            pole, kick, lag = _constants(periods[k], dampings[k])
            turn = np.exp(pole * dt)
            start = _at_rest(ground[c, 0], pole) + kick * slope[c, 0]
            work[_RE + k], work[_IM + k] = start.real, start.imag
            work[_TURN_RE + k], work[_TURN_IM + k] = turn.real, turn.imag
            work[_LAG + k], work[_KICK_IM + k] = lag, kick.imag
            # How far |y| can rise between two samples, as a share of |Z|.
            work[_SLACK + k] = min(2.0, abs(pole * dt) ** 2 / 8)
        for block in range(blocks):
            first = block * BLOCK
            a, m = ground[c, first], slope[c, first]
            for k in range(BANK):
                state[block, c, 0, k], state[block, c, 1, k] = work[_RE + k], work[_IM + k]
                work[_TOP + k], work[_RING + k] = abs(a - work[_LAG + k] * m + work[_RE + k]), 0.0
            # Four samples at a time keep an oscillator in registers.
            for n in range(first, first + BLOCK, 4):
                a1, a2, a3, a4 = (
                    ground[c, n + 1],
                    ground[c, n + 2],
                    ground[c, n + 3],
                    ground[c, n + 4],
                )
                m0, m1, m2 = slope[c, n], slope[c, n + 1], slope[c, n + 2]
                m3, m4 = slope[c, n + 3], slope[c, n + 4]
                for k in range(BANK):
                    own = work[_TURN_RE + k], work[_TURN_IM + k], work[_LAG + k], work[_KICK_IM + k]
                    now = work[_RE + k], work[_IM + k], work[_TOP + k], work[_RING + k]
                    now = _step(own, _step(own, now, a1, m1, m1 - m0), a2, m2, m2 - m1)
                    now = _step(own, _step(own, now, a3, m3, m3 - m2), a4, m4, m4 - m3)
                    work[_RE + k], work[_IM + k], work[_TOP + k], work[_RING + k] = now
            free = ground.dtype.type(block == last)
            for k in range(BANK):
                rise = np.fmax(work[_SLACK + k], free) * np.sqrt(work[_RING + k])
                bound[block, k] += (work[_TOP + k] + rise) ** 2
    likeliest, most = np.zeros(BANK, np.int64), np.zeros(BANK)
    for block in range(blocks):
        for k in range(BANK):
            if bound[block, k] > most[k]:
                likeliest[k], most[k] = block, bound[block, k]
    return state, bound, likeliest


@kernel
def _tracer(components: int, dt: float, period: float, damping: float, steps: int) -> Tracer:
    """What `_trace` needs for `steps` or more a period: a path to fill, and constants."""
    pole, kick, lag = _constants(period, damping)
    substeps = int(np.ceil(steps * dt / period))
    step = dt / substeps
    # Free vibration has its largest peak within half a period.
    free_step = max(step, 1.05 * np.pi / pole.imag / BLOCK / substeps)
    path = np.empty((2, components, BLOCK * substeps + 1))
    return path, (pole, kick, lag, step, np.exp(pole * step), free_step)


@inlined
def _trace(ground: Array, slope: Array, state: Array, block: int, k: int, tracer: Tracer) -> float:
    """Fill the path (y or its rate, component, step) across a block; return the step in seconds."""
    path, (pole, kick, lag, step, turn, free_step) = tracer
    if block == ground.shape[1] // BLOCK - 1:
        step, turn = free_step, np.exp(pole * free_step)
    substeps = path.shape[2] // BLOCK
    for c in range(len(ground)):
        z = complex(state[block, c, 0, k], state[block, c, 1, k])
        for n in range(BLOCK + 1):
            a, m = ground[c, block * BLOCK + n], slope[c, block * BLOCK + n]
            for j in range(substeps if n < BLOCK else 1):
                path[0, c, n * substeps + j] = a + m * (j * step - lag) + z.real
                path[1, c, n * substeps + j] = m + (pole * z).real
                z *= turn
            if n < BLOCK:
                z += kick * (slope[c, block * BLOCK + n + 1] - m)
    return step


@inlined
def _keep_peaks(path: Array, start: float, step: float, peaks: Array) -> None:
    """Insert the local maxima of a traced block into `peaks`, which is sorted, largest first."""
    components, before = path.shape[1], 0.0
    for j in range(path.shape[2]):
        rise = 0.0
        for c in range(components):
            rise += path[0, c, j] * path[1, c, j]
        if before > 0 >= rise:
            u = before / (before - rise)
            first = second = 0.0
            for c in range(components):
                y0, y1 = path[0, c, j - 1], path[0, c, j]
                bend = (1 - u) * (path[1, c, j - 1] * step - y1 + y0)
                bend -= u * (path[1, c, j] * step - y1 + y0)
                y = y0 + u * (y1 - y0) + u * (1 - u) * bend
                first, second = (y, 0.0) if c == 0 else (first, y)
            size, rank = np.sqrt(first**2 + second**2), len(peaks)
            while rank > 0 and size > peaks[rank - 1, 0]:
                rank -= 1
                if rank + 1 < len(peaks):
                    for field in range(4):
                        peaks[rank + 1, field] = peaks[rank, field]
            if rank < len(peaks):
                peaks[rank, 0], peaks[rank, 1] = size, start + (j - 1 + u) * step
                peaks[rank, 2], peaks[rank, 3] = first / size, second / size
        before = rise


@kernel
def largest_peaks(
    ground: Array, dt: float, periods: Array, dampings: Array, count: int, above: Array, ends: Array
) -> Array:
    """The `count` largest peaks of each oscillator: (oscillator, rank, field).

    The fields are size, time and the two direction cosines. Below the first rank, only peaks
    that exceed `above` are sure to be found; the size of a missing one is 0. Peaks after each
    oscillator's sample in `ends` may be left out. Several are wanted only for a step of
    matching, so those are swept in single precision.
    """
    ground, slope = _padded(ground, dt)
    rough_ground, rough_slope = ground.astype(np.float32), slope.astype(np.float32)
    peaks = np.zeros((len(periods), count, 4))
    for first in range(0, len(periods), BANK):
        bank, damping = periods[first : first + BANK], dampings[first : first + BANK]
        end = ends[first : first + BANK].max()
        if count > 1 and bank.max() < _SINGLE_PRECISION_SECONDS:
            state, bound, likeliest = _sweep(rough_ground, rough_slope, dt, bank, damping, end)
        else:
            state, bound, likeliest = _sweep(ground, slope, dt, bank, damping, end)
        for k in range(len(bank)):
            found = peaks[first + k]
            tracer = _tracer(len(ground), dt, bank[k], damping[k], PEAK_STEPS_PER_PERIOD)
            # The likeliest block goes first, so that it rules out most of the others.
            floor = 0.0
            for turn in range(-1, len(bound)):
                block = likeliest[k] if turn < 0 else turn
                if bound[block, k] > floor**2:
                    step = _trace(ground, slope, state, block, k, tracer)
                    _keep_peaks(tracer[0], block * BLOCK * dt, step, found)
                    floor = max(found[-1, 0], min(found[0, 0], above[first + k]))
                    bound[block, k] = 0.0
    return peaks


@kernel
def rotated_peaks(ground: Array, dt: float, periods: Array, dampings: Array) -> Array:
    """Each oscillator's peak under a pair, in directions one degree apart.

    Those below the median may be too low.
    """
    ground, slope = _padded(ground, dt)
    angles = np.arange(ANGLES) * np.pi / ANGLES
    cosines, sines = np.cos(angles), np.sin(angles)
    found = np.zeros((len(periods), ANGLES))
    for first in range(0, len(periods), BANK):
        bank, damping = periods[first : first + BANK], dampings[first : first + BANK]
        state, bound, likeliest = _sweep(ground, slope, dt, bank, damping, ground.shape[1])
        for k in range(len(bank)):
            tracer = _tracer(2, dt, bank[k], damping[k], ROTATION_STEPS_PER_PERIOD)
            path, peaks, floor = tracer[0], found[first + k], 0.0
            # A point nearer the origin than the median so far cannot move the median. Blocks go
            # in rounds, the furthest-reaching first, so that the median rises early.
            top = bound[likeliest[k], k]
            for share in (0.999, 0.8, 0.6, 0.4, 0.0):
                for block in range(len(bound)):
                    if bound[block, k] > max(floor**2, share * top):
                        _trace(ground, slope, state, block, k, tracer)
                        bound[block, k] = 0.0
                        for j in range(path.shape[2]):
                            x, y = path[0, 0, j], path[0, 1, j]
                            if x * x + y * y > floor**2:
                                for angle in range(ANGLES):
                                    along = abs(x * cosines[angle] + y * sines[angle])
                                    peaks[angle] = np.fmax(peaks[angle], along)
                floor = _under_the_median(peaks, floor, np.sqrt(top))
    return found


@kernel
def _under_the_median(values: Array, low: float, high: float) -> float:
    """By bisection, which compiles in a small part of the time that a partition takes."""
    for _ in range(9):
        middle, above = (low + high) / 2, 0
        for value in values:
            above += value >= middle
        low, high = (middle, high) if 2 * above > len(values) else (low, middle)
    return low


@kernel
def history(
    acceleration: Array, dt: float, period: float, damping: float, samples: int, substeps: int
) -> Array:
    """y at `substeps` instants in each of `samples` intervals."""
    pole, kick, lag = _constants(period, damping)
    turn, step = np.exp(pole * dt / substeps), dt / substeps
    response = np.empty(samples * substeps)
    z, slope = _at_rest(acceleration[0], pole), 0.0
    for n in range(samples):
        a = acceleration[n] if n < len(acceleration) else 0.0
        if n <= len(acceleration):
            following = acceleration[n + 1] if n + 1 < len(acceleration) else 0.0
            z += kick * ((following - a) / dt - slope)
            slope = (following - a) / dt
        for j in range(substeps):
            response[n * substeps + j] = a + slope * (j * step - lag) + z.real
            z *= turn
    return response
