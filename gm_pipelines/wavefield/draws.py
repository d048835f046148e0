"""Everything random in one realisation of a wavefield, as smooth fields over the receivers."""

import numpy as np
from scipy import fft, ndimage

from gm_pipelines.physics.arrays import Array
from gm_pipelines.wavefield.models.prior import PathPrior, WavefieldPrior, log_peaks
from gm_pipelines.wavefield.models.stft import BINS, DT, HOP, WINDOW, samples_of

_PEAK_BINS = slice(1, 11)  # the band of `log_peaks`
_WAVES = 96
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


class RandomField:
    """`size` independent standard normal fields with correlation exp(-d² / 2 length²).

    The value at a site does not depend on which other sites are asked for.
    """

    def __init__(self, length_km: float, size: int, rng: np.random.Generator) -> None:
        # Stratified wavenumbers and golden-angle directions make few waves fit the kernel well.
        order = np.arange(_WAVES)
        wavenumbers = np.sqrt(-2 * np.log(1 - (order + rng.random(_WAVES)) / _WAVES)) / length_km
        angles = 2 * np.pi * (order * (np.sqrt(5) - 1) / 2 + rng.random())
        self.wavevectors = wavenumbers * np.stack([np.cos(angles), np.sin(angles)])
        self.coefficients = rng.standard_normal((2 * _WAVES, size), dtype=np.float32)

    def __call__(self, sites: Array) -> Array:
        """(sites, size) values at (east, north) positions in km."""
        phases = sites @ self.wavevectors
        waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(_WAVES)
        return waves.astype(np.float32) @ self.coefficients


def scatter(
    prior: PathPrior, paths: Array, event: Array, site: Array, spread: float, site_spread: float
) -> tuple[Array, Array]:
    """log10 factors from standard normal draws: on each whole trace, and on its strong part.

    An earthquake's size and a site's amplification scale everything. What differs between
    receivers from one earthquake to the next, such as the radiation, spares the coda.
    """
    between, within = prior.array("peak_spread")
    total = between * event + np.hypot(within, site_spread * prior.site_deviations(paths)) * site
    strong_part = (spread * within * site).clip(min=-prior.config.shaping["strong"])
    return spread * total - strong_part, strong_part


def scaled_to_peaks(
    traces: Array, first: int, spectrograms: Array, targets: Array, prior: PathPrior
) -> Array:
    """Traces with these log10 peaks, changed most where their log10 spectrograms are strongest.

    The spectrograms begin at the sample `first`.
    """
    power = ndimage.gaussian_filter1d((100 ** spectrograms[:, _PEAK_BINS]).sum(axis=1), 2)
    decades = np.log10(power.max(axis=1, keepdims=True) / power) / 2
    centres = first + WINDOW // 2 + HOP * np.arange(power.shape[1])
    shares = (1 - decades / prior.config.shaping["strong"]).clip(min=0)
    shares = np.array([np.interp(np.arange(traces.shape[1]), centres, row) for row in shares])
    # The peak may move to where the gain is less, so the last pass scales everything.
    for share in (shares, shares, 1):
        traces = traces * 10 ** (share * (targets - log_peaks(traces))[:, None])
    return traces
