"""What one record must be. The network, the matcher, the judge and the report all read this."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from gm_pipelines import limits
from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import on_one_axis, without_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import log_grid, response_spectrum
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import StrongPhaseGoal

#: A record lies "tight" on the spectrum, or follows a recording's "jagged" one, or one that was
#: "drawn" from the spectrum's distribution. Or only the suite's "mean" lies on the spectrum.
Fit = Literal["tight", "jagged", "drawn", "mean"]

_OVERVIEW_PERIODS = np.geomspace(0.01, 10.0, 91)
_STEPS, _MOST_EXCESS = (0.01, 0.005, 0.002, 0.001), 0.035
_LIKE_PERIODS_PER_DECADE = 120


@dataclass(frozen=True, eq=False)
class Energy:
    """The timing and amount of one component's shaking. What is None is left to the record.

    A request's field of the same name sets each.
    """

    significant_duration: float | None = None
    onset: float | None = None
    centroid: float | None = None
    arias_intensity: float | None = None
    husid: HusidCurve | None = None
    strong_phase: StrongPhaseGoal | None = None
    #: Where the ground comes to rest, in m.
    displacement: float = 0.0

    @property
    def duration(self) -> float:
        """D5-95, once it has been settled."""
        assert self.significant_duration
        return self.significant_duration


class Part(NamedTuple):
    """The components that one spectrum governs: one, or a pair by its RotD100 or its `median`."""

    rows: slice
    #: One for each damping, the target's own first. A vertical may have none.
    spectra: tuple[Spectrum, ...]
    energies: tuple[Energy, ...]
    vertical: bool
    fit: Fit
    median: bool = False


@dataclass(frozen=True, eq=False)
class Target:
    """Spectra over a band, and each component's energy.

    The last of `horizontal`, and of `energies`, serves every further horizontal.
    """

    horizontal: tuple[Spectrum, ...]
    vertical: Spectrum | None
    period_range: tuple[float, float]
    rotd100: bool = False
    #: Measured as well, for a code's rules.
    more_periods: tuple[float, ...] = ()
    energies: tuple[Energy, ...] = (Energy(),)
    vertical_energy: Energy = Energy()
    fit: Fit = "tight"
    #: The spectrum that was drawn for this record's horizontals.
    draw: Spectrum | None = None
    #: Those to be met beside the spectra's own.
    dampings: tuple[float, ...] = ()
    #: Of the velocity pulse in H1. It is 0 for a record that should have none, where others do.
    pulse_period: float | None = None
    #: In place of the judge's own limit on Sa.
    tolerance: float | None = None
    #: A recording keeps its own drift and correlations, which a generated record must not have.
    generated: bool = False
    #: Whether the match must hold for the band-limited reading of the samples too.
    band_limited: bool = False
    #: Whether the horizontals may correlate nearly as recorded ones do, since no code forbids it.
    polarised: bool = False

    @classmethod
    def like(cls, motion: Recording, band: tuple[float, float]) -> "Target":
        """Only each component's spectrum, scalars and coarse Husid curve get past this function."""
        periods = np.r_[0, log_grid(0.01, max(20.0, band[1]), _LIKE_PERIODS_PER_DECADE)]
        spectra, energies = [], []
        for record in aligned(motion):
            limits.within("A record's length", record.times[-1], (1, limits.MAX_SECONDS), "s")
            husid = HusidCurve.from_record(record).coarsened()
            sa = response_spectrum(record.acceleration, record.dt, periods)
            spectra.append(
                Spectrum(periods, sa, "m/s2", description=record.name or "a record's own")
            )
            own = intensity_measures(record.acceleration, record.dt)
            energies.append(
                Energy(
                    own.significant_duration, own.onset, own.centroid, own.arias_intensity, husid
                )
            )
        across = tuple(spectra[:2])
        return cls(
            across,
            spectra[2] if len(spectra) == 3 else None,
            band,
            energies=tuple(energies[:2]),
            vertical_energy=energies[-1],
            fit="jagged",
            generated=True,
            polarised=True,
        )

    @property
    def energy(self) -> Energy:
        return self.energies[0]

    @cached_property
    def band(self) -> Array:
        return np.geomspace(*self.period_range, 200)

    @cached_property
    def periods(self) -> Array:
        """Every period that is measured: the band, and a sparser view of what lies outside it."""
        shortest, longest = self.period_range
        outside = (shortest > _OVERVIEW_PERIODS) | (longest < _OVERVIEW_PERIODS)
        return np.unique(np.r_[self.band, self.more_periods, _OVERVIEW_PERIODS[outside]])

    @property
    def rotd50(self) -> bool:
        """Whether a pair is held by its median direction, as a distribution states it."""
        return self.fit == "drawn" and not self.rotd100

    def departure(self, periods: Array) -> Array:
        """This record's own spectrum over the suite's."""
        return (
            self.draw(periods) / self.horizontal[0](periods) if self.draw else np.ones_like(periods)
        )

    def parts(self, horizontals: int, vertical: bool) -> list[Part]:
        """The parts of a motion with these components, the horizontals first."""
        spectra = (self.horizontal[0], self.horizontal[-1])
        energies = (self.energies[0], self.energies[-1])
        width = 2 if (self.rotd100 or self.rotd50) and horizontals == 2 else 1
        parts = [
            Part(
                slice(row, row + width),
                _at_dampings(spectra[row], self.dampings, False),
                energies[row : row + width],
                False,
                self.fit,
                median=self.rotd50 and width == 2,
            )
            for row in range(0, horizontals, width)
        ]
        if vertical:
            own = _at_dampings(self.vertical, self.dampings, True) if self.vertical else ()
            # No distribution is known for a vertical, so its mean is matched.
            fit: Fit = "mean" if self.fit == "drawn" else self.fit
            parts.append(
                Part(slice(horizontals, horizontals + 1), own, (self.vertical_energy,), True, fit)
            )
        return parts

    def parts_of(self, motion: Recording) -> list[Part]:
        return self.parts(len(motion.horizontals), motion.vertical is not None)

    def with_duration(self, across: float, upward: float) -> "Target":
        """The same, with this D5-95 in the horizontals and that in the vertical."""
        vertical = replace(self.vertical_energy, significant_duration=upward)
        return replace(self.with_energy(significant_duration=across), vertical_energy=vertical)

    def with_energy(self, **conditions: Any) -> "Target":
        """The same, with these conditions on every component."""
        *energies, upward = (
            replace(e, **conditions) for e in (*self.energies, self.vertical_energy)
        )
        return replace(self, energies=tuple(energies), vertical_energy=upward)

    def default_step(self) -> float:
        """The coarsest step at which a match of straight lines holds for the sinc curve too.

        Straight lines weaken a period T by sinc²(dt/T), which tells on the resonant part of Sa.
        """
        spectra, periods = filter(None, (*self.horizontal, self.vertical)), self.band
        resonant = np.max([1 - (each(0) / each(periods)) ** 2 for each in spectra], axis=0)
        for step in _STEPS:
            excess = resonant * (1 / np.sinc(step / periods) ** 2 - 1)
            if excess.max() <= _MOST_EXCESS and 2 * step <= periods[0]:
                break
        return step


def aligned(motion: Recording) -> list[Record]:
    """The components without their offsets, on one time axis."""
    if motion.vertical and len(motion.horizontals) == 1:
        raise ValueError(f"{motion.name} has a vertical and one horizontal: give each on its own.")
    ground, dt = on_one_axis([without_offset(record) for record in motion.components])
    return [
        replace(r, acceleration=a, dt=dt) for r, a in zip(motion.components, ground, strict=True)
    ]


@lru_cache(16)
def _at_dampings(
    spectrum: Spectrum, dampings: tuple[float, ...], vertical: bool
) -> tuple[Spectrum, ...]:
    return (spectrum, *(spectrum.at_damping(damping, vertical) for damping in dampings))
