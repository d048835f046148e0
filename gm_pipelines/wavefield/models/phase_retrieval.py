"""Waveforms from STFT amplitudes: Griffin-Lim, and the PRM of CGM-Wave (equation 5)."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from gm_pipelines.wavefield.models.stft import Stft, power

PENALTY = 0.01  # λ and β of equation 5, for waveforms that peak near 1
_LEARNING_RATE = 0.05
_MOMENTUM = 0.9
_RELAXATION = 0.99


@dataclass(frozen=True)
class Effort:
    """Rounds of the warm-up, in their order, then steps of AdamW."""

    trial_rounds: int
    reflections: int
    projections: int
    steps: int


THOROUGH = Effort(trial_rounds=20, reflections=400, projections=20, steps=60)
WARM_UP = replace(THOROUGH, steps=0)
DESCENT = Effort(trial_rounds=0, reflections=0, projections=0, steps=500)  # the paper's own
# The longer retrieval runs, the further it strays from the stacks, and neighbours from each other.
GENTLE = Effort(trial_rounds=2, reflections=0, projections=0, steps=10)
POLISH = Effort(trial_rounds=0, reflections=0, projections=0, steps=4)  # for a start that fits


@dataclass(frozen=True)
class Domain:
    """The waveforms that may be retrieved: `noise` before P, where `gate` rises from 0 to 1."""

    stft: Stft
    gate: Tensor | float = 1.0
    noise: Tensor | float = 0.0

    def waveforms(self, spectra: Tensor) -> Tensor:
        return self.noise + self.gate * (self.stft.inverse(spectra) - self.noise)

    def consistent(self, spectra: Tensor) -> Tensor:
        return self.stft(self.waveforms(spectra))


def size(spectra: Tensor) -> Tensor:
    return (power(spectra) + 1e-30).sqrt()


def _frame_major(spectra: Tensor) -> Tensor:
    """The memory order of `stft`, which keeps every product in the loops contiguous."""
    return spectra.mT.contiguous().mT


def spectral_convergence(spectra: Tensor, amplitudes: Tensor) -> Tensor:
    misfit = size(spectra) - amplitudes
    return torch.linalg.matrix_norm(misfit) / torch.linalg.matrix_norm(amplitudes)


def _with_amplitudes(spectra: Tensor, amplitudes: Tensor) -> Tensor:
    return spectra * (amplitudes / size(spectra))


def _project(
    amplitudes: Tensor, spectra: Tensor, rounds: int, momentum: float, domain: Domain
) -> Tensor:
    """Griffin-Lim's rounds, with the momentum of Perraudin et al. (2013)."""
    spectra = previous = _with_amplitudes(spectra, amplitudes)
    for _ in range(rounds):
        consistent = domain.consistent(spectra)
        spectra = torch.add(consistent, previous, alpha=-momentum / (1 + momentum))
        spectra, previous = _with_amplitudes(spectra, amplitudes), consistent
    return spectra


def _reflect(amplitudes: Tensor, spectra: Tensor, rounds: int, domain: Domain) -> Tensor:
    """Relaxed averaged alternating reflections (Luke 2005), which climb out of local minima."""
    for _ in range(rounds):
        fitted = _with_amplitudes(spectra, amplitudes)
        outward = spectra - fitted
        spectra = fitted.lerp(outward + domain.consistent(fitted - outward), _RELAXATION)
    return spectra


def griffin_lim(amplitudes: Tensor, start: Tensor, domain: Domain, rounds: int = 128) -> Tensor:
    """Waveforms with these (..., bins, frames) amplitudes, from the phase of `start` spectra."""
    return domain.waveforms(_project(_frame_major(amplitudes), start, rounds, 0.0, domain))


def loss_and_gradient(amplitudes: Tensor, phase: Tensor, domain: Domain) -> tuple[Tensor, Tensor]:
    """Equation 5 for each trace, and its gradient in the phase; autograd takes twice as long."""
    spectra = torch.complex(amplitudes * phase.cos(), amplitudes * phase.sin())
    waveforms = domain.waveforms(spectra)
    rebuilt = domain.stft(waveforms)
    sizes = size(rebuilt)
    misfit = sizes - amplitudes
    loss = misfit.square().sum((-2, -1)) + PENALTY * (waveforms.abs() + waveforms.square()).sum(-1)
    slope = domain.stft.adjoint(rebuilt * (2 * misfit / sizes)) + PENALTY * (
        waveforms.sign() + 2 * waveforms
    )
    back = domain.stft.inverse_adjoint(slope * domain.gate)
    return loss, spectra.real * back.imag - spectra.imag * back.real


def _descend(amplitudes: Tensor, phase: Tensor, steps: int, domain: Domain) -> Tensor:
    """AdamW on the phase. Returns each gather's iterate of least loss."""
    # A phase has no reason to shrink towards zero, so there is no weight decay.
    optimizer = torch.optim.AdamW([phase], _LEARNING_RATE, (0.9, 0.99), 1e-12, weight_decay=0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    best, least = phase.clone(), torch.full_like(phase.flatten(1)[:, 0], torch.inf)
    for _ in range(steps):
        loss, phase.grad = loss_and_gradient(amplitudes, phase, domain)
        better = (total := loss.flatten(1).sum(dim=1)) < least
        best[better], least[better] = phase[better], total[better]
        optimizer.step()
        schedule.step()
    return best


def retrieve_phase(
    amplitudes: Tensor, starts: Tensor, domain: Domain, effort: Effort = THOROUGH
) -> tuple[Tensor, Tensor]:
    """PRM on (gathers, ..., bins, frames) amplitudes, from spectra with starts before that.

    All starts run the trial rounds, and each gather goes on from the one with the least loss:
    a choice for each trace would tear neighbours apart. Returns waveforms and those choices.
    """
    amplitudes = _frame_major(amplitudes)
    spectra = _project(amplitudes, starts, effort.trial_rounds, _MOMENTUM, domain)
    chosen = torch.zeros(len(amplitudes), dtype=torch.long)
    if len(starts) > 1:
        losses = loss_and_gradient(amplitudes, spectra.angle(), domain)[0]
        chosen = losses.flatten(2).sum(dim=-1).argmin(dim=0).cpu()
    spectra = _frame_major(spectra[chosen, torch.arange(len(chosen))])
    spectra = _reflect(amplitudes, spectra, effort.reflections, domain)
    spectra = _project(amplitudes, spectra, effort.projections, _MOMENTUM, domain)
    phase = _descend(amplitudes, spectra.angle(), effort.steps, domain)
    return domain.waveforms(torch.polar(amplitudes, phase)), chosen
