"""The one judge of whether samples meet their target. It shares no state with the matcher."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics import spectra
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import end_drift
from gm_pipelines.physics.intensity import (
    husid_curve,
    intensity_measures,
    tail_window,
    velocity_and_displacement,
)
from gm_pipelines.physics.processing import on_one_axis, to_length
from gm_pipelines.physics.pulses import pulse_period
from gm_pipelines.targets.findings import Finding, at_most
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Energy, Part, Target


class Tolerance(NamedTuple):
    limit: float
    #: With a place for the limit.
    requirement: str
    form: str = "{:.2%}"


TOLERANCES = {
    # Each record, where it lies on the target.
    "Spectral error": Tolerance(0.06, "Within {:.3g}% of the matched spectrum, all over its band"),
    "Band-limited error": Tolerance(0.06, "Within {:.3g}%, as frequency-domain programs read it"),
    # Each record, where it follows a recording, or is conditional.
    "Spectral RMSE": Tolerance(0.10, "RMSE of ln Sa at most {:g} over the band", "{:.3f}"),
    "Conditioning level": Tolerance(0.01, "ln Sa within {:g} at the conditioning period", "{:.4f}"),
    # The suite.
    "Mean's error": Tolerance(0.03, "The suite's mean within {:.3g}% of the spectrum, all over"),
    "Median's error": Tolerance(0.03, "The mean of ln Sa within {:g} of the target's", "{:.3f}"),
    "Deviation's error": Tolerance(0.05, "Its deviation within {:g} of the target's", "{:.3f}"),
    "Correlations' error": Tolerance(
        0.08, "Its correlations between periods within {:g} on average, from 40 records", "{:.3f}"
    ),
    # Every record.
    "Pulse": Tolerance(
        0.35, "One in H1, with ln of its period within {:g} of that drawn", "{:.2f}"
    ),
    "D5-95 error": Tolerance(0.02, "Within {:.3g}% or 0.1 s of the target"),
    "T5 error": Tolerance(0.02, "Within {:.3g}% of D5-95, or 0.1 s, of the target"),
    "Centroid error": Tolerance(0.02, "Within {:.3g}% of D5-95, or 0.1 s, of the target"),
    "Arias error": Tolerance(0.02, "Within {:.3g}% of the target"),
    "Husid error": Tolerance(0.05, "RMSE of the Husid curve at most {:g}", "{:.3f}"),
    "Drift": Tolerance(0.01, "End velocity and displacement within {:.3g}% of their peaks"),
    "Late displacement": Tolerance(0.10, "Its mean after T95 within {:.3g}% of its peak"),
    "Component correlation": Tolerance(0.16, "At most {:g} within a record", "{:.3f}"),
    # ASCE 43's limit. A third of recorded pairs exceed the one above.
    "Pair's correlation": Tolerance(0.30, "At most {:g} between the horizontals", "{:.3f}"),
    "Polarisation": Tolerance(0.12, "RotD100 over RotD50 within {:g} of 1.225", "{:.3f}"),
    "Arias ratio": Tolerance(2.0, "At most {:g} between a pair's components", "{:.2f}"),
}
# The limit on Sa for several dampings at once, and that on the mean of a suite with pulses.
_SEVERAL_DAMPINGS, _WITH_PULSES = 0.12, 0.04
_CORRELATIONS_FROM, _CORRELATED_PERIODS = 40, 24
_USUAL_POLARISATION, _PAIR_PERIODS = 1.225, 96
_PERIODS_PER_DECADE, _CLOSER_LOOK, _CLOSER_POINTS = 300, 0.5, 12
# 0.1 s is 2% of this.
_SHORT_DURATION = 5.0


class Reading(NamedTuple):
    """What was found for one tolerance. One that is not `binding` is only reported."""

    rule: str
    value: float
    where: str = ""
    binding: bool = True
    #: In place of the table's limit.
    own_limit: float | None = None
    #: Named where a target has several.
    damping: float | None = None

    @property
    def limit(self) -> float:
        return self.own_limit or TOLERANCES[self.rule].limit

    @property
    def missed(self) -> bool:
        return self.binding and not self.value <= self.limit

    @property
    def title(self) -> str:
        return self.rule + (f" at {100 * self.damping:g}% damping" if self.damping else "")

    def finding(self) -> Finding:
        _, requirement, form = TOLERANCES[self.rule]
        requirement = requirement.format(self.limit * (100 if "%" in form else 1))
        if self.value == np.inf:
            return Finding(self.title, requirement, f"not found {self.where}".strip(), -1.0)
        finding = at_most(self.title, requirement, self.limit, form, [(self.value, self.where)])
        return finding if self.binding else replace(finding, margin=None)

    def __str__(self) -> str:
        return f"{self.title} is {self.finding().found}"


@dataclass(frozen=True)
class Assessment:
    """Errors of Sa over the band (`rmse` is of ln Sa), and a reading for each tolerance."""

    mean_error: float
    worst_error: float
    rmse: float
    readings: tuple[Reading, ...]
    #: What a building code, or the suite's mean, holds against the record.
    objections: tuple[str, ...] = ()
    #: Where the suite is judged together: the part, and Sa over its spectrum at each damping.
    share: tuple[Part, Sequence[Array]] | None = field(default=None, repr=False, compare=False)

    @property
    def misses(self) -> tuple[str, ...]:
        return (*(str(reading) for reading in self.readings if reading.missed), *self.objections)

    @property
    def converged(self) -> bool:
        return not self.misses


def assess_motion(
    motion: Recording, target: Target, report: bool = False
) -> tuple[Assessment, ...]:
    """One for each part. For a `report`, readings name their component, and both readings show."""
    assessments: list[Assessment] = []
    partners: list[Array] = []
    for part in target.parts_of(motion):
        records = motion.components[part.rows]
        ground, dt = on_one_axis(records)
        found = Assessment(np.nan, np.nan, np.nan, ())
        if part.spectra:
            found = _spectral(ground, dt, target, part, report or target.band_limited)
        readings = list(found.readings)
        for component, energy in zip(ground, part.energies, strict=True):
            readings += _energy(component, dt, energy, target.generated)
            for other in partners if target.generated else ():
                correlation = abs(np.corrcoef(component, to_length(other, len(component)))[0, 1])
                rule = "Pair's" if target.polarised and not part.vertical else "Component"
                readings.append(Reading(f"{rule} correlation", correlation))
            partners.append(component)
        if target.generated and len(ground) == 2 and part.fit == "tight":
            readings += pair_readings(ground, dt, target)
        if target.pulse_period and part.rows.start == 0:
            period = pulse_period(ground[0], dt) or np.inf
            readings.append(Reading("Pulse", abs(np.log(period / target.pulse_period))))
        if report:
            name = records[0].name if len(records) == 1 else motion.name
            readings = [r._replace(where=f"{r.where} in {name}".strip()) for r in readings]
        assessments.append(replace(found, readings=tuple(readings)))
    return tuple(assessments)


def mean_readings(assessments: Iterable[Assessment], target: Target) -> Iterator[Reading]:
    """How the mean of the horizontals, and that of the verticals, meets its spectrum."""
    limit = _limit(target) or (_WITH_PULSES if target.pulse_period is not None else None)
    for part, ratios in _pooled(assessments, "mean"):
        for spectrum, ratio in zip(part.spectra, ratios, strict=True):
            errors, periods = np.abs(ratio.mean(axis=0) - 1), _grid(target, spectrum, part)
            reading = _largest("Mean's error", errors, periods, limit, target, spectrum)
            yield reading._replace(where=reading.where + ", vertical" * part.vertical)


def scatter_readings(assessments: Iterable[Assessment], target: Target) -> Iterator[Reading]:
    """How a suite's ln Sa follows the target's distribution."""
    for part, ratios in _pooled(assessments, "drawn"):
        for spectrum, ratio in zip(part.spectra, ratios, strict=True):
            errors, periods = np.abs(np.log(ratio).mean(axis=0)), _grid(target, spectrum, part)
            yield _largest("Median's error", errors, periods, _limit(target), target, spectrum)
        first, logs = part.spectra[0], np.log(ratios[0])
        periods, scatter = _grid(target, first, part), first.distribution
        deviation = scatter.deviation(periods)
        errors = np.abs(logs.std(axis=0, ddof=min(len(logs) - 1, 1)) - deviation)
        yield _largest("Deviation's error", errors, periods)
        # Next to the conditioning period nothing varies, so nothing correlates.
        varying = np.flatnonzero(deviation > 0.25 * deviation.max())
        few = varying[:: max(1, len(varying) // _CORRELATED_PERIODS)]
        if len(logs) > 2:
            error = np.abs(np.corrcoef(logs[:, few].T) - scatter.correlation(periods[few])).mean()
            yield Reading("Correlations' error", error, binding=len(logs) >= _CORRELATIONS_FROM)


def block_readings(
    assessments: Sequence[Assessment], targets: Sequence[Target]
) -> Iterator[Reading]:
    """How a block of a suite does its share. With a distribution, that is what was drawn for it."""
    yield from mean_readings(assessments, targets[0])
    for part, ratios in _pooled(assessments, "drawn"):
        periods = _grid(targets[0], part.spectra[0], part)
        logs, drawn = np.log(ratios[0]), np.log([target.departure(periods) for target in targets])
        for rule, of in (("Median's error", np.mean), ("Deviation's error", np.std)):
            yield _largest(rule, np.abs(of(logs, axis=0) - of(drawn, axis=0)), periods)


def worst_of(readings: Iterable[Reading]) -> list[Reading]:
    """The largest reading for each tolerance that has one, in the table's order."""
    worst = {reading.title: reading for reading in sorted(readings, key=lambda r: r.value)}
    return sorted(worst.values(), key=lambda r: (list(TOLERANCES).index(r.rule), r.damping or 0))


