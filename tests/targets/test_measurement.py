import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines import Record, Spectrum
from gm_pipelines.io.recordings import Recording
from gm_pipelines.matching.strong_phase import StrongPhaseRows
from gm_pipelines.targets.measurement import measure_motion
from gm_pipelines.targets.strong_phase import (
    POWER_FREQUENCIES,
    StrongPhaseGoal,
    strong_phase_power,
)
from gm_pipelines.targets.target import Target

GOAL = Target((Spectrum.eurocode8(0.25, "C"),), None, (0.1, 2.0), rotd100=True)


def noise(seed, samples=2000):
    return np.random.default_rng(seed).standard_normal(samples)


def test_white_noise_has_its_variance_spread_evenly_up_to_the_nyquist_frequency():
    power = np.mean([strong_phase_power(3 * noise(seed, 20_000), 0.01) for seed in range(20)], 0)
    assert power == pytest.approx(9 / (np.pi / 0.01), rel=0.15)
    assert power[POWER_FREQUENCIES > 5].mean() == pytest.approx(9 / (np.pi / 0.01), rel=0.01)


def test_the_power_rows_predict_a_small_change():
    ground = noise(0)
    before = strong_phase_power(ground, 0.01)
    floor = before * np.where(np.arange(len(before)) == 150, 2, 0.1)
    goal = StrongPhaseRows(StrongPhaseGoal(1.0, floor))
    gradients = np.empty((goal.row_count, len(ground)))
    centres, plays = goal.rows(gradients, ground, ground, 0.01)
    [row] = 1 + np.flatnonzero(centres[1:])
    assert centres[row] - plays[row] == pytest.approx(0.5)
    # Scaling a record by 1 + e raises its power by 2e.
    assert gradients[row] @ ground == pytest.approx(2 * 0.5, rel=0.02)


@given(st.integers(0, 400), st.floats(0.2, 5), st.sampled_from([1, -1]))
def test_a_delayed_scaled_copy_is_seen_as_the_same_record(delay, scale, sign):
    first = Record(noise(1), 0.01, "a")
    second = Record(np.pad(sign * scale * noise(1), (delay, 0)), 0.01, "b")
    measured = measure_motion(Recording("pair", (first, second), None), GOAL)
    assert measured.shifted_correlation == pytest.approx(1, abs=0.03)


def test_a_pair_at_two_time_steps_is_measured_on_one_axis():
    def sine(dt):
        return Record(np.sin(2 * np.pi * np.arange(0, 60, dt)), dt)

    measured = measure_motion(Recording("pair", (sine(0.01), sine(0.004)), None), GOAL)
    assert measured.correlation == pytest.approx(1, abs=1e-3)
    assert measured.components[0].sa_at(1.0) == pytest.approx(10 * 2**0.5, rel=0.01)
