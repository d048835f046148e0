import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from gm_pipelines.physics.copies import Fingerprint, find_copies


def pair(seed):
    noise = np.random.default_rng(seed).standard_normal((2, 3000))
    times = np.arange(3000) / 100
    return lfilter([1], [1, -1.7, 0.76], noise) * times**2 * np.exp(-times / 3)


@pytest.fixture(scope="module")
def others():
    return [Fingerprint.of(pair(seed), 0.01) for seed in range(300)]


def test_different_motions_are_no_copies(others):
    assert find_copies(others) == {}


@settings(max_examples=15, deadline=None)
@given(
    st.integers(0, 299),
    st.floats(0, np.pi),
    st.integers(0, 350),
    st.integers(1100, 3000),
    st.integers(0, 999),
    st.sampled_from([1, 2]),
    st.sampled_from([1, 2]),
)
def test_a_copy_is_found_whatever_was_done_to_it(
    others, seed, angle, start, end, delay, stride, components
):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    copy = np.pad((3 * turn @ pair(seed))[:components, start:end], ((0, 0), (delay, 0)))
    assert find_copies([*others, Fingerprint.of(copy[:, ::stride], 0.01 * stride)]) == {300: seed}
