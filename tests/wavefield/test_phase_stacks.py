import numpy as np
import pytest

from gm_pipelines.physics.traces import correlations, cut, zero_phase_lowpass
from gm_pipelines.wavefield.models.prior import log_spectrograms
from gm_pipelines.wavefield.models.stft import samples_of
from gm_pipelines.wavefield.models.texture import log_texture
from gm_pipelines.wavefield.training.prior import Windows
from gm_pipelines.wavefield.training.stacks import fit_stacks

SAMPLES = samples_of(128)
SITES = np.array([[0.0, 3.0], [0.25, 3.0]])


def noise(rng, count):
    return zero_phase_lowpass(rng.standard_normal((count, SAMPLES)), 0.01, 12)


@pytest.fixture(scope="module")
def fitted():
    """Each station repeats its own waveform, mispicked, of either sign, under equal noise."""
    rng, events = np.random.default_rng(0), 18
    truth, sources = noise(rng, len(SITES)), rng.normal([0, 0, 2, 2], 0.1, (events, 4))
    paths = np.hstack([np.repeat(sources, len(SITES), 0), np.tile(SITES, (events, 1))])
    traces = cut(np.tile(truth, (events, 1)), rng.integers(-8, 9, len(paths)), SAMPLES)
    traces = traces * rng.choice([-1, 1], (len(paths), 1)) + noise(rng, len(paths))
    return fit_stacks(Windows(paths, traces)), truth


def at(stacks, sites):
    return stacks(np.c_[np.tile([0, 0, 2, 2], (len(sites), 1)), sites])


def test_close_stations_each_recover_their_waveform_better_than_one_recording(fitted):
    stacks, truth = fitted
    likeness = np.abs(correlations(at(stacks, SITES), truth, 20)).max(axis=1)
    assert likeness.min() > 0.85  # a recording has 0.71


def test_stacks_fade_away_from_the_stations(fitted):
    here, near, far = at(fitted[0], [[0, 3], [0, 3.5], [0, 6]]).std(axis=1)
    assert here > 2 * near > 0
    assert far < 1e-4


def test_texture_is_that_of_rayleigh_amplitudes_whatever_the_envelope():
    steady = np.random.default_rng(1).standard_normal((20, SAMPLES))
    plain, decaying = (
        log_texture(x)[:, 2:11, 10:-10]
        for x in (steady, steady * np.exp(-np.arange(SAMPLES) / 400))
    )
    assert plain.std() == pytest.approx(np.pi / np.sqrt(24) / np.log(10), rel=0.15)
    assert np.abs(decaying - plain).mean() < 0.03
    amplitudes = log_spectrograms(steady, np.zeros(20))[:, 2:11, 10:-10]
    assert np.corrcoef(plain.ravel(), amplitudes.ravel())[0, 1] > 0.85
