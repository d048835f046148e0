"""What matching promises, as findings on measured records."""

from collections.abc import Sequence
from dataclasses import replace

from gm_pipelines.targets.findings import Finding, at_most
from gm_pipelines.targets.measurement import MeasuredMotion


def judge_tolerances(motions: Sequence[MeasuredMotion]) -> list[Finding]:
    """Each tolerance for which the motions' goals give a target."""
    errors, smooth, durations, intensities, drifts = [], [], [], [], []
    for motion in motions:
        duration, arias = motion.goal.significant_duration, motion.goal.arias_intensity
        for part in motion.components:
            where = f"in {part.name}"
            drifts.append((part.drift, where))
            if part.worst_error is not None:
                errors.append((part.worst_error, where))
                smooth.append((part.band_limited_error or 0.0, where))
            if duration:  # 0.1 s is 2% of 5 s
                error = abs(part.measures.significant_duration - duration) / max(duration, 5.0)
                durations.append((error, where))
            if arias and not part.vertical:
                intensities.append((abs(part.measures.arias_intensity / arias - 1), where))
    tolerances = (
        ("Spectral error", "Within 6% of the matched spectrum, all over its band", 0.06, errors),
        ("D5-95 error", "Within 2% or 0.1 s of the target", 0.02, durations),
        ("Arias error", "Within 2% of the target", 0.02, intensities),
        ("Drift", "End velocity and displacement within 1% of their peaks", 0.01, drifts),
    )
    findings = [
        at_most(rule, requirement, limit, "{:.2%}", values)
        for rule, requirement, limit, values in tolerances
        if values
    ]
    if smooth:
        requirement = "The same, as frequency-domain programs read the samples"
        other = at_most("Band-limited error", requirement, 0.06, "{:.2%}", smooth)
        findings.insert(1, other if motions[0].goal.band_limited else replace(other, margin=None))
    return findings
