"""What rules, tables and figures need to know of a motion, so that its samples can be let go."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.copies import Fingerprint
from gm_pipelines.physics.intensity import (
    IntensityMeasures,
    intensity_measures,
    velocity_and_displacement,
)
from gm_pipelines.physics.processing import remove_offset, resample
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import band_limited_spectrum, response_spectrum, rotd100
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import strong_phase_power

_OVERVIEW_PERIODS = np.geomspace(0.01, 10.0, 91)


@dataclass(frozen=True, eq=False)
class Goal:
    """What motions are held against: spectra over a band, and any D5-95 and Arias intensity.

    The last of `horizontal` serves every further horizontal. With `rotd100`, a pair is held
    against it together. `more_periods` are measured as well, for a code's rules.
    """

    horizontal: tuple[Spectrum, ...]
    vertical: Spectrum | None
    period_range: tuple[float, float]
    rotd100: bool = False
    more_periods: tuple[float, ...] = ()
    significant_duration: float | None = None
    arias_intensity: float | None = None
    #: Whether the match must hold for the band-limited reading too.
    band_limited: bool = False
    #: Whether they are adjusted recordings, which may end displaced.
    adjusted: bool = False

    @cached_property
    def band(self) -> Array:
        return np.geomspace(*self.period_range, 200)

    @cached_property
    def periods(self) -> Array:
        """Every period that is measured: the band, and a sparser view of what lies outside it."""
        shortest, longest = self.period_range
        outside = (shortest > _OVERVIEW_PERIODS) | (longest < _OVERVIEW_PERIODS)
        return np.unique(np.r_[self.band, self.more_periods, _OVERVIEW_PERIODS[outside]])

    def spectrum_of(self, index: int, vertical: bool) -> Spectrum | None:
        return self.vertical if vertical else self.horizontal[min(index, len(self.horizontal) - 1)]


@dataclass(frozen=True, eq=False)
class MeasuredComponent:
    """One component. `sa` is at `periods`, and is the pair's RotD100 where the goal is."""

    name: str
    vertical: bool
    dt: float
    length: float
    measures: IntensityMeasures
    #: The larger of the end velocity and the end displacement, each over its peak.
    drift: float
    periods: Array
    sa: Array
    #: The component's own Sa, even where `sa` is the pair's.
    own_sa: Array
    target: Spectrum | None
    mean_error: float | None
    worst_error: float | None
    band_limited_error: float | None
    #: Power spectral density of the strong phase at POWER_FREQUENCIES, in m²/s³.
    power: Array

    def sa_at(self, periods: Array) -> Array:
        return np.interp(periods, self.periods, self.sa)


@dataclass(frozen=True, eq=False)
class MeasuredMotion:
    """A motion's components, and how alike they are; one component has no correlation."""

    name: str
    goal: Goal
    components: tuple[MeasuredComponent, ...]
    #: The largest between any two components.
    correlation: float | None
    fingerprint: Fingerprint
    #: The earthquake that its files name, if they name one.
    event: str

    @property
    def horizontals(self) -> tuple[MeasuredComponent, ...]:
        return tuple(component for component in self.components if not component.vertical)

    @cached_property
    def shifted_correlation(self) -> float | None:
        """The largest between any two components, at any shift in time."""
        parts = map(self.fingerprint.part, range(len(self.components)))
        return max((a.likeness(b) for a, b in combinations(parts, 2)), default=None)


def measure_motion(motion: Recording, goal: Goal) -> MeasuredMotion:
    for record in motion.components:
        if not np.ptp(record.acceleration):
            raise ValueError(f"{record.name} has no motion: every sample is the same.")
    together, dt = _on_one_time_axis(motion.components)
    paired = len(motion.horizontals) == 2
    damping = goal.horizontal[0].damping
    shared = None
    if paired and goal.rotd100:
        shared = rotd100(together[0], together[1], dt, goal.periods, damping)
    components = []
    for index, record in enumerate(motion.components):
        target = goal.spectrum_of(index, record.vertical)
        own_damping = target.damping if target else damping
        own = response_spectrum(record.acceleration, record.dt, goal.periods, own_damping)
        sa = own if shared is None or record.vertical else shared
        ground = record.acceleration[None] if sa is own else together[:2]
        smooth = band_limited_spectrum(
            ground, record.dt if sa is own else dt, goal.band, own_damping
        )
        components.append(_measure_component(record, sa, own, smooth, target, goal))
    correlations = [abs(np.corrcoef(a, b)[0, 1]) for a, b in combinations(together, 2)]
    return MeasuredMotion(
        motion.name,
        goal,
        tuple(components),
        float(max(correlations)) if correlations else None,
        Fingerprint.of(together, dt),
        str(motion.components[0].metadata.get("event") or ""),
    )


def _measure_component(
    record: Record, sa: Array, own_sa: Array, smooth: Array, target: Spectrum | None, goal: Goal
) -> MeasuredComponent:
    integrals = velocity_and_displacement(record.acceleration, record.dt)
    mean_error = worst_error = smooth_error = None
    if target:
        errors = np.abs(np.interp(goal.band, goal.periods, sa) / target(goal.band) - 1)
        mean_error, worst_error = float(errors.mean()), float(errors.max())
        smooth_error = float(np.abs(smooth / target(goal.band) - 1).max())
    return MeasuredComponent(
        name=record.name,
        vertical=record.vertical,
        dt=record.dt,
        length=(len(record.acceleration) - 1) * record.dt,
        measures=intensity_measures(remove_offset(record.acceleration, record.dt), record.dt),
        drift=float(
            max(abs(trace[-1]) / np.abs(trace).max() for trace in integrals[: 2 - goal.adjusted])
        ),
        periods=goal.periods,
        sa=sa,
        own_sa=own_sa,
        target=target,
        mean_error=mean_error,
        worst_error=worst_error,
        band_limited_error=smooth_error,
        power=strong_phase_power(record.acceleration, record.dt),
    )


def _on_one_time_axis(records: tuple[Record, ...]) -> tuple[Array, float]:
    """The components from a common start, at the finest step, padded to the longest."""
    dt = min(record.dt for record in records)
    traces = [resample(record.acceleration, record.dt, dt) for record in records]
    longest = max(map(len, traces))
    return np.stack([np.pad(trace, (0, longest - len(trace))) for trace in traces]), dt
