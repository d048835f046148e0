"""Running a WavefieldPipeline against held-out earthquakes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from gm_pipelines import limits
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import receiver_line, to_kilometres
from gm_pipelines.physics.picking import Picker, aic_picker
from gm_pipelines.physics.traces import causal_filter
from gm_pipelines.wavefield.evaluation import measures, results
from gm_pipelines.wavefield.evaluation.results import NearestRecording
from gm_pipelines.wavefield.interpolation import InterpolatedGather
from gm_pipelines.wavefield.models import phase_retrieval
from gm_pipelines.wavefield.models.prior import windows
from gm_pipelines.wavefield.models.stft import stft
from gm_pipelines.wavefield.pipeline import WavefieldPipeline

_RETRIEVED_TRACES = 100
_DENSER = 5
_CORRIDOR = 0.06  # of a line's length: stations this close to it count as on it


def _in_model_band(pipe: WavefieldPipeline, gather: Gather) -> Gather:
    if corner := pipe.prior.config.low_corner:
        return replace(gather, waveforms=causal_filter(gather.waveforms, gather.dt, corner))
    return gather


def compare_phase_retrieval(
    pipe: WavefieldPipeline, gathers: Sequence[Gather], generator: torch.Generator
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Each method's medians from the recordings' true amplitudes, and one trace as an example."""
    prior, cuts, stacked = pipe.prior, [], []
    for gather in gathers:
        paths = gather.source.paths(gather.receivers, prior.covered.centre)
        traces, anchors = _in_model_band(pipe, gather).waveforms, prior.expect(paths).anchors
        cuts.append(windows(traces, gather.start, anchors, prior.config.frames))
        stacked.append(pipe.stacks(paths))
    count = sum(map(len, cuts))
    some = np.linspace(0, count - 1, min(count, _RETRIEVED_TRACES)).astype(int)
    true, stacks = (torch.from_numpy(np.vstack(x)[some]).float() for x in (cuts, stacked))
    true /= true.abs().amax(dim=1, keepdim=True)
    amplitudes, noise = stft(true).abs(), torch.randn(3, *true.shape, generator=generator)
    starts = phase_retrieval.starts_from(stacks, noise)[:, :, None]

    def prm(effort: phase_retrieval.Effort) -> torch.Tensor:
        return phase_retrieval.retrieve_phase(amplitudes[:, None], starts, effort)[0][:, 0]

    retrieved = {
        "Griffin-Lim": phase_retrieval.griffin_lim(amplitudes, noise[0]),
        "PRM": prm(phase_retrieval.THOROUGH),
        "PRM, stopped early": prm(phase_retrieval.GENTLE),
    }
    figures, example = {}, {"Recorded": true[0].numpy()}
    for method, waveforms in retrieved.items():
        likeness = measures.correlations(waveforms.numpy(), true.numpy())[:, 0]
        convergence = phase_retrieval.spectral_convergence(waveforms, amplitudes).numpy()
        figures[method] = {
            "spectral convergence": float(np.median(convergence)),
            "correlation": float(np.median(np.abs(likeness))),
        }
        example[method] = waveforms[0].numpy() * np.sign(likeness[0])
    return figures, example


def _dense_line(generate: Callable, gather: Gather) -> results.DenseLine | None:
    """Between the two stations with most others along the way, five receivers to each gap."""
    sites = to_kilometres(gather.receivers, gather.source.epicentre) @ [1, 1j]
    candidates = []
    for i, j in combinations(range(len(gather)), 2):
        if length := abs(sites[j] - sites[i]):
            place = (sites - sites[i]) / (sites[j] - sites[i])
            on = (np.abs(place.imag) < _CORRIDOR) & (np.abs(place.real - 0.5) < 0.5001)
            candidates.append((int(on.sum()), -length, i, j, on, place.real * length))
    if not candidates:
        return None
    count, minus_length, i, j, on, along = max(candidates, key=lambda each: each[:2])
    line = receiver_line(gather.receivers[i], gather.receivers[j], _DENSER * (count - 1) + 1)
    onsets = measures.onsets(measures.comparable(gather.waveforms, gather.start))
    picked = replace(gather, p_times=np.where(np.isfinite(gather.p_times), gather.p_times, onsets))
    try:
        augmented = InterpolatedGather(picked).at(line)
    except ValueError:  # the stations form no triangle
        augmented = None
    generated = generate(gather.source, line).gather()
    line_km = np.linspace(0, -minus_length, len(line))
    return results.DenseLine(generated, augmented, gather.select(on), along[on], line_km)


