"""The figures of an evaluation, as plain values."""

import json
from dataclasses import asdict
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from gm_pipelines.evaluation import realism
from gm_pipelines.ground_motion.evaluation.experiments import Experiments
from gm_pipelines.ground_motion.evaluation.scores import response_columns

SCALARS = {
    "arias_intensity": "ln Arias",
    "onset": "T5",
    "significant_duration": "D5-95",
    "centroid": "centroid",
}
AMPLITUDES = ("pga", "pgv", "pgd", "cav", "pulse_share")
RESPONSES = (*response_columns("ductility"), *response_columns("hysteretic_energy"))
SPREADS = (*response_columns("ductility"), *response_columns("slip"))
# For each headline figure: its case, method and path, and the paper's figure where it has one.
_HEADLINE = {
    "Matched: real-or-generated AUC": ("case2 matched auc", None),
    "Smooth spectrum: real-or-generated AUC": ("engineer matched auc", None),
    "Natural suite: real-or-generated AUC": ("natural matched auc", None),
    "Matched: share with Sa R² above 0.9": ("case2 matched sa_r2_above_0.9", 0.91),
    "Matched: median RMSE of ln Sa": ("case2 matched median sa_rmse", 0.20),
    "Matched: share with Husid R² above 0.99": ("case2 matched husid_r2_above_0.99", None),
    "Matched: r of ln Arias": ("case2 matched r arias_intensity", 0.996),
    "Matched: r of T5": ("case2 matched r onset", 0.982),
    "Network alone: median RMSE of ln Sa": ("case2 network median sa_rmse", 0.20),
    "Network alone: share with Husid R² above 0.9": ("case2 network husid_r2_above_0.9", 0.88),
    "Matched: median correlation of two samples": ("case2 matched median twin_correlation", None),
}

Figures = dict[str, Any]


def summarise(experiments: Experiments) -> Figures:
    """Every figure, ready for JSON. One that is undefined is None."""
    figures: Figures = {
        "settings": asdict(experiments.settings),
        "recordings": len(experiments.recordings),
        "training_records": experiments.training_records,
        "single": {},
        "repeated": {},
    }
    for part, measures in (("single", (_fit, _control, _realism)), ("repeated", (_fit,))):
        for (case, method), run in getattr(experiments, part).items():
            summary = {"records": len(run.generated), "refusals": run.refusals}
            if run.generated:
                with np.errstate(divide="ignore", invalid="ignore"):
                    for measure in measures:
                        summary |= measure(*run.frames)
            figures[part].setdefault(case, {})[method] = summary
    figures["headline"] = {
        name: {
            "value": look_up(figures["single"], case, method, *path),
            "prior": look_up(figures["single"], case, "prior", *path),
            "paper": paper,
        }
        for name, (place, paper) in _HEADLINE.items()
        for case, method, *path in [place.split()]
        if case in figures["single"]
    }
    return dict(json.loads(json.dumps(figures), parse_constant=lambda _: None))


def look_up(figures: Any, *path: str) -> Any:
    """The figure at `path`, or None if that part of the evaluation was not run."""
    return reduce(lambda found, key: (found or {}).get(key), path, figures)


def on_its_scale(scores: pd.DataFrame, scalar: str) -> pd.Series:
    """Arias intensity is compared in logarithms, times as they are."""
    return np.log(scores[scalar]) if scalar == "arias_intensity" else scores[scalar]


def _fit(real: pd.DataFrame, generated: pd.DataFrame) -> Figures:
    medians = ["sa_r2", "sa_rmse", "husid_r2", "husid_rmse", "twin_correlation"]
    return {
        "converged": generated.converged.mean(),
        "sa_r2_above_0.9": (generated.sa_r2 > 0.9).mean(),
        "husid_r2_above_0.9": (generated.husid_r2 > 0.9).mean(),
        "husid_r2_above_0.99": (generated.husid_r2 > 0.99).mean(),
        "median": generated.filter(medians).median().to_dict(),
    }


def _control(real: pd.DataFrame, generated: pd.DataFrame) -> Figures:
    pairs = {name: (on_its_scale(real, name), on_its_scale(generated, name)) for name in SCALARS}
    return {
        "r": {name: x.corr(y, min_periods=2) for name, (x, y) in pairs.items()},
        "residual_deviation": {name: (y - x).std() for name, (x, y) in pairs.items()},
    }


def _realism(real: pd.DataFrame, generated: pd.DataFrame) -> Figures:
    compared, features = [*AMPLITUDES, *RESPONSES], list(realism.FEATURE_NAMES)
    figures: Figures = {
        "over_real": (generated[compared] / real[compared]).median().to_dict(),
        "spread": {"real": _spread(real), "generated": _spread(generated)},
        "giveaways": list(map(asdict, realism.giveaways(real[features], generated[features]))),
    }
    if realism.enough_for_auc(real.recording[generated.draw == 0]):
        aucs = [
            realism.real_or_generated_auc(
                real.loc[rows, features], generated.loc[rows, features], real.recording[rows]
            )
            for rows in generated.groupby("draw").groups.values()
        ]
        figures |= {"auc": np.mean(aucs), "auc_of_each_draw": aucs}
    if "nearest_correlation" in generated:
        figures["nearest_training"] = {"real": _nearest(real), "generated": _nearest(generated)}
    return figures


def _spread(scores: pd.DataFrame) -> Figures:
    """Half the 16th-to-84th percentile range of the logarithms."""
    low, high = np.log(scores[list(SPREADS)].quantile([0.16, 0.84]).to_numpy())
    return dict(zip(SPREADS, (high - low) / 2, strict=True))


def _nearest(scores: pd.DataFrame) -> Figures:
    closest = scores.loc[scores.nearest_correlation.idxmax()]
    return {
        "median": scores.nearest_correlation.median(),
        "largest": closest.nearest_correlation,
        "training_record": closest.nearest_name,
    }
