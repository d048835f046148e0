"""From spectrograms and carriers to waveforms, in torch, on any device."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gm_pipelines.wavefield.models import phase_retrieval as retrieval
from gm_pipelines.wavefield.models.prior import log_cells
from gm_pipelines.wavefield.models.stft import BINS, OVERLAP, Stft

METHODS = ("prm", "prm-thorough", "griffin-lim")
_WHITE = (3 / 16 * OVERLAP**2 / (BINS - 1)) ** 0.5  # RMS amplitude of a unit carrier, per hop
_LARGEST_STEP = 1.0  # decades by which one round may change a cell


@dataclass(frozen=True)
class Target:
    """(..., traces, components, BINS, nodes) spectrograms, with the `weights` of their prior."""

    cells: Tensor
    averaging: Tensor
    spreading: Tensor

    def gains(self, cells: Tensor) -> Tensor:
        """10 to the power of cells, at every frame, in the memory order of `Stft`."""
        logs = self.spreading.mT @ cells.flatten(-3, -2).mT
        return (10**logs).unflatten(-1, (-1, BINS)).movedim(-3, -1)


def shape_carriers(
    carriers: Tensor, target: Target, gate: Tensor, stft: Stft, rounds: int
) -> tuple[Tensor, retrieval.Domain]:
    """Spectra with the target's cells and, within each cell, the carriers' texture and phase."""
    white = stft(carriers) / (_WHITE * stft.hop)
    domain = retrieval.Domain(stft, gate, stft.inverse(white * 10 ** target.cells[..., :1]))
    spectra = white * target.gains(target.cells)
    for _ in range(rounds):
        spectra = domain.consistent(spectra)
        misfit = target.cells - log_cells(spectra, target.averaging)
        spectra = spectra * target.gains(misfit.clamp(-_LARGEST_STEP, _LARGEST_STEP))
    return spectra, domain


def retrieve(
    amplitudes: Tensor,
    starts: Tensor,
    domain: retrieval.Domain,
    method: str,
    quick: retrieval.Effort,
) -> tuple[Tensor, Tensor]:
    """Waveforms, and the start that each gather took, as `retrieve_phase` has them."""
    if method == "griffin-lim":
        first = torch.zeros(len(amplitudes), dtype=torch.long)
        return retrieval.griffin_lim(amplitudes, starts[0], domain), first
    effort = quick if method == "prm" else retrieval.THOROUGH
    return retrieval.retrieve_phase(amplitudes, starts, domain, effort)
