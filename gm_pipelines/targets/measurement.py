"""What rules, tables and figures need to know of a motion, so that its samples can be let go."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.copies import Fingerprint
from gm_pipelines.physics.drift import end_drift
from gm_pipelines.physics.intensity import IntensityMeasures, intensity_measures
from gm_pipelines.physics.processing import on_one_axis, remove_offset
from gm_pipelines.physics.pulses import pulse_period
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import median_spectrum, peak_spectrum, response_spectrum
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import HalfCycles, strong_phase_power
from gm_pipelines.targets.target import Energy, Part, Target


@dataclass(frozen=True, eq=False)
class MeasuredComponent:
    """One component. `sa` is at `periods`, and is the pair's RotD if the target is."""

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
    #: `sa` and `target` at each further damping.
    other_sa: dict[float, Array]
    other_targets: tuple[Spectrum, ...]
    energy: Energy
    mean_error: float | None
    worst_error: float | None
    #: Power spectral density of the strong phase at POWER_FREQUENCIES, in m²/s³.
    power: Array
    half_cycles: HalfCycles

    def sa_at(self, periods: Array) -> Array:
        return np.interp(periods, self.periods, self.sa)


@dataclass(frozen=True, eq=False)
class MeasuredMotion:
    """A motion's components, and how alike they are; one component has no correlation."""

    name: str
    target: Target
    components: tuple[MeasuredComponent, ...]
    #: The largest between any two components.
    correlation: float | None
    fingerprint: Fingerprint
    #: The earthquake that its files name, if they name one.
    event: str
    #: Whether its files say that it was generated.
    synthetic: bool = False
    #: That of its velocity pulse, if it has one and pulses were looked for.
    pulse_period: float | None = None

    @property
    def horizontals(self) -> tuple[MeasuredComponent, ...]:
        return tuple(component for component in self.components if not component.vertical)

    @cached_property
    def shifted_correlation(self) -> float | None:
        """The largest between any two components, at any shift in time."""
        parts = map(self.fingerprint.part, range(len(self.components)))
        return max((a.likeness(b) for a, b in combinations(parts, 2)), default=None)


def measure_motion(motion: Recording, target: Target) -> MeasuredMotion:
    for record in motion.components:
        if not np.ptp(record.acceleration):
            raise ValueError(f"{record.name} has no motion: every sample is the same.")
    together, dt = on_one_axis(motion.components)
    components = []
    for part in target.parts_of(motion):
        records, periods = motion.components[part.rows], target.periods
        first, *others = [s.damping for s in part.spectra] or [target.horizontal[0].damping]
        own = [response_spectrum(r.acceleration, r.dt, periods, first) for r in records]
        measure, ground = median_spectrum if part.median else peak_spectrum, together[part.rows]
        sa = own[0] if len(own) == 1 else measure(ground, dt, periods, first)
        other_sa = {damping: measure(ground, dt, periods, damping) for damping in others}
        for record, own_sa, energy in zip(records, own, part.energies, strict=True):
            components.append(
                _measure_component(record, sa, own_sa, other_sa, part, energy, target)
            )
    pulse = None
    if target.pulse_period is not None and (across := len(motion.horizontals)):
        pulse = pulse_period(together[0], dt) or pulse_period(together[:across], dt)
    correlations = [abs(np.corrcoef(a, b)[0, 1]) for a, b in combinations(together, 2)]
    return MeasuredMotion(
        motion.name,
        target,
        tuple(components),
        float(max(correlations)) if correlations else None,
        Fingerprint.of(together, dt),
        str(motion.components[0].metadata.get("event") or ""),
        motion.components[0].synthetic,
        pulse,
    )


def _measure_component(
    record: Record,
    sa: Array,
    own_sa: Array,
    other_sa: dict[float, Array],
    part: Part,
    energy: Energy,
    target: Target,
) -> MeasuredComponent:
    mean_error = worst_error = None
    if spectrum := part.spectra[0] if part.spectra else None:
        errors = np.abs(np.interp(target.band, target.periods, sa) / spectrum(target.band) - 1)
        mean_error, worst_error = float(errors.mean()), float(errors.max())
    return MeasuredComponent(
        name=record.name,
        vertical=record.vertical,
        dt=record.dt,
        length=(len(record.acceleration) - 1) * record.dt,
        measures=intensity_measures(remove_offset(record.acceleration, record.dt), record.dt),
        drift=end_drift(record.acceleration, record.dt, energy.displacement),
        periods=target.periods,
        sa=sa,
        own_sa=own_sa,
        target=spectrum,
        other_sa=other_sa,
        other_targets=part.spectra[1:],
        energy=energy,
        mean_error=mean_error,
        worst_error=worst_error,
        power=strong_phase_power(record.acceleration, record.dt),
        half_cycles=HalfCycles.of(record.acceleration, record.dt),
    )
