import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines import Record
from gm_pipelines.models.band_patches import BandPatches
from gm_pipelines.models.conditions import DT, Conditions
from gm_pipelines.models.representations import StandardizedPacket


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


def test_the_papers_representation_inverts():
    packet, record = StandardizedPacket(32), recording(0)
    packet.fit(np.array([packet.row_moments(recording(seed).acceleration) for seed in (1, 2)]))
    frame = packet.frame(Conditions.of_record(record))
    sample = packet.encode(record.acceleration, frame, NoDither())
    assert packet.decode(sample, frame) == pytest.approx(record.acceleration, abs=1e-10)


def test_the_prior_filter_is_causal(ground_motion_pipe):
    colour = ground_motion_pipe.representation.causal_filter(
        Conditions.of_record(recording(0)), 8192
    )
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
