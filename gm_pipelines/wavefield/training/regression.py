"""Fitting a `PathRegression`, and predicting with part of its data held out."""

import numpy as np
import torch
from torch import Tensor

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.source import MAGNITUDE
from gm_pipelines.wavefield.models.path_regression import PathRegression, trends

_TUNING_PATHS = 700  # the likelihood costs their cube
_DEGREES = 4  # of freedom of the Student-t errors of a robust fit
_NORMAL_SHARE = 1.3  # the tuned variances include outliers, so typical errors are this much less


def event_numbers(paths: Array) -> Array:
    return np.unique(paths[:, : MAGNITUDE + 1], axis=0, return_inverse=True)[1].ravel()


def _data_covariance(
    regression: PathRegression, paths: Array, logs: Tensor | None = None
) -> Tensor:
    covariance = regression.covariance(paths, paths, recorded=True, logs=logs)
    covariance.diagonal().add_(regression.hyperparameters(logs)["noise"] + 1e-4)
    return covariance


def _error_variances(regression: PathRegression) -> Array:
    h = regression.hyperparameters()
    return np.array([[h["event"].item()], [h["noise"].item()]])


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
        covariance, events = _data_covariance(regression, paths), event_numbers(paths)
        event, noise = _error_variances(regression) * (regression.array("inflation") - 1)
        covariance += torch.from_numpy((events[:, None] == events) * event + np.diag(noise))
        self.inverse = _inverse(covariance).numpy()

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


def _inflation(held_out: HeldOut) -> Array:
    """One round of expectation maximisation for Student-t event terms and noise."""
    regression, events = held_out.regression, event_numbers(held_out.paths)
    weights, members = regression.array("weights"), events[:, None] == np.unique(events)
    pulls = np.stack([(members.T @ weights)[events], weights])
    by_event = ((held_out.inverse @ members) * members).sum(axis=0)
    precisions = np.stack([by_event[events], held_out.inverse.diagonal()])
    usual = _error_variances(regression)
    variances = usual * regression.array("inflation")
    squares = variances + variances**2 * ((pulls**2).mean(axis=-1) - precisions)
    return (_DEGREES / _NORMAL_SHARE + squares / usual) / (_DEGREES + 1)


def fit_regression(
    regression: PathRegression, paths: Array, values: Array, steps: int, robust: bool = False
) -> HeldOut:
    """Fit to (paths, outputs) values, after `steps` of tuning the covariance.

    A `robust` fit discounts earthquakes and traces that stray far, as a wrong magnitude makes them.
    """
    mean, scale = values.mean(axis=0), values.std(axis=0).clip(min=1e-6)
    regression.store(centre=trends(regression.in_units(paths)).mean(axis=0), mean=mean, scale=scale)
    targets = ((values - mean) / scale).astype(np.float64)
    if steps:
        _tune(regression, paths, targets, steps)
    for rounds_left in reversed(range(3 if robust else 1)):
        held_out = HeldOut(regression, paths)
        regression.store(weights=held_out.inverse @ targets)
        if rounds_left:
            regression.store(inflation=_inflation(held_out))
    return held_out
