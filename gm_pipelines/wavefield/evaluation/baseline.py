"""The baseline for wavefields: replay the nearest recording."""

from collections.abc import Sequence

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import MAGNITUDE, path_lengths
from gm_pipelines.physics.traces import cut
from gm_pipelines.wavefield.evaluation.measures import comparable, peaks

_SPEED = 5.0  # km/s


class NearestRecording:
    """The training trace of the most similar path, shifted and scaled to the one asked for."""

    def __init__(self, train: Sequence[Gather]) -> None:
        self.centre, self.start, self.dt = train[0].source.epicentre, train[0].start, train[0].dt
        self.paths = np.vstack([g.source.paths(g.receivers, self.centre) for g in train])
        self.stations = np.concatenate([gather.stations for gather in train])
        self.waveforms = np.vstack([gather.waveforms for gather in train])
        log_peaks = np.log10(peaks(comparable(self.waveforms, self.start)))
        self.scaling = np.linalg.lstsq(self._regressors(self.paths), log_peaks, rcond=None)[0]

    @staticmethod
    def _regressors(paths: Array) -> Array:
        return np.c_[np.ones(len(paths)), paths[:, MAGNITUDE], np.log10(path_lengths(paths))]

    def __call__(self, gather: Gather) -> Array:
        """Traces for the gather's source and stations, on the training data's time axis."""
        paths = gather.source.paths(gather.receivers, self.centre)
        differences = paths[:, None] - self.paths
        differences[..., MAGNITUDE] /= 2
        same = gather.stations[:, None] == self.stations
        allowed = same | ~same.any(axis=1, keepdims=True)
        nearest = np.where(allowed, (differences**2).sum(axis=-1), np.inf).argmin(axis=1)
        delays = (path_lengths(paths) - path_lengths(self.paths[nearest])) / _SPEED
        gains = (self._regressors(paths) - self._regressors(self.paths[nearest])) @ self.scaling
        shifted = cut(self.waveforms[nearest], -delays / self.dt, self.waveforms.shape[1])
        return shifted * 10 ** gains[:, None]
