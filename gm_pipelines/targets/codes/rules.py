"""Rules that several codes share."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.copies import SAME, find_copies
from gm_pipelines.targets.findings import Finding, at_least, at_most
from gm_pipelines.targets.measurement import MeasuredComponent, MeasuredMotion

Motions = Sequence[MeasuredMotion]
Parts = Sequence[MeasuredComponent]
ENGINEER = "for the engineer to judge"
# A mean this far above what a rule asks is more likely a slip than a choice.
_FAR_ABOVE = 1.5


def horizontals_of(motions: Motions) -> list[MeasuredComponent]:
    return [part for motion in motions for part in motion.horizontals]


def verticals_of(motions: Motions) -> list[MeasuredComponent]:
    return [part for motion in motions for part in motion.components if part.vertical]


def components_of(motions: Motions) -> list[MeasuredComponent]:
    return [part for motion in motions for part in motion.components]


def mean_sa(parts: Parts, periods: Array) -> Array:
    return sum((part.sa_at(periods) for part in parts), np.zeros(1)) / len(parts)


def by_part(parts: Parts, value: Callable[[MeasuredComponent], float]) -> list[tuple[float, str]]:
    return [(value(part), f"in {part.name}") for part in parts]


def by_period(values: Array, periods: Array) -> list[tuple[float, str]]:
    return [(float(v), f"at {period:.3g} s") for v, period in zip(values, periods, strict=True)]


def span(periods: Array) -> str:
    return f"from {periods[0]:.3g} to {periods[-1]:.3g} s"


def covers(rule: str, what: str, ratios: Array, periods: Array, limit: float) -> Finding:
    """The rule that `ratios` to a target are nowhere under `limit`."""
    requirement = f"{what} at least {limit:.0%} of the target {span(periods)}"
    finding = at_least(rule, requirement, limit, "{:.1%}", by_period(ratios, periods))
    if (average := ratios.mean()) < _FAR_ABOVE * max(limit, 1):
        return finding
    remark = f"on average {average:.1f} times the target, so check the units and the scaling"
    return replace(finding, found=f"{finding.found}; {remark}")


def copies_among(motions: Motions) -> dict[int, int]:
    return find_copies([m.fingerprint.part(slice(len(m.horizontals))) for m in motions])


def records_differ(motions: Motions, copies: dict[int, int]) -> Finding:
    repeats = [f"{motions[i].name} repeats {motions[j].name}" for i, j in copies.items()]
    more = f", and {len(repeats) - 3} more" * (len(repeats) > 3)
    return Finding(
        "Records differ",
        "None is another one scaled, trimmed, resampled, delayed or rotated",
        "; ".join(repeats[:3]) + more or "no copies",
        -len(copies) / max(len(motions), 1),
    )


def components_differ(motions: Motions) -> Finding:
    requirement = f"Not one accelerogram twice in a record: correlation at most {SAME} at any lag"
    alike = [(r, f"in {m.name}") for m in motions if (r := m.shifted_correlation) is not None]
    return at_most("Components differ", requirement, SAME, "{:.2f}", alike)


def with_pulses(rule: str, requirement: str, motions: Motions, least: int) -> Finding:
    found = [(sum(motion.pulse_period is not None for motion in motions), "")]
    return at_least(rule, f"{requirement}: in {least} records or more", least, "{}", found)


def from_one_earthquake(recordings: Motions, most: int) -> Finding:
    rule, requirement = "One earthquake", f"At most {most} records from any one earthquake"
    counts = Counter(motion.event for motion in recordings if motion.event)
    named = [(count, f"from {event}") for event, count in counts.items()]
    finding = at_most(rule, requirement, most, "{}", named or [(0, "")])
    if finding.passed and (unnamed := len(recordings) - counts.total()):
        return Finding(rule, requirement, f"{unnamed} name no earthquake")
    return finding
