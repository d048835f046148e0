"""All that a ground-motion model is told about one component."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import resample
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.physics.units import DT
from gm_pipelines.targets.energy import HUSID_STEP, HusidCurve

PERIODS = np.geomspace(0.02, 10, 128)
HUSID_TIMES = HUSID_STEP * np.arange(256)


@dataclass(frozen=True, eq=False)
class Conditions:
    """`sa` is 5%-damped, at `PERIODS`; amplitudes are in m/s².

    `husid` also sets the length. Unless `detailed`, it is only a rough shape, and a details
    model draws another: with the same `onset` only if `onset_fixed`. With `peaks_free`, `sa` is a
    trend, to which that model adds peaks and troughs.
    """

    sa: Array
    pga: float
    husid: HusidCurve
    detailed: bool
    onset: float
    significant_duration: float
    centroid: float | None = None
    arias_intensity: float | None = None
    vertical: bool = False
    onset_fixed: bool = False
    peaks_free: bool = False

    @classmethod
    def of_record(cls, record: Record) -> "Conditions":
        measures = intensity_measures(record.acceleration, record.dt)
        return cls(
            sa=response_spectrum(record.acceleration, record.dt, PERIODS),
            pga=measures.pga,
            husid=HusidCurve.from_record(record).coarsened(),
            detailed=True,
            onset=measures.onset,
            significant_duration=measures.significant_duration,
            centroid=measures.centroid,
            arias_intensity=measures.arias_intensity,
            vertical=record.vertical,
        )

    @property
    def samples(self) -> int:
        return round(self.husid.length / DT) + 1

    @property
    def coarse_husid(self) -> HusidCurve:
        return self.husid.coarsened() if self.detailed else self.husid

    @property
    def spectral_shape(self) -> Array:
        return np.log(self.sa / self.pga)

    def slowed(self, factor: float, sa: Array) -> "Conditions":
        """Those of the same record played `factor` times slower, whose spectrum is `sa`."""
        names = ("onset", "significant_duration", "centroid", "arias_intensity")
        longer = {name: (value := getattr(self, name)) and factor * value for name in names}
        husid = HusidCurve(factor * self.husid.times, self.husid.shares)
        return replace(self, sa=sa, husid=husid, **longer)

    def scale(self, sample: Array) -> Array:
        """The sample times the one factor that brings its spectrum nearest to `sa`."""
        few = slice(None, None, 4)
        return sample * np.exp(
            np.log(self.sa[few] / response_spectrum(sample, DT, PERIODS[few])).mean()
        )


def at_model_rate(record: Record) -> Record:
    return replace(record, acceleration=resample(record.acceleration, record.dt, DT), dt=DT)


def smooth_spectrum(sa: Array, octaves: float) -> Array:
    """Gaussian smoothing of ln Sa over `PERIODS`, continuing its slope past both ends."""
    width = octaves / np.log2(PERIODS[1] / PERIODS[0])
    extended = np.pad(np.log(sa), len(PERIODS), "reflect", reflect_type="odd")
    return np.exp(gaussian_filter1d(extended, width)[len(PERIODS) : -len(PERIODS)])
