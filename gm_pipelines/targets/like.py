"""The target that a recording sets."""

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import without_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import log_grid, response_spectrum
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Energy, Target

RECORDED_BAND = (0.02, 10.0)
_PERIODS_PER_DECADE = 120


def target_like(record: Record, band: tuple[float, float]) -> Target:
    """Only the record's spectrum, scalars and coarse Husid curve get past this function."""
    limits.within("A record's length", record.times[-1], (1, limits.MAX_SECONDS), "s")
    husid, samples = HusidCurve.from_record(record).coarsened(), without_offset(record).acceleration
    periods = np.r_[0, log_grid(0.01, max(20.0, band[1]), _PERIODS_PER_DECADE)]
    sa = response_spectrum(samples, record.dt, periods)
    spectrum = Spectrum(periods, sa, "m/s2", description=record.name or "a record's own spectrum")
    own = intensity_measures(samples, record.dt)
    energy = Energy(own.significant_duration, own.onset, own.centroid, own.arias_intensity, husid)
    return Target((spectrum,), None, band, energies=(energy,), fit="jagged", generated=True)
