"""What a smooth spectrum and a duration leave open, and a small diffusion model that draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config

from gm_pipelines.diffusion.edm_heun import EDMHeunScheduler
from gm_pipelines.diffusion.fitted import FittedModel, predict, ridge
from gm_pipelines.diffusion.sampling import sample
from gm_pipelines.ground_motion.models.conditions import PERIODS, Conditions, smooth_spectrum
from gm_pipelines.ground_motion.models.details_denoiser import DetailsDenoiser
from gm_pipelines.ground_motion.models.history import SHARES, History
from gm_pipelines.physics.arrays import Array

#: Peaks and troughs are what smoothing over this many octaves takes from a spectrum.
TREND_OCTAVES = 0.5
_ROWS = 4  # the record's own, and up to three components
_STRIDE = 8
_FEATURES = 2 * (len(PERIODS) // _STRIDE + 3) + 5
_OF_RECORD, _OF_COMPONENT = ("pace", "polarisation"), ("emphasis", "peaks", "timing")


@dataclass(frozen=True, eq=False)
class Details:
    """One record's details. The last three have a row for each component.

    Attributes:
        pace: ln of the time between the knots of its `History`, over its duration.
        polarisation: The correlation of its horizontals, in each of its `Cells`.
        emphasis: That of its `History`.
        peaks: ln Sa less its smooth trend, at `PERIODS`.
        timing: When each band's energy arrives, as `Cells.timing` gives it.
    """

    pace: Array
    polarisation: Array
    emphasis: Array
    peaks: Array
    timing: Array


def record_duration(components: Sequence[Conditions]) -> float:
    """The geometric mean of the horizontals' D5-95, or a lone vertical's own."""
    horizontals = [c for c in components if not c.vertical] or components
    return float(np.exp(np.mean(np.log([c.significant_duration for c in horizontals]))))


def pace_of(history: History, components: Sequence[Conditions]) -> Array:
    return np.log(np.diff(history.times) / record_duration(components))


def is_pair(components: Sequence[Conditions]) -> bool:
    return len(components) > 1 and not (components[0].vertical or components[1].vertical)


class DetailsModel(FittedModel):
    """Each part of the `Details` is a regression on the conditions, plus principal components.

    The network draws their `ranks` whitened scores, for all components together. `cells` is the
    shape of the grid of `Cells`. `burst_coupling` is the correlation that the packet's level noise
    has between two horizontals, and between a horizontal and the vertical. `spread` widens the
    draws, since a network varies less than the recordings that it has not seen. `multistep` is
    its scheduler's. Much of a narrow peak is lost on its way through the Fourier prior and the
    match of a suite's mean, so `sharpening` times their narrow part is put on the filter too.
    """

    @register_to_config
    def __init__(
        self,
        cells: Sequence[int],
        ranks: Mapping[str, int],
        width: int = 128,
        layers: int = 3,
        dropout: float = 0.1,
        noise_levels: int = 5,
        sigma_range: Sequence[float] = (0.15, 30.0),
        spread: float = 1.0,
        octaves: float = 0.4,
        sa_range: Sequence[float] = (0.01, 10.0),
        duration_range: Sequence[float] = (1.0, 180.0),
        burst_coupling: Sequence[float] = (0.8, 0.4),
        multistep: bool = False,
        sharpening: float = 0.0,
    ) -> None:
        super().__init__()
        self._shapes = {
            "pace": (len(SHARES) - 1,),
            "polarisation": tuple(cells),
            "emphasis": (len(SHARES) + 1,),
            "peaks": PERIODS.shape,
            "timing": tuple(cells),
        }
        self._places: dict[str, tuple[slice, slice]] = {}
        for rows, names in ((slice(0, 1), _OF_RECORD), (slice(1, None), _OF_COMPONENT)):
            ends = np.cumsum([ranks[name] for name in names]).tolist()
            for name, end in zip(names, ends, strict=True):
                self._places[name] = rows, slice(end - ranks[name], end)
        self.sample_shape = _ROWS, max(columns.stop for _, columns in self._places.values())
        for name, shape in self._shapes.items():
            size = int(np.prod(shape))
            self.declare(
                **{f"{name}_trend": (_FEATURES + 1, size), f"{name}_axes": (ranks[name], size)}
            )
        self.declare(salience=self.sample_shape)
        self.network = DetailsDenoiser(self.sample_shape[1], _FEATURES, width, layers, dropout)

    def scheduler(self) -> EDMHeunScheduler:
        settings = {"sigma_data": 1.0, "variable": "angle", "multistep": self.config.multistep}
        return EDMHeunScheduler(*self.config.sigma_range, **settings)

    def fit(self, records: Sequence[Sequence[Conditions]], details: Sequence[Details]) -> None:
        """The regressions and principal axes, which alone make a Gaussian model."""
        features = np.array([self._features(components) for components in records])
        used = np.array([self._used(components) for components in records])
        salience = np.zeros(self.sample_shape)
        for name, (rows, columns) in self._places.items():
            chosen = used[:, rows, columns.start] > 0
            if not chosen.any():
                continue
            size, rank = int(np.prod(self._shapes[name])), columns.stop - columns.start
            parts = zip(details, map(any, chosen), strict=True)
            values = np.concatenate([getattr(d, name).reshape(-1, size) for d, has in parts if has])
            inputs = features[:, rows][chosen]
            trend = ridge(inputs, values, 0.01)
            residuals = values - predict(trend, inputs)
            variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
            deviations = np.sqrt(variances[::-1][:rank].clip(min=0) + 1e-4)
            axes = deviations[:, None] * axes.T[::-1][:rank]
            self.store(**{f"{name}_trend": trend, f"{name}_axes": axes})
            salience[rows, columns] = deviations / np.sqrt(np.mean(deviations**2))
        self.store(salience=salience)

    def inputs(self, components: Sequence[Conditions]) -> dict[str, Array]:
        """The arguments of `network.encode`. A detailed Husid curve is given, and not drawn."""
        features, free = self._features(components), self._used(components)
        known = np.zeros(self.sample_shape)
        if components[0].detailed:
            history = History.of([c.husid for c in components])
            given = {"pace": pace_of(history, components), "emphasis": history.emphasis}
            known = self._scores(given, features)
            for name in given:
                free[self._places[name]] = 0
        return {
            "features": features,
            "known": known,
            "free": free,
            "salience": self.array("salience"),
        }

    def encode(self, details: Details, inputs: Mapping[str, Array]) -> Array:
        parts = {field.name: getattr(details, field.name) for field in fields(details)}
        return self._scores(parts, inputs["features"]) * inputs["free"]

    def decode(self, drawn: Array, inputs: Mapping[str, Array]) -> Details:
        scores = drawn * inputs["free"] + inputs["known"]
        count, parts = int(inputs["free"][1:].any(axis=1).sum()), {}
        for name, (rows, columns) in self._places.items():
            values = predict(self.array(f"{name}_trend"), inputs["features"][rows])
            values += scores[rows, columns] @ self.array(f"{name}_axes")
            values = values.reshape(-1, *self._shapes[name])
            parts[name] = values[0] if name in _OF_RECORD else values[:count]
        return Details(**parts)

    def draw(
        self, records: Sequence[Sequence[Conditions]], generators: Sequence[np.random.Generator]
    ) -> list[Details]:
        """Details for each record, from its components' conditions and its own generator."""
        inputs = list(map(cache(self.inputs), map(tuple, records)))
        noise = np.array([rng.standard_normal(self.sample_shape, np.float32) for rng in generators])
        batch = {key: np.array([one[key] for one in inputs]) for key in inputs[0]}
        steps = self.config.noise_levels
        scores = sample(self.network, self.scheduler(), torch.from_numpy(noise), batch, steps)
        return list(map(self.decode, self.config.spread * scores.cpu().double().numpy(), inputs))

    def _scores(self, parts: Mapping[str, Array], features: Array) -> Array:
        scores = np.zeros(self.sample_shape)
        for name, values in parts.items():
            (rows, columns), axes = self._places[name], self.array(f"{name}_axes")
            values = values.reshape(-1, axes.shape[1])
            residuals = values - predict(self.array(f"{name}_trend"), features[rows][: len(values)])
            scores[rows][: len(values), columns] = residuals @ axes.T / ((axes**2).sum(1) + 1e-12)
        return scores

    def _used(self, components: Sequence[Conditions]) -> Array:
        """Which scores a record with these components has."""
        used = np.zeros(self.sample_shape)
        for name, place in self._places.items():
            used[place] = name != "polarisation" or is_pair(components)
        used[1 + len(components) :] = 0
        return used

    def _features(self, components: Sequence[Conditions]) -> Array:
        """A row for the record, which is its horizontals' mean, and one for each component."""
        config, own = self.config, []
        duration = np.log(np.clip(record_duration(components), *config.duration_range) / 15)
        for c in components:
            sa = np.log(smooth_spectrum(c.sa, config.octaves))[_STRIDE // 2 :: _STRIDE]
            level = sa[: len(sa) // 2].mean()
            own.append(np.r_[sa - level, np.clip(level, *np.log(config.sa_range)) / 2, duration, 1])
        vertical = np.array([[c.vertical] for c in components])
        shared = np.mean(own, axis=0, where=~vertical | vertical.all())
        pair = is_pair(components)
        same_spectrum = pair and np.array_equal(components[0].sa, components[1].sa)
        flags = np.array(
            [pair, same_spectrum, vertical.any(), components[0].detailed, duration**2 / 2]
        )
        features = np.zeros((_ROWS, _FEATURES))
        features[0] = np.r_[shared, shared * vertical.all(), flags]
        features[1 : 1 + len(own)] = np.c_[own, own * vertical, np.tile(flags, (len(own), 1))]
        return features
