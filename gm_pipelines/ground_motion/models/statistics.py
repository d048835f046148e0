"""What recordings with a given spectrum typically show: duration, energy history, measures."""

from collections.abc import Sequence

import numpy as np
from diffusers.configuration_utils import register_to_config
from scipy.special import expit, logit

from gm_pipelines.diffusion.fitted import FittedModel, predict, ridge
from gm_pipelines.ground_motion.models.conditions import PERIODS, Conditions, smooth_spectrum
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import IntensityMeasures
from gm_pipelines.targets.energy import HusidCurve

# The power of PGA that each measure scales with.
_AMPLITUDE_POWER = {"pgv": 1, "pgd": 1, "arias_intensity": 2, "cav": 1, "duration_5_75": 0}
_PERCENTILES = (16, 50, 84)
# Even in log-odds, so that the tails are resolved; T5 and T95 are among them.
_SHARES = expit(np.arange(-24, 21) / 10 * logit(0.95))
_STRIDE = 8
_SHAPE_FEATURES = len(PERIODS) // _STRIDE + 1


class RecordingStatistics(FittedModel):
    """Ridge regressions and a median Husid shape, fitted to the training records.

    They see the spectrum smoothed over `octaves`, and the PGA within `pga_range`, in m/s². A record
    is at least `least_room` s longer than its D5-95, since even a brief shock has a long coda.
    """

    @register_to_config
    def __init__(
        self,
        penalty: float = 0.003,
        octaves: float = 0.4,
        pga_range: Sequence[float] = (0.05, 10.0),
        quiet_seconds: float = 2.0,
        least_room: float = 0.0,
    ) -> None:
        super().__init__()
        self.declare(
            duration_weights=(_SHAPE_FEATURES + 1,),
            duration_scatter=(len(_PERCENTILES),),
            measure_weights=(_SHAPE_FEATURES + 2, len(_AMPLITUDE_POWER)),
            measure_scatter=(len(_PERCENTILES), len(_AMPLITUDE_POWER)),
            arrivals=(len(_SHARES),),
        )

    def fit(self, conditions: Sequence[Conditions], measures: Sequence[IntensityMeasures]) -> None:
        shapes = np.array([self._shape_features(c.sa, c.pga) for c in conditions])
        durations = np.log([c.significant_duration for c in conditions])
        scaled = np.log(
            [
                [getattr(m, name) / m.pga**p for name, p in _AMPLITUDE_POWER.items()]
                for m in measures
            ]
        )
        for name, features, targets in (
            ("duration", shapes, durations),
            ("measure", np.c_[shapes, durations], scaled),
        ):
            weights = ridge(features, targets, self.config.penalty)
            scatter = np.percentile(targets - predict(weights, features), _PERCENTILES, axis=0)
            self.store(**{f"{name}_weights": weights, f"{name}_scatter": scatter})
        arrivals = [
            (c.husid.arrival(_SHARES) - c.husid.onset) / c.husid.significant_duration
            for c in conditions
        ]
        self.store(arrivals=np.median(arrivals, axis=0))

    def durations(self, sa: Array, pga: float) -> Array:
        """The 16th, 50th and 84th percentiles of D5-95."""
        centre = predict(self.array("duration_weights"), self._shape_features(sa, pga))
        return np.exp(centre + self.array("duration_scatter"))

    def typical(self, sa: Array, pga: float, duration: float) -> dict[str, tuple[float, ...]]:
        """The same percentiles of each intensity measure, given the duration too."""
        features = np.r_[self._shape_features(sa, pga), np.log(duration)]
        scaled = predict(self.array("measure_weights"), features) + self.array("measure_scatter")
        measures = np.exp(scaled) * pga ** np.array(list(_AMPLITUDE_POWER.values()))
        ranges = dict(zip(_AMPLITUDE_POWER, measures.T, strict=True))
        ranges["significant_duration"] = self.durations(sa, pga)
        return {name: tuple(values.tolist()) for name, values in ranges.items()}

    def natural_onset(self, duration: float) -> float:
        """The T5 that leaves room for the first arrivals and a quiet start."""
        return float(-self.array("arrivals")[0] * duration + self.config.quiet_seconds)

    def natural_length(self, onset: float, duration: float) -> float:
        usual = onset + self.array("arrivals")[-1] * duration + 2 * self.config.quiet_seconds
        return float(max(usual, duration + self.config.least_room))

    def husid(self, onset: float, duration: float, length: float, skew: float = 1.0) -> HusidCurve:
        """The median shape, with its ends squeezed to fit. A larger `skew` moves energy earlier."""
        place = self.array("arrivals").astype(float)
        before, after = np.minimum(place, 0), np.maximum(place - 1, 0)
        times = (
            onset
            + duration * np.clip(place, 0, 1) ** skew
            + before * min(duration, 0.98 * onset / -before[0])
            + after * min(duration, 0.98 * (length - onset - duration) / after[-1])
        )
        return HusidCurve(np.r_[times, length], np.r_[_SHARES, 1])

    def _shape_features(self, sa: Array, pga: float) -> Array:
        shape = np.log(smooth_spectrum(sa, self.config.octaves) / pga)[_STRIDE // 2 :: _STRIDE]
        return np.r_[shape, np.log(np.clip(pga, *self.config.pga_range))]
