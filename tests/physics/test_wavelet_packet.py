import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines.physics.wavelet_packet import UNIFORM, decompose, reconstruct

GRADED = (1, 1, 2, 4, 8, 16, 32, 32, 32)


@given(
    st.integers(0, 999),
    st.integers(1, 40),
    st.sampled_from([UNIFORM, GRADED]),
    st.sampled_from(["db6", "sym12"]),
)
def test_round_trip_and_energy(seed, columns, bands, wavelet):
    signals = np.random.default_rng(seed).normal(size=(2, 128 * columns))
    coefficients = decompose(signals, bands, wavelet)
    assert coefficients.shape == (2, 128, columns)
    error = np.abs(reconstruct(coefficients, bands, wavelet) - signals).max()
    assert error < 1e-12 * np.abs(signals).max()
    assert (coefficients**2).sum() == pytest.approx((signals**2).sum())


def test_rows_are_the_nodes_of_pywavelets_in_frequency_order():
    signal = np.random.default_rng(0).normal(size=4096)
    nodes = pywt.WaveletPacket(signal, "db6", "periodization", 7).get_level(7, "freq")
    for row, node in zip(decompose(signal), nodes, strict=True):
        assert any(np.allclose(row, np.roll(node.data, shift)) for shift in range(-6, 7))


@pytest.mark.parametrize("bands", [UNIFORM, GRADED])
@pytest.mark.parametrize("frequency", [1.0, 4.1, 13.5, 30.3])
@pytest.mark.parametrize("wavelet", ["db6", "sym12"])
def test_a_wave_group_lands_at_its_time_and_frequency(bands, frequency, wavelet):
    time = np.arange(8192) * 0.01
    group = np.exp(-(((time - 40) / 4) ** 2)) * np.sin(2 * np.pi * frequency * time)
    energy = decompose(group, bands, wavelet) ** 2
    band_of_row = np.repeat(np.arange(len(bands)), bands)
    assert (
        np.bincount(band_of_row, energy.sum(1)).argmax() == band_of_row[int(frequency / 50 * 128)]
    )
    assert energy.sum(0) @ (np.arange(64) + 0.5) * 1.28 / energy.sum() == pytest.approx(40, abs=0.7)
