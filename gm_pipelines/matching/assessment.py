"""Whether delivered samples meet what was asked. It shares no state with the matcher."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gm_pipelines.matching.goals import LOOSE_RANGE, EnergyGoal, log_grid
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import (
    husid_curve,
    intensity_measures,
    tail_window,
    velocity_and_displacement,
)
from gm_pipelines.physics.spectra import (
    READINGS_AGREE,
    band_limited_spectrum,
    peak_spectrum,
    rotd50,
)
from gm_pipelines.targets.spectrum import Spectrum

# The promise is 6% on any grid; a margin covers what lies between the periods that are tried.
WORST_ERROR = 0.058
_PERIODS_PER_DECADE, _CLOSER_LOOK, _CLOSER_POINTS = 300, 0.03, 12
RMSE_OF_A_RECORDED_SPECTRUM = 0.10
_SHARE, _SECONDS = 0.02, 0.1
_HUSID_ERROR = 0.05
_END_MOTION, _TAIL_DISPLACEMENT = 0.01, 0.10
_COMPONENT_CORRELATION = 0.16
# The second is 1.1-1.35, less what a mean over other periods could differ by.
_ARIAS_RATIO, _POLARISATION, _PAIR_PERIODS = (0.5, 2.0), (1.105, 1.345), 96
_STRAY, _LOOSE_PERIODS_PER_DECADE = 0.22, 100


@dataclass(frozen=True)
class Assessment:
    """Errors of Sa over the band (`rmse` is of ln Sa), and each tolerance that was missed."""

    mean_error: float
    worst_error: float
    rmse: float
    misses: tuple[str, ...]

    @property
    def converged(self) -> bool:
        return not self.misses


def assess(
    ground: Array,
    dt: float,
    spectrum: Spectrum,
    band: tuple[float, float],
    energies: Sequence[EnergyGoal],
    partners: Sequence[Array] = (),
    recorded: bool = False,
    band_limited: bool = False,
) -> Assessment:
    """Judge one component, or a pair by its RotD100, beside the record's earlier `partners`.

    A `recorded` spectrum is jagged, and is judged by its RMSE. With `band_limited`, that reading
    of the samples must hold too.
    """
    periods = log_grid(
        *band, _PERIODS_PER_DECADE * np.clip(0.05 / max(spectrum.damping, 1e-3), 1, 3)
    )
    sa = peak_spectrum(ground, dt, periods, spectrum.damping)
    ratio = sa / spectrum(periods)
    errors, rmse = np.abs(ratio - 1), float(np.sqrt(np.mean(np.log(ratio) ** 2)))

    worst, where = errors.max(), periods[errors.argmax()]
    if not recorded and _CLOSER_LOOK < worst <= WORST_ERROR:
        # Sa has narrow dips, whose floor falls between two periods of any grid.
        offsets = (periods[1] / periods[0]) ** np.linspace(-0.5, 0.5, _CLOSER_POINTS + 1)
        closer = np.outer(periods[errors > _CLOSER_LOOK], offsets).ravel().clip(*band)
        near = np.abs(peak_spectrum(ground, dt, closer, spectrum.damping) / spectrum(closer) - 1)
        worst, where = near.max(), closer[near.argmax()]

    misses = []
    if recorded and not rmse <= RMSE_OF_A_RECORDED_SPECTRUM:
        misses.append(f"the RMSE of ln Sa is {rmse:.2f}")
    if not recorded and not worst <= WORST_ERROR:
        misses.append(f"Sa is {worst:.1%} off at {where:.3g} s")
    if band_limited and (short := periods[periods < READINGS_AGREE * dt]).size:
        smooth = band_limited_spectrum(ground, dt, short, spectrum.damping)
        if not (error := np.abs(smooth / spectrum(short) - 1).max()) <= WORST_ERROR:
            misses.append(f"read as band-limited, Sa is {error:.1%} off")
    for index, (component, goal) in enumerate(zip(ground, energies, strict=True)):
        misses += _energy_misses(component, dt, goal) + _drift_misses(component, dt, goal)
        for other in (*partners, *ground[:index]):
            if (correlation := abs(np.corrcoef(component, other)[0, 1])) > _COMPONENT_CORRELATION:
                misses.append(f"two components have a correlation of {correlation:.2f}")
    if len(ground) == 2:
        misses += pair_misses(ground, dt, band, spectrum.damping)
    return Assessment(float(errors.mean()), float(worst), rmse, tuple(misses))


def pair_misses(pair: Array, dt: float, band: tuple[float, float], damping: float) -> list[str]:
    """Where two horizontals are more, or less, polarised than recorded pairs."""
    periods = np.geomspace(*band, _PAIR_PERIODS)
    ratios = peak_spectrum(pair, dt, periods, damping) / rotd50(
        pair[0], pair[1], dt, periods, damping
    )
    return [
        f"{name} is {value:.2f}"
        for name, value, (low, high) in (
            ("RotD100 over RotD50", ratios.mean(), _POLARISATION),
            ("the pair's Arias ratio", np.divide(*(pair**2).sum(axis=1)), _ARIAS_RATIO),
        )
        if not low <= value <= high
    ]


def strays_outside(ground: Array, dt: float, spectrum: Spectrum, band: tuple[float, float]) -> bool:
    """Whether Sa is far from the target beyond the band, where it is only held loosely."""
    periods = log_grid(*LOOSE_RANGE, _LOOSE_PERIODS_PER_DECADE)
    periods = periods[(periods < band[0]) | (periods > band[1])]
    ratio = peak_spectrum(ground, dt, periods, spectrum.damping) / spectrum(periods)
    return bool((np.abs(ratio - 1) > _STRAY).any())


def husid_misfit(acceleration: Array, dt: float, goal: EnergyGoal) -> float:
    """The squared distance from the goal's curve, between its points too, over that from 1."""
    if goal.husid is None:
        return 0.0
    wanted = np.interp(np.arange(len(acceleration)) * dt, *goal.husid)
    return float(np.sum((husid_curve(acceleration) - wanted) ** 2) / np.sum((1 - wanted) ** 2))


