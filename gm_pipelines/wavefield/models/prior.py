"""What a wavefield is expected to be, and how earthquakes and sites depart from that.

A spectrogram is log10 RMS STFT amplitude in cells, (components, BINS, nodes). Each prior puts
the nodes at times of its own choosing, and `weights` takes them to the frames and back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config
from scipy import ndimage
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from gm_pipelines.diffusion.fitted import FittedModel, bits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import to_kilometres
from gm_pipelines.physics.source import FASTEST_P, SITE, path_lengths
from gm_pipelines.wavefield.coverage import Coverage
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.models.path_regression import PathRegression
from gm_pipelines.wavefield.models.stft import BINS, power

# Of checkpoints that state none.
_AXIS = {"start": -1.5, "samples": 1350, "dt": 0.01, "high_corner": 15.0}
# Format 2's further hyperparameters of a regression, at values that change no prediction.
_NEUTRAL = (1e-30, 1e-30, 1e-30, 1e-30, 1.0, 6.0, 0.3, 0.3, 0.2)
_FLOOR = 1e-5  # of the peak


@dataclass(frozen=True)
class Expectation:
    """For each path: P and S times, log10 of the vertical's peak, and the spectrogram over it."""

    p_times: Array
    s_times: Array
    log_peaks: Array
    spectrograms: Array


@dataclass(frozen=True)
class Normals:
    """One realisation's standard normal draws: of its earthquake, and at each receiver.

    `site` and `path` begin with a local and a regional part.
    """

    event: Array  # (1 + modes,)
    site: Array  # (2, receivers, 1 + scores)
    path: Array  # (2, receivers)


def log_cells(spectra: Tensor, analysis: Tensor) -> Tensor:
    """(traces, components, BINS, nodes) from spectra and (traces, nodes, frames) weights."""
    mean_power = power(spectra).flatten(-3, -2) @ analysis.mT
    return (mean_power.sqrt() + _FLOOR).log10().unflatten(-2, (-1, BINS))


def _hats(node_times: Array, frame_times: Array) -> Array:
    """(traces, nodes, frames) weights of linear interpolation, level beyond the end nodes."""
    nodes = np.arange(node_times.shape[1], dtype=np.float32)
    places = np.array([np.interp(frame_times, times, nodes) for times in node_times], np.float32)
    return (1 - np.abs(places[:, None] - nodes[:, None])).clip(min=0)


def _averaging(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True).clip(min=1e-6)


class WavefieldPrior(FittedModel):
    """The paper's representation: a node at every frame, normalised globally."""

    follows_p = False
    fitting_rounds = 0
    num_scores = num_modes = 0
    correlation_km: Sequence[float] = (0.7, 0.7, 0.7)  # of sites, of regions, and of detail

    @register_to_config
    def __init__(
        self,
        coverage: Mapping[str, Any],
        units: str,
        low_corner: float | None,
        frames: int,
        timing: Mapping[str, Any] = _AXIS,
        components: int = 1,
    ) -> None:
        super().__init__()
        self.covered, self.shape = Coverage(**coverage), (components, BINS, frames)
        band = low_corner or 0.0, timing["high_corner"]
        self.axis = Axis(timing["start"], timing["samples"], timing["dt"], band)
        cells = components * BINS, frames
        self.declare(anchor=(1,), log_peak=(1,), mean=cells, scale=cells)

    def cells(self, name: str) -> Array:
        """A stored array whose last axes are a spectrogram's."""
        stored = self.array(name)
        return stored.reshape(*stored.shape[:-2], *self.shape)

    def expect(self, paths: Array, weights: Sequence[Array] | None = None) -> Expectation:
        anchors, log_peaks = (np.repeat(self.array(x), len(paths)) for x in ("anchor", "log_peak"))
        return Expectation(
            anchors, anchors, log_peaks, self.cells("mean")[None].repeat(len(paths), 0)
        )

    def vary(self, expected: Expectation, paths: Array, normals: Normals) -> Expectation:
        """The expectation for one earthquake, of which the network draws the rest."""
        return expected

    def departure(self, sample: Array) -> Array:
        """The change of the spectrograms that a sample of the network stands for."""
        # No recording lies six deviations out, but a barely trained network's samples overflow.
        return self.cells("scale") * sample.clip(-6, 6)

    def weights(self, expected: Expectation) -> tuple[Array, Array]:
        """(traces, nodes, frames) weights that average frames into cells, and spread cells out."""
        hats = _hats(self.node_times(expected), self.axis.frame_times)
        return _averaging(hats), hats

    def node_times(self, expected: Expectation) -> Array:
        times = self.axis.frame_times[0] + self.axis.step * np.arange(self.shape[-1])
        return np.tile(times, (len(expected.p_times), 1))

    def measure(self, padded: Array, expected: Expectation) -> Array:
        """The spectrograms of (traces, components, samples) that have these times and peaks."""
        scaled = torch.from_numpy(padded / 10 ** expected.log_peaks[:, None, None]).float()
        return log_cells(
            self.axis.stft(scaled), torch.from_numpy(self.weights(expected)[0])
        ).numpy()


