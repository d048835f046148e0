"""The spectra by which recordings are compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.spectra import response_spectrum, rotd50, rotd100
from gm_pipelines.targets.spectrum import Spectrum

FIRST, SECOND, VERTICAL, ROTD50, ROTD100 = range(5)


@dataclass(frozen=True)
class Spectra:
    """Sa (motions, the five kinds above, periods) in m/s². What a motion lacks is zero."""

    periods: Array
    sa: Array

    def at(self, kind: int, periods: ArrayLike) -> Array:
        """Between the known periods by straight lines, as one product for all motions."""
        weights = [
            np.interp(np.ravel(periods), self.periods, row) for row in np.eye(len(self.periods))
        ]
        return self.sa[:, kind] @ np.array(weights, self.sa.dtype)


def spectra_of(motion: Recording, periods: Array, damping: float) -> Array:
    """One motion's five spectra."""
    sa = np.zeros((5, len(periods)))
    for index, record in enumerate(motion.components):
        kind = VERTICAL if record.vertical else index
        sa[kind] = response_spectrum(record.acceleration, record.dt, periods, damping)
    if len(motion.horizontals) == 2:
        (first, second), dt = on_one_axis(motion.horizontals)
        sa[ROTD50] = rotd50(first, second, dt, periods, damping)
        sa[ROTD100] = rotd100(first, second, dt, periods, damping)
    return sa


def reshaped(spectrum: Spectrum, band: Array, ratios: Array) -> Spectrum:
    """The spectrum times `ratios` in the band, and times the nearest of them outside it."""
    periods = np.union1d(spectrum.periods, band[band <= spectrum.covered[1]])
    sa = spectrum(periods) * np.interp(periods, band, ratios)
    description = f"what the recordings lack of {spectrum.description}"
    return Spectrum(periods, sa, "m/s2", spectrum.damping, description=description, tl=spectrum.tl)
