"""The fine structure of a spectrogram, which belongs to one waveform's phase.

Amplitudes that share a start waveform's texture need little retrieval. Every round of that
fills in the nulls that recordings have, and takes neighbouring receivers further apart.
"""

import numpy as np
import torch
from scipy import ndimage

from gm_pipelines.physics.arrays import Array
from gm_pipelines.wavefield.models.stft import istft, stft

_REACH = (1.2, 4.0)  # bins and frames: anything finer is texture
_FLOOR = 0.1  # of amplitudes near 10
_EDGE = 20  # samples at each end where the inverse STFT is poorly conditioned


def whiten(waveforms: Array, reach: tuple[float, float], expected: Array | float = 0.0) -> Array:
    """Waveforms of unit variance, without their `expected` log10 spectrograms.

    Each STFT cell is also divided by the amplitude left within `reach` (bins, frames) of it.
    """
    spectra = stft(torch.from_numpy(waveforms / np.abs(waveforms).max(axis=1)[:, None]).float())
    spectra = spectra.numpy() / np.float32(10) ** expected
    around = ndimage.gaussian_filter(np.abs(spectra) ** 2, (0, *reach)) ** 0.5
    whitened = istft(torch.tensor(spectra / (around + 1e-4), dtype=torch.complex64)).numpy()
    whitened[:, :_EDGE] = whitened[:, -_EDGE:] = 0
    return whitened / whitened.std(axis=1, keepdims=True)


def log_texture(waveforms: Array, expected: Array | float = 0.0) -> Array:
    """What is left of log10 spectrograms without anything broad or `expected`."""
    amplitudes = stft(torch.from_numpy(whiten(waveforms, _REACH, expected))).abs().numpy()
    logs = np.log10(amplitudes + _FLOOR)
    return logs - logs[:, 1:].mean(axis=(1, 2), keepdims=True)
