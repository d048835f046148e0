import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

from gm_pipelines import Record, intensity_measures
from gm_pipelines.physics.intensity import (
    fourier_amplitude,
    husid_curve,
    integrate,
    smooth_fourier_amplitude,
)

DT = 0.002
TIME = np.arange(10_001) * DT


def test_a_cosine_has_its_closed_form_measures():
    amplitude, omega, length = 3.0, 2 * np.pi * 2.5, 20.0
    measures = intensity_measures(amplitude * np.cos(omega * TIME), DT)
    assert vars(measures) == pytest.approx(
        {
            "pga": amplitude,
            "pgv": amplitude / omega,
            "pgd": 2 * amplitude / omega**2,
            "arias_intensity": np.pi / (2 * 9.80665) * amplitude**2 * length / 2,
            "cav": 2 / np.pi * amplitude * length,
            "onset": 0.05 * length,
            "duration_5_75": 0.7 * length,
            "significant_duration": 0.9 * length,
            "centroid": length / 2,
        },
        rel=1e-3,
    )


def test_a_gaussian_pulse_has_a_gaussian_fourier_amplitude():
    frequencies, amplitude = fourier_amplitude(np.exp(-np.pi * (TIME - 10) ** 2), DT)
    assert amplitude == pytest.approx(np.exp(-np.pi * frequencies**2), abs=1e-9)


@given(st.integers(0, 999))
def test_integrals_are_trapezoids_and_husid_curves_rise_to_one(seed):
    signals = np.random.default_rng(seed).normal(size=(3, 200))
    assert integrate(signals, DT) == pytest.approx(cumulative_trapezoid(signals, dx=DT, initial=0))
    husid = husid_curve(signals)
    assert (np.diff(husid) >= 0).all()
    assert husid[:, [0, -1]].tolist() == [[0, 1]] * 3


@pytest.mark.parametrize(
    ("samples", "dt", "cause"),
    [
        ([0, np.inf], DT, "finite"),
        ([0, 1], -1, "dt"),
        ([[0, 1]], DT, "one channel"),
        ([1], DT, "2 to"),
    ],
)
def test_bad_records_are_refused(samples, dt, cause):
    with pytest.raises(ValueError, match=cause):
        Record(samples, dt)


def test_a_dead_channel_has_no_duration():
    with pytest.raises(ValueError, match="no motion"):
        intensity_measures(np.zeros(100), DT)


def test_an_impulse_has_a_flat_smoothed_fourier_amplitude():
    assert smooth_fourier_amplitude(np.eye(900)[40], 0.01) == pytest.approx(0.01)