def pair_readings(pair: Array, dt: float, target: Target) -> list[Reading]:
    """How far two horizontals are from being as polarised as recorded pairs."""
    rows = np.geomspace(*target.period_range, _PAIR_PERIODS), target.horizontal[0].damping
    ratios = spectra.peak_spectrum(pair, dt, *rows) / spectra.median_spectrum(pair, dt, *rows)
    energies = (pair**2).sum(axis=1)
    return [
        Reading("Polarisation", abs(ratios.mean() - _USUAL_POLARISATION)),
        Reading("Arias ratio", energies.max() / energies.min()),
    ]


def _spectral(ground: Array, dt: float, target: Target, part: Part, smooth: bool) -> Assessment:
    measure = spectra.median_spectrum if part.median else spectra.peak_spectrum
    grids = [_grid(target, spectrum, part) for spectrum in part.spectra]
    ratios = [
        measure(ground, dt, periods, spectrum.damping) / spectrum(periods)
        for spectrum, periods in zip(part.spectra, grids, strict=True)
    ]
    own = ratios[0] / target.departure(grids[0]) if part.fit == "drawn" else ratios[0]
    errors, rmse = np.abs(own - 1), float(np.sqrt(np.mean(np.log(own) ** 2)))
    readings: list[Reading] = []
    first = part.spectra[0]
    if part.fit == "tight":
        for spectrum, periods, ratio in zip(part.spectra, grids, ratios, strict=True):
            readings += _on_the_spectrum(ground, dt, target, spectrum, periods, ratio, smooth)
    elif part.fit == "jagged":
        readings.append(Reading("Spectral RMSE", rmse))
    if part.fit == "drawn" and (period := first.conditioning_period) is not None:
        level = measure(ground, dt, np.array([max(period, dt / 32)]), first.damping)[0]
        readings.append(Reading("Conditioning level", abs(np.log(level / first(period)))))
    share = (
        (part, [r.astype(np.float32) for r in ratios]) if part.fit in ("mean", "drawn") else None
    )
    worst = readings[0].value if part.fit == "tight" else errors.max()
    return Assessment(float(errors.mean()), float(worst), rmse, tuple(readings), share=share)