def _energy_misses(acceleration: Array, dt: float, goal: EnergyGoal) -> list[str]:
    measures = intensity_measures(acceleration, dt)
    seconds = max(_SHARE * goal.significant_duration, _SECONDS)
    checks = (
        ("D5-95", measures.significant_duration, goal.significant_duration, seconds, "s"),
        ("T5", measures.onset, goal.onset, seconds, "s"),
        ("the centroid", measures.centroid, goal.centroid, seconds, "s"),
        (
            "the Arias intensity",
            measures.arias_intensity,
            goal.arias_intensity,
            _SHARE * (goal.arias_intensity or 0),
            "m/s",
        ),
    )
    misses = [
        f"{name} is {value:.3g} {unit}, not {wanted:.3g} {unit}"
        for name, value, wanted, tolerance, unit in checks
        if wanted is not None and not abs(value - wanted) <= tolerance
    ]
    if goal.husid:
        times, shares = goal.husid
        own = np.interp(times, np.arange(len(acceleration)) * dt, husid_curve(acceleration))
        if not (error := np.sqrt(np.mean((own - shares) ** 2))) <= _HUSID_ERROR:
            misses.append(f"the RMSE of the Husid curve is {error:.2f}")
    return misses


def _drift_misses(acceleration: Array, dt: float, goal: EnergyGoal) -> list[str]:
    velocity, displacement = velocity_and_displacement(acceleration, dt)
    change = acceleration if goal.recording is None else acceleration - goal.recording
    speed, offset = velocity_and_displacement(change, dt)
    tail = offset[tail_window(husid_curve(acceleration), dt)].mean()
    checks = (
        ("the end velocity", speed[-1], velocity, _END_MOTION),
        ("the end displacement", offset[-1], displacement, _END_MOTION),
        ("the mean displacement after T95", tail, displacement, _TAIL_DISPLACEMENT),
    )
    return [
        f"{name} is {share:.1%} of its peak"
        for name, value, motion, limit in checks
        if not (share := abs(value) / np.abs(motion).max()) <= limit
    ]
