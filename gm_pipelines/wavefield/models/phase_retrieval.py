"""Waveforms from STFT amplitudes: Griffin-Lim, and the PRM of CGM-Wave (equation 5)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gm_pipelines.wavefield.models.stft import istft, istft_adjoint, stft, stft_adjoint

PENALTY = 0.01  # λ and β of equation 5, for waveforms that peak near 1
_LEARNING_RATE = 0.05
_MOMENTUM = 0.9
_RELAXATION = 0.99
START_NOISE = 0.1  # beside stacks of up to unit variance


@dataclass(frozen=True)
class Effort:
    """Rounds of the warm-up, in their order, then steps of AdamW."""

    trial_rounds: int
    reflections: int
    projections: int
    steps: int


THOROUGH = Effort(trial_rounds=20, reflections=400, projections=20, steps=60)
# The longer retrieval runs, the further it strays from the stacks, and neighbours from each other.
GENTLE = Effort(trial_rounds=2, reflections=0, projections=0, steps=10)
POLISH = Effort(trial_rounds=0, reflections=0, projections=0, steps=4)  # for a start that fits


@dataclass(frozen=True)
class Onset:
    """Holds a waveform to `noise` before P; `gate` rises from 0 to 1 at the onset."""

    gate: Tensor
    noise: Tensor

    def __call__(self, waveforms: Tensor) -> Tensor:
        return torch.lerp(self.noise, waveforms, self.gate)


_NO_ONSET = Onset(torch.tensor(1.0), torch.tensor(0.0))


def _size(spectra: Tensor) -> Tensor:
    # Several times faster than abs(), whose guard against overflow is not needed here.
    return (spectra.real.square() + spectra.imag.square() + 1e-30).sqrt()


def _frame_major(spectra: Tensor) -> Tensor:
    """The memory order of `stft`, which keeps every product in the loops contiguous."""
    return spectra.mT.contiguous().mT


def starts_from(stacks: Tensor, noise: Tensor, loudness: float = START_NOISE) -> Tensor:
    """Start waveforms: stacks of training phases, and white noise to lead where they are weak."""
    return stacks + loudness * noise


def spectral_convergence(waveforms: Tensor, amplitudes: Tensor) -> Tensor:
    misfit = _size(stft(waveforms)) - amplitudes
    return torch.linalg.matrix_norm(misfit) / torch.linalg.matrix_norm(amplitudes)


def _with_amplitudes(spectra: Tensor, amplitudes: Tensor) -> Tensor:
    return spectra * (amplitudes / _size(spectra))


def _project(
    amplitudes: Tensor, spectra: Tensor, rounds: int, momentum: float, onset: Onset
) -> Tensor:
    """Griffin-Lim's rounds, with the momentum of Perraudin et al. (2013)."""
    spectra = previous = _with_amplitudes(spectra, amplitudes)
    for _ in range(rounds):
        consistent = stft(onset(istft(spectra)))
        spectra = torch.add(consistent, previous, alpha=-momentum / (1 + momentum))
        spectra, previous = _with_amplitudes(spectra, amplitudes), consistent
    return spectra


def _reflect(amplitudes: Tensor, spectra: Tensor, rounds: int, onset: Onset) -> Tensor:
    """Relaxed averaged alternating reflections (Luke 2005), which climb out of local minima."""
    for _ in range(rounds):
        fitted = _with_amplitudes(spectra, amplitudes)
        outward = spectra - fitted
        spectra = fitted.lerp(outward + stft(onset(istft(fitted - outward))), _RELAXATION)
    return spectra


def griffin_lim(
    amplitudes: Tensor, start: Tensor, rounds: int = 128, onset: Onset = _NO_ONSET
) -> Tensor:
    """Waveforms with these (..., bins, frames) amplitudes, from the phase of `start` waveforms."""
    return onset(istft(_project(_frame_major(amplitudes), stft(start), rounds, 0.0, onset)))


def loss_and_gradient(
    amplitudes: Tensor, phase: Tensor, onset: Onset = _NO_ONSET
) -> tuple[Tensor, Tensor]:
    """Equation 5 for each trace, and its gradient in the phase; autograd takes twice as long."""
    spectra = torch.complex(amplitudes * phase.cos(), amplitudes * phase.sin())
    waveforms = onset(istft(spectra))
    rebuilt = stft(waveforms)
    size = _size(rebuilt)
    misfit = size - amplitudes
    loss = misfit.square().sum((-2, -1)) + PENALTY * (waveforms.abs() + waveforms.square()).sum(-1)
    slope = stft_adjoint(rebuilt * (2 * misfit / size)) + PENALTY * (
        waveforms.sign() + 2 * waveforms
    )
    back = istft_adjoint(slope * onset.gate)
    return loss, spectra.real * back.imag - spectra.imag * back.real


def _descend(amplitudes: Tensor, phase: Tensor, steps: int, onset: Onset) -> Tensor:
    """AdamW on the phase. Returns each gather's iterate of least loss."""
    # A phase has no reason to shrink towards zero, so there is no weight decay.
    optimizer = torch.optim.AdamW([phase], _LEARNING_RATE, (0.9, 0.99), 1e-12, weight_decay=0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    best, least = phase.clone(), torch.full_like(phase[:, 0, 0, 0], torch.inf)
    for _ in range(steps):
        loss, phase.grad = loss_and_gradient(amplitudes, phase, onset)
        better = (total := loss.sum(dim=1)) < least
        best[better], least[better] = phase[better], total[better]
        optimizer.step()
        schedule.step()
    return best


def retrieve_phase(
    amplitudes: Tensor, starts: Tensor, effort: Effort = THOROUGH, onset: Onset = _NO_ONSET
) -> tuple[Tensor, Tensor]:
    """PRM on (gathers, traces, bins, frames) amplitudes, from (starts, gathers, traces, samples).

    All starts run the trial rounds, and each gather goes on from the one with the least loss:
    a choice for each trace would tear neighbours apart. Returns waveforms and those choices.
    """
    amplitudes = _frame_major(amplitudes)
    spectra = _project(amplitudes, stft(starts), effort.trial_rounds, _MOMENTUM, onset)
    chosen = loss_and_gradient(amplitudes, spectra.angle(), onset)[0].sum(dim=-1).argmin(dim=0)
    spectra = _frame_major(spectra[chosen, torch.arange(len(chosen))])
    spectra = _reflect(amplitudes, spectra, effort.reflections, onset)
    spectra = _project(amplitudes, spectra, effort.projections, _MOMENTUM, onset)
    phase = _descend(amplitudes, spectra.angle(), effort.steps, onset)
    return onset(istft(torch.polar(amplitudes, phase))), chosen
