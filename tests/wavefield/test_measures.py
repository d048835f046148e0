from dataclasses import replace

import numpy as np
import pytest

from gm_pipelines.wavefield.evaluation import measures
from gm_pipelines.wavefield.evaluation.baseline import NearestRecordings
from gm_pipelines.wavefield.evaluation.physics import slownesses
from gm_pipelines.wavefield.models.axis import Axis

from ..networks import dataset, gathers

MEASURES = measures.Measures(Axis(-1.5, 1350, 0.01, (0.5, 15)))


@pytest.fixture(scope="module")
def train():
    return gathers(dataset())


def test_the_quantities_of_a_steady_sine():
    assert (MEASURES.axis.inner_band, MEASURES.start, len(MEASURES.times)) == ((1, 12), -1, 1270)
    sine = 3 * np.cos(2 * np.pi * 5 * MEASURES.times)
    assert 10 ** MEASURES.quantities(sine) == pytest.approx([3, 5, 0.7 * 12.7], rel=0.02)


def test_the_crps_and_the_coverage_of_a_calibrated_model():
    truth, *ensemble = np.random.default_rng(0).standard_normal((20, 20_000))
    for members in (np.array(ensemble), np.array(ensemble[:3])):
        assert measures.crps(members, truth).mean() == pytest.approx(np.pi**-0.5, abs=0.01)
    assert measures.covered(np.array(ensemble), truth).mean() == pytest.approx(0.8, abs=0.01)


def test_the_papers_errors_of_a_doubled_sine():
    sine = np.sin(2 * np.pi * np.arange(1000) / 20)
    errors = measures.paper_errors(2 * sine, sine)
    assert errors["MSE, time"] == pytest.approx(0.5)
    assert errors["MAE, time"] == pytest.approx(2 / np.pi, abs=0.01)
    assert errors["NCC, time"] == pytest.approx(errors["NCC, frequency"]) == 1


def test_the_nearest_recording_is_replayed_and_rescaled(train):
    baseline, known = NearestRecordings(train, MEASURES), train[3]
    own = MEASURES.comparable(known.waveforms, known.start)
    assert baseline(known).shape == (8, *own.shape)
    assert baseline(known)[0] == pytest.approx(own, abs=1e-4 * float(own.max()))
    larger = replace(known, source=replace(known.source, magnitude=known.source.magnitude + 0.1))
    gain = np.ptp(baseline(larger)[0], axis=1) / np.ptp(own, axis=1)
    assert gain == pytest.approx(10**0.1, rel=0.02)


def test_the_slowness_of_a_travelling_wavelet(train):
    latitude, longitude = train[0].source.epicentre
    receivers = np.c_[latitude + np.linspace(0.04, 0.044, 12), np.full(12, longitude)]
    arrivals = 0.43 * train[0].source.distances_km(receivers)
    delays = -2 + 0.01 * np.arange(1700) - arrivals[:, None] - 0.7
    wavelets = np.sin(14 * delays) * np.exp(-20 * delays**2)
    line = replace(train[0], receivers=receivers, waveforms=wavelets)
    assert slownesses(MEASURES, line, arrivals, 2.0) == pytest.approx(0.43, rel=0.02)
