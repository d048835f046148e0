"""Features of how a record's three components relate, for the real-or-generated classifier.

The ratio of the horizontals' durations is not among them, since a request states one for both.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.spectra import rotd50, rotd100

_PERIODS = (0.2, 1.0, 3.0)
_BURST_SECONDS, _TREND_SECONDS, _DIRECTION_SECONDS = 0.25, 2.0, 1.0
TRIPLET_FEATURE_NAMES = (
    "vertical's delay at T5",
    "vertical's delay at T50",
    "vertical's energy before the horizontals' T5",
    "horizontals' gap at T5",
    "horizontals' gap at T50",
    "horizontals' shared envelope",
    "vertical's shared envelope",
    "horizontals' shared bursts",
    "vertical's shared bursts",
    "horizontals' energy ratio",
    "vertical's energy ratio",
    "horizontals' correlation",
    "polarisation from second to second",
    *(f"RotD100 over RotD50 at {period:g} s" for period in _PERIODS),
)


def triplet_features(ground: ArrayLike, dt: float) -> Array:
    """Those of (H1, H2, V) on one time axis, in the order of `TRIPLET_FEATURE_NAMES`."""
    ground = np.asarray(ground, float)
    first, second, _ = ground
    husids = husid_curve(ground)
    marks = np.array([arrival_times(husid, dt, (0.05, 0.5, 0.95)) for husid in husids])
    across = marks[:2].mean(axis=0)
    duration, strong = across[2] - across[0], slice(int(across[0] / dt), int(across[2] / dt) + 2)

    def smooth(values: Array, seconds: float) -> Array:
        return gaussian_filter1d(values, seconds / dt, mode="constant")[..., strong]

    def shared(rows: Array) -> tuple[float, float]:
        correlations = np.corrcoef(rows)
        return correlations[0, 1], correlations[2, :2].mean()

    envelopes = np.sqrt(smooth(ground**2, _BURST_SECONDS))
    bursts = envelopes / np.sqrt(smooth(ground**2, _TREND_SECONDS) + 1e-30)
    xx, yy, xy = smooth(np.array([first**2, second**2, first * second]), _DIRECTION_SECONDS)
    energies = np.log((ground**2).sum(axis=1))
    return np.r_[
        (marks[2, :2] - across[:2]) / duration,
        np.log(husids[2, strong.start] + 1e-4),
        np.abs(marks[0, :2] - marks[1, :2]) / duration,
        shared(envelopes),
        shared(bursts),
        abs(energies[0] - energies[1]),
        energies[2] - energies[:2].mean(),
        abs(np.corrcoef(first, second)[0, 1]),
        np.hypot(xx - yy, 2 * xy).sum() / (xx + yy).sum(),
        np.log(rotd100(first, second, dt, _PERIODS) / rotd50(first, second, dt, _PERIODS)),
    ]
