"""From a request to what the network is told and what the matcher must reach."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from gm_pipelines.ground_motion.models.conditions import PERIODS, Conditions
from gm_pipelines.ground_motion.models.statistics import RecordingStatistics
from gm_pipelines.matching.fit import Target
from gm_pipelines.matching.goals import EnergyGoal, log_grid
from gm_pipelines.matching.solver import DESIGN, RECORDED
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import remove_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import response_spectrum
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.motion_request import MotionRequest, check_centroid
from gm_pipelines.targets.spectrum import Spectrum

_ROTD100_OVER_COMPONENT = 1.2
_PLAUSIBLE_DURATIONS = (4.0, 60.0)
_SKEWS = (0.25, 5.0)
# Of the time before T5, and of that after T95.
_FADE_SHARES, _LONGEST_FADE = np.array([0.7, 0.3]), 12.0


@dataclass(frozen=True, eq=False)
class Plan:
    """One record: `conditions` for each component, and `targets` that cover them in order."""

    conditions: tuple[Conditions, ...]
    targets: tuple[Target, ...]
    samples: int
    #: How long the sample takes to fade in and out, in s, unless its energy history is given.
    fades: tuple[float, float] | None = None

    @property
    def dt(self) -> float:
        return self.targets[0].dt

    @property
    def components_of_targets(self) -> list[tuple[int, ...]]:
        components = iter(range(len(self.conditions)))
        return [tuple(next(components) for _ in target.energies) for target in self.targets]

    @property
    def spectra(self) -> tuple[Spectrum, ...]:
        return tuple(target.spectrum for target in self.targets for _ in target.energies)

    @property
    def stated(self) -> dict[str, Any]:
        """The energy conditions in force. None is a condition that is left free."""
        names = ("significant_duration", "arias_intensity", "onset", "centroid")
        return {name: getattr(self.targets[0].energies[0], name) for name in names}


def plan_like(record: Record, request: MotionRequest) -> Plan:
    """Only the record's spectrum, scalars and coarse Husid curve get past this function."""
    record = replace(record, acceleration=remove_offset(record.acceleration, record.dt))
    conditions, dt = Conditions.of_record(record), request.time_step
    periods = np.r_[0, log_grid(0.01, max(20.0, request.band[1]), 2 * RECORDED.periods_per_decade)]
    sa = response_spectrum(record.acceleration, record.dt, periods)
    spectrum = Spectrum(periods, sa, "m/s2", description=record.name or "a record's own spectrum")
    energy = EnergyGoal(
        conditions.significant_duration,
        conditions.onset,
        conditions.centroid,
        conditions.arias_intensity,
        (conditions.husid.times, conditions.husid.shares),
    )
    effort = RECORDED.limited_to(request.max_matching_steps)
    target = Target(spectrum, request.band, dt, (energy,), effort, recorded=True)
    return Plan((conditions,), (target,), round(conditions.husid.length / dt) + 1)


def plan_design(request: MotionRequest, duration: float, statistics: RecordingStatistics) -> Plan:
    husid = _husid(request, duration, statistics)
    detailed = (curve := request.curve) is not None
    horizontal = EnergyGoal(
        duration,
        curve.onset if curve else request.onset or (request.centroid and husid.onset),
        request.centroid,
        request.arias_intensity,
        (husid.times, husid.shares) if detailed else None,
        strong_phase=request.strong_phase,
    )
    floors = request.strong_phase and replace(request.strong_phase, power=None)
    energies = (
        horizontal,
        horizontal,
        replace(horizontal, arias_intensity=None, strong_phase=floors),
    )
    paired = request.match == "rotd100"

    conditions = []
    for index, (spectrum, energy) in enumerate(zip(request.spectra, energies, strict=False)):
        share = 1 / _ROTD100_OVER_COMPONENT if paired and index < 2 else 1
        sa, pga = at_model_periods(spectrum)
        conditions.append(
            Conditions(
                share * sa,
                share * pga,
                husid,
                detailed,
                husid.onset,
                duration,
                husid.centroid if detailed else request.centroid,
                energy.arias_intensity,
                vertical=index == 2,
            )
        )

    effort, dt = DESIGN.limited_to(request.max_matching_steps), request.time_step
    counts = [2, 0, 1] if paired else [1, 1, 1]
    targets = [
        Target(
            spectrum, request.band, dt, (energy,) * count, effort, band_limited=request.dt is None
        )
        for spectrum, energy, count in zip(request.spectra, energies, counts, strict=False)
        if count
    ]
    # Many training records were triggered late or cut short, and some samples take after them.
    quiet = husid.onset, husid.length - husid.onset - duration
    fades = None if detailed else tuple(np.minimum(_FADE_SHARES * quiet, _LONGEST_FADE))
    samples = int(np.ceil(husid.length / dt - 1e-6)) + 1
    return Plan(tuple(conditions), tuple(targets), samples, fades)


def stated_duration(request: MotionRequest) -> float | None:
    curve = request.curve
    return curve.significant_duration if curve else request.significant_duration


def plausible_duration(spectrum: Spectrum, statistics: RecordingStatistics) -> float:
    """A scenario's own D5-95, or the median of recordings with this spectrum."""
    median = statistics.durations(*at_model_periods(spectrum))[1]
    return spectrum.significant_duration or round(float(np.clip(median, *_PLAUSIBLE_DURATIONS)), 1)


def at_model_periods(spectrum: Spectrum) -> tuple[Array, float]:
    """Roughly the 5%-damped Sa that goes with this spectrum, and its PGA."""
    eta = np.sqrt(10 / (5 + 100 * spectrum.damping))
    resonance = np.clip(np.log(PERIODS / PERIODS[0]) / np.log(5), 0, 1)
    return spectrum(PERIODS) / eta**resonance, float(spectrum(0))


def _husid(request: MotionRequest, duration: float, statistics: RecordingStatistics) -> HusidCurve:
    least = request.min_length or 0.0
    if curve := request.curve:
        # A table may stop the moment that it reaches 1; the ground needs time to come to rest.
        length = max(curve.length, curve.onset + 1.25 * duration, least)
        times = np.union1d(curve.times, [length])
        return HusidCurve(times, curve(times)).coarsened()

    onset = request.onset or statistics.natural_onset(duration)
    if request.centroid is not None and request.onset is None:
        usual = statistics.husid(onset, duration, statistics.natural_length(onset, duration))
        onset = max(onset + request.centroid - usual.centroid, 0.5)
    # Whole seconds, and at least three of the longest period, which must have time to build up.
    length = float(
        np.ceil(max(statistics.natural_length(onset, duration), least, 3 * request.band[1]))
    )
    if (centroid := request.centroid) is None:
        return statistics.husid(onset, duration, length)

    check_centroid(centroid, onset, duration)

    def lateness(skew: float) -> float:
        return statistics.husid(onset, duration, length, skew).centroid - centroid

    reachable = lateness(_SKEWS[0]) > 0 > lateness(_SKEWS[1])
    skew = brentq(lateness, *_SKEWS) if reachable else min(_SKEWS, key=lambda s: abs(lateness(s)))
    return statistics.husid(onset, duration, length, skew)
