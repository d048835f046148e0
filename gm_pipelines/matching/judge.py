"""The one judge of whether samples meet their target. It shares no state with the matcher."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import end_drift
from gm_pipelines.physics.intensity import (
    husid_curve,
    intensity_measures,
    tail_window,
    velocity_and_displacement,
)
from gm_pipelines.physics.processing import on_one_axis, to_length
from gm_pipelines.physics.spectra import (
    READINGS_AGREE,
    band_limited_spectrum,
    log_grid,
    peak_spectrum,
    rotd50,
)
from gm_pipelines.targets.findings import Finding, at_most
from gm_pipelines.targets.target import Energy, Part, Target


class Tolerance(NamedTuple):
    limit: float
    requirement: str
    form: str = "{:.2%}"


TOLERANCES = {
    "Spectral error": Tolerance(0.06, "Within 6% of the matched spectrum, all over its band"),
    "Band-limited error": Tolerance(
        0.06, "The same, as frequency-domain programs read the samples"
    ),
    "Spectral RMSE": Tolerance(0.10, "RMSE of ln Sa at most 0.10 over the band", "{:.3f}"),
    "D5-95 error": Tolerance(0.02, "Within 2% or 0.1 s of the target"),
    "T5 error": Tolerance(0.02, "Within 2% of D5-95, or 0.1 s, of the target"),
    "Centroid error": Tolerance(0.02, "Within 2% of D5-95, or 0.1 s, of the target"),
    "Arias error": Tolerance(0.02, "Within 2% of the target"),
    "Husid error": Tolerance(0.05, "RMSE of the Husid curve at most 0.05", "{:.3f}"),
    "Drift": Tolerance(0.01, "End velocity and displacement within 1% of their peaks"),
    "Late displacement": Tolerance(0.10, "Its mean after T95 within 10% of its peak"),
    "Component correlation": Tolerance(0.16, "At most 0.16 within a record", "{:.3f}"),
    "Polarisation": Tolerance(0.12, "RotD100 over RotD50 within 0.12 of 1.225", "{:.3f}"),
    "Arias ratio": Tolerance(2.0, "At most 2 between a pair's components", "{:.2f}"),
}
_USUAL_POLARISATION, _PAIR_PERIODS = 1.225, 96
_PERIODS_PER_DECADE, _CLOSER_LOOK, _CLOSER_POINTS = 300, 0.03, 12
# 0.1 s is 2% of this.
_SHORT_DURATION = 5.0


class Reading(NamedTuple):
    """What was found for one tolerance. One that is not `binding` is only reported."""

    rule: str
    value: float
    where: str = ""
    binding: bool = True

    @property
    def missed(self) -> bool:
        return self.binding and not self.value <= TOLERANCES[self.rule].limit

    def __str__(self) -> str:
        return (
            f"{self.rule} is {TOLERANCES[self.rule].form.format(self.value)} {self.where}".strip()
        )


@dataclass(frozen=True)
class Assessment:
    """Errors of Sa over the band (`rmse` is of ln Sa), and a reading for each tolerance."""

    mean_error: float
    worst_error: float
    rmse: float
    readings: tuple[Reading, ...]
    #: What a building code holds against the record.
    objections: tuple[str, ...] = ()

    @property
    def misses(self) -> tuple[str, ...]:
        return (*(str(reading) for reading in self.readings if reading.missed), *self.objections)

    @property
    def converged(self) -> bool:
        return not self.misses


def assess(
    ground: Array,
    dt: float,
    target: Target,
    part: Part,
    partners: Sequence[Array] = (),
    both_readings: bool = False,
) -> Assessment:
    """Judge the components of one part, beside the record's other components, its `partners`."""
    spectral = Assessment(np.nan, np.nan, np.nan, ())
    if part.spectrum:
        spectral = _spectral(ground, dt, target, part, both_readings or target.band_limited)
    readings = list(spectral.readings)
    for index, (component, energy) in enumerate(zip(ground, part.energies, strict=True)):
        readings += _energy(component, dt, energy, target.generated)
        for other in (*partners, *ground[:index]) if target.generated else ():
            correlation = abs(np.corrcoef(component, to_length(other, len(component)))[0, 1])
            readings.append(Reading("Component correlation", correlation))
    if target.generated and len(ground) == 2:
        readings += pair_readings(ground, dt, target)
    return replace(spectral, readings=tuple(readings))


