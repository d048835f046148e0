"""A conditional VAE and a VAE-GAN on the spectrograms that the wavefield denoiser learns.

They take the denoiser's own conditions, and stand in for it inside a WavefieldPipeline.
"""

import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gm_pipelines.wavefield.models.denoiser import AttributeEncoder
from gm_pipelines.wavefield.pipeline import WavefieldPipeline

LATENT, GUIDES, WIDTH = 8, 8, 64


def _down(inputs, outputs):
    return nn.Sequential(
        *(nn.Conv2d(inputs, WIDTH, 4, 4), nn.SiLU()),
        *(nn.Conv2d(WIDTH, 2 * WIDTH, 3, 2, 1), nn.GroupNorm(8, 2 * WIDTH), nn.SiLU()),
        *(nn.Conv2d(2 * WIDTH, 2 * WIDTH, 3, 1, 1), nn.GroupNorm(8, 2 * WIDTH), nn.SiLU()),
        nn.Conv2d(2 * WIDTH, outputs, 1),
    )


class Autoencoder(nn.Module):
    def __init__(self, centre, spread, components):
        super().__init__()
        self.attributes = AttributeEncoder(32, centre, spread)
        self.to_channels = nn.Linear(5 * 32, GUIDES - components)
        self.encoder, self.context = _down(components + GUIDES, 2 * LATENT), _down(GUIDES, WIDTH)
        self.decoder = nn.Sequential(
            *(nn.Conv2d(LATENT + WIDTH, 2 * WIDTH, 3, 1, 1), nn.GroupNorm(8, 2 * WIDTH), nn.SiLU()),
            *(nn.ConvTranspose2d(2 * WIDTH, WIDTH, 4, 2, 1), nn.GroupNorm(8, WIDTH), nn.SiLU()),
        )
        self.detail = nn.Conv2d(GUIDES, WIDTH, 4, 4)
        self.out = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, 1, 1), nn.SiLU(), nn.ConvTranspose2d(WIDTH, components, 4, 4)
        )

    def guides(self, path, expected):
        channels = self.to_channels(self.attributes(path).flatten(1))[..., None, None]
        return torch.cat([expected + 0.5, channels.expand(-1, -1, *expected.shape[2:])], dim=1)

    def decode(self, latent, guides):
        features = self.decoder(torch.cat([latent, self.context(guides)], dim=1))
        return self.out(features + self.detail(guides))


def train_autoencoder(task, store, config, seconds, adversarial):
    """Train for this much CPU time. The VAE-GAN's critic sees reconstructions and samples."""
    torch.manual_seed(0)
    model = Autoencoder(config.path_centre, config.path_spread, config.components)
    critic = _down(config.components, 1)
    optimizers = [torch.optim.AdamW(m.parameters(), betas=(0.5, 0.99)) for m in (model, critic)]
    rng, start = np.random.default_rng(0), time.process_time()
    while (progress := (time.process_time() - start) / seconds) < 1:
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 1e-3 * (1 + np.cos(np.pi * progress)) / 2
        batch = task.augment(store.draw(task.recipe.batch_size, rng), rng)
        batch = {key: torch.from_numpy(value).float() for key, value in batch.items()}
        del batch["weight"]
        clean, guides = batch.pop("clean"), model.guides(**batch)
        mean, log_variance = model.encoder(torch.cat([clean, guides], dim=1)).chunk(2, dim=1)
        rebuilt = model.decode(mean + torch.randn_like(mean) * (log_variance / 2).exp(), guides)
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum()
        loss = ((rebuilt - clean).square().sum() + divergence) / clean.numel()
        if adversarial:
            fake = torch.cat(
                [rebuilt[::2], model.decode(torch.randn_like(mean[1::2]), guides[1::2])]
            )
            loss = loss - 0.1 * critic(fake).mean()
        _step(optimizers[0], loss)
        if adversarial:
            hinges = functional.relu(1 - critic(clean)), functional.relu(1 + critic(fake.detach()))
            _step(optimizers[1], hinges[0].mean() + hinges[1].mean())
    return model.eval()


def _step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def in_place_of_diffusion(pipe, model):
    """A pipeline with the same prior and phase retrieval, whose samples come from `model`."""

    @torch.no_grad()
    def sample(noise, conditions, *_):
        guides = model.guides(**{k: torch.as_tensor(v).float() for k, v in conditions.items()})
        shape = LATENT, noise.shape[2] // 8, noise.shape[3] // 8
        return model.decode(noise.flatten(1)[:, : np.prod(shape)].unflatten(1, shape), guides)

    swapped = WavefieldPipeline(**pipe.components)
    swapped.sample = sample
    return swapped
