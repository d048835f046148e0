"""What the bundled ground-motion checkpoint must reach on held-out recordings, and aims for."""

from dataclasses import dataclass
from typing import Any

from gm_pipelines.ground_motion.evaluation.scores import response_columns
from gm_pipelines.ground_motion.evaluation.summary import SCALARS, Figures

SCALAR_LABELS = dict(zip(SCALARS, ("ln Arias", "T5", "D5-95", "centroid"), strict=True))


@dataclass(frozen=True)
class Bar:
    """The figure at `path` should be "at most" or "at least" a bound, or "within" it of 1."""

    measure: str
    path: tuple[str, ...]
    sense: str
    must: float | None
    aim: float | None = None
    paper: float | None = None

    def holds(self, value: float | None, bound: float | None) -> bool | None:
        if value is None or bound is None:
            return None
        if self.sense == "at least":
            return value >= bound
        return (abs(value - 1) if self.sense == "within" else value) <= bound


def look_up(figures: Figures, *path: str) -> Any:
    """The figure at `path`, or None if that part of the evaluation was not run."""
    found: Any = figures
    for key in path:
        found = found and found.get(key)
    return None if found == {} else found


def headline(figures: Figures) -> Figures:
    """By measure: the figure, the matched prior's in its place, its bars and whether they hold."""
    rows = {}
    for bar in BARS:
        case, _, *rest = bar.path
        if case in figures["single"]:
            value = look_up(figures, "single", *bar.path)
            rows[bar.measure] = {
                "value": value,
                "prior": look_up(figures, "single", case, "prior", *rest),
                **{name: getattr(bar, name) for name in ("sense", "must", "aim", "paper")},
                "meets_must": bar.holds(value, bar.must),
                "meets_aim": bar.holds(value, bar.aim),
            }
    return rows


def _response_bars(case: str, label: str, must: float | None, aim: float) -> list[Bar]:
    return [
        Bar(
            f"{label}: {name.replace('_', ' ')} at {column.rpartition('_')[2][:-1]} s, over real",
            (case, "matched", "over_real", column),
            "within",
            must,
            aim,
        )
        for name in ("ductility", "hysteretic_energy")
        for column in response_columns(name)
    ]


_MATCHED, _NETWORK = ("case2", "matched"), ("case2", "network")
_PAPER_R = {"arias_intensity": 0.996, "onset": 0.982}
# fmt: off
BARS = (
    Bar("Matched: real-or-generated AUC", (*_MATCHED, "auc"), "at most", 0.68, 0.55),
    Bar("Matched: share with Sa R² above 0.9", (*_MATCHED, "sa_r2_above_0.9"),
        "at least", 0.99, 1.0, 0.91),
    Bar("Matched: median RMSE of ln Sa", (*_MATCHED, "median", "sa_rmse"),
        "at most", 0.05, 0.02, 0.20),
    Bar("Matched: share with Husid R² above 0.99", (*_MATCHED, "husid_r2_above_0.99"),
        "at least", 0.99, 1.0),
    *(Bar(f"Matched: r of {label}", (*_MATCHED, "r", name),
          "at least", 0.998, None, _PAPER_R.get(name)) for name, label in SCALAR_LABELS.items()),
    Bar("Network alone: median RMSE of ln Sa", (*_NETWORK, "median", "sa_rmse"),
        "at most", 0.28, 0.18, 0.20),
    Bar("Network alone: share with Husid R² above 0.9", (*_NETWORK, "husid_r2_above_0.9"),
        "at least", 0.95, 0.99, 0.88),
    *_response_bars("case2", "Matched", 0.10, 0.05),
    *_response_bars("engineer", "Engineer's case", None, 0.10),
    Bar("Matched: median correlation of two samples", (*_MATCHED, "median", "twin_correlation"),
        "at most", 0.2),
)
# fmt: on
