"""Running a WavefieldPipeline against held-out earthquakes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.picking import Picker, aic_picker
from gm_pipelines.physics.source import Source
from gm_pipelines.physics.traces import correlations
from gm_pipelines.wavefield.evaluation.comparison import Comparison, PickError, compare
from gm_pipelines.wavefield.evaluation.measures import CALIBRATED_REALISATIONS
from gm_pipelines.wavefield.evaluation.physics import (
    DenseLine,
    Physics,
    dense_line,
    measure_physics,
)
from gm_pipelines.wavefield.evaluation.scores import NEAREST, NETWORK, Scores, by_group
from gm_pipelines.wavefield.models import phase_retrieval as retrieval
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.pipeline import WavefieldPipeline

_RETRIEVED_TRACES = 40


@dataclass(frozen=True)
class Retrieved:
    """Medians over traces, of a retrieval from their own amplitudes."""

    spectral_convergence: float
    correlation: float


@dataclass(frozen=True)
class Figures:
    earthquakes: int
    max_distance_km: float
    band: tuple[float, float]
    scores: dict[str, Scores]
    physics: Physics
    realism: dict[str, float]
    paper_errors: dict[str, dict[str, dict[str, float]]]
    arrivals: dict[str, dict[str, PickError]]
    phase_retrieval: dict[str, Retrieved]


@dataclass(frozen=True, eq=False)
class WavefieldEvaluation:
    """The figures, and what the report draws."""

    figures: Figures
    comparison: Comparison
    line: DenseLine | None
    retrieved: dict[str, Array]  # one recording, and each method's retrieval of it


def compare_phase_retrieval(
    axis: Axis, gathers: Sequence[Gather], generator: torch.Generator
) -> tuple[dict[str, Retrieved], dict[str, Array]]:
    """Each method's figures, from the recordings' amplitudes and a random start, and an example."""
    traces = np.vstack([gather.waveforms for gather in gathers])
    traces = axis.padded(traces[:: len(traces) // _RETRIEVED_TRACES + 1], gathers[0].start)
    true = torch.from_numpy(traces / np.abs(traces).max(axis=1, keepdims=True)).float()[:, None]
    stft, domain = axis.stft, retrieval.Domain(axis.stft)
    amplitudes, starts = stft(true).abs(), stft(torch.randn(3, *true.shape, generator=generator))
    efforts = {"PRM with its warm-up": retrieval.THOROUGH, "The warm-up alone": retrieval.WARM_UP}
    efforts["Equation 5 alone"] = retrieval.DESCENT
    retrieved = {
        name: retrieval.retrieve_phase(amplitudes, starts, domain, e)[0]
        for name, e in efforts.items()
    }
    retrieved["Griffin-Lim"] = retrieval.griffin_lim(amplitudes, starts[0], domain)
    figures, example = {}, {"Recorded": true[0, 0].numpy()}
    for method, waveforms in retrieved.items():
        likeness = correlations(waveforms.numpy(), true.numpy()).ravel()
        convergence = retrieval.spectral_convergence(stft(waveforms), amplitudes)
        figures[method] = Retrieved(convergence.median().item(), float(np.median(np.abs(likeness))))
        example[method] = waveforms[0, 0].numpy() * np.sign(likeness[0])
    return figures, example


def evaluate_wavefields(
    pipe: WavefieldPipeline,
    train: Iterable[Gather],
    held_out: Iterable[Gather],
    *,
    realisations: int = CALIBRATED_REALISATIONS,
    picker: Picker = aic_picker,
    seed: int = 0,
    progress: bool = True,
) -> WavefieldEvaluation:
    """Score the pipeline in its own band, window and range of distances.

    A station counts as left out if the pipeline was not trained on it.
    """
    pipe = WavefieldPipeline(**pipe.components)
    pipe.set_progress_bar_config(disable=True)  # one bar for the whole evaluation
    comparison = compare(pipe, train, held_out, realisations, seed, progress)
    gathers, measures = comparison.gathers, comparison.measures
    generator = torch.Generator().manual_seed(seed)

    def generate(source: Source, receivers: Array) -> Gather:
        out: Any = pipe(source, receivers, extrapolate=True, generator=generator)
        return out.gather()

    retrievals, example = compare_phase_retrieval(measures.axis, gathers, generator)
    figures = Figures(
        earthquakes=len(gathers),
        max_distance_km=pipe.prior.covered.distance_km[1],
        band=measures.axis.inner_band,
        scores=by_group(comparison.table),
        physics=measure_physics(generate, measures, gathers, comparison.train),
        realism=comparison.realism(),
        paper_errors={method: comparison.paper_errors(method) for method in (NETWORK, NEAREST)},
        arrivals=comparison.arrivals(picker),
        phase_retrieval=retrievals,
    )
    line = dense_line(generate, measures, gathers[comparison.showcase])
    return WavefieldEvaluation(figures, comparison, line, example)
