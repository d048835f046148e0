"""A task whose ideal denoiser is known: Gaussian data whose deviation is the one condition."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config

from gm_pipelines.diffusion.base import BasePipeline
from gm_pipelines.diffusion.denoiser import Denoiser
from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.training.recipe import Recipe
from gm_pipelines.training.task import Task

RECIPES = {
    "toy": Recipe(
        "toy",
        steps=20,
        batch_size=16,
        learning_rate=0.01,
        warmup_steps=2,
        checkpoint_every=5,
        plot_every=0,
        model={"width": 16, "dropout": 0.0},
        data={"copies": 2},
    )
}


class ToyDenoiser(Denoiser):
    @register_to_config
    def __init__(self, width, dropout):
        super().__init__()
        nn = torch.nn
        self.gain = nn.Sequential(
            nn.Linear(2, width), nn.Tanh(), nn.Dropout(dropout), nn.Linear(width, 1)
        )

    def encode(self, deviation):
        return deviation.log()

    def denoise(self, sample, timestep, context):
        return sample * self.gain(torch.stack([4 * timestep, context], 1))[..., None, None]


class ToyScale(ModelMixin, ConfigMixin):
    @register_to_config
    def __init__(self):
        super().__init__()
        self.register_buffer("value", torch.ones(()))


class ToyPipeline(BasePipeline):
    def __init__(self, denoiser, scheduler, scale):
        super().__init__()
        self.register_modules(denoiser=denoiser, scheduler=scheduler, scale=scale)


class ToyTask(Task):
    name = "toy"
    recipes = RECIPES
    pipeline_class = ToyPipeline

    def build(self, train_rows):
        scale = ToyScale()
        scale.value.fill_(np.median([row["deviation"] for row in train_rows]))
        denoiser = ToyDenoiser(**self.recipe.model)
        return ToyPipeline(denoiser, load_preset(self.recipe.scheduler), scale)

    def examples(self, pipeline, row, rng):
        scale = pipeline.scale.value.item()
        for _ in range(self.recipe.data["copies"]):
            clean = rng.permutation(row["values"]).reshape(1, 4, -1) / scale
            yield {"clean": clean, "deviation": np.float32(row["deviation"] / scale)}

    def augment(self, batch, rng):
        batch["clean"] *= rng.choice([-1, 1], (len(batch["clean"]), 1, 1, 1))
        return batch

    def plot(self, pipeline):
        from matplotlib.figure import Figure

        figure = Figure(figsize=(2, 2))
        samples = pipeline.sample(torch.randn(1, 1, 4, 8), {"deviation": torch.ones(1)}, 3)
        figure.subplots().imshow(samples[0, 0].cpu().numpy())
        return figure


def write_dataset(folder, seed=0):
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    for split, rows in (("train", 120), ("validation", 40)):
        deviations = 3 * np.exp(rng.uniform(-1, 1, rows))
        values = [rng.normal(0, deviation, rng.choice([32, 64])) for deviation in deviations]
        table = pa.table({"deviation": deviations, "values": values})
        pq.write_table(table, folder / f"{split}.parquet")
    return folder


def weights(pipeline):
    return torch.cat([p.detach().cpu().flatten() for p in pipeline.denoiser.parameters()])
