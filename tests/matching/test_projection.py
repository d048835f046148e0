import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.optimize import minimize

from gm_pipelines.matching import projection
from gm_pipelines.physics.oscillator import largest_peaks


@given(st.integers(0, 999))
def test_projection_solves_the_quadratic_programme(seed):
    rng = np.random.default_rng(seed)
    matrix, freedom = rng.normal(size=(6, 40)), rng.uniform(0.2, 1, 40)
    low = rng.normal(size=6)
    high = low + rng.uniform(0, 1, 6)
    rows = projection.new_rows(np.arange(6) * 40, np.zeros(6), 40, softness=0)
    rows[:, projection.FIRST], rows[:, projection.LOW], rows[:, projection.HIGH] = 1, low, high
    correction = np.zeros((1, 40), np.float32)
    projection.project(np.float32(matrix).ravel(), rows, np.float32(freedom), correction, 0.0, 200)

    bounds = {"type": "ineq", "fun": lambda x: np.r_[matrix @ x - low, high - matrix @ x]}
    expected = minimize(lambda x: x @ (x / freedom), np.zeros(40), constraints=bounds, tol=1e-12)
    assert correction[0] == pytest.approx(expected.x, abs=1e-4)


@pytest.mark.parametrize("period", [0.03, 0.11, 0.7, 3.0])
def test_a_row_is_the_gradient_of_its_peak(period):
    rng, periods = np.random.default_rng(0), np.array([period])
    ground, pulse = rng.normal(size=(1, 900)) * np.hanning(900), np.float32([0, 0.25, 0.5, 0.25, 0])

    def peaks(samples):
        return largest_peaks(
            samples, 0.01, periods, np.array([0.05]), 1, np.array([np.inf]), np.array([900])
        )

    table, layout = projection.influence_table(pulse, 0.01, periods, np.array([0.05]), 900, 7)
    (row,) = projection.peak_rows(peaks(ground), np.ones((1, 5)), layout, 2, 0.01, 900)
    offset, start, length = row[:3].astype(int)
    gradient = np.zeros(900, np.float32)
    gradient[start : start + length] = row[projection.FIRST] * table[offset : offset + length]

    nudged = ground + 1e-3 * projection.convolve(gradient[None], pulse)
    change = (peaks(nudged) - peaks(ground))[0, 0, 0]
    assert change == pytest.approx(1e-3 * gradient @ gradient, rel=0.05)


@pytest.mark.parametrize(("period", "damping"), [(0.3, 0.02), (1.0, 0.05), (6.0, 0.2)])
def test_the_table_rings_as_an_oscillator_does_long_after_the_pulse(period, damping):
    pulse, omega = np.float32([0, 0.25, 0.5, 0.25, 0]), 2 * np.pi / period
    table, [(_, length, _)] = projection.influence_table(
        pulse, 0.01, np.array([period]), np.array([damping]), 3000, 0
    )
    oscillator = [omega**2], [1, 2 * damping * omega, omega**2]
    ground = np.pad(pulse, (0, length - len(pulse)))
    expected = signal.lsim(oscillator, ground, 0.01 * np.arange(length))[1]
    unfaded = int(0.75 * length)
    found = table[:length][::-1][:unfaded]
    assert np.abs(found) == pytest.approx(np.abs(expected[:unfaded]), abs=1e-4 * expected.max())
