import numpy as np
import pandas as pd
import pytest
import pywt

from gm_pipelines.physics.intensity import velocity_and_displacement
from gm_pipelines.physics.pulses import PulseShape, classify_pulse, pulse_period
from gm_pipelines.targets.near_fault import median_pulse_period, pulse_probability

TIMES = np.arange(6000) * 0.01
NOISE = np.gradient(np.random.default_rng(0).normal(size=6000) * np.hanning(6000), 0.01)


@pytest.mark.parametrize("period", [0.7, 2.0, 9.0])
def test_a_db4_wavelet_is_found_at_its_pseudo_period_and_direction(period):
    _, values, positions = pywt.Wavelet("db4").wavefun(level=8)
    scale = period * pywt.central_frequency("db4")
    wavelet = np.gradient(np.interp((TIMES - 5) / scale, positions, values), 0.01)
    found = classify_pulse([0.5 * wavelet, -np.sqrt(0.75) * wavelet + 0.05 * NOISE], 0.01)
    assert found.is_pulse and found.period == pytest.approx(period, rel=0.03)
    assert found.direction == pytest.approx(120, abs=1)
    assert found.time == pytest.approx(5 + 3.5 * scale, abs=0.1)


def test_noise_and_a_long_sine_have_no_pulse():
    assert pulse_period(NOISE, 0.01) is None
    assert pulse_period(np.cos(np.pi * TIMES), 0.01) is None
    with pytest.raises(ValueError, match="some motion"):
        classify_pulse(0 * TIMES, 0.01)


def test_a_drawn_pulse_has_its_period_and_peak_and_ends_at_rest():
    random = np.random.default_rng(1)
    for period in np.geomspace(0.6, 10, 12):
        acceleration = PulseShape.draw(period, random).acceleration(6000, 0.01, centre=3.0)
        velocity, displacement = velocity_and_displacement(acceleration, 0.01)
        assert pulse_period(acceleration, 0.01) == pytest.approx(period, rel=0.04)
        assert np.abs(velocity).max() == pytest.approx(1, rel=0.01)
        assert abs(velocity[-1]) + abs(displacement[-1]) < 1e-9
    with pytest.raises(ValueError, match="longer record"):
        PulseShape(6.0).acceleration(500, 0.01, 2.0)


def test_published_pulses_are_found_with_their_periods(data):
    labels = pd.read_csv(data / "strong_motion_labels/pulses.csv").dropna(subset="tp_s")
    published = labels.groupby("recording_id").tp_s.median()
    wanted = [("recording_id", "in", list(published.index)), ("is_vertical", "==", False)]
    rows = pd.read_parquet(data / "strong_motion", filters=wanted)
    errors, residuals = [], []
    for name, pair in rows.groupby("recording_id"):
        length = min(map(len, pair.counts))
        ground = [row.counts[:length] * row.scale for row in pair.itertuples()]
        errors.append((pulse_period(ground, 0.01) or np.nan) / published[name] - 1)
        if (magnitude := pair.magnitude.iloc[0]) >= 5:
            residuals.append(np.log(published[name] / median_pulse_period(magnitude)))
    assert np.isfinite(errors).mean() > 0.85 and np.nanmedian(np.abs(errors)) < 0.05
    assert abs(np.mean(residuals)) < 0.1


def test_the_chance_of_a_pulse():
    assert pulse_probability(7, 5, toward=40) == pytest.approx(0.821, abs=1e-3)
    assert pulse_probability(7, 10, toward=20, angle=30) == pytest.approx(0.369, abs=1e-3)
    gaps = 58.9 * np.abs(np.subtract(*np.random.default_rng(0).random((2, 2000))))
    anywhere = np.mean([pulse_probability(7, 5, toward=gap) for gap in gaps])
    assert pulse_probability(7, 5) == pytest.approx(anywhere, abs=0.015)
    assert pulse_probability(7, 60) < 0.01
