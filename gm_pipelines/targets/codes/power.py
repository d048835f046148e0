"""The least power spectrum that goes with a response spectrum, in m²/s³ at POWER_FREQUENCIES."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import POWER_FREQUENCIES, WINDOW

# With this stationary duration, in s, RG 1.60 gives Appendix A within 25% up to 11 Hz.
_DURATION = 20.0
_ROUNDS = 30


def target_power(spectrum: Spectrum) -> Array:
    """SRP 3.7.1's Appendix A for any spectrum of RG 1.60's horizontal shape; else derived."""
    periods = np.geomspace(0.02, 10, 271)
    pga = spectrum(periods) / Spectrum.rg160(1.0)(periods)
    if np.ptp(np.log(pga)) > 0.05:
        return derived_power(spectrum)
    f = POWER_FREQUENCIES
    at_one_g = np.select(
        [f <= 2.5, f <= 9, f <= 16],
        [0.419 * (f / 2.5) ** 0.2, 0.419 * (2.5 / f) ** 1.8, 0.0418 * (9 / f) ** 3],
        0.00742 * (16 / f) ** 8,
    )
    return np.median(pga) ** 2 * at_one_g


def derived_power(spectrum: Spectrum) -> Array:
    """That of the stationary motion whose expected response spectrum this is.

    Each round scales the power by the squared misfit of random vibration theory's Sa, with the
    peak factor of Der Kiureghian (1980). The result is averaged as a record's power is.
    """
    omega, zeta = 2 * np.pi * np.geomspace(0.1, 50, 300), spectrum.damping
    sa, ratio = spectrum(2 * np.pi / omega), omega / omega[:, None]
    gains = np.gradient(omega) / ((1 - ratio**2) ** 2 + (2 * zeta * ratio) ** 2)
    # An oscillator of few cycles does not reach its steady response.
    gains *= 1 - np.exp(-2 * zeta * omega[:, None] * _DURATION)
    # Where Sa is no more than the PGA, the ground needs no power of its own.
    resonant = np.where(omega > omega[sa.argmax()], (sa**2 - spectrum(0) ** 2).clip(0), sa**2)
    power = (resonant + 1e-6 * sa**2) * zeta / omega
    for _ in range(_ROUNDS):
        m0, m1, m2 = (gains @ (power * omega**order) for order in range(3))
        width = np.sqrt((1 - m1**2 / (m0 * m2)).clip(0.01, 0.476))
        crossings = (1.63 * width**0.45 - 0.38) * np.sqrt(m2 / m0) / np.pi * _DURATION
        root = np.sqrt(2 * np.log(crossings.clip(2.1)))
        power *= sa**2 / (m0 * (root + 0.5772 / root) ** 2)
    windows = np.abs(omega / (2 * np.pi * POWER_FREQUENCIES[:, None]) - 1) <= WINDOW
    return windows @ (power * omega) / (windows @ omega)
