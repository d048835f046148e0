"""The baseline for wavefields: replay the nearest recordings."""

from collections.abc import Sequence

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import MAGNITUDE, path_lengths
from gm_pipelines.physics.traces import cut
from gm_pipelines.wavefield.evaluation.measures import Measures, peaks

_SPEED = 5.0  # km/s
_COUNT = 8


class NearestRecordings:
    """The training traces of the most similar paths, shifted and scaled to the one asked for."""

    def __init__(self, train: Sequence[Gather], measures: Measures) -> None:
        self.centre, self.dt = train[0].source.epicentre, train[0].dt
        self.paths = np.vstack([g.source.paths(g.receivers, self.centre) for g in train])
        self.stations = np.concatenate([gather.stations for gather in train])
        self.waveforms = np.vstack([gather.waveforms.astype(np.float32) for gather in train])
        self.start, self.measures = train[0].start, measures
        log_peaks = np.log10(peaks(measures.comparable(self.waveforms, self.start)))
        self.scaling = np.linalg.lstsq(self._regressors(self.paths), log_peaks, rcond=None)[0]

    @staticmethod
    def _regressors(paths: Array) -> Array:
        return np.c_[np.ones(len(paths)), paths[:, MAGNITUDE], np.log10(path_lengths(paths))]

    def __call__(self, gather: Gather) -> Array:
        """(recordings, traces, samples) comparable traces, the nearest first.

        They are of the same station, or of any where that has too few.
        """
        paths = gather.source.paths(gather.receivers, self.centre)
        differences = paths[:, None] - self.paths
        differences[..., MAGNITUDE] /= 2
        other_station = gather.stations[:, None] != self.stations
        nearest = np.lexsort(((differences**2).sum(axis=-1), other_station))[:, :_COUNT].T
        delays = (path_lengths(paths) - path_lengths(self.paths)[nearest]) / _SPEED
        gains = (self._regressors(paths) - self._regressors(self.paths)[nearest]) @ self.scaling
        shifted = cut(self.waveforms[nearest], -delays / self.dt, self.waveforms.shape[1])
        return self.measures.comparable(shifted * 10 ** gains[..., None], self.start)