def _on_the_spectrum(
    ground: Array,
    dt: float,
    target: Target,
    spectrum: Spectrum,
    periods: Array,
    ratio: Array,
    smooth: bool,
) -> Iterator[Reading]:
    errors, damping, limit = np.abs(ratio - 1), spectrum.damping, _limit(target)
    worst = _largest("Spectral error", errors, periods, limit, target, spectrum)
    if _CLOSER_LOOK * worst.limit < worst.value <= worst.limit:
        # Sa has narrow dips, whose floor falls between two periods of any grid.
        offsets = (periods[1] / periods[0]) ** np.linspace(-0.5, 0.5, _CLOSER_POINTS + 1)
        suspects = periods[errors > max(_CLOSER_LOOK * worst.limit, worst.value - 0.02)]
        closer = np.outer(suspects, offsets).ravel().clip(*target.period_range)
        near = np.abs(spectra.peak_spectrum(ground, dt, closer, damping) / spectrum(closer) - 1)
        worst = _largest("Spectral error", near, closer, limit, target, spectrum)
    yield worst
    if smooth:
        if (short := periods < spectra.READINGS_AGREE * dt).any():
            sa = spectra.band_limited_spectrum(ground, dt, periods[short], damping)
            errors[short] = np.abs(sa / spectrum(periods[short]) - 1)
        reading = _largest("Band-limited error", errors, periods, limit, target, spectrum)
        yield reading._replace(binding=target.band_limited)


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
    if curve := energy.husid:
        shares = np.interp(curve.times, np.arange(len(husid)) * dt, husid)
        yield Reading("Husid error", float(np.sqrt(np.mean((shares - curve.shares) ** 2))))
    yield Reading("Drift", end_drift(acceleration, dt, energy.displacement))
    if generated:
        late = velocity_and_displacement(acceleration, dt)[1][tail_window(husid, dt)]
        yield Reading("Late displacement", abs(late.mean()) / own.pgd)


def _grid(target: Target, spectrum: Spectrum, part: Part) -> Array:
    density = _PERIODS_PER_DECADE / (3 if part.fit == "drawn" else 1)
    return spectra.log_grid(*target.period_range, density * np.clip(0.05 / spectrum.damping, 1, 3))


def _limit(target: Target) -> float | None:
    return target.tolerance or (_SEVERAL_DAMPINGS if target.dampings else None)


def _largest(
    rule: str,
    errors: Array,
    periods: Array,
    limit: float | None = None,
    target: Target | None = None,
    spectrum: Spectrum | None = None,
) -> Reading:
    damping = spectrum.damping if spectrum and target and target.dampings else None
    where = f"at {periods[errors.argmax()]:.3g} s"
    return Reading(rule, float(errors.max()), where, own_limit=limit, damping=damping)


def _pooled(assessments: Iterable[Assessment], fit: str) -> Iterator[tuple[Part, list[Array]]]:
    """For the horizontals, then the verticals: a part, and (records, periods) at each damping."""
    shares = [found.share for found in assessments if found.share and found.share[0].fit == fit]
    for vertical in (False, True):
        if alike := [share for share in shares if share[0].vertical == vertical]:
            by_damping = zip(*(ratios for _, ratios in alike), strict=True)
            yield alike[0][0], [np.array(ratios, float) for ratios in by_damping]