def evaluate_wavefields(
    pipe: WavefieldPipeline,
    train: Iterable[Gather],
    held_out: Iterable[Gather],
    *,
    realisations: int = results.SPREAD_REALISATIONS,
    max_distance_km: float = 16.0,
    picker: Picker = aic_picker,
    seed: int = 0,
    progress: bool = True,
) -> results.WavefieldEvaluation:
    """Score the pipeline, its parts without the network, and the nearest of the `train` traces.

    A station counts as left out if the pipeline was not trained on it.
    """
    limits.count("`samples`", realisations, 100)
    known = list(pipe.prior.covered.stations)
    near = (gather.within(max_distance_km) for gather in held_out)
    gathers = [replace(g, left_out=~np.isin(g.stations, known)) for g in near if len(g)]
    if not gathers:
        raise ValueError(f"No held-out trace is within {max_distance_km:g} km of its earthquake.")
    pipe.prior.covered.check(gathers[0].source, gathers[0].receivers, extrapolate=True)
    if (units := pipe.prior.config.units) != gathers[0].units:
        raise ValueError(f"The pipeline generates {units}, but the data are in {gathers[0].units}.")
    usable = (g.select(np.isin(g.stations, known)).within(max_distance_km) for g in train)
    if not (library := list(filter(len, usable))):
        raise ValueError("The train split has none of the stations that the pipeline knows.")
    nearest, generator = NearestRecording(library), torch.Generator().manual_seed(seed)

    def generate(*request: Any, **options: Any) -> Any:
        return pipe(*request, extrapolate=True, generator=generator, **options)

    few = min(realisations, results.SEEDS)
    calls = {results.NETWORK: ("network", realisations), results.MEAN: ("mean", few)}
    if pipe.prior.follows_p:
        calls[results.PATH] = "path", few
    traces: dict[str, list[Array]] = {
        m: [] for m in results.METHODS if m in (*calls, results.NEAREST)
    }
    for gather in tqdm(gathers, "Evaluating", delay=2, leave=False, disable=not progress):
        state = generator.get_state()
        for method, (kind, count) in calls.items():
            generator.set_state(state)  # the same draws, so that the methods differ by no luck
            out = generate(
                gather.source, gather.receivers, spectrogram=kind, num_realisations=count
            )
            traces[method].append(measures.comparable(out.waveforms, out.start).astype(np.float32))
        traces[results.NEAREST].append(measures.comparable(nearest(gather), nearest.start)[None])
    comparison = results.Comparison(
        gathers, {m: np.concatenate(x, axis=1) for m, x in traces.items()}
    )

    left_out = comparison.column("left_out")
    groups = {"trained stations": ~left_out, "left-out stations": left_out}
    retrieval, retrieved = compare_phase_retrieval(pipe, gathers, generator)
    figures = results.Figures(
        len(gathers),
        max_distance_km,
        {group: comparison.scores(rows) for group, rows in groups.items() if rows.any()},
        comparison.realism(),
        {method: comparison.paper_errors(method) for method in (results.NETWORK, results.NEAREST)},
        comparison.arrivals(picker),
        retrieval,
    )
    line = _dense_line(generate, _in_model_band(pipe, gathers[comparison.showcase]))
    return results.WavefieldEvaluation(figures, comparison, line, retrieved)
