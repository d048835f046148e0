"""What one record must be. The network, the matcher, the judge and the report all read this."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import without_offset
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.spectra import log_grid, response_spectrum
from gm_pipelines.targets.energy import HusidCurve
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.strong_phase import StrongPhaseGoal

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
    """The components that one spectrum governs: one, or a pair by its RotD100."""

    rows: slice
    spectrum: Spectrum | None
    energies: tuple[Energy, ...]
    vertical: bool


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
    #: "tight" lies on a smooth spectrum. "jagged" follows a recording's own, by its RMSE.
    fit: Literal["tight", "jagged"] = "tight"
    #: A recording keeps its own drift and correlations, which a generated record must not have.
    generated: bool = False
    #: Whether the match must hold for the band-limited reading of the samples too.
    band_limited: bool = False

    @classmethod
    def like(cls, record: Record, band: tuple[float, float]) -> "Target":
        """Only the record's spectrum, scalars and coarse Husid curve get past this function."""
        limits.within("A record's length", record.times[-1], (1, limits.MAX_SECONDS), "s")
        husid, samples = (
            HusidCurve.from_record(record).coarsened(),
            without_offset(record).acceleration,
        )
        periods = np.r_[0, log_grid(0.01, max(20.0, band[1]), _LIKE_PERIODS_PER_DECADE)]
        sa = response_spectrum(samples, record.dt, periods)
        spectrum = Spectrum(
            periods, sa, "m/s2", description=record.name or "a record's own spectrum"
        )
        own = intensity_measures(samples, record.dt)
        energy = Energy(
            own.significant_duration, own.onset, own.centroid, own.arias_intensity, husid
        )
        return cls((spectrum,), None, band, energies=(energy,), fit="jagged", generated=True)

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

    def parts(self, horizontals: int, vertical: bool) -> list[Part]:
        """The parts of a motion with these components, the horizontals first."""
        spectra = (self.horizontal[0], self.horizontal[-1])
        energies = (self.energies[0], self.energies[-1])
        width = 2 if self.rotd100 and horizontals == 2 else 1
        parts = [
            Part(slice(row, row + width), spectra[row], energies[row : row + width], False)
            for row in range(0, horizontals, width)
        ]
        last = slice(horizontals, horizontals + 1)
        return parts + [Part(last, self.vertical, (self.vertical_energy,), True)] * vertical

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
