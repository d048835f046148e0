"""Diffusion with and without augmentation, a conditional VAE and a VAE-GAN (CGM-Wave, A and C).

    python -m benchmarks.wavefield_models DATASET WORK_FOLDER [--steps N] [--split validation]

The autoencoders get the CPU time that the diffusion model's steps take, and the same examples.
Finished runs in WORK_FOLDER are reused. It also gets spectrograms.png, the paper's figure 9.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks.table import print_cells
from benchmarks.wavefield_autoencoders import in_place_of_diffusion, train_autoencoder
from gm_pipelines.physics.gather import Gather
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train
from gm_pipelines.training.store import ExampleStore
from gm_pipelines.wavefield.evaluation import measures
from gm_pipelines.wavefield.evaluation.results import SEEDS, Comparison
from gm_pipelines.wavefield.training.task import WavefieldTask


def trained(recipe, data, folder):
    """The pipeline, and the CPU seconds of its run."""
    start, record = time.process_time(), folder.with_suffix(".seconds")
    pipe = train(recipe, data, folder, workers=1)
    if not record.exists():
        record.write_text(f"{time.process_time() - start:.1f}")
    return pipe, float(record.read_text())


def generate(pipe, gathers, **options):
    generator = torch.Generator().manual_seed(0)
    options |= {"num_realisations": SEEDS, "extrapolate": True, "generator": generator}
    outputs = (pipe(gather.source, gather.receivers, **options) for gather in gathers)
    return np.concatenate([measures.comparable(o.waveforms, o.start) for o in outputs], axis=1)


def draw_spectrograms(comparison, path):
    rows = {"Recorded": comparison.observed} | {m: x[0] for m, x in comparison.generated.items()}
    figure = Figure(figsize=(12, 1.5 * len(rows)), layout="constrained")
    for panels, (name, traces) in zip(figure.subplots(len(rows), 3), rows.items(), strict=True):
        for axes, cells in zip(panels, measures.log_spectrogram(traces[:3]), strict=True):
            axes.imshow(cells.T, "magma", origin="lower", aspect="auto", vmin=cells.max() - 3)
            axes.set_axis_off()
        panels[0].set_title(name, loc="left", fontsize=9)
    figure.savefig(path)


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--split", default="validation")
    options = parser.parse_args()
    recipe = load_recipe("wavefield-small").changed({"plot_every": 0, "validation_examples": 64})
    recipe = recipe.changed({"steps": options.steps or recipe.steps})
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

    rows = open_splits(options.data)[options.split]
    gathers = [Gather.from_row(row).within(recipe.data["max_distance_km"]) for row in rows]
    gathers = list(filter(len, gathers))
    generated = {name: generate(each, gathers, temperature=1.0) for name, each in pipelines.items()}
    generated["No network"] = generate(pipe, gathers, temperature=1.0, spectrogram="path")
    comparison = Comparison(gathers, generated)
    draw_spectrograms(comparison, options.work / "spectrograms.png")
    print(f"Each model trained for {seconds:.0f} CPU-seconds. All sample at temperature 1.")
    left_out, realism = comparison.column("left_out"), comparison.realism()
    for title, traces in {"Trained stations": ~left_out, "Left-out stations": left_out}.items():
        if traces.any():
            scores = comparison.scores(traces)
            print_cells(
                [title, *scores["VAE"], "real-or-generated AUC (all stations)"],
                (
                    [
                        name,
                        *(f"{s.value:.3f}" for s in each.values()),
                        f"{realism.get(name, np.nan):.2f}",
                    ]
                    for name, each in scores.items()
                ),
            )


if __name__ == "__main__":
    main()
