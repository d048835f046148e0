import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines.evaluation.realism import (
    FEATURE_NAMES,
    giveaways,
    real_or_generated_auc,
    realism_features,
)

DT = 0.01


def named(record):
    return dict(zip(FEATURE_NAMES, realism_features(record, DT), strict=True))


def test_stationary_gaussian_noise_has_the_closed_form_features():
    features = named(np.random.default_rng(0).standard_normal(200_000))
    assert len(features) == 18
    assert features["CAV"] == pytest.approx(np.log(np.sqrt(2 / np.pi / 0.9)), abs=0.01)
    assert features["kurtosis"] == pytest.approx(np.log(3 * 0.9), abs=0.02)
    for name in ("late over early frequency", "delay of 2-6 Hz", "duration of 6-15 Hz"):
        assert features[name] == pytest.approx(0, abs=0.02)


def test_a_high_tone_then_a_low_one():
    times = DT * np.arange(4000)
    features = named(np.sin(2 * np.pi * np.where(times < 20, 4.0, 1.2) * times))
    assert features["delay of 2-6 Hz"] == pytest.approx(-10 / 36, abs=0.01)
    assert features["delay of 0.7-2 Hz"] == pytest.approx(10 / 36, abs=0.01)
    assert features["duration of 2-6 Hz"] == pytest.approx(np.log(0.5), abs=0.02)
    assert features["late over early frequency"] == pytest.approx(np.log(0.3), abs=0.02)


@given(st.integers(0, 1000), st.floats(0.001, 1000), st.integers(0, 3000), st.integers(0, 3000))
def test_scale_sign_and_padding_give_nothing_away(seed, factor, before, after):
    record = np.random.default_rng(seed).standard_normal(1500) * np.hanning(1500)
    changed = np.pad(-factor * record, (before, after))
    assert realism_features(changed, DT) == pytest.approx(realism_features(record, DT), abs=0.005)


def test_the_auc_finds_a_difference_only_where_there_is_one():
    rng = np.random.default_rng(0)
    real, twins = rng.standard_normal((300, 18)), rng.standard_normal((300, 2, 18))
    groups = np.arange(300) // 2
    assert real_or_generated_auc(real, twins, groups) == pytest.approx(0.5, abs=0.07)
    twins[..., FEATURE_NAMES.index("kurtosis")] -= 2
    # Two unit Gaussians two deviations apart: the best AUC is Φ(√2) = 0.921.
    assert real_or_generated_auc(real, twins, groups) == pytest.approx(0.92, abs=0.035)
    worst = giveaways(real, twins)[0]
    assert (worst.feature, worst.shift) == ("kurtosis", pytest.approx(-2, abs=0.25))


def test_copies_score_one_half_because_twins_share_a_fold():
    real = np.random.default_rng(0).standard_normal((100, 18))
    assert real_or_generated_auc(real, real, np.arange(100)) == pytest.approx(0.5)


def test_a_set_too_small_to_learn_from_is_refused_rather_than_called_realistic():
    with pytest.raises(ValueError, match="needs 50 records"):
        real_or_generated_auc(np.zeros((20, 18)), np.ones((20, 18)), np.arange(20))
