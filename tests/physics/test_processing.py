import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines.physics.drift import remove_drift
from gm_pipelines.physics.intensity import velocity_and_displacement
from gm_pipelines.physics.processing import correct_baseline, remove_offset, resample


def wave_group(time, frequency):
    return np.exp(-(((time - 5) / 1.0) ** 2)) * np.sin(2 * np.pi * frequency * time)


@pytest.mark.parametrize("new_dt", [0.001, 0.0025, 1 / 256, 0.007, 0.02])
def test_resampling_keeps_what_the_new_step_can_hold(new_dt):
    resampled = resample(wave_group(np.arange(1001) * 0.01, 12), 0.01, new_dt)
    assert len(resampled) == int(10 / new_dt + 1e-9) + 1
    assert resampled == pytest.approx(wave_group(np.arange(len(resampled)) * new_dt, 12), abs=1e-6)


def test_resampling_does_not_alias():
    assert np.abs(resample(wave_group(np.arange(2001) * 0.005, 70), 0.005, 0.01)).max() < 1e-6


def test_an_offset_is_removed_and_the_motion_stays():
    motion = np.gradient(np.gradient(wave_group(np.arange(1001) * 0.01, 2)))
    assert correct_baseline(motion + 0.003, 0.01) == pytest.approx(motion, abs=1e-8)


@given(st.integers(0, 999), st.integers(200, 3000))
def test_a_record_without_drift_starts_and_ends_at_rest(seed, samples):
    record = remove_drift(np.random.default_rng(seed).normal(size=samples), 0.01)
    assert (len(record), record[0], record[-1]) == (samples, 0, 0)
    for motion in velocity_and_displacement(record, 0.01):
        assert abs(motion[-1]) < 1e-9 * np.abs(motion).max()


@pytest.mark.parametrize("fling", [0.0, 1.0])
def test_an_offset_and_a_trend_go_and_a_permanent_displacement_stays(fling):
    times = np.arange(4000) * 0.01
    shaking = np.random.default_rng(1).normal(size=4000) * np.exp(-(((times - 12) / 3) ** 2))
    step = np.where(abs(times - 12) < 2, -np.sin(np.pi * (times - 12) / 2), 0) * np.pi / 8
    motion = np.gradient(np.gradient(shaking)) + fling * step
    assert remove_offset(motion, 0.01) is motion
    corrected = remove_offset(motion + 0.1 - 0.002 * times, 0.01)
    assert corrected == pytest.approx(motion, abs=1e-4)
    assert corrected.cumsum().sum() * 0.01**2 == pytest.approx(fling, abs=0.01)
