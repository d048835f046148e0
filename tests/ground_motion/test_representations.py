import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfiltfilt

from gm_pipelines import Record
from gm_pipelines.ground_motion.models.band_patches import BandPatches
from gm_pipelines.ground_motion.models.conditions import Conditions
from gm_pipelines.ground_motion.models.representations import WhitenedPacket
from gm_pipelines.ground_motion.models.standardized import PredictedPacket, StandardizedPacket
from gm_pipelines.physics.units import DT


def recording(seed, samples=2500):
    rng, time = np.random.default_rng(seed), np.linspace(0, 9, samples)
    return Record(
        np.convolve(rng.normal(size=samples), np.hanning(6), "same") * time**2 * np.exp(-time), DT
    )


class NoDither:
    def normal(self, size):
        return np.zeros(size)


@given(st.integers(0, 999), st.integers(500, 6000))
def test_the_shipped_representation_inverts(ground_motion_pipe, seed, samples):
    packet, record = ground_motion_pipe.representation, recording(seed, samples)
    frame = packet.frame(Conditions.of_record(record))
    sample = packet.encode(record.acceleration, frame, NoDither())
    assert sample.shape == frame.shape
    assert packet.decode(sample, frame) == pytest.approx(record.acceleration, abs=1e-10)


def test_the_prior_keeps_the_timing_of_a_short_ringing_record(ground_motion_pipe):
    """The filter of a narrow spectrum delays its input by a good part of a second."""
    time, rng = np.arange(2000) * DT, np.random.default_rng(0)
    record = Record(np.exp(-(((time - 6) / 1.5) ** 2)) * np.sin(2 * np.pi * 1.2 * time), DT)
    packet = ground_motion_pipe.representation
    frame = packet.frame(Conditions.of_record(record))
    power = sum(packet.decode_prior(rng.normal(size=frame.shape), frame) ** 2 for _ in range(200))
    assert np.average(time[: len(power)], weights=power) == pytest.approx(6, abs=0.15)


def test_contrast_delays_a_late_band_further_and_leaves_a_common_envelope(ground_motion_pipe):
    shipped = ground_motion_pipe.representation
    packet = WhitenedPacket(shipped.bands, levels=True, wavelet="sym12", contrast=0.25)
    packet.load_state_dict(shipped.state_dict())
    frame = packet.frame(Conditions.of_record(recording(0)))
    sample = np.random.default_rng(0).normal(size=frame.shape)
    sample[0, 128:] = 0
    assert packet.decode_sample(sample, frame) == pytest.approx(packet.decode(sample, frame))

    def low_band_centroid(acceleration):
        power = sosfiltfilt(butter(4, 1.0, fs=1 / DT, output="sos"), acceleration) ** 2
        return np.average(np.arange(len(power)) * DT, weights=power)

    sample[0, 128:132] = np.linspace(-2, 2, frame.shape[-1])
    plain, guided = packet.decode(sample, frame), packet.decode_sample(sample, frame)
    assert low_band_centroid(guided) > low_band_centroid(plain) + 0.1


def test_the_papers_representation_inverts():
    packet, record = StandardizedPacket(32), recording(0)
    packet.fit(np.array([packet.row_moments(recording(seed).acceleration) for seed in (1, 2)]))
    frame = packet.frame(Conditions.of_record(record))
    sample = packet.encode(record.acceleration, frame, NoDither())
    assert packet.decode(sample, frame) == pytest.approx(record.acceleration, abs=1e-10)


def test_predicted_deviations_give_noise_the_spectrum_of_its_conditions():
    time, rng = np.linspace(0, 9, 2000), np.random.default_rng(0)

    def coloured(width):
        noise = np.convolve(rng.normal(size=len(time)), np.hanning(width), "same")
        return Record(noise * time**2 * np.exp(-time), DT)

    records = [coloured(width) for width in rng.integers(4, 40, 60)]
    packet = PredictedPacket(16, hidden=0)
    amplitudes = np.array([packet.measured_amplitude(record.acceleration) for record in records])
    packet.fit([Conditions.of_record(record) for record in records], amplitudes, steps=0)
    for record in coloured(6), coloured(30):
        frame = packet.frame(Conditions.of_record(record))
        sample = packet.encode(record.acceleration, frame, rng)
        assert sample[0, :16].std(axis=1) == pytest.approx(1, abs=0.3)
        assert np.corrcoef(packet.decode(sample, frame), record.acceleration)[0, 1] > 0.85


def test_the_prior_filter_is_causal(ground_motion_pipe):
    packet = ground_motion_pipe.representation
    colour = packet.causal_filter(packet.log_amplitude(Conditions.of_record(recording(0))), 8192)
    energy = np.fft.irfft(colour) ** 2
    assert energy[4096:].sum() < 1e-4 * energy.sum()


@pytest.mark.parametrize("levels", [False, True])
def test_each_element_comes_from_its_own_patch(levels):
    patches = BandPatches((1, 1, 2, 4), columns=2, width=3, levels=levels)
    for weights in patches.outward:
        torch.nn.init.normal_(weights)
    sample = torch.randn(1, 1, 8 + 4 * levels, 6, requires_grad=True)
    gain, _ = patches.unembed(patches.embed(sample).repeat(1, 1, 1, 2))
    gain[0, 0, 3, 4].backward()
    rows, columns = np.nonzero(sample.grad[0, 0].numpy())
    assert (set(rows), set(columns)) == ({2, 3, 10} if levels else {2, 3}, {4, 5})
