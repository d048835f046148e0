import numpy as np
import obspy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines.physics.picking import aic_picker, pick_p
from gm_pipelines.physics.trace_quality import trace_fault
from gm_pipelines.physics.traces import causal_filter, correlations, cut

TIMES = np.arange(1200) * 0.01


def arrival(time, frequency=6.0):
    delay = (TIMES - time).clip(min=0)
    return np.sin(2 * np.pi * frequency * delay) * np.exp(-delay)


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(len(TIMES))


def test_the_causal_filter_is_obspys():
    samples = noise() - noise()[0]
    expected = obspy.Trace(samples, {"delta": 0.01}).filter("bandpass", freqmin=1, freqmax=12)
    assert causal_filter(samples + 1e3, 0.01, 1, 12) == pytest.approx(expected.data, abs=1e-9)


@given(st.floats(50, 400))
def test_a_cut_shifts_by_fractions_of_a_sample(offset):
    expected = np.sin(2 * np.pi * 7 * (TIMES[:500] + 0.01 * offset))
    assert cut(np.sin(2 * np.pi * 7 * TIMES), offset, 500) == pytest.approx(expected, abs=1e-3)


def test_correlation_peaks_at_the_delay():
    values = correlations(3 * arrival(3.07), arrival(3.0), max_lag=20)
    assert values.argmax() - 20 == 7
    assert values.max() == pytest.approx(1, abs=1e-3)


@given(st.floats(1, 5), st.floats(0.8, 3), st.integers(0, 100))
def test_the_picker_finds_p_and_s(p_time, delay, seed):
    trace = arrival(p_time) + 4 * arrival(p_time + delay, 4) + 0.01 * noise(seed)
    assert aic_picker(trace, 0.01) == pytest.approx((p_time, p_time + delay), abs=0.06)


def test_an_onset_out_of_perfect_silence_is_found():
    assert pick_p(arrival(3.0), 0.01) == pytest.approx(3.0, abs=0.02)


def test_faults_are_named():
    sound = np.round(1e5 * arrival(3) + 100 * noise())
    filled = np.where((TIMES > 6) & (TIMES < 7), 0, sound)
    assert trace_fault(sound, 0.01) is None
    assert trace_fault(sound.clip(-5e4, 5e4), 0.01) == "clipped"
    assert trace_fault(sound, 0.01, clip_counts=8e4) == "clipped"
    assert trace_fault(0 * sound + 7, 0.01) == "dead"
    assert trace_fault(filled, 0.01) == "gap"
    assert trace_fault(np.where(TIMES == 5, np.nan, sound), 0.01) == "gap"
