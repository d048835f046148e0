"""From a request to one record's whole target, and what the network is told of it."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gm_pipelines import limits
from gm_pipelines.ground_motion.models.conditions import PERIODS, Conditions
from gm_pipelines.ground_motion.models.history import with_centroid
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import DT
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Energy, Target, aligned

_ROTD100_OVER_COMPONENT = 1.2
_PLAUSIBLE_DURATIONS = (4.0, 60.0)
_HARD_ROCK_PERIOD = 1 / 25
# Where the centroid may lie between T5 and T95. Recordings stay well inside this.
_CENTROID_PLACE = np.array([0.2, 0.7])
# Of the time before T5, and of that after T95.
_FADE_SHARES, _LONGEST_FADE = np.array([0.7, 0.3]), 12.0


@dataclass(frozen=True, eq=False)
class Plan:
    """One record: its target, `conditions` for each component, and its time axis."""

    target: Target
    conditions: tuple[Conditions, ...]
    dt: float
    samples: int
    #: How long the sample takes to fade in and out, in s, unless its energy history is given.
    fades: tuple[float, float] | None = None

    @cached_property
    def slowing(self) -> int:
        """The models stop at 50 Hz, so a record for hard rock is drawn in slow motion."""
        periods = PERIODS[::-1] / 2
        peaks = [periods[spectrum(periods).argmax()] for spectrum in self._spectra]
        return 2 if self.dt < DT and min(peaks) < _HARD_ROCK_PERIOD else 1

    @cached_property
    def told(self) -> tuple[Conditions, ...]:
        """The conditions on the models' own time axis."""
        if self.slowing == 1:
            return self.conditions
        return tuple(
            own.slowed(self.slowing, own.sa * spectrum(PERIODS / self.slowing) / spectrum(PERIODS))
            for own, spectrum in zip(self.conditions, self._spectra, strict=True)
        )

    @property
    def _spectra(self) -> list[Spectrum]:
        parts = self.target.parts(min(len(self.conditions), 2), len(self.conditions) == 3)
        return [part.spectra[0] for part in parts for _ in part.energies]


def plan_record(
    request: SuiteRequest, target: Target, dt: float, statistics: RecordingStatistics
) -> Plan:
    """`target` is the request's, with a duration."""
    if request.like:
        own = tuple(map(Conditions.of_record, aligned(request.like)))
        return Plan(target, own, dt, round(own[0].husid.length / dt) + 1)

    energy, components = target.energy, request.component_count
    parts = target.parts(min(components, 2), components == 3)
    # At least three of the longest period, which must have time to build up, and a whole pulse.
    least = max(request.shortest_record, 3 * target.period_range[1], 4 * (target.pulse_period or 0))
    onset = energy.onset or max(statistics.natural_onset(energy.duration), target.pulse_period or 0)
    longest = max(part.energies[0].duration for part in parts)
    husid = energy.husid or _usual_husid(energy, onset, longest, least, statistics)
    if energy.centroid and not energy.onset:
        target = target.with_energy(onset=husid.onset)

    conditions = []
    for part in parts:
        paired = len(part.energies) == 2 and not part.median
        drawn = target.draw if target.draw and not part.vertical else part.spectra[0]
        sa, pga = at_model_periods(drawn)
        share = 1 / _ROTD100_OVER_COMPONENT if paired else 1.0
        if part.vertical:  # it is strong or weak with its horizontals
            share = float(np.exp(np.log(target.departure(target.band)).mean()))
        for wanted in part.energies:
            curve = husid
            if wanted.duration != energy.duration:
                curve = statistics.husid(husid.onset, wanted.duration, husid.length)
            centroid = husid.centroid if energy.husid else energy.centroid
            told = share * sa, share * pga, curve, bool(energy.husid), husid.onset, wanted.duration
            conditions.append(
                Conditions(
                    *told,
                    centroid,
                    wanted.arias_intensity,
                    part.vertical,
                    onset_fixed=bool(energy.onset or energy.centroid or target.pulse_period),
                    peaks_free=part.fit == "mean",
                )
            )
    # Many training records were triggered late or cut short, and some samples take after them.
    quiet = husid.onset, husid.length - husid.onset - longest
    fades = None if energy.husid else tuple(np.minimum(_FADE_SHARES * quiet, _LONGEST_FADE))
    return Plan(target, tuple(conditions), dt, int(np.ceil(husid.length / dt - 1e-6)) + 1, fades)


def plausible_duration(spectrum: Spectrum, statistics: RecordingStatistics) -> float:
    """A scenario's own D5-95, or the median of recordings with this spectrum."""
    median = statistics.durations(*at_model_periods(spectrum))[1]
    return spectrum.significant_duration or round(float(np.clip(median, *_PLAUSIBLE_DURATIONS)), 1)


def at_model_periods(spectrum: Spectrum) -> tuple[Array, float]:
    """Roughly the 5%-damped Sa that goes with this spectrum, and its PGA."""
    eta = np.sqrt(10 / (5 + 100 * spectrum.damping))
    resonance = np.clip(np.log(PERIODS / PERIODS[0]) / np.log(5), 0, 1)
    return spectrum(PERIODS) / eta**resonance, float(spectrum(0))


def _usual_husid(
    energy: Energy, onset: float, longest: float, least: float, statistics: RecordingStatistics
) -> HusidCurve:
    """For the horizontals, on an axis that also holds a D5-95 of `longest`."""
    duration, centroid = energy.duration, energy.centroid
    if centroid and not energy.onset:
        usual = statistics.husid(onset, duration, statistics.natural_length(onset, duration))
        onset = max(onset + centroid - usual.centroid, 0.5)
    length = float(np.ceil(max(statistics.natural_length(onset, longest), least)))
    if not centroid:
        return statistics.husid(onset, duration, length)

    name = f"With T5 at {onset:.3g} s and a D5-95 of {duration:.3g} s, `centroid`"
    limits.within(name, centroid, tuple(onset + _CENTROID_PLACE * duration), "s")
    return with_centroid(partial(statistics.husid, onset, duration, length), centroid)
