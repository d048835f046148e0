"""`gm-pipelines evaluate` for a wavefield checkpoint."""

import json
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from gm_pipelines.io.atomic import reading, staged_folder
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import Picker, aic_picker
from gm_pipelines.training.rows import open_splits
from gm_pipelines.wavefield.evaluation.measures import CALIBRATED_REALISATIONS
from gm_pipelines.wavefield.evaluation.report import wavefield_report
from gm_pipelines.wavefield.evaluation.run import evaluate_wavefields
from gm_pipelines.wavefield.pipeline import WavefieldPipeline


def evaluate_wavefield(
    pipeline: WavefieldPipeline,
    data: str | Path,
    split: str,
    out: str | Path,
    *,
    name: str = "A wavefield pipeline",
    samples: int = CALIBRATED_REALISATIONS,
    records: int | None = None,
    picker: Picker = aic_picker,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Write report.html and figures.json in `out`, and return the figures.

    `samples` is the number of realisations, and `records` a cap on the earthquakes.
    """
    splits = open_splits(str(data))
    if missing := [wanted for wanted in (split, "train") if wanted not in splits]:
        raise ValueError(f"{data} has no split {missing[0]!r}. It has {', '.join(splits)}.")
    source = {"checkpoint": name, "data": Path(data).resolve().name, "split": split}
    with reading([data]), staged_folder(out, overwrite) as folder:
        evaluation = evaluate_wavefields(
            pipeline,
            map(Gather.from_row, splits["train"]),
            map(Gather.from_row, islice(splits[split], records)),
            realisations=samples,
            picker=picker,
            seed=seed,
            progress=progress,
        )
        figures: dict[str, Any] = {"source": source, **asdict(evaluation.figures)}
        first = next(iter(figures["scores"].values()))
        figures["headline"] = {key: first[key] for key in ("coverage", "crps_over_nearest")}
        subtitle = "{checkpoint}, on the {split} split of {data}".format(**source)
        (folder / "figures.json").write_text(json.dumps(figures, indent=1) + "\n")
        (folder / "report.html").write_text(wavefield_report(evaluation, subtitle), "utf-8")
    return figures
