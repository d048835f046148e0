import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gm_pipelines import response_spectrum, rotd50, rotd100

DT = 0.01


def burst(seed, samples=600):
    return np.random.default_rng(seed).normal(size=samples) * np.hanning(samples + 4)[2:-2]


def slow_response(acceleration, period, damping=0.05):
    """Pseudo-acceleration by SciPy's first-order hold, at 200 or more steps a period."""
    substeps = max(int(np.ceil(200 * DT / period)), 4)
    padded = np.r_[acceleration, np.zeros(round(3 * period / DT) + 2)]
    fine = np.interp(np.arange(len(padded) * substeps) / substeps, np.arange(len(padded)), padded)
    omega = 2 * np.pi / period
    system = [omega**2], [1, 2 * damping * omega, omega**2]
    top, bottom, _ = signal.cont2discrete(system, DT / substeps, "foh")
    return signal.lfilter(top.ravel(), bottom, fine)


@given(st.integers(0, 999), st.floats(-2.3, 1), st.sampled_from([0, 0.02, 0.05, 0.3, 0.9]))
def test_agrees_with_a_finely_stepped_oscillator(seed, log_period, damping):
    record, period = np.r_[0, burst(seed)], 10**log_period
    expected = np.abs(slow_response(record, period, damping)).max()
    assert response_spectrum(record, DT, period, damping) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("damping", [0.0, 0.05, 0.5])
def test_a_step_overshoots_by_the_closed_form(damping):
    step = np.r_[np.ones(500), np.linspace(1, 0, 3000)]
    overshoot = np.exp(-np.pi * damping / np.sqrt(1 - damping**2))
    sa = response_spectrum(step, DT, [0.013, 0.2, 1.0], damping)
    assert sa == pytest.approx(1 + overshoot, rel=2e-3)


def test_the_peak_after_a_short_impulse_is_found_in_free_vibration():
    omega = 2 * np.pi / 5
    assert response_spectrum([0, 1, 0], DT, 5.0, 0.0) == pytest.approx(omega * DT, rel=1e-4)


def test_stiff_oscillators_follow_the_ground():
    record = burst(0)
    sa = response_spectrum(record, DT, [0, 1e-9, 2e-4])
    assert sa == pytest.approx(np.abs(record).max(), rel=0.01)


def test_a_batch_keeps_its_shape_and_order():
    records = np.stack([burst(seed) for seed in range(6)]).reshape(2, 3, -1)
    periods = np.geomspace(3, 0.02, 70)
    sa = response_spectrum(records, DT, periods)
    assert sa.shape == (2, 3, 70)
    assert sa[1, 2, 40] == pytest.approx(response_spectrum(burst(5), DT, periods[40]), rel=1e-9)


@given(st.integers(0, 999), st.floats(-1.7, 0.7), st.floats(0.05, 1))
def test_rotated_spectra_agree_with_rotating_the_response(seed, log_period, ratio):
    x, y, period = np.r_[0, burst(seed)], np.r_[0, ratio * burst(seed + 1)], 10**log_period
    first, second = slow_response(x, period), slow_response(y, period)
    peaks = [np.abs(np.cos(a) * first + np.sin(a) * second).max() for a in np.deg2rad(range(180))]
    assert rotd50(x, y, DT, period) == pytest.approx(np.median(peaks), rel=3e-3)
    assert rotd100(x, y, DT, period) == pytest.approx(max(peaks), rel=1e-3)


def test_polarised_motion_has_rotd100_over_rotd50_of_root_two():
    record, periods = burst(1), [0, 0.1, 1]
    ratio = rotd100(record, record, DT, periods) / rotd50(record, record, DT, periods)
    assert ratio == pytest.approx(np.sqrt(2), rel=2e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, np.nan], DT, 1), "finite"),
        (([0, 1], 0, 1), "dt"),
        (([0, 1], DT, -1), "Periods"),
        (([0, 1], DT, 1, 5), "fraction of critical"),
        (([0, 1], DT, np.ones(20_000)), "number of periods"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        response_spectrum(*arguments)
