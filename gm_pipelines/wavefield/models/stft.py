"""The short-time Fourier transform of wavefields, and its least-squares inverse."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

DT = 0.01
WINDOW = 80
HOP = 10
BINS = 16  # 0 to 18.75 Hz; traces hold nothing above


def samples_of(frames: int) -> int:
    return (frames - 1) * HOP + WINDOW


@lru_cache
def _kernels(device: torch.device) -> tuple[Tensor, Tensor]:
    """Analysis and synthesis matrices, (2 BINS, WINDOW): real and imaginary rows alternate."""
    angles = 2 * torch.pi * torch.arange(BINS)[:, None] * torch.arange(WINDOW) / WINDOW
    analysis = torch.stack([angles.cos(), -angles.sin()], dim=1) * torch.hann_window(WINDOW)
    synthesis = analysis * 2 / WINDOW
    synthesis[0] /= 2  # 0 Hz has no negative twin
    return analysis.flatten(0, 1).to(device), synthesis.flatten(0, 1).to(device)


def _analyse(waveforms: Tensor, kernel: Tensor) -> Tensor:
    parts = waveforms.unfold(-1, WINDOW, HOP) @ kernel.T
    return torch.view_as_complex(parts.unflatten(-1, (BINS, 2))).mT


def _synthesise(spectra: Tensor, kernel: Tensor) -> Tensor:
    """The transpose of `_analyse`, as one product that also does the overlap-add."""
    overlap = WINDOW // HOP
    parts = functional.pad(torch.view_as_real(spectra.mT), (0, 0, 0, 0, overlap - 1, overlap - 1))
    blocks = kernel.unflatten(1, (overlap, HOP)).flip(1).transpose(0, 1).flatten(0, 1)
    return (parts.flatten(-3).unfold(-1, overlap * 2 * BINS, 2 * BINS) @ blocks).flatten(-2)


@lru_cache
def _window_power(samples: int, device: torch.device) -> Tensor:
    """The squared windows summed over frames, kept from vanishing at the two ends."""
    power = torch.zeros(samples, device=device)
    for first in range(0, samples - WINDOW + 1, HOP):
        power[first : first + WINDOW] += torch.hann_window(WINDOW, device=device).square()
    return power.clamp(min=1e-2)


def stft(waveforms: Tensor) -> Tensor:
    """(..., samples) to complex (..., BINS, frames): Hann windows, no padding."""
    return _analyse(waveforms, _kernels(waveforms.device)[0])


def istft(spectra: Tensor) -> Tensor:
    waveforms = _synthesise(spectra, _kernels(spectra.device)[1])
    return waveforms / _window_power(waveforms.shape[-1], spectra.device)


def stft_adjoint(spectra: Tensor) -> Tensor:
    return _synthesise(spectra, _kernels(spectra.device)[0])


def istft_adjoint(waveforms: Tensor) -> Tensor:
    power = _window_power(waveforms.shape[-1], waveforms.device)
    return _analyse(waveforms / power, _kernels(waveforms.device)[1])
