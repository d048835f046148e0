"""What a wavefield is expected to be before the network adds detail, and its inverse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from gm_pipelines.diffusion.fitted import FittedModel, bits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import to_kilometres
from gm_pipelines.physics.source import SITE, path_lengths
from gm_pipelines.physics.traces import causal_filter, cut
from gm_pipelines.wavefield.coverage import Coverage
from gm_pipelines.wavefield.models.path_regression import PathRegression
from gm_pipelines.wavefield.models.stft import BINS, DT, samples_of, stft

LEAD = 1.2  # s from the start of a spectrogram's window to its anchor
# Format 2's further hyperparameters of a regression, at values that change no prediction.
_NEUTRAL = (1e-30, 1e-30, 1e-30, 1e-30, 1.0, 6.0, 0.3, 0.3, 0.2)
SHAPING = {
    "correlation_km": 0.7,  # of every random field
    "rise": 0.04,  # s over which the signal takes over from the noise
    "broad": (0.5, 1.5),  # bins and frames over which the network's residual is smoothed
    "flatness": 0.05,  # log10 by which a mean spectrogram would overfill the coda
    "hot_start": 1.5,  # noise in the start waveforms at a temperature of 1
    "strong": 0.4,  # decades below its largest amplitude at which a trace's strong part ends
}
_FLOOR = 1e-5  # of the peak


@dataclass(frozen=True)
class Expectation:
    """For each path: the anchor's time, log10 of the peak, and the log10 spectrogram over it."""

    anchors: Array
    log_peaks: Array
    spectrograms: Array


def windows(waveforms: Array, start: float, anchors: Array, frames: int) -> Array:
    """The samples that a spectrogram of `frames` columns covers around each anchor."""
    return cut(waveforms, (anchors - LEAD - start) / DT, samples_of(frames))


def log_peaks(waveforms: Array) -> Array:
    """log10 of the peak between 1 and 12 Hz, where microseisms and the band's edge play no part."""
    return np.log10(np.abs(causal_filter(waveforms, DT, 1.0, 12.0)).max(axis=1))


def log_spectrograms(windowed: Array, log_scales: Array) -> Array:
    scaled = torch.from_numpy(windowed / 10 ** log_scales[:, None]).float()
    return np.log10(stft(scaled).abs().numpy() + _FLOOR)


class WavefieldPrior(FittedModel):
    """The paper's representation: windows fixed to the origin time, normalised globally."""

    follows_p = False

    @register_to_config
    def __init__(
        self,
        coverage: Mapping[str, Any],
        units: str,
        low_corner: float | None,
        frames: int,
        shaping: Mapping[str, Any] = SHAPING,
    ) -> None:
        super().__init__()
        self.covered = Coverage(**coverage)
        self.declare(anchor=(1,), log_peak=(1,), mean=(BINS, frames), scale=(BINS, frames))

    def expect(self, paths: Array, weights: Sequence[Array] | None = None) -> Expectation:
        names = ("anchor", "log_peak", "mean")
        anchor, log_peak, mean = (self.array(name).astype(np.float64) for name in names)
        return Expectation(*(np.repeat(x, len(paths), 0) for x in (anchor, log_peak, mean[None])))


class PathPrior(WavefieldPrior):
    """Windows anchored on P and divided by their peak, with all three regressed on the path.

    The spectrogram is regressed in a few principal components, grouped by `ranks` so that the
    weaker ones can be smoothed more.
    """

    follows_p = True

    @register_to_config
    def __init__(
        self,
        coverage: Mapping[str, Any],
        units: str,
        low_corner: float | None,
        frames: int,
        num_paths: int,
        ranks: Sequence[int],
        shaping: Mapping[str, Any] = SHAPING,
    ) -> None:
        super().__init__(coverage, units, low_corner, frames, shaping)
        self.regressions: Any = nn.ModuleList(PathRegression(num_paths, n) for n in (1, 1, *ranks))
        self.declare(paths=(num_paths, 6), basis=(sum(ranks), BINS, frames), slowness=(1,))
        self.declare(peak_spread=(2,), per_log_peak=(BINS, frames))

    def upgrade(self, tensors: dict[str, Tensor]) -> None:
        for name in [name for name in tensors if name.endswith(".log_hyperparameters")]:
            if (inflation := name.replace("log_hyperparameters", "inflation")) not in tensors:
                tensors[name] = torch.cat([tensors[name], bits(np.log(_NEUTRAL))])
                tensors[inflation] = bits(np.ones((2, self.config.num_paths)))

    @property
    def fitted_paths(self) -> Array:
        return self.array("paths").astype(np.float64)

    def travel_time_trend(self, paths: Array) -> Array:
        return self.array("anchor") + self.array("slowness") * path_lengths(paths)

    def expect(self, paths: Array, weights: Sequence[Array] | None = None) -> Expectation:
        """`weights` replace those of the regressions, to predict as if an event were unseen."""
        chosen: Sequence[Array | None] = weights or [None] * len(self.regressions)
        delays, peaks, *scores = (
            regression(paths, self.fitted_paths, w)
            for regression, w in zip(self.regressions, chosen, strict=True)
        )
        shapes = np.tensordot(np.hstack(scores).astype(np.float32), self.array("basis"), 1)
        p_times = (self.travel_time_trend(paths) + delays[:, 0]).clip(min=0)
        return Expectation(p_times, peaks[:, 0], self.array("mean") + shapes)

    def with_peaks(self, expected: Expectation, known: Array) -> Expectation:
        """The expectation once log10 peaks are known: noise, for one, does not grow with them."""
        surprise = (known - expected.log_peaks)[:, None, None]
        spectrograms = expected.spectrograms + surprise * self.array("per_log_peak")
        return Expectation(expected.anchors, known, spectrograms.astype(np.float32))

    def site_deviations(self, paths: Array) -> Array:
        """The uncertainty of log10 site amplification, which is none at a trained station."""
        stations = to_kilometres(list(self.covered.stations.values()), self.covered.centre)
        nearest = np.linalg.norm(paths[:, None, SITE] - stations, axis=-1).min(axis=1)
        return np.sqrt(self.regressions[1].site_variance(nearest))
