"""The scatter of a wavefield's peaks, and scaling traces to them."""

import numpy as np
from scipy import ndimage

from gm_pipelines.physics.arrays import Array
from gm_pipelines.wavefield.models.prior import PathPrior, log_peaks
from gm_pipelines.wavefield.models.stft import HOP, WINDOW

_PEAK_BINS = slice(1, 11)  # the band of `log_peaks`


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
