"""Evaluate a ground-motion checkpoint on a dataset, and write the report."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from gm_pipelines.ground_motion.evaluation.experiments import Settings, run_experiments
from gm_pipelines.ground_motion.evaluation.report import evaluation_report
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
    progress: bool = False,
    **options: Any,
) -> Figures:
    """Write report.html and figures.json in `out`, and return the figures.

    `options` are the fields of `Settings`.
    """
    settings, splits = Settings(**options), open_splits(str(data))
    if split not in splits:
        raise ValueError(f"{data} has no split {split!r}. It has {', '.join(splits)}.")
    with reading([data]), staged_folder(out, overwrite) as folder:
        horizontals = [record for record in _records(splits[split]) if not record.vertical]
        training = _records(splits.get("train", ()))
        experiments = run_experiments(pipeline, horizontals, training, settings, progress)
        source = {"checkpoint": name, "data": Path(data).resolve().name, "split": split}
        figures = {"source": source, **summarise(experiments)}
        (folder / "figures.json").write_text(json.dumps(figures, indent=1) + "\n")
        (folder / "report.html").write_text(evaluation_report(experiments, figures), "utf-8")
    return figures


def _records(rows: Iterable[dict[str, Any]]) -> Iterator[Record]:
    """At 100 Hz and at most 163.84 s long, as in the paper."""
    for row in rows:
        record = at_model_rate(row_to_record(row))
        yield replace(record, acceleration=record.acceleration[: len(HUSID_TIMES)])
