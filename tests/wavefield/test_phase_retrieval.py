import numpy as np
import pytest
import torch

from gm_pipelines.physics.traces import causal_filter, zero_phase_lowpass
from gm_pipelines.wavefield.models import phase_retrieval as retrieval
from gm_pipelines.wavefield.models.stft import BINS, Stft

SAMPLES = 550
stft = Stft(hop=10)
ANY = retrieval.Domain(stft)


@pytest.fixture(scope="module")
def waveforms():
    white = np.random.default_rng(0).standard_normal((6, SAMPLES))
    decay = np.exp(-np.arange(SAMPLES) / 200)
    traces = zero_phase_lowpass(causal_filter(white, 0.01, 2, 8), 0.01, 12) * decay
    return torch.from_numpy(traces / np.abs(traces).max()).float()


def white(*shape):
    return torch.randn(*shape, SAMPLES, generator=torch.Generator().manual_seed(0))


def test_the_transform_is_torchs_and_inverts(waveforms):
    window = torch.hann_window(80)
    expected = torch.stft(waveforms, 80, 10, window=window, center=False, return_complex=True)
    assert torch.allclose(stft(waveforms), expected[:, :BINS], atol=1e-3)
    assert torch.allclose(stft.inverse(stft(waveforms))[:, 30:-30], waveforms[:, 30:-30], atol=3e-3)


def test_the_gradient_is_that_of_equation_5(waveforms):
    amplitudes, phase = stft(waveforms).abs(), stft(white(6)).angle().requires_grad_()
    onset = retrieval.Domain(stft, (torch.arange(SAMPLES) > 90).float(), 0.01 * white(6))
    signal = torch.lerp(onset.noise, stft.inverse(torch.polar(amplitudes, phase)), onset.gate)
    misfit = (stft(signal).abs() - amplitudes).square().sum()
    expected = misfit + 0.01 * signal.abs().sum() + 0.01 * signal.square().sum()
    loss, gradient = retrieval.loss_and_gradient(amplitudes, phase.detach(), onset)
    assert float(loss.sum()) == pytest.approx(float(expected.detach()), rel=1e-4)
    assert torch.allclose(gradient, torch.autograd.grad(expected, phase)[0], atol=1e-2)


def test_prm_converges_further_than_griffin_lim(waveforms):
    amplitudes = stft(waveforms).abs()
    ours = retrieval.retrieve_phase(amplitudes[:, None], stft(white(2, 6, 1)), ANY)[0][:, 0]
    plain = retrieval.griffin_lim(amplitudes, stft(white(6)), ANY)
    prm, baseline = (
        retrieval.spectral_convergence(stft(x), amplitudes).median() for x in (ours, plain)
    )
    assert prm < min(0.03, baseline)


def test_each_gather_goes_on_from_its_best_start(waveforms):
    gathers, starts = waveforms.reshape(2, 3, -1), white(3, 2, 3)
    starts[2, 0], starts[1, 1] = gathers
    result, chosen = retrieval.retrieve_phase(
        stft(gathers).abs(), stft(starts), ANY, retrieval.GENTLE
    )
    assert chosen.tolist() == [2, 1]
    assert torch.allclose(result[..., 30:-30], gathers[..., 30:-30], atol=0.02)
