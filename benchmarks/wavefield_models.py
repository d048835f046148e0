"""Diffusion with and without augmentation, a conditional VAE and a VAE-GAN (CGM-Wave, A and C).

    python -m benchmarks.wavefield_models DATASET WORK_FOLDER [--set KEY=VALUE] [--split NAME]

The autoencoders get the CPU time that the diffusion model's steps take, and the same examples.
Finished runs in WORK_FOLDER are reused. It also gets spectrograms.png, the paper's figure 9.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.table import print_cells
from benchmarks.wavefield_autoencoders import in_place_of_diffusion, train_autoencoder
from benchmarks.wavefield_cross_validation import gathers_of, recipe_of
from gm_pipelines.training.run import train
from gm_pipelines.training.store import ExampleStore
from gm_pipelines.wavefield.evaluation.comparison import compare
from gm_pipelines.wavefield.evaluation.scores import NETWORK, PATH, SCORED, Scores
from gm_pipelines.wavefield.training.task import WavefieldTask


def trained(recipe, data, folder):
    """The pipeline, and the CPU seconds of its run."""
    start, record = time.process_time(), folder.with_suffix(".seconds")
    pipe = train(recipe, data, folder, workers=1)
    if not record.exists():
        record.write_text(f"{time.process_time() - start:.1f}")
    return pipe, float(record.read_text())


def draw_spectrograms(comparison, generated, path):
    rows = {"Recorded": comparison.observed} | generated
    figure = Figure(figsize=(12, 1.5 * len(rows)), layout="constrained")
    for panels, (name, traces) in zip(figure.subplots(len(rows), 3), rows.items(), strict=True):
        for axes, cells in zip(
            panels, comparison.measures.log_spectrogram(traces[:3]), strict=True
        ):
            axes.imshow(cells.T, "magma", origin="lower", aspect="auto", vmin=cells.max() - 3)
            axes.set_axis_off()
        panels[0].set_title(name, loc="left", fontsize=9)
    figure.savefig(path)


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--split", default="validation")
    options = parser.parse_args()
    recipe = recipe_of(options.set).changed({"validation_examples": 64})
    plain, augmented = (recipe.changed({"data": {"virtual_receivers": n}}) for n in (0, 10))
    pipe, seconds = trained(plain, options.data, options.work / "plain")
    # A run of one step takes as long to fit the prior and store the examples.
    seconds -= trained(plain.changed({"steps": 1}), options.data, options.work / "setup")[1]
    store = ExampleStore(next(options.work.glob("plain/state/examples/*/train")))
    pipelines = {
        "Diffusion": pipe,
        "Diffusion, augmented": trained(augmented, options.data, options.work / "augmented")[0],
    }
    for name, adversarial in {"VAE": False, "VAE-GAN": True}.items():
        task, config = WavefieldTask(plain), pipe.denoiser.config
        model = train_autoencoder(task, store, config, seconds, adversarial)
        pipelines[name] = in_place_of_diffusion(pipe, model)

    recorded = gathers_of(options.data, "train"), gathers_of(options.data, options.split)
    rows, generated = {}, {}
    for name, each in pipelines.items():
        comparison = compare(each, *recorded, realisations=5, seed=0, progress=False)
        crps, generated[name] = Scores.of(comparison.table).crps, comparison.generated[NETWORK]
        rows |= {"No network": crps[PATH], name: crps[NETWORK]}
    draw_spectrograms(comparison, generated, options.work / "spectrograms.png")
    print(f"Each model trained for {seconds:.0f} CPU-seconds.")
    print_cells(
        ["CRPS", *SCORED], ([m, *map("{:.4f}".format, x.values())] for m, x in rows.items())
    )


if __name__ == "__main__":
    main()
