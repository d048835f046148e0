"""Fine-tuning against training from scratch, for equal time, on half of a validation split.

    python -m benchmarks.fine_tuning DATASET [--minutes 5] [--checkpoint ground-motion-small]

The other half of the recordings gives the loss. The run from scratch keeps the checkpoint's fitted
parts and starts only the denoiser anew: with other fitted parts its loss would be on another scale.
"""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
import torch

from benchmarks.table import Row, print_rows
from gm_pipelines import GroundMotionPipeline
from gm_pipelines.training.fine_tuning import DEFAULTS, fine_tuning_recipe
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train


def write_halves(data: str, folder: Path, seed: int) -> None:
    rows = pq.read_table(list(open_splits(data)["validation"].files))
    recordings, recording_of = np.unique(rows["recording_id"].to_pylist(), return_inverse=True)
    is_trained_on = (np.random.default_rng(seed).permutation(len(recordings)) % 2)[recording_of]
    folder.mkdir()
    for name, chosen in (("train", is_trained_on), ("validation", 1 - is_trained_on)):
        pq.write_table(rows.take(np.flatnonzero(chosen)), folder / f"{name}.parquet")


def main() -> bool:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("--minutes", type=float, default=5.0)
    parser.add_argument("--checkpoint", default="ground-motion-small")
    parser.add_argument("--seed", type=int, default=0, help="draws other halves")
    parser.add_argument("--learning-rate", type=float, default=DEFAULTS["learning_rate"])
    options = parser.parse_args()

    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_halves(options.data, work / "halves", options.seed)
        untrained = GroundMotionPipeline.from_pretrained(options.checkpoint)
        torch.manual_seed(0)
        config = json.loads(untrained.denoiser.to_json_string())
        untrained.denoiser = type(untrained.denoiser).from_config(config)
        untrained.save_pretrained(work / "untrained")

        tuning = fine_tuning_recipe(options.checkpoint).changed(
            {"minutes": options.minutes, "learning_rate": options.learning_rate}
        )
        shared = ("minutes", "log_sigma_mean", "log_sigma_std", "model", "data")
        anew = load_recipe("ground-motion-small").changed({k: getattr(tuning, k) for k in shared})
        tuned, fresh = (
            train(recipe, work / "halves", work / name, start, work / "cache").training_run
            for name, recipe, start in (
                ("tuned", tuning, options.checkpoint),
                ("fresh", anew, work / "untrained"),
            )
        )

    before, after = (tuned["losses"][index]["validation"] for index in (0, -1))
    others = {"before": before, "from scratch": fresh["losses"][-1]["validation"]}
    print(f"\n{tuned['steps']:,} steps of fine-tuning; {fresh['steps']:,} from scratch")
    return print_rows(
        Row(f"Loss after fine-tuning, less {name}", after - loss, must=0, note=f"{loss:.4f} {name}")
        for name, loss in others.items()
    )


if __name__ == "__main__":
    sys.exit(not main())
