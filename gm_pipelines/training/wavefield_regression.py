"""Fitting a `PathRegression`, and predicting with part of its data held out."""

import numpy as np
import torch
from torch import Tensor

from gm_pipelines.models.path_regression import PathRegression, trends
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import MAGNITUDE

_TUNING_PATHS = 700  # the likelihood costs their cube


def event_numbers(paths: Array) -> Array:
    return np.unique(paths[:, : MAGNITUDE + 1], axis=0, return_inverse=True)[1].ravel()


def _data_covariance(
    regression: PathRegression, paths: Array, logs: Tensor | None = None
) -> Tensor:
    covariance = regression.covariance(paths, paths, recorded=True, logs=logs)
    covariance.diagonal().add_(regression.hyperparameters(logs)["noise"] + 1e-4)
    return covariance


def _inverse(covariance: Tensor) -> Tensor:
    return torch.cholesky_inverse(torch.linalg.cholesky(covariance.detach()))


def _tune(regression: PathRegression, paths: Array, targets: Array, steps: int) -> None:
    """Raise the marginal likelihood, of other whole earthquakes each step if there are many."""
    events, rng = event_numbers(paths), np.random.default_rng(0)
    initial = torch.tensor(regression.array("log_hyperparameters"))
    logs = initial.clone().requires_grad_()
    optimizer = torch.optim.Adam([logs], lr=0.35, betas=(0.7, 0.9))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        rows = np.argsort(rng.permutation(events.max() + 1)[events], kind="stable")[:_TUNING_PATHS]
        covariance = _data_covariance(regression, paths[rows], logs)
        inverse = _inverse(covariance)
        weights = inverse @ torch.from_numpy(targets[rows])
        # The likelihood's gradient in closed form spares differentiating the factorisation.
        slope = (targets.shape[1] * inverse - weights @ weights.T) / 2
        optimizer.zero_grad()
        ((slope * covariance).sum() + (logs - initial).square().sum() / 8).backward()
        optimizer.step()
        schedule.step()
    regression.store(log_hyperparameters=logs.detach().numpy())


class HeldOut:
    """A fitted regression's exact predictions with some of its rows taken away."""

    def __init__(self, regression: PathRegression, paths: Array) -> None:
        self.regression, self.paths = regression, paths
        self.inverse = _inverse(_data_covariance(regression, paths)).numpy()

    def weights_without(self, rows: Array) -> Array:
        """The regression's weights, had the paths at these indices never been recorded."""
        weights, columns = self.regression.array("weights"), self.inverse[rows].T
        return weights - columns @ np.linalg.solve(columns[rows], weights[rows])

    def residuals(self, groups: Array) -> Array:
        """Each row's value minus what the rows of all other groups predict for it."""
        weights = self.regression.array("weights")
        residuals = np.empty(weights.shape)
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            residuals[rows] = np.linalg.solve(self.inverse[np.ix_(rows, rows)], weights[rows])
        return residuals * self.regression.array("scale")


def fit_regression(regression: PathRegression, paths: Array, values: Array, steps: int) -> HeldOut:
    """Fit to (paths, outputs) values, after `steps` of tuning the covariance."""
    mean, scale = values.mean(axis=0), values.std(axis=0).clip(min=1e-6)
    regression.store(centre=trends(paths).mean(axis=0), mean=mean, scale=scale)
    targets = ((values - mean) / scale).astype(np.float64)
    if steps:
        _tune(regression, paths, targets, steps)
    held_out = HeldOut(regression, paths)
    regression.store(weights=held_out.inverse @ targets)
    return held_out
