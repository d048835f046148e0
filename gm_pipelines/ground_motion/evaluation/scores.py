"""Everything that is measured of one record, against the recording that gave its conditions."""

from dataclasses import asdict, dataclass

import numpy as np

from gm_pipelines.evaluation import yielding
from gm_pipelines.evaluation.realism import FEATURE_NAMES, realism_features
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve, integrate, intensity_measures
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.targets.spectrum import Spectrum

PERIODS = np.geomspace(0.02, 10, 100)
HUSID_TIMES = 0.01 * np.arange(16_384)


@dataclass(frozen=True, eq=False)
class Reference:
    """A recording's curves, and the strengths of the structures that it and its twins load."""

    log_sa: Array
    husid: Array
    strengths: Array

    @classmethod
    def of(cls, record: Record, target: Spectrum) -> "Reference":
        strengths = target(yielding.PERIODS) / yielding.STRENGTH_REDUCTION
        return cls(log_spectrum(record), padded_husid(record), strengths)

    def score(self, record: Record) -> dict[str, float]:
        samples, dt = record.acceleration, record.dt
        sa_r2, sa_rmse = r2_and_rmse(self.log_sa, log_spectrum(record))
        husid_r2, husid_rmse = r2_and_rmse(self.husid, padded_husid(record))
        scores = {
            "sa_r2": sa_r2,
            "sa_rmse": sa_rmse,
            "husid_r2": husid_r2,
            "husid_rmse": husid_rmse,
        }
        response = yielding.yielding_response(samples, dt, yielding.PERIODS, self.strengths)
        for measure, values in asdict(response).items():
            scores.update(zip(response_columns(measure), values, strict=True))
        return {
            **scores,
            **asdict(intensity_measures(samples, dt)),
            "pulse_share": pulse_share(integrate(samples, dt)),
            **dict(zip(FEATURE_NAMES, realism_features(samples, dt), strict=True)),
        }


def response_columns(measure: str) -> list[str]:
    """The names of one field of `YieldingResponse` among the scores, period by period."""
    return [f"{measure}_{period:g}s" for period in yielding.PERIODS]


def log_spectrum(record: Record) -> Array:
    return np.log(response_spectrum(record.acceleration, record.dt, PERIODS))


def padded_husid(record: Record) -> Array:
    return np.interp(HUSID_TIMES, record.times, husid_curve(record.acceleration))


def r2_and_rmse(observed: Array, generated: Array) -> tuple[float, float]:
    """Equations 18 and 19 of the paper."""
    mean_square = float(np.mean((observed - generated) ** 2))
    return 1 - mean_square / float(observed.var()), mean_square**0.5


def pulse_share(velocity: Array) -> float:
    """The share of the squared velocity that lies in its strongest full cycle."""
    half_cycle = np.cumsum(np.diff(velocity > 0, prepend=False))
    energies = np.bincount(half_cycle, velocity**2)
    return float(np.convolve(energies, [1, 1]).max() / energies.sum())