class PathPrior(WavefieldPrior):
    """A node at every frame from P, with P time, peak and spectrogram regressed on the path.

    The spectrogram is regressed in a few principal components, grouped by `ranks` so that the
    weaker ones can be smoothed more. Checkpoints of formats 1 and 2 hold this class.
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
        timing: Mapping[str, Any] = _AXIS,
        components: int = 1,
        unit_km: float = 1.0,
    ) -> None:
        super().__init__(coverage, units, low_corner, frames, timing, components)
        self.regressions: Any = nn.ModuleList(
            PathRegression(num_paths, outputs, unit_km) for outputs in (1, 1, *ranks)
        )
        self.num_scores, cells = sum(ranks), (components * BINS, frames)
        self.declare(paths=(num_paths, 6), basis=(self.num_scores, *cells), slowness=(1,))
        self.declare(peak_spread=(2,), per_log_peak=cells)
        self.declare(station_spread=(len(self.covered.stations),))

    def upgrade(self, tensors: dict[str, Tensor]) -> None:
        tensors.setdefault("station_spread", bits(np.ones(len(self.covered.stations))))
        for name in [name for name in tensors if name.endswith(".log_hyperparameters")]:
            if (inflation := name.replace("log_hyperparameters", "inflation")) not in tensors:
                tensors[name] = torch.cat([tensors[name], bits(np.log(_NEUTRAL))])
                tensors[inflation] = bits(np.ones((2, self.config.num_paths)))

    @property
    def fitted_paths(self) -> Array:
        return self.array("paths").astype(np.float64)

    def p_trend(self, paths: Array) -> Array:
        return self.array("anchor") + self.array("slowness") * path_lengths(paths)

    def s_times(self, p_times: Array) -> Array:
        return np.sqrt(3) * p_times  # as in a Poisson solid

    def expect(self, paths: Array, weights: Sequence[Array] | None = None) -> Expectation:
        """`weights` replace those of the regressions, to predict as if an event were unseen."""
        chosen: Sequence[Array | None] = weights or [None] * len(self.regressions)
        delays, peaks, *scores = (
            regression(paths, self.fitted_paths, w)
            for regression, w in zip(self.regressions, chosen, strict=True)
        )
        p_times = np.maximum(self.p_trend(paths) + delays[:, 0], path_lengths(paths) / FASTEST_P)
        spectrograms = self.cells("mean") + self._from_scores(np.hstack(scores))
        return Expectation(p_times, self.s_times(p_times), peaks[:, 0], spectrograms)

    def _from_scores(self, scores: Array) -> Array:
        return np.tensordot(scores.astype(np.float32), self.cells("basis"), 1)

    def with_peaks(self, expected: Expectation, known: Array) -> Expectation:
        """The expectation once log10 peaks are known: noise, for one, does not grow with them."""
        surprise = (known - expected.log_peaks).astype(np.float32)
        spectrograms = expected.spectrograms + np.multiply.outer(
            surprise, self.cells("per_log_peak")
        )
        return replace(expected, log_peaks=known, spectrograms=spectrograms)

    def nearest_stations(self, paths: Array) -> tuple[Array, Array]:
        """Which station is nearest to each receiver, and how far it is in km."""
        stations = to_kilometres(list(self.covered.stations.values()), self.covered.centre)
        apart = cdist(paths[:, SITE], stations)
        return apart.argmin(axis=1), apart.min(axis=1)

    def vary(self, expected: Expectation, paths: Array, normals: Normals) -> Expectation:
        stations, nearest = self.nearest_stations(paths)
        deviations = [regression.site_deviations(nearest) for regression in self.regressions[1:]]
        site = (np.concatenate(deviations, axis=-1) * normals.site).sum(axis=0)
        at_site = replace(
            expected,
            log_peaks=expected.log_peaks + site[:, 0],
            spectrograms=expected.spectrograms + self._from_scores(site[:, 1:]),
        )
        h, (between, within) = self.regressions[1].hyperparameters(), self.array("peak_spread")
        shares = np.array([h["noise"], h["region_event"]])
        near = np.exp(-0.5 * (nearest / self.correlation_km[0]) ** 2)
        path = np.sqrt(shares / shares.sum()) @ normals.path
        path *= self.array("station_spread")[stations] ** near
        return self.with_peaks(
            at_site, at_site.log_peaks + between * normals.event[0] + within * path
        )

    def departure(self, sample: Array) -> Array:
        """This network was taught nothing as fine as a frame, so that is smoothed away."""
        return ndimage.gaussian_filter(super().departure(sample), (0, 0, 0.5, 1.5))

    def node_times(self, expected: Expectation) -> Array:
        return expected.p_times[:, None] + self.axis.step * (np.arange(self.shape[-1]) - 8)


class PinnedPrior(PathPrior):
    """Nodes pinned at both P and S, so that each part of a trace travels at its own speed.

    S time is a line on P time, Wadati's. The first node is the noise before P. `p_nodes` lie
    from P to S, and the others from S to the end, `closest` frames apart after each arrival and
    wider later. Earthquakes differ in `event_modes` of the spectrogram, such as its corner
    frequency and its duration.
    """

    @register_to_config
    def __init__(
        self,
        coverage: Mapping[str, Any],
        units: str,
        low_corner: float | None,
        frames: int,
        num_paths: int,
        ranks: Sequence[int],
        timing: Mapping[str, Any],
        components: int,
        unit_km: float,
        event_modes: int,
        p_nodes: int = 6,
        closest: float = 1.5,
        quiet_frames: float = 6.0,
        fitting_rounds: int = 2,
    ) -> None:
        settings = (
            coverage,
            units,
            low_corner,
            frames,
            num_paths,
            ranks,
            timing,
            components,
            unit_km,
        )
        super().__init__(*settings)
        self.num_modes, self.fitting_rounds = event_modes, fitting_rounds
        self.declare(wadati=(2,), mode_spread=(event_modes,))
        self.declare(modes=(event_modes, components * BINS, frames))

    @property
    def correlation_km(self) -> Sequence[float]:  # type: ignore[override]
        h, unit = self.regressions[1].hyperparameters(), self.config.unit_km
        s_slowness = float(self.array("slowness")[0] * self.array("wadati")[1])
        wavelength = 1 / (s_slowness * np.sqrt(np.prod(self.axis.inner_band)))
        return unit * h["site_km"].item(), unit * h["region_km"].item(), wavelength / 2

    def s_times(self, p_times: Array) -> Array:
        intercept, ratio = self.array("wadati")
        return np.maximum(intercept + ratio * p_times, 1.2 * p_times)

    def event_scores(self, residuals: Array) -> Array:
        """How much of each mode the residual spectrograms of one earthquake share."""
        return np.tensordot(self.cells("modes"), residuals.mean(axis=0), 3)

    def with_event(self, expected: Expectation, scores: Array) -> Expectation:
        change = np.tensordot(scores.astype(np.float32), self.cells("modes"), 1)
        return replace(expected, spectrograms=expected.spectrograms + change)

    def vary(self, expected: Expectation, paths: Array, normals: Normals) -> Expectation:
        varied = super().vary(expected, paths, normals)
        return self.with_event(varied, self.array("mode_spread") * normals.event[1:])

    def departure(self, sample: Array) -> Array:
        return WavefieldPrior.departure(self, sample)

    def _spaced(self, first: Array, last: Array, count: int) -> Array:
        """`count` times after `first`, up to `last`."""
        share, length = np.arange(1, count + 1) / count, (last - first)[:, None]
        even = np.minimum(count * self.config.closest * self.axis.step, length)
        return first[:, None] + even * share + (length - even) * share**2

    def node_times(self, expected: Expectation) -> Array:
        step, p, p_nodes = self.axis.step, expected.p_times, self.config.p_nodes
        s_nodes = self.shape[-1] - p_nodes - 2
        # Nodes never crowd so much that one gets no frame.
        s = np.maximum(expected.s_times, p + 0.7 * step * p_nodes)
        end = np.maximum(self.axis.end, s + step * s_nodes)
        return np.c_[p - step, p, self._spaced(p, s, p_nodes), self._spaced(s, end, s_nodes)]

    def weights(self, expected: Expectation) -> tuple[Array, Array]:
        times = self.axis.frame_times
        spreading = _hats(self.node_times(expected), times)
        averaging = spreading.copy()
        quiet = expected.p_times[:, None] - self.config.quiet_frames * self.axis.step
        averaging[:, 0] = times <= np.maximum(quiet, times[0])
        # Frames before P reach past it, and take its level: a gate in time makes the onset.
        spreading[:, 1] += spreading[:, 0]
        spreading[:, 0] = 0
        return _averaging(averaging), spreading
