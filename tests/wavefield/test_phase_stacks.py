import numpy as np
import pytest

from gm_pipelines.physics.traces import correlations, cut, zero_phase_lowpass
from gm_pipelines.wavefield.draws import random_field, scattered_waves
from gm_pipelines.wavefield.models.axis import Axis
from gm_pipelines.wavefield.training import coherence
from gm_pipelines.wavefield.training.prior import Traces
from gm_pipelines.wavefield.training.stacks import fit_stacks

AXIS = Axis(-1.5, 1350, 0.01, (0.5, 15))
SAMPLES, EVENTS = len(AXIS.times), 18
P_TIME = AXIS.times[120]  # where a stack has it


def noise(rng, *shape):
    return zero_phase_lowpass(rng.standard_normal((*shape, SAMPLES)), 0.01, 12)


def traces_of(motion, sites):
    sources = np.random.default_rng(1).normal([0, 0, 2, 2], 0.05, (EVENTS, 4))
    paths = np.hstack([np.repeat(sources, len(sites), 0), np.tile(sites, (EVENTS, 1))])
    times = np.full(len(paths), P_TIME)
    return Traces(paths, motion, np.ones(motion.shape[:2], bool), times, times + 2.4)


def test_each_station_recovers_its_waveform_and_how_much_of_it_repeats():
    """A station repeats its own waveform, mispicked, of either sign, under equal noise."""
    rng, sites = np.random.default_rng(0), [[0.0, 3.0], [0.25, 3.0], [2, 2], [3, 1], [4, 0]]
    truth, count = noise(rng, len(sites)), EVENTS * len(sites)
    motion = cut(np.tile(truth, (EVENTS, 1)), rng.integers(-8, 9, count), SAMPLES)
    motion = motion * rng.choice([-1, 1], (count, 1)) + noise(rng, count)
    stacks = fit_stacks(traces_of(motion[:, None], sites), AXIS, 1.0)
    _, waveforms = stacks(np.array([0, 0, 2, 2, 0, 0]))
    likeness = np.abs(correlations(waveforms[:, 0], truth[:, :1350], 20)).max(axis=1)
    assert likeness.min() > 0.8  # a recording has 0.71
    assert stacks.config.repeatability == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("slowness", [0.25, 1.0])
def test_the_scatter_of_slowness_is_recovered_from_close_stations(slowness):
    rng, sites = np.random.default_rng(0), np.c_[[0, 0.04, 0.12, 0.3, 2, 4, 6], np.full(7, 2.0)]
    wavenumbers = 2 * np.pi * AXIS.frequencies * slowness
    spectra = np.vstack([scattered_waves(sites, wavenumbers, (1,), rng) for _ in range(EVENTS)])
    traces = traces_of(np.fft.irfft(spectra, SAMPLES), sites)
    assert coherence.scatter_slowness(AXIS, traces) == pytest.approx(slowness, rel=0.25)


def test_polarisation_is_found_along_the_ray():
    rng, sites = np.random.default_rng(0), np.array([[9.0, 0], [0, -9], [-6, 6]])
    motion, rays = noise(rng, 3 * EVENTS, 3), np.tile(sites[:, ::-1] / 9, (EVENTS, 1))[..., None]
    motion[:, 1:] = 0.6 * rays * motion[:, :1] + np.sqrt(1 - 0.36 * rays**2) * motion[:, 1:]
    assert coherence.polarisation(AXIS, traces_of(motion, sites)) == pytest.approx(0.6, abs=0.1)


def test_random_fields_have_their_stated_correlations():
    rng, distances = np.random.default_rng(0), np.array([0, 0.1, 0.5, 1.0, 3.0])
    sites, expected = np.c_[distances, 0 * distances], np.exp(-2 * distances**2)
    assert np.cov(random_field(sites, 0.5, 20_000, rng))[0] == pytest.approx(expected, abs=0.15)
    waves = scattered_waves(sites, np.full(4000, 2.0), (), rng).numpy()
    assert (waves * waves[0].conj()).mean(axis=1).real == pytest.approx(expected, abs=0.06)
