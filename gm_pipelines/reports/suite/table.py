"""A suite's tables of target against achieved. Each column's name ends in its unit."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.record_tables import measure_columns
from gm_pipelines.reports.suite.summary import SuiteSummary
from gm_pipelines.targets.measurement import MeasuredComponent, MeasuredMotion
from gm_pipelines.targets.spectrum import Spectrum

Row = dict[str, str | float | None]


def summary_rows(summary: SuiteSummary) -> list[Row]:
    rows = [
        _row(motion, part, misses)
        for motion, misses in summary.everything.items()
        for part in motion.components
    ]
    if seeds := {name: seed.correlations for name, seed in summary.seeds.items()}:
        names = [f"{kind}correlation_with_seed" for kind in ("", "velocity_", "displacement_")]
        return [row | dict(zip(names, seeds[str(row["component"])], strict=True)) for row in rows]
    return rows


def spectra_columns(summary: SuiteSummary) -> dict[str, Array]:
    """Periods, the spectra that were matched or required, and each delivered record's."""
    goal = summary.motions[0].target
    damping = goal.horizontal[0].damping

    def named(name: str, target: Spectrum | None) -> str:
        own = target.damping if target else damping
        return f"{name}_g" if own == damping else f"{name}_{100 * own:g}pct_damping_g"

    targets = dict(zip(("target", "second_target"), goal.horizontal, strict=False))
    if goal.vertical:
        targets["vertical_target"] = goal.vertical
    columns = {named(name, spectrum): spectrum(goal.periods) for name, spectrum in targets.items()}
    if summary.code:
        columns["required_by_code_g"] = summary.code.required(goal.periods)
    for motion in summary.motions:
        for part in motion.components:
            shared = goal.rotd100 and not part.vertical
            name = f"{motion.name}_rotd100" if shared else f"{part.name}_sa"
            columns[named(name, part.target)] = part.sa
    in_g = {name: np.asarray(sa) / GRAVITY for name, sa in columns.items()}
    percent = np.full(len(goal.periods), 100 * damping)
    return {"period_s": goal.periods, **in_g, "damping_percent": percent}


def _row(motion: MeasuredMotion, part: MeasuredComponent, misses: tuple[str, ...]) -> Row:
    return {
        "record": motion.name,
        "component": part.name,
        "converged": not misses,
        "mean_error_percent": None if part.mean_error is None else 100 * part.mean_error,
        "worst_error_percent": None if part.worst_error is None else 100 * part.worst_error,
        "target_d5_95_s": part.energy.significant_duration,
        "target_arias_m_s": part.energy.arias_intensity,
        "target_pga_g": None if part.target is None else float(part.target(0)) / GRAVITY,
        **measure_columns(part.measures),
        "drift_percent": 100 * part.drift,
        "component_correlation": motion.correlation,
        "dt_s": part.dt,
        "length_s": part.length,
        "misses": "; ".join(misses),
    }