def assess_motion(motion: Recording, target: Target) -> list[Reading]:
    """The readings of a motion that was read from files, each naming its component."""
    readings: list[Reading] = []
    partners: list[Array] = []
    for part in target.parts(len(motion.horizontals), motion.vertical is not None):
        records = motion.components[part.rows]
        name = records[0].name if len(records) == 1 else motion.name
        ground, dt = on_one_axis(records)
        found = assess(ground, dt, target, part, partners, both_readings=True)
        partners += list(ground)
        readings += [r._replace(where=f"{r.where} in {name}".strip()) for r in found.readings]
    return readings


def worst_of(readings: Iterable[Reading]) -> list[Reading]:
    """The largest reading for each tolerance that has one, in the table's order."""
    worst = {reading.rule: reading for reading in sorted(readings, key=lambda r: r.value)}
    return [worst[rule] for rule in TOLERANCES if rule in worst]


def finding_of(reading: Reading) -> Finding:
    limit, requirement, form = TOLERANCES[reading.rule]
    finding = at_most(reading.rule, requirement, limit, form, [(reading.value, reading.where)])
    return finding if reading.binding else replace(finding, margin=None)


def pair_readings(pair: Array, dt: float, target: Target) -> list[Reading]:
    """How far two horizontals are from being as polarised as recorded pairs."""
    periods, damping = (
        np.geomspace(*target.period_range, _PAIR_PERIODS),
        target.horizontal[0].damping,
    )
    ratios = peak_spectrum(pair, dt, periods, damping) / rotd50(
        pair[0], pair[1], dt, periods, damping
    )
    energies = (pair**2).sum(axis=1)
    return [
        Reading("Polarisation", abs(ratios.mean() - _USUAL_POLARISATION)),
        Reading("Arias ratio", energies.max() / energies.min()),
    ]


def _spectral(ground: Array, dt: float, target: Target, part: Part, smooth: bool) -> Assessment:
    spectrum, band = part.spectrum, target.period_range
    assert spectrum
    damping = spectrum.damping
    periods = log_grid(*band, _PERIODS_PER_DECADE * np.clip(0.05 / damping, 1, 3))
    ratio = peak_spectrum(ground, dt, periods, damping) / spectrum(periods)
    errors, rmse = np.abs(ratio - 1), float(np.sqrt(np.mean(np.log(ratio) ** 2)))
    mean, worst = float(errors.mean()), float(errors.max())
    if target.fit == "jagged":
        return Assessment(mean, worst, rmse, (Reading("Spectral RMSE", rmse),))

    def largest(rule: str, errors: Array, periods: Array, binding: bool = True) -> Reading:
        return Reading(rule, float(errors.max()), f"at {periods[errors.argmax()]:.3g} s", binding)

    if _CLOSER_LOOK < worst <= TOLERANCES["Spectral error"].limit:
        # Sa has narrow dips, whose floor falls between two periods of any grid.
        offsets = (periods[1] / periods[0]) ** np.linspace(-0.5, 0.5, _CLOSER_POINTS + 1)
        closer = np.outer(periods[errors > _CLOSER_LOOK], offsets).ravel().clip(*band)
        near = np.abs(peak_spectrum(ground, dt, closer, damping) / spectrum(closer) - 1)
        readings = [largest("Spectral error", near, closer)]
    else:
        readings = [largest("Spectral error", errors, periods)]
    if smooth:
        if (short := periods < READINGS_AGREE * dt).any():
            sa = band_limited_spectrum(ground, dt, periods[short], damping)
            errors[short] = np.abs(sa / spectrum(periods[short]) - 1)
        readings.append(largest("Band-limited error", errors, periods, target.band_limited))
    return Assessment(mean, readings[0].value, rmse, tuple(readings))


def _energy(acceleration: Array, dt: float, energy: Energy, generated: bool) -> Iterator[Reading]:
    own, husid = intensity_measures(acceleration, dt), husid_curve(acceleration)
    seconds = max(energy.significant_duration or 0.0, _SHORT_DURATION)
    for rule, name, scale in (
        ("D5-95 error", "significant_duration", seconds),
        ("T5 error", "onset", seconds),
        ("Centroid error", "centroid", seconds),
        ("Arias error", "arias_intensity", energy.arias_intensity),
    ):
        if (wanted := getattr(energy, name)) is not None:
            yield Reading(rule, abs(getattr(own, name) - wanted) / scale)
    if energy.husid:
        curve = energy.husid
        shares = np.interp(curve.times, np.arange(len(husid)) * dt, husid)
        yield Reading("Husid error", float(np.sqrt(np.mean((shares - curve.shares) ** 2))))
    yield Reading("Drift", end_drift(acceleration, dt, energy.displacement))
    if generated:
        displacement = velocity_and_displacement(acceleration, dt)[1]
        yield Reading(
            "Late displacement", abs(displacement[tail_window(husid, dt)].mean()) / own.pgd
        )
