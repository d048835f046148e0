"""Everything random in one realisation of a wavefield, as smooth fields over the receivers."""

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.wavefield.models.prior import WavefieldPrior
from gm_pipelines.wavefield.models.stft import BINS, DT, WINDOW, samples_of
from gm_pipelines.wavefield.random_field import RandomField

STARTS = 3  # of phase retrieval
# White noise of unit variance has this mean log10 STFT amplitude: Rayleigh, under a Hann window.
_WHITE_LEVEL = np.log10(3 * WINDOW / 8) / 2 - np.euler_gamma / np.log(100)


class Draws:
    """Standard normal values for a realisation's earthquake and for any of its receivers."""

    def __init__(self, prior: WavefieldPrior, samples: int, rng: np.random.Generator) -> None:
        self.frames = frames = prior.config.frames
        self.event = rng.standard_normal()
        sizes = [1, BINS * frames, STARTS * samples_of(frames), samples + samples_of(frames)]
        self.edges = np.cumsum(sizes)[:-1]
        self.field = RandomField(prior.config.shaping["correlation_km"], sum(sizes), rng)

    def at(self, sites: Array) -> tuple[Array, Array, Array, Array, Array]:
        """Event and site terms of the peak, diffusion noise, start waveforms, ambient noise."""
        site, latent, starts, ambient = np.split(self.field(sites), self.edges, axis=1)
        return (
            np.full(len(sites), self.event),
            site[:, 0],
            latent.reshape(len(sites), 1, BINS, self.frames),
            starts.reshape(len(sites), STARTS, -1),
            ambient,
        )


def coloured(white: Array, log_spectra: Array) -> Array:
    """Filter white noise to these mean log10 STFT amplitudes, (traces, BINS)."""
    bins = fft.rfftfreq(white.shape[1], DT) * WINDOW * DT
    # The 0 Hz bin holds only what leaks from above, since traces are high-passed.
    weights = np.array([np.interp(bins, np.arange(1, BINS), row) for row in np.eye(BINS - 1)])
    gains = 10 ** (log_spectra[:, 1:] @ weights - _WHITE_LEVEL) * np.minimum(bins / 0.6, 1) ** 4
    return fft.irfft(fft.rfft(white) * gains * (bins <= BINS - 1), white.shape[1])
