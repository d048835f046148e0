"""The level-7 wavelet packet, an orthogonal map from a record to 128 rows of coefficients.

Rows rise in frequency and each column is 128 samples long. `bands` gives the height of each band
in rows. The paper's bands are all one row high. A taller band is a node that was left unsplit: it
trades frequency for time, and its coefficients run down each column in time order. The
paper's wavelet is db6; a longer one leaks less between bands.
"""

from functools import cache

import numpy as np
import pywt

from gm_pipelines.physics.arrays import Array

ROWS = 128
UNIFORM = (1,) * ROWS

_MODE = "periodization"


def decompose(signal: Array, bands: tuple[int, ...] = UNIFORM, wavelet: str = "db6") -> Array:
    """Coefficients (..., 128, columns) of signals (..., 128 · columns)."""
    if signal.shape[-1] % ROWS:
        raise ValueError(f"The length must be a multiple of {ROWS}, not {signal.shape[-1]}.")
    batch, columns = signal.shape[:-1], signal.shape[-1] // ROWS
    coefficients = np.empty((*batch, ROWS, columns))
    nodes = signal[..., None, :]
    for (height, rows, is_band), delays in zip(_tree(bands), _delays(bands, wavelet), strict=True):
        for index, delay in zip(np.flatnonzero(is_band), delays, strict=True):
            band = np.roll(nodes[..., index, :], delay, -1).reshape(*batch, columns, height)
            coefficients[..., rows[index] : rows[index] + height, :] = band.swapaxes(-1, -2)
        if not is_band.all():
            low, high = pywt.dwt(nodes[..., ~is_band, :], wavelet, _MODE)
            children = np.stack(_swap_mirrored(low, high, rows[~is_band] // height), axis=-2)
            nodes = children.reshape(*batch, -1, children.shape[-1])
    return coefficients


def reconstruct(
    coefficients: Array, bands: tuple[int, ...] = UNIFORM, wavelet: str = "db6"
) -> Array:
    """The inverse of `decompose`."""
    return _synthesize(coefficients, bands, wavelet, _delays(bands, wavelet))


def _synthesize(
    coefficients: Array, bands: tuple[int, ...], wavelet: str, delays: list[Array]
) -> Array:
    batch, columns = coefficients.shape[:-2], coefficients.shape[-1]
    nodes = np.empty(0)
    for (height, rows, is_band), shifts in zip(_tree(bands)[::-1], delays[::-1], strict=True):
        children, nodes = nodes, np.empty((*batch, len(rows), height * columns))
        if not is_band.all():
            lower, upper = children[..., ::2, :], children[..., 1::2, :]
            halves = _swap_mirrored(lower, upper, rows[~is_band] // height)
            nodes[..., ~is_band, :] = pywt.idwt(*halves, wavelet, _MODE)
        for index, delay in zip(np.flatnonzero(is_band), shifts, strict=True):
            band = coefficients[..., rows[index] : rows[index] + height, :].swapaxes(-1, -2)
            nodes[..., index, :] = np.roll(band.reshape(*batch, -1), -delay, -1)
    return nodes[..., 0, :]


def _swap_mirrored(first: Array, second: Array, nodes: Array) -> tuple[Array, Array]:
    """Decimation mirrors the spectrum of every odd node, so its two halves change places."""
    odd = nodes[:, None] % 2 == 1
    return np.where(odd, second, first), np.where(odd, first, second)


@cache
def _tree(bands: tuple[int, ...]) -> list[tuple[int, Array, Array]]:
    """For each level: the height of its nodes, their first rows, and which are bands."""
    starts = np.cumsum([0, *bands[:-1]])
    if sum(bands) != ROWS or any(ROWS % h or row % h for row, h in zip(starts, bands, strict=True)):
        raise ValueError(f"Bands must be nodes of the packet tree that fill its {ROWS} rows.")
    height_at = np.repeat(bands, bands)
    levels, rows, height = [], np.array([0]), ROWS
    while len(rows):
        is_band = height_at[rows] == height
        levels.append((height, rows, is_band))
        height //= 2
        rows = (rows[~is_band, None] + [0, height]).ravel()
    return levels


@cache
def _delays(bands: tuple[int, ...], wavelet: str) -> list[Array]:
    """Whole coefficients by which the wavelet displaces each band in time, level by level."""
    columns, levels = 64, _tree(bands)
    unshifted = [np.zeros(is_band.sum(), int) for _, _, is_band in levels]
    impulses = np.zeros((len(bands), ROWS, columns))
    starts = np.concatenate([rows[is_band] for _, rows, is_band in levels])
    impulses[np.arange(len(bands)), starts, columns // 2] = 1
    centres = _synthesize(impulses, bands, wavelet, unshifted) ** 2 @ np.arange(ROWS * columns)
    late = (centres - ROWS * (columns // 2)) / ROWS * np.repeat(bands, bands)[starts]
    return np.split(np.floor(late).astype(int), np.cumsum([len(d) for d in unshifted])[:-1])
