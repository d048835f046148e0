"""The HTML report of a ground-motion evaluation."""

from collections.abc import Iterator, Mapping

from gm_pipelines.evaluation.realism import FEATURE_NAMES, FEWEST_RECORDS
from gm_pipelines.ground_motion.evaluation import experiments as design
from gm_pipelines.ground_motion.evaluation import plots, reconstruction
from gm_pipelines.ground_motion.evaluation.bars import SCALAR_LABELS, look_up
from gm_pipelines.ground_motion.evaluation.experiments import Experiments
from gm_pipelines.ground_motion.evaluation.plots import CASE_LABELS, METHOD_LABELS
from gm_pipelines.ground_motion.evaluation.summary import RESPONSES, SPREADS, Figures
from gm_pipelines.reports.html import Block, Facts, Picture, Table, Verdict, render_page

Columns = Mapping[str, tuple[str, ...]]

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


def evaluation_report(experiments: Experiments, figures: Figures) -> str:
    """The page for `figures`: the summary of `experiments`, its `headline` and its `source`."""
    sections = {
        "Headline figures": _headline(figures),
        "What was run": _design(figures),
        "Realism": _realism(figures),
        "Copies": _copies(experiments, figures),
        "One condition at a time": _single(experiments, figures),
        "Many samples a condition": _repeated(experiments, figures),
        "Wavelet packet against STFT": _reconstruction(experiments),
    }
    subtitle = "{checkpoint} on {recordings} horizontal records of the {split} split"
    return render_page(
        "Evaluation of a ground-motion checkpoint",
        {heading: filled for heading, blocks in sections.items() if (filled := list(blocks))},
        subtitle.format(**figures["source"], recordings=figures["recordings"]),
    )


def headline_table(figures: Figures) -> Table:
    def bound(row: Figures, name: str) -> Verdict | None:
        if row[name] is None:
            return None
        sign = {"at most": "≤", "at least": "≥", "within": "1 ±"}[row["sense"]]
        held = row[f"meets_{name}"]
        return Verdict(f"{sign} {row[name]:g}{', missed' if held is False else ''}", held)

    return Table(
        ("Measure", "Value", "Prior, matched", "Must", "Aim", "The paper"),
        [
            (
                measure,
                *(_precise(row[name]) for name in ("value", "prior")),
                *(bound(row, name) for name in ("must", "aim")),
                row["paper"],
            )
            for measure, row in figures["headline"].items()
        ],
    )


def _headline(figures: Figures) -> Iterator[Block]:
    if figures["headline"]:
        yield headline_table(figures)
        yield (
            "Must and aim are the bars of the bundled checkpoint on a whole test split. The paper "
            "trained on 17,784 NGA-West2 records, tested on others of that database and had no "
            "matching stage: its figures come from a different test."
        )


def _design(figures: Figures) -> Iterator[Block]:
    cases = {
        "case1": "the recording's spectrum and PGA, matched over the default band; the pipeline "
        "picks the duration",
        "case2": "spectrum, PGA, Arias intensity, T5, D5-95, centroid and Husid curve (like=); "
        "two samples a recording",
        "engineer": f"the spectrum smoothed by a Gaussian of {design.SMOOTHING_OCTAVES:g} octave, "
        "and D5-95, over the default band",
    }
    yield Facts(
        {
            **{name.capitalize(): value for name, value in figures["source"].items()},
            "Seed": figures["settings"]["seed"],
            **{CASE_LABELS[case]: cases[case] for case in figures["single"]},
            "Network alone": "the diffusion sample before matching",
            "Matched": "the same after matching; one that missed its tolerance is still scored",
            "Prior, matched": "the baseline: filtered, enveloped noise with no network, matched",
        }
    )
    refusals = [
        (_label(case, method), len(summary["refusals"]), summary["refusals"][0])
        for case, methods in figures["single"].items()
        for method, summary in methods.items()
        if summary["refusals"]
    ]
    if refusals:
        caption = "Requests that the pipeline refused, which no figure includes."
        yield Table(("Run", "Refused", "The first"), refusals, caption)


def _realism(figures: Figures) -> Iterator[Block]:
    runs = figures["single"]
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
    spread = _by_run(runs, {_heading(name): ("spread", "generated", name) for name in SPREADS})
    recorded = [
        (_label(case, "recordings"), *(look_up(methods, *path, name) for name in SPREADS))
        for case, methods in runs.items()
        for path in [("matched", "spread", "real")]
    ]
    yield Table(
        spread.columns,
        sorted([*spread.rows, *recorded], key=lambda row: str(row[0]).partition(":")[0]),
        "Spread between records: half the range of the logarithm from its 16th to 84th percentile.",
    )
    for case in ("case2", "engineer"):
        found = {method: look_up(runs, case, method, "giveaways") for method in METHOD_LABELS}
        if all(found.values()):
            yield _giveaways(case, found)


def _giveaways(case: str, found: Figures) -> Table:
    by_name = {method: {row["feature"]: row for row in rows} for method, rows in found.items()}
    ranked = sorted(FEATURE_NAMES, key=lambda name: -by_name["matched"][name]["auc"])
    cells = [(method, key) for method in METHOD_LABELS for key in ("auc", "shift")]
    return Table(
        (
            "Feature",
            *(f"{METHOD_LABELS[method]}: {key.replace('auc', 'AUC')}" for method, key in cells),
        ),
        [
            (name, *(_precise(by_name[method][name][key]) for method, key in cells))
            for name in ranked
        ],
        f"{CASE_LABELS[case]}: what gives records away. The AUC of each feature alone, and its "
        "mean shift in standard deviations of the recordings.",
    )


