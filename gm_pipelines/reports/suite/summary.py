"""All that is kept of a suite's records for its tables, figure and report."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.tolerances import judge_tolerances
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import arrival_times, husid_curve, velocity_and_displacement
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.codes import Code
from gm_pipelines.targets.findings import Finding, failures
from gm_pipelines.targets.measurement import Goal, MeasuredComponent, MeasuredMotion, measure_motion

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

    @classmethod
    def of(cls, record: Record) -> "Sketch":
        velocity, displacement = velocity_and_displacement(record.acceleration, record.dt)
        traces = {
            "Acceleration (g)": record.acceleration / GRAVITY,
            "Velocity (cm/s)": 100 * velocity,
            "Displacement (cm)": 100 * displacement,
        }
        shares = np.linspace(0, 1, 201)
        times = arrival_times(husid_curve(record.acceleration), record.dt, shares)
        thinned = {name: extremes(trace, record.dt) for name, trace in traces.items()}
        return cls(record.name, record.vertical, thinned, (times, 100 * shares))


def extremes(trace: Array, dt: float) -> tuple[Array, Array]:
    """The lowest and highest sample in each column of pixels: the same picture, and true peaks."""
    width = -(-len(trace) // _COLUMNS_OF_PIXELS)
    columns = np.pad(trace, (0, -len(trace) % width), "edge").reshape(-1, width)
    starts = width * np.arange(len(columns))
    ends = [0, len(trace) - 1]
    kept = np.unique(np.r_[ends, starts + columns.argmin(axis=1), starts + columns.argmax(axis=1)])
    return kept * dt, trace[kept]


@dataclass
class SuiteSummary:
    """Measured motions, and the findings on them. Those that missed are kept apart."""

    code: Code | None = None
    #: Each motion in order, with the tolerances that it missed.
    everything: dict[MeasuredMotion, tuple[str, ...]] = field(default_factory=dict)
    #: Those that missed nothing.
    motions: list[MeasuredMotion] = field(default_factory=list)
    sketches: list[Sketch] = field(default_factory=list)
    #: The code's rules, and what matching promises.
    findings: list[Finding] = field(default_factory=list)
    tolerances: list[Finding] = field(default_factory=list)
    #: By component, for recordings that were adjusted: of acceleration, velocity and displacement.
    seed_correlations: dict[str, tuple[float, ...]] = field(default_factory=dict)

    @classmethod
    def of_output(cls, output: Any, leave_out_misses: bool = True) -> "SuiteSummary":
        """Measure the output of a GroundMotionPipeline."""
        summary = cls()
        for index, spectra in enumerate(output.row_spectra):
            goal = Goal(
                spectra[:2],
                spectra[2] if len(spectra) == 3 else None,
                output.period_range,
                rotd100=output.match == "rotd100",
            )
            # The conditions are the first record's, which a list of `like` records does not share.
            if spectra[0] is output.spectra[0]:
                goal = with_conditions(goal, output)
            motion = motion_of(output, index, f"record_{index + 1}")
            misses = misses_of(output, index) if leave_out_misses else ()
            summary.add(motion, measure_motion(motion, goal), misses)
        return summary

    def add(
        self, motion: Recording, measured: MeasuredMotion, misses: tuple[str, ...] = ()
    ) -> None:
        self.everything[measured] = misses
        if misses:
            return
        self.motions.append(measured)
        if len(self.sketches) < MOST_SHOWN:
            self.sketches += map(Sketch.of, motion.components)

    def judge(self, tolerances: bool = True) -> None:
        """Apply the code's rules, and the tolerances of matching, once every motion is added."""
        if self.motions:
            self.findings = self.code.judge(self.motions) if self.code else []
        self.tolerances = judge_tolerances(list(self.everything)) if tolerances else []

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


def motion_of(output: Any, index: int, name: str) -> Recording:
    """One record of a pipeline's output, named, and marked as synthetic."""
    marked = {"description": "synthetic record"}
    records = [
        replace(record, name=f"{name}_{record.component}", metadata=marked)
        for record in output.records(index)
    ]
    return Recording(name, tuple(records[:2]), records[2] if len(records) == 3 else None)


def misses_of(output: Any, index: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(miss for part in output.assessments[index] for miss in part.misses))


def with_conditions(goal: Goal, output: Any) -> Goal:
    """The goal with the duration and Arias intensity that the pipeline worked to."""
    names = ("significant_duration", "arias_intensity")
    return replace(goal, **{name: output.conditions[name] for name in names})
