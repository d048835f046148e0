import numpy as np
import pytest

from gm_pipelines.physics.source import path_lengths
from gm_pipelines.wavefield.models.path_regression import PathRegression
from gm_pipelines.wavefield.training.regression import event_numbers, fit_regression

SITES = np.array([[3.0, 0], [-2, 2], [0, -4], [6, 5], [1, 1]])
SITE_TERMS = np.array([0.4, -0.3, 0.0, 0.2, -0.5])


def made_up(events, seed):
    rng = np.random.default_rng(seed)
    sources = rng.uniform([-2, -2, 1, 1], [2, 2, 4, 3], (events, 4))
    paths = np.hstack([np.repeat(sources, len(SITES), 0), np.tile(SITES, (events, 1))])
    values = paths[:, 3] - 1.5 * np.log10(path_lengths(paths)) + np.tile(SITE_TERMS, events)
    return paths, values[:, None]


@pytest.fixture(scope="module")
def fit():
    paths, values = made_up(20, 0)
    noisy = values + 0.03 * np.random.default_rng(1).standard_normal(values.shape)
    return fit_regression(PathRegression(len(paths), 1), paths, noisy, steps=20), paths, noisy


def test_it_learns_scaling_attenuation_and_site_terms(fit):
    paths, truth = made_up(10, 2)
    assert np.std(fit[0].regression(paths, fit[1]) - truth) < 0.04


def test_held_out_predictions_equal_a_fit_without_the_event(fit):
    held_out, paths, values = fit
    regression, own = held_out.regression, np.arange(len(SITES))
    rest, (mean, scale) = paths[len(own) :], (regression.array(n) for n in ("mean", "scale"))
    noise = float(regression.hyperparameters()["noise"]) + 1e-4
    covariance = regression.covariance(rest, rest, recorded=True).numpy() + noise * np.eye(
        len(rest)
    )
    weights = np.linalg.solve(covariance, (values[len(own) :] - mean) / scale)
    expected = regression(paths[own], rest, weights)
    assert regression(paths[own], paths, held_out.weights_without(own)) == pytest.approx(
        expected, abs=1e-3
    )
    residuals = held_out.residuals(event_numbers(paths))
    assert values[own] - residuals[own] == pytest.approx(expected, abs=1e-3)


def test_a_site_is_less_known_the_further_it_is_from_a_station(fit):
    variances = fit[0].regression.site_deviations(np.array([0, 0.1, 1, 10.0])).sum(axis=(0, 2))
    assert variances[0] == 0
    assert (np.diff(variances) > 0).all()


def test_a_network_of_any_size_is_fitted_alike_in_its_own_unit(fit):
    _, paths, values = fit
    wide = paths * [16, 16, 16, 1, 16, 16]
    local, regional = (
        fit_regression(PathRegression(len(x), 1, unit), x, values, 0).regression(x[:5], x)
        for x, unit in ((paths, 1.0), (wide, 16.0))
    )
    assert regional == pytest.approx(local, abs=1e-4)


def test_a_robust_fit_is_not_misled_by_a_wrong_magnitude():
    (paths, values), (new_paths, truth) = made_up(25, 3), made_up(20, 4)
    rng = np.random.default_rng(5)
    values += np.repeat(0.05 * rng.standard_normal((25, 1)), len(SITES), 0)
    values += 0.03 * rng.standard_normal(values.shape)
    values[: len(SITES)] += 1.5
    plain, robust = (
        fit_regression(PathRegression(len(paths), 1), paths, values, 0, robust).regression
        for robust in (False, True)
    )
    errors = [np.sqrt(np.mean((fit(new_paths, paths) - truth) ** 2)) for fit in (plain, robust)]
    assert errors[1] < 0.85 * errors[0]
    assert robust.array("inflation")[0].argmax() < len(SITES)
