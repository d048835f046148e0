"""The time step at which every program sees the same spectrum."""

from collections.abc import Iterable

import numpy as np

from gm_pipelines.targets.spectrum import Spectrum

STEPS = (0.01, 0.005, 0.002, 0.001)
_MOST_EXCESS = 0.035


def default_step(spectra: Iterable[Spectrum], band: tuple[float, float]) -> float:
    """The coarsest step at which a record that is matched as straight lines holds as a sinc curve.

    Straight lines weaken a period T by sinc²(dt/T), which tells on the resonant part of Sa alone.
    """
    periods = np.geomspace(*band, 100)
    resonant = np.max([1 - (spectrum(0) / spectrum(periods)) ** 2 for spectrum in spectra], axis=0)
    for step in STEPS:
        excess = resonant * (1 / np.sinc(step / periods) ** 2 - 1)
        if excess.max() <= _MOST_EXCESS and 2 * step <= band[0]:
            break
    return step
