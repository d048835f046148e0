"""The Fourier amplitude that a response spectrum and a duration imply."""

from collections.abc import Sequence

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config
from scipy import fft
from scipy.special import expit

from gm_pipelines.diffusion.fitted import FittedModel, predict, ridge
from gm_pipelines.ground_motion.models.conditions import PERIODS, Conditions
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import DT

_FEATURES = len(PERIODS) + 6


def _features(conditions: Conditions) -> Array:
    husid, arias = conditions.husid, conditions.arias_intensity
    strong_seconds = 1 / np.sum(np.diff(husid.shares) ** 2 / np.diff(husid.times))
    return np.r_[
        conditions.spectral_shape,
        np.log(conditions.significant_duration / 15),
        np.log(strong_seconds / conditions.significant_duration),
        0.0 if arias is None else np.log(arias / conditions.pga**2 / strong_seconds / 0.015),
        arias is None,
        conditions.detailed,
        conditions.vertical,
    ]


class FourierPrior(FittedModel):
    """A ridge regression to `measured_amplitude`, refined by a perceptron of `hidden` units.

    The `knots` are even in ln(f + `knee`), in Hz: finer detail at low frequency would ring for too
    long. No amplitude is less than `amplitude_floor` times the largest.
    """

    @register_to_config
    def __init__(
        self, hidden: int = 256, knots: int = 80, knee: float = 0.7, amplitude_floor: float = 0.004
    ) -> None:
        super().__init__()
        self.declare(
            centre=(_FEATURES,),
            linear=(_FEATURES + 1, knots),
            first=(_FEATURES + 1, hidden),
            second=(hidden + 1, hidden),
            last=(hidden + 1, knots),
        )

    def measured_amplitude(self, acceleration: Array) -> Array:
        """ln of the smoothed amplitude of the DFT at the knots, over PGA."""
        samples = fft.next_fast_len(max(len(acceleration), 8192), real=True)
        power = np.abs(fft.rfft(acceleration / np.abs(acceleration).max(), samples)) ** 2
        knot, share = np.divmod(self._positions(samples), 1)
        knot, size = knot.astype(int), self.config.knots + 1

        def gather(values: Array) -> Array:
            lower = np.bincount(knot, values * (1 - share), size)
            return (lower + np.bincount(knot + 1, values * share, size))[:-1]

        power = gather(power) / gather(np.ones_like(power))
        return 0.5 * np.log(power + self.config.amplitude_floor**2 * power.max())

    def fit(self, conditions: Sequence[Conditions], amplitudes: Array, steps: int) -> None:
        features = np.array([_features(c) for c in conditions])
        self.store(centre=features.mean(axis=0))
        features -= self.array("centre")
        self.store(linear=ridge(features, amplitudes, 1e-4))
        if self.config.hidden:
            residuals = amplitudes - predict(self.array("linear"), features)
            self._fit_perceptron(torch.tensor(features).float(), torch.tensor(residuals), steps)

    def _fit_perceptron(self, features: torch.Tensor, residuals: torch.Tensor, steps: int) -> None:
        widths = (_FEATURES, self.config.hidden, self.config.hidden, self.config.knots)
        first, second, last = map(torch.nn.Linear, widths, widths[1:])
        network = torch.nn.Sequential(first, torch.nn.SiLU(), second, torch.nn.SiLU(), last)
        optimizer = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for batch in torch.randint(len(features), (steps, 256)):
            optimizer.zero_grad()
            error = network(features[batch]) - residuals[batch]
            # Robust, since the ends of the band hold each provider's filters and noise.
            torch.sqrt(error**2 + 0.01).mean().backward()
            optimizer.step()
            schedule.step()
        for name, layer in (("first", first), ("second", second), ("last", last)):
            self.store(**{name: torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()})

    def log_amplitude(self, conditions: Conditions) -> Array:
        hidden = features = (_features(conditions) - self.array("centre")).astype(np.float32)
        for layer in ("first", "second"):
            hidden = predict(self.array(layer), hidden)
            hidden *= expit(hidden)
        amplitude = predict(self.array("linear"), features) + predict(self.array("last"), hidden)
        return np.maximum(amplitude, amplitude.max() + np.log(self.config.amplitude_floor)).astype(
            float
        )

    def at_knots(self, values: Array) -> Array:
        """Values at `PERIODS`, and zero beyond them."""
        knee = self.config.knee
        frequencies = np.geomspace(knee, knee + 0.5 / DT, self.config.knots) - knee
        return np.interp(frequencies, 1 / PERIODS[::-1], values[::-1], 0, 0)

    def causal_filter(self, knots: Array, samples: int) -> Array:
        """The minimum-phase filter of an ln amplitude. It and its inverse blur no onset."""
        cepstrum = fft.irfft(np.interp(self._positions(samples), np.arange(len(knots)), knots))
        cepstrum[1 : samples // 2] *= 2
        cepstrum[samples // 2 + 1 :] = 0
        return np.exp(fft.rfft(cepstrum))

    def _positions(self, samples: int) -> Array:
        """Where each frequency of a real FFT lies among the knots."""
        knee, last = self.config.knee, self.config.knots - 1
        return np.log1p(fft.rfftfreq(samples, DT) / knee) / np.log1p(0.5 / DT / knee) * last
