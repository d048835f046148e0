"""Can a classifier tell generated records from recordings, and by what?

The features describe what a response spectrum and a Husid curve leave open: when each frequency
arrives, how spiky the record is, and how it loads a yielding structure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from gm_pipelines.evaluation import yielding
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve, integrate
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum

BANDS = ((0.2, 0.7), (0.7, 2.0), (2.0, 6.0), (6.0, 15.0))
FOLDS = 5
# On fewer, the classifier's leaves of 20 can hardly split, and anything would score near 0.5.
FEWEST_RECORDS = 50
FEATURE_NAMES = (
    *(f"{name} of {low:g}-{high:g} Hz" for name in ("delay", "duration") for low, high in BANDS),
    "CAV",
    "kurtosis",
    "late over early frequency",
    "PGV over Sa(1 s)",
    *(f"{name} at {period:g} s" for name in ("ductility", "slip") for period in yielding.PERIODS),
)
_RINGING = 15.0  # seconds of quiet on each side, for the lowest band's filter to die out in


@dataclass(frozen=True)
class Giveaway:
    """How one feature differs between generated records and recordings."""

    feature: str
    auc: float  # of this feature alone: 0.5 to 1
    shift: float  # generated mean minus real mean, in the recordings' standard deviations
    spread: float  # generated standard deviation over real


def realism_features(acceleration: Array, dt: float) -> Array:
    """The eighteen features of one record, in the order of `FEATURE_NAMES`. None has a scale."""
    samples = Record(acceleration, dt).acceleration
    shares = (0.02, 0.05, 0.5, 0.95, 0.98)
    t2, t5, t50, t95, t98 = arrival_times(husid_curve(samples), dt, shares)
    duration, power = t95 - t5, samples**2
    energy, strong_samples = power.sum(), duration / dt
    centroid = dt * (np.arange(len(samples)) @ power) / energy
    band_centroids, band_durations = _band_timing(samples, dt)
    sa = response_spectrum(samples, dt, yielding.PERIODS)
    strengths = sa / yielding.STRENGTH_REDUCTION
    response = yielding.yielding_response(samples, dt, yielding.PERIODS, strengths)
    ratios = [
        *band_durations / duration,
        np.abs(samples).sum() / np.sqrt(energy * strong_samples),
        (power @ power) * strong_samples / energy**2,
        _rms_frequency(samples, dt, t50, t98) / _rms_frequency(samples, dt, t2, t50),
        np.abs(integrate(samples, dt)).max() / sa[1],
        *response.ductility,
        *response.slip,
    ]
    return np.concatenate([(band_centroids - centroid) / duration, np.log(ratios)])


def real_or_generated_auc(real: ArrayLike, generated: ArrayLike, groups: ArrayLike) -> float:
    """The out-of-fold AUC of a classifier on the features: 0.5 is ideal, 1 gives all away.

    `real` is (records, features). `generated` holds one twin of each, or an axis of twins.
    `groups` names each record's recording, which stays in one fold with all its twins.
    """
    real, groups = np.asarray(real), np.asarray(groups)
    if not enough_for_auc(groups):
        raise ValueError(f"The AUC needs {FEWEST_RECORDS} records of {FOLDS} recordings or more.")
    twins = np.reshape(generated, (len(real), -1, real.shape[1]))
    features, is_generated = _labelled(real, twins)
    probabilities = cross_val_predict(
        HistGradientBoostingClassifier(max_iter=60, max_depth=3, random_state=0),
        features,
        is_generated,
        groups=np.concatenate([groups, np.repeat(groups, twins.shape[1])]),
        cv=GroupKFold(FOLDS),
        method="predict_proba",
    )
    return float(roc_auc_score(is_generated, probabilities[:, 1]))


def enough_for_auc(groups: ArrayLike) -> bool:
    return np.size(groups) >= FEWEST_RECORDS and len(np.unique(groups)) >= FOLDS


def giveaways(
    real: ArrayLike, generated: ArrayLike, names: Sequence[str] = FEATURE_NAMES
) -> list[Giveaway]:
    """Every feature's difference, the most telling first."""
    features, is_generated = _labelled(np.asarray(real), np.asarray(generated))
    found = []
    for name, values in zip(names, features.T, strict=True):
        recorded, made = values[~is_generated], values[is_generated]
        auc = float(roc_auc_score(is_generated, values))
        shift, spread = np.array([made.mean() - recorded.mean(), made.std()]) / recorded.std()
        found.append(Giveaway(name, max(auc, 1 - auc), float(shift), float(spread)))
    return sorted(found, key=lambda giveaway: -giveaway.auc)


def _labelled(real: Array, generated: Array) -> tuple[Array, Array]:
    features = np.concatenate([real, generated.reshape(-1, real.shape[1])])
    return features, np.arange(len(features)) >= len(real)


def _band_timing(samples: Array, dt: float) -> tuple[Array, Array]:
    """The energy centroid and D5-95 of each band, in seconds."""
    margin = round(_RINGING / dt)
    padded = np.pad(samples, margin)
    length = fft.next_fast_len(len(padded), real=True)
    bands = fft.irfft(fft.rfft(padded, length) * _band_gains(length, dt), length)
    power = bands**2
    centroids = dt * (power @ np.arange(length) / power.sum(axis=1) - margin)
    ends = np.array([arrival_times(husid, dt, (0.05, 0.95)) for husid in husid_curve(bands)])
    return centroids, ends[:, 1] - ends[:, 0]


@lru_cache(maxsize=64)
def _band_gains(length: int, dt: float) -> Array:
    """Fourth-order Butterworth band-passes run forward and backward, so that nothing is delayed."""
    frequency = np.maximum(fft.rfftfreq(length, dt), 1e-6)
    low, high = np.transpose(BANDS)[..., None]
    return 1 / (1 + ((frequency - low * high / frequency) / (high - low)) ** 8)


def _rms_frequency(samples: Array, dt: float, start: float, end: float) -> float:
    window = samples[int(start / dt) : int(end / dt) + 2]
    return np.linalg.norm(np.diff(window)) / np.linalg.norm(window) / (2 * np.pi * dt)
