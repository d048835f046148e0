"""The HTML report of a ground-motion evaluation."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from gm_pipelines.evaluation.realism import FEWEST_RECORDS
from gm_pipelines.ground_motion.evaluation import plots
from gm_pipelines.ground_motion.evaluation.experiments import (
    CASES,
    SHOWN_CONDITIONS,
    SHOWN_RECORDS,
    Experiments,
    Run,
)
from gm_pipelines.ground_motion.evaluation.summary import (
    RESPONSES,
    SCALARS,
    SPREADS,
    Figures,
    look_up,
)
from gm_pipelines.reports.html import Block, Facts, Picture, Table, render_page

Columns = Mapping[str, tuple[str, ...]]

METHOD_LABELS = {"network": "network alone", "matched": "matched", "prior": "noise, matched"}
FIT_LABELS = {"sa_r2": "Sa R²", "sa_rmse": "Sa RMSE", "husid_r2": "H R²", "husid_rmse": "H RMSE"}
_FIT: Columns = {
    "Records": ("records",),
    "Converged": ("converged",),
    "Sa R² > 0.9": ("sa_r2_above_0.9",),
    "RMSE of ln Sa": ("median", "sa_rmse"),
    "Husid R² > 0.9": ("husid_r2_above_0.9",),
    "Husid R² > 0.99": ("husid_r2_above_0.99",),
    "Husid RMSE": ("median", "husid_rmse"),
    "Correlation of two samples": ("median", "twin_correlation"),
}
_FIT_CAPTION = "Shares of the records, and medians, against the recording."
_AMPLITUDES = {"PGA": "pga", "PGV": "pgv", "PGD": "pgd", "CAV": "cav", "Pulse": "pulse_share"}
_MEANINGS = {
    "Spectrum only": "told the recording's spectrum and PGA (the paper's case 1)",
    "Everything": "told those, Arias intensity, T5, D5-95, centroid and Husid curve (its case 2)",
    "Smooth spectrum": "told the spectrum, smoothed as a design spectrum is, and D5-95",
    "Natural suite": "told the same, for seven records of which only the mean is matched",
    "Network alone": "the diffusion sample before matching",
    "Matched": "the same after matching; one outside its tolerance is still scored",
    "Noise, matched": "the baseline: noise shaped by drawn details, without the U-Net, matched",
}


def evaluation_report(experiments: Experiments, figures: Figures) -> str:
    """The page for `figures`: the summary of `experiments`, its `headline` and its `source`."""
    source = {name.capitalize(): value for name, value in figures["source"].items()}
    facts = source | {"Recordings": figures["recordings"], "Seed": figures["settings"]["seed"]}
    sections: dict[str, Iterable[Block]] = {
        "Headline figures": [headline_table(figures)] if figures["headline"] else [],
        "What was run": [Facts(facts | _MEANINGS), plots.KEY, *_refusals(experiments)],
        "Realism": _realism(figures["single"]),
        "Copies": _copies(experiments, figures),
        "One condition at a time": _single(experiments, figures),
        "Many samples a condition": _repeated(experiments, figures) if figures["repeated"] else [],
    }
    return render_page("Evaluation of a ground-motion checkpoint", sections, source["Checkpoint"])


def headline_table(figures: Figures) -> Table:
    rows = [(name, *map(_precise, row.values())) for name, row in figures["headline"].items()]
    caption = "The paper tested on other records, and had no matching stage."
    return Table(("Measure", "Value", "Noise, matched", "The paper"), rows, caption)


def _refusals(experiments: Experiments) -> Iterator[Block]:
    refused = {_label(*key): run.refusals for key, run in experiments.single.items()}
    if rows := [(name, len(causes), causes[0]) for name, causes in refused.items() if causes]:
        caption = "Requests that the pipeline refused, which no figure includes."
        yield Table(("Run", "Refused", "The first"), rows, caption)


def _realism(runs: Figures) -> Iterator[Block]:
    yield _by_run(
        runs,
        {"AUC": ("auc",)} | {label: ("over_real", name) for label, name in _AMPLITUDES.items()},
        "The AUC of a classifier that tells recordings from generated records (0.5 is ideal), and "
        "median ratios, generated over real. Pulse is the share of squared velocity in its "
        f"strongest cycle. The AUC needs {FEWEST_RECORDS} records, and flatters small sets.",
    )
    yield _by_run(
        runs,
        {_heading(name): ("over_real", name) for name in RESPONSES},
        "Median ratios, generated over real, for elastoplastic oscillators with 5% damping and a "
        "quarter of the target's Sa as their strength.",
    )
    for side in ("generated", "real"):
        yield _by_run(
            runs,
            {_heading(name): ("spread", side, name) for name in SPREADS},
            f"Spread of {side} records: half the 16th-to-84th percentile range of the logarithm.",
        )
    for case, methods in runs.items():
        if all("giveaways" in summary for summary in methods.values()):
            yield _giveaways(case, methods)


def _giveaways(case: str, methods: Figures) -> Table:
    found = {m: {row["feature"]: row for row in methods[m]["giveaways"]} for m in METHOD_LABELS}
    rows = [
        (name, *("{auc:.2f} ({shift:+.2f})".format(**by_name[name]) for by_name in found.values()))
        for name in found["matched"]
    ]
    caption = "what gives records away. Each feature's AUC (and shift, in standard deviations)."
    return Table(("Feature", *METHOD_LABELS.values()), rows, f"{CASES[case]}: {caption}")


def _copies(experiments: Experiments, figures: Figures) -> Iterator[Block]:
    if not experiments.training_records:
        yield "The dataset has no train split, so no search for copies was made."
        return
    yield (
        f"The strongest 20 s of each record, below 12.5 Hz, against that of all "
        f"{experiments.training_records:,} training records, at every lag and either sign. A copy "
        "scores near 1. The held-out recordings show what unrelated records score."
    )
    kept = product(("generated", "real"), ("median", "largest", "training_record"))
    columns = {
        f"{side}: {key}".replace("_", " "): ("nearest_training", side, key) for side, key in kept
    }
    yield _by_run(figures["single"], columns)
    nearest = {"nearest_correlation": "Correlation with the nearest training record"}
    for case, runs in _by_case(experiments.single):
        yield Picture.of_charts([plots.distributions(runs, nearest)], 160, case)


def _single(experiments: Experiments, figures: Figures) -> Iterator[Block]:
    yield _by_run(figures["single"], _FIT, _FIT_CAPTION)
    kept = product(SCALARS, {"r": "r", "σ": "residual_deviation"}.items())
    columns = {f"{SCALARS[name]}: {symbol}": (key, name) for name, (symbol, key) in kept}
    caption = "Correlation with the recordings, and deviation of the residual (times in seconds)."
    yield _by_run(figures["single"], columns, caption)
    shown = experiments.recordings[:SHOWN_RECORDS]
    for case, runs in _by_case(experiments.single):
        yield Picture.of_charts(
            [plots.against_recorded(runs)], 220, f"{case}: the paper's figure 3."
        )
        traces = [plots.waveforms(runs, *record) for record in enumerate(shown)]
        yield Picture.of_charts(traces, 120, "Records drawn at random: its figure 4 and table 1.")
        rows = [
            (f"{place + 1}: {shown[place].name}", METHOD_LABELS[method], *map(row.get, FIT_LABELS))
            for method, run in runs.items()
            for row in run.generated
            if (place := row["position"]) < len(shown) and row["draw"] == 0
        ]
        yield Table(("Record", "Method", *FIT_LABELS.values()), sorted(rows, key=str))


def _repeated(experiments: Experiments, figures: Figures) -> Iterator[Block]:
    settings = experiments.settings
    conditions = min(settings.conditions, len(experiments.recordings))
    yield f"{conditions} conditions with {settings.samples} samples each. The paper ran 150 by 100."
    yield _by_run(figures["repeated"], _FIT, _FIT_CAPTION)
    shown = experiments.recordings[: min(SHOWN_CONDITIONS, conditions)]
    for case, runs in _by_case(experiments.repeated):
        histograms = [
            plots.distributions(runs, FIT_LABELS),
            plots.distributions(runs, SCALARS, True),
        ]
        caption = f"{case}: the fits, and the first condition's measures. The paper's figures 5, 9."
        yield Picture.of_charts(histograms, 190, caption)
        curves = [plots.bands(runs, *record) for record in enumerate(shown)]
        yield Picture.of_charts(curves, 220, "Mean and one deviation: its figures 6 to 8.")


def _by_case(runs: Mapping[tuple[str, str], Run]) -> Iterator[tuple[str, plots.Runs]]:
    for case, label in CASES.items():
        if made := {m: run for (c, m), run in runs.items() if c == case and run.generated}:
            yield label, made


def _by_run(runs: Figures, columns: Columns, caption: str = "") -> Table:
    rows = [
        (_label(case, method), *(_precise(look_up(summary, *path)) for path in columns.values()))
        for case, methods in runs.items()
        for method, summary in methods.items()
    ]
    return Table(("Run", *columns), rows, caption)


def _label(case: str, method: str) -> str:
    return f"{CASES[case]}: {METHOD_LABELS[method]}"


def _heading(column: str) -> str:
    measure, _, period = column.rpartition("_")
    return f"{measure.replace('_', ' ').capitalize()}, {period[:-1]}\N{NO-BREAK SPACE}s"


def _precise(value: object) -> object:
    """Four decimals where three would round a figure up to a perfect 1."""
    if not isinstance(value, float):
        return value
    return f"{value:.4f}" if 0.997 < value < 1.00005 else f"{value:.3f}"
