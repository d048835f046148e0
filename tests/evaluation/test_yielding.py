import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gm_pipelines.evaluation.yielding import yielding_response

DT = 0.01


def shaking(seed):
    return np.random.default_rng(seed).standard_normal(1500) * np.hanning(1500)


@pytest.mark.parametrize("period", [0.3, 1.0, 3.0])
def test_a_strong_oscillator_is_linear(period):
    omega, record = 2 * np.pi / period, np.pad(shaking(0), (0, 300))
    system = ([1.0], [1.0, 0.1 * omega, omega**2])
    peak = np.abs(signal.lsim(system, record, DT * np.arange(len(record)))[1]).max()
    response = yielding_response(record, DT, period, 100.0)
    assert response.ductility * 100.0 / omega**2 == pytest.approx(peak, rel=0.01)
    assert response.slip == 0


def test_a_step_load_reaches_the_ductility_that_the_energy_balance_gives():
    # Undamped, under a sudden constant load p: ductility = 1 / (2 (1 - p / strength)).
    response = yielding_response(np.full(300, 0.9), DT, 1.0, 1.0, damping=0.0)
    assert response.ductility == pytest.approx(5.0, rel=0.005)
    assert response.slip == pytest.approx(4.0, rel=0.005)
    assert response.hysteretic_energy == pytest.approx(4.0 / (2 * np.pi) ** 2, rel=0.005)


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_scaling_load_and_strength_together_changes_only_the_energy(seed, factor):
    plain = yielding_response(shaking(seed), DT, [0.3, 1.0], 0.1)
    scaled = yielding_response(-factor * shaking(seed), DT, [0.3, 1.0], 0.1 * factor)
    assert scaled.ductility == pytest.approx(plain.ductility)
    assert scaled.hysteretic_energy == pytest.approx(factor**2 * plain.hysteretic_energy)
    assert (plain.slip >= plain.ductility - 1 - 1e-9).all()
