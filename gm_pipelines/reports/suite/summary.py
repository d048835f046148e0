"""All that is kept of a suite's records for its tables, figure and report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.judge import (
    Assessment,
    Reading,
    assess_motion,
    mean_readings,
    scatter_readings,
    worst_of,
)
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import (
    arrival_times,
    husid_curve,
    smooth_fourier_amplitude,
    velocity_and_displacement,
)
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.html import Picture
from gm_pipelines.targets.codes import Asce7, Code
from gm_pipelines.targets.codes.rules import with_pulses
from gm_pipelines.targets.findings import Finding, failures
from gm_pipelines.targets.measurement import MeasuredComponent, MeasuredMotion, measure_motion
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.target import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

#: Components that are drawn and listed one by one, which bounds the report at any count.
MOST_SHOWN = 120
_COLUMNS_OF_PIXELS = 500


@dataclass(frozen=True)
class Sketch:
    """A component reduced to what a page can show. Each curve is (times, values)."""

    name: str
    vertical: bool
    traces: dict[str, tuple[Array, Array]]
    husid: tuple[Array, Array]
    #: In m/s, at FOURIER_FREQUENCIES.
    fourier: Array

    @classmethod
    def of(cls, record: Record, window: slice = slice(0, None)) -> "Sketch":
        """`window` chooses the samples that the traces show."""
        velocity, displacement = velocity_and_displacement(record.acceleration, record.dt)
        traces = {
            "Acceleration (g)": record.acceleration / GRAVITY,
            "Velocity (cm/s)": 100 * velocity,
            "Displacement (cm)": 100 * displacement,
        }
        shares = np.linspace(0, 1, 201)
        times = arrival_times(husid_curve(record.acceleration), record.dt, shares)
        thinned = {name: extremes(trace[window], record.dt) for name, trace in traces.items()}
        thinned = {name: (t + window.start * record.dt, y) for name, (t, y) in thinned.items()}
        fourier = smooth_fourier_amplitude(record.acceleration, record.dt)
        return cls(record.name, record.vertical, thinned, (times, 100 * shares), fourier)


@dataclass(frozen=True)
class Seed:
    """A recording as it was, times `factor`, and its correlations with what it became.

    Those are of acceleration, velocity and displacement. One that was only scaled has no picture.
    """

    picture: Picture | None
    factor: float
    correlations: tuple[float, ...]


def extremes(trace: Array, dt: float) -> tuple[Array, Array]:
    """The lowest and highest sample in each column of pixels: the same picture, and true peaks."""
    width = -(-len(trace) // _COLUMNS_OF_PIXELS)
    columns = np.pad(trace, (0, -len(trace) % width), "edge").reshape(-1, width)
    starts = width * np.arange(len(columns))
    ends = [0, len(trace) - 1]
    kept = np.unique(np.r_[ends, starts + columns.argmin(axis=1), starts + columns.argmax(axis=1)])
    return kept * dt, trace[kept]


class Examined(NamedTuple):
    """A motion with its measures and, if it was judged, its assessments. Threads may make these."""

    motion: Recording
    measured: MeasuredMotion
    assessments: tuple[Assessment, ...]

    @classmethod
    def of(cls, motion: Recording, target: Target, judged: bool = False) -> "Examined":
        measured = measure_motion(motion, target)
        return cls(motion, measured, assess_motion(motion, target, report=True) if judged else ())


@dataclass
class SuiteSummary:
    """Measured motions, and the findings on them. Those that missed are kept apart."""

    code: Code | None = None
    request: SuiteRequest | None = None
    #: Each motion in order, with the tolerances that it missed.
    everything: dict[MeasuredMotion, tuple[str, ...]] = field(default_factory=dict)
    #: Those that missed nothing.
    motions: list[MeasuredMotion] = field(default_factory=list)
    sketches: list[Sketch] = field(default_factory=list)
    #: The code's rules, and what matching promises.
    findings: list[Finding] = field(default_factory=list)
    tolerances: list[Finding] = field(default_factory=list)
    #: By component, for recordings.
    seeds: dict[str, Seed] = field(default_factory=dict)
    #: Percentiles of each intensity measure among recordings like these.
    typical: dict[str, tuple[float, ...]] = field(default_factory=dict)
    #: What each motion that was kept in spite of it is out of tolerance on.
    strayed: dict[MeasuredMotion, tuple[str, ...]] = field(default_factory=dict)
    _readings: list[Reading] = field(default_factory=list)
    _shares: list[Assessment] = field(default_factory=list)

    def add(
        self, examined: Examined, misses: Sequence[str] = (), shown: bool = False
    ) -> tuple[str, ...]:
        """Add a motion, and return what it misses.

        One that misses is left out of the rules and figures, unless it is to be `shown` anyway.
        """
        motion, measured, found = examined
        readings = [reading for part in found for reading in part.readings]
        self._shares += [replace(part, readings=()) for part in found if part.share]
        self._readings = worst_of([*self._readings, *readings])
        own = tuple(str(reading) for reading in readings if reading.missed)
        if shown and own:
            self.strayed[measured] = own
        misses = tuple(misses or (() if shown else own))
        self.everything[measured] = misses
        if shown or not misses:
            self.motions.append(measured)
            if len(self.sketches) < MOST_SHOWN:
                self.sketches += map(Sketch.of, motion.components)
        return misses

    def judge(self) -> None:
        """Apply the code's rules, and the tolerances of matching, once every motion is added."""
        self.findings = self.code.judge(self.motions) if self.code and self.motions else []
        target, shares = next(iter(self.everything)).target, self._shares
        together = [*mean_readings(shares, target), *scatter_readings(shares, target)]
        self.tolerances = [reading.finding() for reading in worst_of(self._readings + together)]
        count = self.request and self.request.pulse_count
        if count and not isinstance(self.code, Asce7):  # which has that rule of its own
            self.tolerances.append(with_pulses("Pulses", "A velocity pulse", self.motions, count))

    @property
    def missed(self) -> dict[MeasuredMotion, tuple[str, ...]]:
        return {motion: misses for motion, misses in self.everything.items() if misses}

    @property
    def components(self) -> list[MeasuredComponent]:
        return [part for motion in self.motions for part in motion.components]

    @property
    def passed(self) -> bool:
        """Whether every record is there and no checked rule fails."""
        return not self.missed and not failures(self.findings + self.tolerances)

    @property
    def verdict(self) -> str:
        """One sentence on the whole suite."""
        faults = []
        if self.missed:
            faults.append(f"{len(self.missed)} of {len(self.everything)} records missed the target")
        if broken := failures(self.findings):
            title = self.code and self.code.title
            faults.append(f"it breaks {title} on: {'; '.join(rule.rule for rule in broken)}")
        if broken := failures(self.tolerances):
            faults.append(f"it is out of tolerance on: {'; '.join(rule.rule for rule in broken)}")
        if faults:
            return f"The suite FAILS: {', and '.join(faults)}."
        if not self.code:
            return "Every record is within its tolerances. No building code was checked."
        checked = sum(finding.passed is not None for finding in self.findings)
        return (
            f"The suite passes the {checked} rules of {self.code.title} that were checked. "
            f"Not checked: {len(self.findings) - checked}."
        )


class Viewable:
    """Records that have a `summary`, as a figure and as a table."""

    def plot(self: Any) -> "Figure":
        from gm_pipelines.reports.suite.figure import suite_figure

        if not self.summary.motions:
            raise ValueError("Every record missed its target, so there is none to plot.")
        return suite_figure(self.summary)

    def to_dataframe(self: Any) -> "DataFrame":
        from pandas import DataFrame

        from gm_pipelines.reports.suite.table import summary_rows

        return DataFrame(summary_rows(self.summary))
