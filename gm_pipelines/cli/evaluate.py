"""`gm-pipelines evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, echo

from gm_pipelines.cli.options import Overwrite, text

_MOTION = "Ground motion: "


def evaluate(
    checkpoint: Annotated[str, Argument(help="A bundled name, a run's folder or a Hub id.")],
    data: Annotated[str, text("DATASET", "A folder or Hub id, as for training.")],
    split: Annotated[
        str, text("NAME", "Choose on validation; keep test for final weights.")
    ] = "validation",
    out: Annotated[Path, text("FOLDER", "For the report.")] = Path("evaluation"),
    records: Annotated[
        int | None, text("N", "Only this many records, or a network's earthquakes.")
    ] = None,
    samples: Annotated[
        int | None, text("N", "Samples a condition (20), or realisations of a wavefield (19).")
    ] = None,
    conditions: Annotated[
        int | None, text("N", _MOTION + "conditions that get many samples (5).")
    ] = None,
    case: Annotated[
        list[str] | None,
        text("NAME", _MOTION + "only case1, case2, engineer or natural. Repeatable."),
    ] = None,
    seed: Annotated[int, text("N", "Of the samples and the choice of records.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Score a checkpoint on held-out recordings, as an HTML report and a JSON of its figures.

    For a quick look at a ground-motion checkpoint: --records 60 --case case2 --conditions 0.
    """
    from gm_pipelines import limits

    for option, number in (("--records", records), ("--samples", samples)):
        if number is not None:
            limits.count(option, number, limits.MAX_RECORDS)
    limits.within("--seed", seed, (0, 2**32))

    from gm_pipelines.diffusion.base import BasePipeline
    from gm_pipelines.ground_motion.pipeline import GroundMotionPipeline
    from gm_pipelines.wavefield.pipeline import WavefieldPipeline

    pipeline = BasePipeline.from_pretrained(checkpoint)
    given = {"records": records, "samples": samples, "conditions": conditions, "cases": case}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    # A report is passed around, so it names a folder without its path.
    name = Path(checkpoint).resolve().name if Path(checkpoint).is_dir() else checkpoint
    options |= {"name": name, "seed": seed, "overwrite": overwrite}
    if isinstance(pipeline, GroundMotionPipeline):
        from gm_pipelines.cli.display import print_table
        from gm_pipelines.ground_motion.evaluation.report import headline_table
        from gm_pipelines.ground_motion.evaluation.run import evaluate_ground_motion

        figures = evaluate_ground_motion(pipeline, data, split, out, progress=True, **options)
        if (table := headline_table(figures)).rows:
            print_table(table.columns, table.rows)
    elif isinstance(pipeline, WavefieldPipeline):
        from gm_pipelines.cli.evaluate_wavefield import evaluate_wavefield

        if case or conditions is not None:
            raise ValueError(f"--case and --conditions are for ground motion, which {name} is not.")
        evaluate_wavefield(pipeline, data, split, out, **options)
    else:
        raise ValueError(f"There is no evaluation for a {type(pipeline).__name__}.")
    echo(f"Wrote {out / 'report.html'} and {out / 'figures.json'}.")
