"""A suite's tables of target against achieved. Each column's name ends in its unit."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.record_tables import measure_columns
from gm_pipelines.reports.suite.spectra import covered
from gm_pipelines.reports.suite.summary import SuiteSummary
from gm_pipelines.targets.measurement import MeasuredComponent, MeasuredMotion

Row = dict[str, str | float | None]
_SEED_COLUMNS = [f"{kind}correlation_with_seed" for kind in ("", "velocity_", "displacement_")]


def origin_of(summary: SuiteSummary, motion: MeasuredMotion) -> str:
    seed = summary.seeds.get(motion.components[0].name)
    if motion.synthetic:
        return "generated"
    if seed and seed.correlations:
        return "recorded and matched"
    return "recorded" if seed or motion.event else "not stated"


def vary(summary: SuiteSummary) -> bool:
    """Whether only the suite is held to the target, so that a record's own error means nothing."""
    is_scaled = bool(summary.request and summary.request.scaled)
    return is_scaled or next(iter(summary.everything)).target.fit in ("mean", "drawn")


def summary_rows(summary: SuiteSummary) -> list[Row]:
    """One for each component, all with the same columns."""
    rows = []
    for motion, misses in summary.everything.items():
        for part in motion.components:
            row = _row(motion, part, misses or summary.strayed.get(motion, ())) | {
                "origin": origin_of(summary, motion)
            }
            if vary(summary):
                del row["mean_error_percent"], row["worst_error_percent"]
            if motion.target.pulse_period is not None:
                row["pulse_period_s"] = motion.pulse_period
            if seed := summary.seeds.get(part.name):
                row["scale_factor"] = seed.factor
                row.update(zip(_SEED_COLUMNS, seed.correlations, strict=False))
            rows.append(row)
    blank = dict.fromkeys(name for row in rows for name in row)
    return [blank | row for row in rows]


def spectra_columns(summary: SuiteSummary) -> dict[str, Array]:
    """Periods, the spectra that were matched or required, and each delivered record's.

    The last column gives the damping of all whose name states none.
    """
    goal = summary.motions[0].target
    first, columns = goal.horizontal[0], {}

    def add(name: str, damping: float, sa: Array) -> None:
        name += "" if damping == first.damping else f"_{100 * damping:g}pct_damping"
        columns[f"{name}_g"] = sa / GRAVITY

    names = ("target", "second_target")[: len(goal.horizontal)]
    parts = goal.parts(len(names), vertical=True)
    for name, own in zip((*names, "vertical_target"), parts, strict=True):
        for spectrum in own.spectra:
            add(name, spectrum.damping, spectrum(goal.periods))
    if summary.code:
        add("required_by_code", first.damping, summary.code.required(goal.periods))
    for motion in summary.motions:
        pair = (
            "rotd100" if goal.rotd100 else "rotd50" * (goal.rotd50 and len(motion.horizontals) > 1)
        )
        for part in motion.components:
            name = f"{motion.name}_{pair}" if pair and not part.vertical else f"{part.name}_sa"
            for damping, sa in ({(part.target or first).damping: part.sa} | part.other_sa).items():
                add(name, damping, np.interp(goal.periods, part.periods, sa))
    percent, kept = np.full(len(goal.periods), 100 * first.damping), covered(goal.periods, first)
    columns = {"period_s": goal.periods, **columns, "damping_percent": percent}
    return {name: column[kept] for name, column in columns.items()}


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
