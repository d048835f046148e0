"""Fine-tune the bundled ground-motion model on a folder of AT2 files, and generate from it.

    python examples/fine_tune_on_records.py WORK_FOLDER [--records YOUR_FOLDER] [--steps N]

Without --records it writes made-up records first, which are only good for trying the steps.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy import signal

from gm_pipelines import GroundMotionPipeline, Record, Spectrum
from gm_pipelines.io.export import write_record
from gm_pipelines.training.fine_tuning import fine_tuning_recipe
from gm_pipelines.training.prepare_records import prepare_records
from gm_pipelines.training.run import train

CHECKPOINT = "ground-motion-small"


def write_made_up_records(folder: Path, earthquakes: int = 12) -> Path:
    """Two stations an earthquake: noise in a random band, under a rising and falling envelope."""
    rng, times = np.random.default_rng(0), np.arange(0, 30, 0.01)
    for earthquake in range(earthquakes):
        rise = times / rng.uniform(3, 5)
        for station in "AB":
            band = signal.butter(2, [0.3, rng.uniform(3, 9)], "bandpass", fs=100, output="sos")
            noise = signal.sosfilt(band, rng.normal(size=len(times)))
            acceleration = rng.uniform(1, 3) * (rise * np.exp(1 - rise)) ** 2 * noise
            names = {"event": f"Quake {earthquake}", "station": station}
            name = f"Q{earthquake}{station}_H1"
            write_record(Record(acceleration, 0.01, name, "H1", metadata=names), folder)
    return folder


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--records", type=Path)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args(arguments)
    work = options.work
    records = options.records or write_made_up_records(work / "records")

    # gm-pipelines prepare RECORDS --out dataset
    print(prepare_records(records, work / "dataset"))

    # accelerate launch -m gm_pipelines.training --from CHECKPOINT --data dataset --out model
    recipe = fine_tuning_recipe(CHECKPOINT)
    if options.steps:
        recipe = recipe.changed({"steps": options.steps})
    train(recipe, work / "dataset", work / "model", start_from=CHECKPOINT)

    pipe = GroundMotionPipeline.from_pretrained(work / "model")
    suite = pipe(
        Spectrum.eurocode8(ag=0.25, ground="C"),
        significant_duration=10.0,
        num_records=3,
        generator=torch.Generator().manual_seed(0),
    )
    suite.plot().savefig(work / "suite.png")
    print(f"{suite.converged.sum()} of 3 records match the spectrum: see {work / 'suite.png'}")


if __name__ == "__main__":
    main()