def _copies(experiments: Experiments, figures: Figures) -> Iterator[Block]:
    if not experiments.training_records:
        yield "The dataset has no train split, so no search for copies was made."
        return
    yield (
        f"The strongest 20 s of each record, below 12.5 Hz, against that of all "
        f"{experiments.training_records:,} training records, at every lag and either sign. A copy "
        "scores near 1. The held-out recordings show what unrelated records score."
    )
    yield _by_run(
        figures["single"],
        {
            "Median": ("nearest_training", "generated", "median"),
            "Largest": ("nearest_training", "generated", "largest"),
            "With": ("nearest_training", "generated", "training_record"),
            "Recordings: median": ("nearest_training", "real", "median"),
            "Recordings: largest": ("nearest_training", "real", "largest"),
        },
    )
    case = "case2" if "case2" in figures["single"] else next(iter(figures["single"]))
    yield Picture.of(plots.plot_nearest(experiments, case), f"{CASE_LABELS[case]}.")


def _single(experiments: Experiments, figures: Figures) -> Iterator[Block]:
    yield _by_run(figures["single"], _FIT, _FIT_CAPTION)
    statistics = {"r": "r", "σ": "residual_deviation"}
    yield _by_run(
        figures["single"],
        {
            f"{label}: {symbol}": (statistic, name)
            for name, label in SCALAR_LABELS.items()
            for symbol, statistic in statistics.items()
        },
        "Correlation with the recordings, and the deviation of the residual (times in seconds).",
    )
    cases = [case for case in figures["single"] if case != "engineer"]
    if cases:
        yield Picture.of(plots.plot_scalars(experiments), "The paper's figure 3.")
    for case in cases:
        names = "; ".join(record.name for record in experiments.recordings[: design.SHOWN_RECORDS])
        caption = f"{CASE_LABELS[case]}, on records drawn at random: {names}. The paper's figure 4."
        yield Picture.of(plots.plot_waveforms(experiments, case), caption)
        yield _shown_records(experiments, case)


def _shown_records(experiments: Experiments, case: str) -> Table:
    columns = {"Sa R²": "sa_r2", "Sa RMSE": "sa_rmse", "H R²": "husid_r2", "H RMSE": "husid_rmse"}
    rows = []
    for position in range(len(experiments.recordings[: design.SHOWN_RECORDS])):
        cells = []
        for name in columns.values():
            runs = (experiments.single[case, method].generated for method in METHOD_LABELS)
            firsts = (next((r for r in run if r["position"] == position), None) for run in runs)
            cells.append(" / ".join(f"{row[name]:.3f}" if row else "–" for row in firsts))
        rows.append((position + 1, *cells))
    caption = f"{CASE_LABELS[case]}: {' / '.join(METHOD_LABELS.values())}. The paper's table 1."
    return Table(("Record", *columns), rows, caption)


def _repeated(experiments: Experiments, figures: Figures) -> Iterator[Block]:
    if not figures["repeated"]:
        return
    settings = experiments.settings
    conditions = min(settings.conditions, len(experiments.recordings))
    yield f"{conditions} conditions with {settings.samples} samples each. The paper ran 150 by 100."
    yield _by_run(figures["repeated"], _FIT, _FIT_CAPTION)
    caption = "The paper's figure 5. The end bins hold all values beyond them."
    yield Picture.of(plots.plot_histograms(experiments), caption)
    for case in figures["repeated"]:
        caption = f"{CASE_LABELS[case]}: mean and one deviation. The paper's figures 6 to 8."
        yield Picture.of(plots.plot_bands(experiments, case), caption)
    yield Picture.of(plots.plot_densities(experiments), "One condition: the paper's figure 9.")


def _reconstruction(experiments: Experiments) -> Iterator[Block]:
    yield Table(
        ("Representation", "Largest error over the peak", "CPU to invert (s)"),
        [(name, r.largest_error, r.cpu_seconds) for name, r in experiments.reconstructions.items()],
        f"{experiments.recordings[0].name}. Griffin-Lim has {reconstruction.GRIFFIN_LIM_ROUNDS} "
        f"rounds, on Hann windows of {reconstruction.STFT_WINDOW} samples every "
        f"{reconstruction.STFT_HOP}.",
    )
    yield Picture.of(plots.plot_reconstructions(experiments), "The paper's figure 2.")


def _by_run(runs: Figures, columns: Columns, caption: str = "") -> Table:
    rows = [
        (_label(case, method), *(_precise(look_up(summary, *path)) for path in columns.values()))
        for case, methods in runs.items()
        for method, summary in methods.items()
    ]
    return Table(("Run", *columns), rows, caption)


def _label(case: str, method: str) -> str:
    return f"{CASE_LABELS[case]}: {METHOD_LABELS.get(method, method)}"


def _heading(column: str) -> str:
    measure, _, period = column.rpartition("_")
    return f"{measure.replace('_', ' ').capitalize()}, {period[:-1]}\N{NO-BREAK SPACE}s"


def _precise(value: object) -> object:
    """Four decimals where three would round a figure up to a perfect 1."""
    if not isinstance(value, float):
        return value
    return f"{value:.4f}" if 0.997 < value < 1.00005 else f"{value:.3f}"
