"""Gaussian-process regression over source-receiver paths (the rows of `Source.paths`)."""

import numpy as np
import torch
from diffusers.configuration_utils import register_to_config
from torch import Tensor

from gm_pipelines.diffusion.fitted import FittedModel
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import DEPTH, HYPOCENTRE, MAGNITUDE, SITE, path_lengths

# Starting values of the covariance, in the order that checkpoints store: variances of a
# unit-variance target, and lengths. A layer is wide but thin; twins almost repeat each other.
HYPERPARAMETERS = {
    "magnitude": 0.1,
    "source": 0.1,
    "event": 0.1,
    "region": 0.1,
    "region_source": 0.05,
    "region_magnitude": 0.02,
    "region_event": 0.05,
    "site": 0.1,
    "site_source": 0.05,
    "site_near_source": 0.05,
    "site_magnitude": 0.02,
    "distance": 0.1,
    "distance_magnitude": 0.02,
    "trend": 0.3,
    "noise": 0.2,
    "source_km": 1.5,
    "path_km": 1.5,
    "near_km": 0.4,
    "region_km": 2.5,
    "depth_weight": 1.0,
    "magnitude_units": 1.0,
    "log_distance": 0.7,
    "layer": 0.05,
    "region_twin": 0.01,
    "site_twin": 0.02,
    "interaction": 0.08,
    "layer_km": 1.0,
    "layer_wide_km": 6.0,
    "twin_km": 0.3,
    "twin_km_per_magnitude": 0.3,
    "site_km": 0.2,
}


def _matern(distance: Tensor) -> Tensor:
    scaled = 3**0.5 * distance
    return (1 + scaled) * torch.exp(-scaled)


def _distances(first: Tensor, second: Tensor) -> Tensor:
    return ((first[:, None] - second).square().sum(dim=-1) + 1e-12).sqrt()


def _unique(columns: Array) -> tuple[Tensor, Tensor]:
    values, index = np.unique(columns, axis=0, return_inverse=True)
    return torch.from_numpy(values), torch.from_numpy(index.ravel())


def trends(paths: Array) -> Array:
    """What values follow linearly: magnitude, log distance, distance and log depth."""
    lengths = path_lengths(paths)
    return np.c_[
        paths[:, MAGNITUDE], np.log(lengths), lengths / 5, np.log(np.abs(paths[:, DEPTH]) + 0.3)
    ]


class PathRegression(FittedModel):
    """Source, site, distance and path terms, each as smooth as the data say.

    Lengths count in `unit_km`, so that the same starting values suit a network of any size.
    """

    @register_to_config
    def __init__(self, num_paths: int, outputs: int, unit_km: float = 1.0) -> None:
        super().__init__()
        self.declare(log_hyperparameters=(len(HYPERPARAMETERS),), centre=(4,))
        self.declare(weights=(num_paths, outputs), mean=(outputs,), scale=(outputs,))
        self.store(log_hyperparameters=np.log([*HYPERPARAMETERS.values()]))
        # Factors on each fitted path's event and noise variances, which discount outliers.
        self.declare(inflation=(2, num_paths))
        self.store(inflation=np.ones((2, num_paths)))

    def hyperparameters(self, logs: Tensor | None = None) -> dict[str, Tensor]:
        logs = torch.tensor(self.array("log_hyperparameters")) if logs is None else logs
        return dict(zip(HYPERPARAMETERS, logs.double().exp(), strict=True))

    def in_units(self, paths: Array) -> Array:
        return paths / np.where(np.arange(paths.shape[1]) == MAGNITUDE, 1, self.config.unit_km)

    def covariance(
        self, first: Array, second: Array, recorded: bool = False, logs: Tensor | None = None
    ) -> Tensor:
        """Between two sets of paths; `recorded` adds what only one event's traces share."""
        h, centre = self.hyperparameters(logs), self.array("centre")
        first, second = self.in_units(first), self.in_units(second)
        (sources, i), (others, j) = (_unique(x[:, : MAGNITUDE + 1]) for x in (first, second))
        (sites, k), (other_sites, m) = (_unique(x[:, SITE]) for x in (first, second))

        axes = torch.cat([torch.ones(2), h["depth_weight"][None]])
        apart = _distances(sources[:, HYPOCENTRE] * axes, others[:, HYPOCENTRE] * axes)
        size, other_size = sources[:, MAGNITUDE, None] - centre[0], others[:, MAGNITUDE] - centre[0]
        sizes = size * other_size + _matern((size - other_size).abs() / h["magnitude_units"])
        same = (sources[:, None] == others).all(dim=-1) * recorded
        path = torch.exp(-apart / h["path_km"])
        anywhere = 1 + h["magnitude"] * sizes + h["event"] * same
        anywhere = anywhere + h["source"] * torch.exp(-apart / h["source_km"])
        layer = torch.stack([h["layer_wide_km"], h["layer_wide_km"], h["layer_km"]])
        layered = _distances(sources[:, HYPOCENTRE] / layer, others[:, HYPOCENTRE] / layer)
        anywhere = anywhere + h["layer"] * _matern(layered)
        unlike = torch.hypot(apart, (size - other_size) * h["twin_km_per_magnitude"])
        twin = torch.exp(-unlike / h["twin_km"])
        regional = h["region"] + h["region_source"] * path + h["region_magnitude"] * sizes
        regional = regional + h["region_event"] * same + h["region_twin"] * twin
        local = h["site"] + h["site_source"] * path + h["site_magnitude"] * sizes
        local = (
            local + h["site_near_source"] * _matern(apart / h["near_km"]) + h["site_twin"] * twin
        )
        by_distance = h["distance"] + h["distance_magnitude"] * sizes

        spacing = _distances(sites, other_sites)
        trend, other_trend = (torch.from_numpy(trends(x) - centre) for x in (first, second))
        ratio = (trend[:, 1, None] - other_trend[:, 1]) / h["log_distance"]
        # Products of two trends, which level off so that extrapolation stays linear.
        bent, other_bent = (2 * torch.tanh(x[:, [0, 1, 3]] / 2) for x in (trend, other_trend))
        return (
            anywhere[i][:, j]
            + regional[i][:, j] * _matern(spacing / h["region_km"])[k][:, m]
            + local[i][:, j] * _matern(spacing / h["site_km"])[k][:, m]
            + by_distance[i][:, j] * torch.exp(-0.5 * ratio.square())
            + (h["trend"] * trend) @ other_trend.T
            + h["interaction"] * (bent @ other_bent.T).square()
        )

    def forward(self, paths: Array, fitted_paths: Array, weights: Array | None = None) -> Array:
        """(paths, outputs) expected values for a new earthquake."""
        weights = self.array("weights") if weights is None else weights
        values = self.covariance(paths, fitted_paths).numpy() @ weights
        return self.array("mean") + self.array("scale") * values

    def site_deviations(self, station_km: Array) -> Array:
        """(local and regional, sites, outputs) deviations this far from the nearest station."""
        h, spacing = self.hyperparameters(), torch.from_numpy(station_km / self.config.unit_km)
        shared = ("", "_source", "_magnitude", "_twin")
        local = h["site_near_source"] + sum(h[f"site{term}"] for term in shared)
        regional = sum(h[f"region{term}"] for term in shared)
        local = local * (1 - _matern(spacing / h["site_km"]) ** 2)
        regional = regional * (1 - _matern(spacing / h["region_km"]) ** 2)
        return torch.stack([local, regional]).clamp(min=0).sqrt().numpy()[..., None] * self.array(
            "scale"
        )
