"""The short-time Fourier transform of wavefields, and its least-squares inverse."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

OVERLAP = 8  # hops in a window
BINS = 16  # from 0 Hz up; a hop is chosen so that traces hold nothing above


@lru_cache
def _kernels(window: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Analysis and synthesis matrices, (2 BINS, window): real and imaginary rows alternate."""
    angles = 2 * torch.pi * torch.arange(BINS)[:, None] * torch.arange(window) / window
    analysis = torch.stack([angles.cos(), -angles.sin()], dim=1) * torch.hann_window(window)
    synthesis = analysis * 2 / window
    synthesis[0] /= 2  # 0 Hz has no negative twin
    return analysis.flatten(0, 1).to(device), synthesis.flatten(0, 1).to(device)


@lru_cache
def _window_power(samples: int, hop: int, device: torch.device) -> Tensor:
    """The squared windows summed over frames, kept from vanishing at the two ends."""
    power, window = torch.zeros(samples), OVERLAP * hop
    for first in range(0, samples - window + 1, hop):
        power[first : first + window] += torch.hann_window(window).square()
    return power.clamp(min=1e-2).to(device)


def power(spectra: Tensor) -> Tensor:
    # Several times faster than abs(), whose guard against overflow is not needed here.
    return spectra.real.square() + spectra.imag.square()


@dataclass(frozen=True)
class Stft:
    """Hann windows every `hop` samples, with no padding."""

    hop: int

    def __call__(self, waveforms: Tensor) -> Tensor:
        """(..., samples) to complex (..., BINS, frames)."""
        return self._analyse(waveforms, 0)

    def inverse(self, spectra: Tensor) -> Tensor:
        waveforms = self._synthesise(spectra, 1)
        return waveforms / _window_power(waveforms.shape[-1], self.hop, spectra.device)

    def adjoint(self, spectra: Tensor) -> Tensor:
        return self._synthesise(spectra, 0)

    def inverse_adjoint(self, waveforms: Tensor) -> Tensor:
        weights = _window_power(waveforms.shape[-1], self.hop, waveforms.device)
        return self._analyse(waveforms / weights, 1)

    def _analyse(self, waveforms: Tensor, which: int) -> Tensor:
        kernel = _kernels(OVERLAP * self.hop, waveforms.device)[which]
        parts = waveforms.unfold(-1, OVERLAP * self.hop, self.hop).contiguous() @ kernel.T
        return torch.view_as_complex(parts.unflatten(-1, (BINS, 2))).mT

    def _synthesise(self, spectra: Tensor, which: int) -> Tensor:
        """The transpose of `_analyse`: each frame's samples, overlapped and added."""
        kernel = _kernels(OVERLAP * self.hop, spectra.device)[which]
        parts, frames = torch.view_as_real(spectra.mT).flatten(-2), spectra.shape[-1]
        # With the frames last, each shift adds long runs of memory.
        pieces = (kernel.T @ parts.mT).unflatten(-2, (OVERLAP, self.hop))
        total = pieces.new_zeros(*spectra.shape[:-2], self.hop, frames + OVERLAP - 1)
        for shift in range(OVERLAP):
            total[..., shift : shift + frames] += pieces[..., shift, :, :]
        return total.mT.flatten(-2)
