"""The benchmarks' scorer judges the package, so closed forms judge the scorer."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

scorer = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "scorer.py"))
TIMES = np.arange(10_001) * 0.01
SINE, COSINE = (scorer.Motion(wave(2 * np.pi * TIMES), 0.01) for wave in (np.sin, np.cos))


def test_resonance_amplifies_by_one_over_twice_the_damping():
    assert SINE.spectrum([1.0]) == pytest.approx(10, rel=0.001)


def test_the_peak_after_a_short_pulse_is_found_in_free_vibration():
    damping, omega = 0.05, 2 * np.pi / 4
    decay = np.exp(-damping * np.arccos(damping) / np.sqrt(1 - damping**2))
    pulse = scorer.Motion(np.array([0.0, 100.0, 0.0]), 0.01)
    assert pulse.spectrum([4.0]) == pytest.approx(omega * decay, rel=0.001)


def test_a_circular_orbit_is_the_same_in_every_direction():
    for rotated in (scorer.rotd50, scorer.rotd100):
        assert rotated(SINE, COSINE, [1.0]) == pytest.approx(10, rel=0.001)
    assert SINE.correlation(COSINE) == pytest.approx(0, abs=1e-6)


def test_the_energy_and_drift_of_a_sine():
    assert SINE.duration() == pytest.approx(90, abs=0.1)
    assert SINE.arias() == pytest.approx(np.pi / (2 * 9.80665) * 50)
    # From rest its velocity never turns negative, so the displacement grows in step with time.
    assert SINE.end_drift() == pytest.approx(1)
    assert SINE.late_displacement() == pytest.approx(0.975, abs=0.002)
