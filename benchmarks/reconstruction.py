"""The paper's figure 2: a record rebuilt from its wavelet packet and from its STFT amplitudes.

python -m benchmarks.reconstruction RECORD FIGURE.png
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy import signal

from gm_pipelines import read_records
from gm_pipelines.physics import wavelet_packet
from gm_pipelines.physics.arrays import Array

GRIFFIN_LIM_ROUNDS = 128
STFT_WINDOW, STFT_HOP = 256, 64
_STFT = {"nperseg": STFT_WINDOW, "noverlap": STFT_WINDOW - STFT_HOP}


@dataclass(frozen=True, eq=False)
class Reconstruction:
    representation: Array  # (frequency, time)
    samples: Array
    largest_error: float  # over the record's peak
    cpu_seconds: float


def reconstructions(acceleration: Array) -> dict[str, Reconstruction]:
    """The record after a round trip through each representation."""
    padding = max(-len(acceleration) % wavelet_packet.ROWS, STFT_WINDOW - len(acceleration))
    padded = np.pad(acceleration, (0, padding))
    round_trips: dict[str, tuple[Array, Callable[[Array], Array]]] = {
        "STFT and Griffin-Lim": (np.abs(signal.stft(padded, **_STFT)[2]), _griffin_lim),
        "wavelet packet": (wavelet_packet.decompose(padded), wavelet_packet.reconstruct),
    }
    results = {}
    for name, (representation, invert) in round_trips.items():
        start = time.process_time()
        samples = invert(representation)[: len(acceleration)]
        seconds = time.process_time() - start
        error = np.abs(samples - acceleration).max() / np.abs(acceleration).max()
        results[name] = Reconstruction(representation, samples, float(error), seconds)
    return results


def _griffin_lim(amplitudes: Array) -> Array:
    phase = np.random.default_rng(0).uniform(0, 2 * np.pi, amplitudes.shape)
    for _ in range(GRIFFIN_LIM_ROUNDS):
        samples = signal.istft(amplitudes * np.exp(1j * phase), **_STFT)[1]
        phase = np.angle(signal.stft(samples, **_STFT)[2])
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record")
    parser.add_argument("figure")
    options = parser.parse_args()
    record = read_records(options.record)[0]
    figure = Figure((10, 6), layout="constrained")
    columns = figure.subplots(3, 2, sharex=True).T
    for column, (name, rebuilt) in zip(
        columns, reconstructions(record.acceleration).items(), strict=True
    ):
        print(f"{name}: error {rebuilt.largest_error:.2g} of the peak, {rebuilt.cpu_seconds:.2g} s")
        level = np.abs(rebuilt.representation)
        extent = (0, record.times[-1], 0, 0.5 / record.dt)
        column[0].imshow(
            np.log10(level / level.max() + 1e-4), origin="lower", aspect="auto", extent=extent
        )
        column[0].set(title=name, ylabel="Frequency (Hz)")
        column[1].plot(record.times, record.acceleration, "k", lw=0.6)
        column[1].plot(record.times, rebuilt.samples, "C3--", lw=0.5)
        column[1].set(ylabel="Recorded (black), rebuilt (m/s²)")
        column[2].plot(record.times, rebuilt.samples - record.acceleration, "C3", lw=0.5)
        column[2].set(xlabel="Time (s)", ylabel="Error (m/s²)")
    figure.savefig(options.figure)


if __name__ == "__main__":
    main()
