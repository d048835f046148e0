"""`gm-pipelines evaluate` for a ground-motion checkpoint."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import track

from gm_pipelines.cli.suite_display import print_table
from gm_pipelines.ground_motion.evaluation.bars import headline
from gm_pipelines.ground_motion.evaluation.experiments import Settings, run_experiments
from gm_pipelines.ground_motion.evaluation.report import evaluation_report, headline_table
from gm_pipelines.ground_motion.evaluation.scores import HUSID_TIMES
from gm_pipelines.ground_motion.evaluation.summary import Figures, summarise
from gm_pipelines.ground_motion.models.conditions import at_model_rate
from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline
from gm_pipelines.ground_motion.training.recordings import row_to_record
from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.physics.record import Record
from gm_pipelines.training.rows import open_splits


def evaluate_ground_motion(
    pipeline: GroundMotionPipeline,
    data: str | Path,
    split: str,
    out: str | Path,
    *,
    name: str = "A ground-motion pipeline",
    overwrite: bool = False,
    **options: Any,
) -> Figures:
    """Write report.html and figures.json in `out`, and return the figures.

    `options` are the fields of `Settings`.
    """

    def generate(seed: int, **conditions: Any) -> Any:
        return pipeline(**conditions, generator=torch.Generator().manual_seed(seed))

    settings, splits = Settings(**options), open_splits(str(data))
    if split not in splits:
        raise ValueError(f"{data} has no split {split!r}. It has {', '.join(splits)}.")
    with reading([data]), staged_folder(out, overwrite) as folder:
        horizontals = [record for record in _records(splits[split]) if not record.vertical]
        progress = partial(track, description="Evaluating", console=Console(stderr=True))
        training = _records(splits.get("train", ()))
        experiments = run_experiments(generate, horizontals, training, settings, progress)
        summary = summarise(experiments)
        source = {"checkpoint": name, "data": Path(data).resolve().name, "split": split}
        figures = {"source": source, "headline": headline(summary), **summary}
        (folder / "figures.json").write_text(json.dumps(figures, indent=1) + "\n")
        (folder / "report.html").write_text(evaluation_report(experiments, figures), "utf-8")
    return figures


def print_headline(figures: Figures) -> None:
    if figures["headline"]:
        table = headline_table(figures)
        print_table(table.columns, table.rows)


def _records(rows: Iterable[dict[str, Any]]) -> Iterator[Record]:
    """At 100 Hz and at most 163.84 s long, as in the paper."""
    for row in rows:
        record = at_model_rate(row_to_record(row))
        yield replace(record, acceleration=record.acceleration[: len(HUSID_TIMES)])
