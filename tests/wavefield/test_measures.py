from dataclasses import replace

import numpy as np
import pytest

from gm_pipelines.wavefield.evaluation import measures
from gm_pipelines.wavefield.evaluation.results import Estimate, NearestRecording

from ..networks import dataset, gathers


@pytest.fixture(scope="module")
def train():
    return gathers(dataset())


def test_measures_of_a_scaled_reversed_and_delayed_copy(train):
    observed = measures.comparable(train[0].waveforms, -2)
    scaled = measures.trace_errors(-10 * observed, observed)
    assert (scaled["peak"], scaled["onset"]) == (pytest.approx(1), pytest.approx(0))
    late = measures.trace_errors(measures.comparable(train[0].waveforms, -1.85), observed)
    assert late["onset"] == pytest.approx(0.15, abs=0.011)


def test_the_papers_errors_of_a_doubled_sine():
    sine = np.sin(2 * np.pi * np.arange(1000) / 20)
    errors = measures.paper_errors(2 * sine, sine)
    assert errors["MSE, time"] == pytest.approx(0.5)
    assert errors["MAE, time"] == pytest.approx(2 / np.pi, abs=0.01)
    assert errors["NCC, time"] == pytest.approx(errors["NCC, frequency"]) == 1


def test_a_calibrated_model_has_a_spread_of_80_percent():
    peaks = np.random.default_rng(0).lognormal(size=(20, 5000))
    inside = measures.within_spread(peaks[1:], peaks[0])
    low, high = Estimate.of(np.mean, inside, np.arange(5000) // 50).interval
    assert inside.mean() == pytest.approx(0.8, abs=0.02)
    assert high - low == pytest.approx(2 * 1.645 * np.sqrt(0.16 / 5000), rel=0.25)


def test_the_nearest_recording_is_replayed_and_rescaled(train):
    baseline, known = NearestRecording(train), train[3]
    assert baseline(known) == pytest.approx(known.waveforms, rel=1e-6)
    larger = replace(known, source=replace(known.source, magnitude=known.source.magnitude + 0.1))
    gain = np.ptp(baseline(larger), axis=1) / np.ptp(known.waveforms, axis=1)
    assert gain == pytest.approx(10**0.1, rel=0.02)


def test_the_shape_score_is_least_for_realisations_that_vary_as_the_truth_does():
    rng, times = np.random.default_rng(0), np.linspace(0, 1, 1270)

    def traces(count, variety):
        decay = 3 + variety * rng.standard_normal((count, 150, 1))
        return rng.standard_normal((count, 150, len(times))) * np.exp(-decay * times)

    observed = traces(1, 1.0)[0]
    still, right, wild = (measures.shape_scores(traces(5, v), observed).mean() for v in (0, 1, 3))
    assert right < 0.95 * min(still, wild)
    assert measures.shape_scores(-10 * observed[None], observed) == pytest.approx(0, abs=1e-9)
