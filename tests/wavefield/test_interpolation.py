import numpy as np
import pytest

from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import to_degrees
from gm_pipelines.physics.source import Source
from gm_pipelines.physics.traces import correlations
from gm_pipelines.wavefield.interpolation import InterpolatedGather, epicentral_p_time
from gm_pipelines.wavefield.warping import align, restore, warping_shifts

SOURCE = Source(40, 14, 3, 2)
TIMES = np.arange(-2, 10, 0.01)


def half_space(sites_km):
    receivers = to_degrees(np.array(sites_km, float), SOURCE.epicentre)
    distances = SOURCE.distances_km(receivers)[:, None]

    def pulse(speed):
        delay = TIMES - distances / speed - 0.15
        return np.sin(2 * np.pi * 5 * delay) * np.exp(-((delay / 0.08) ** 2))

    names, flags = np.array(list("ABCDE"[: len(receivers)])), np.zeros(len(receivers), bool)
    waveforms, p_times = (pulse(5) + 2 * pulse(2.8)) / distances, distances[:, 0] / 5
    return Gather(
        "e", SOURCE, names, receivers, waveforms, 0.01, -2, "m/s", p_times, 2 * p_times, flags
    )


def test_warping_recovers_a_known_stretch_and_undoes_it():
    def signal(samples):
        return np.sin(0.2 * samples) + np.sin(0.071 * samples) + np.sin(0.33 * samples)

    samples = np.arange(1000.0)
    shifts = warping_shifts(signal(1.03 * samples), signal(samples), max_shift=50)
    assert shifts[50:900] == pytest.approx(0.03 * samples[50:900], abs=0.7)
    there_and_back = restore(align(signal(samples), shifts), shifts)
    assert there_and_back[50:900] == pytest.approx(signal(samples)[50:900], abs=0.02)


def test_the_hyperbola_gives_the_vertical_travel_time():
    offsets = np.array([1.0, 2.5, 4.0])
    assert epicentral_p_time(offsets, np.hypot(offsets, 3) / 5, 3) == pytest.approx(0.6)


def test_interpolation_keeps_stations_and_beats_plain_averaging():
    recorded = half_space([(2, 0), (-1, 2), (-1, -2), (4, 3), (4, -3)])
    continuous, truth = InterpolatedGather(recorded), half_space([(3, 1.5), (0, 0)])
    at_stations = continuous.at(recorded.receivers).waveforms
    assert correlations(at_stations, recorded.waveforms).min() > 0.98
    between = continuous.at(truth.receivers)
    assert correlations(between.waveforms, truth.waveforms, 20).max(axis=1)[0] > 0.9
    assert correlations(recorded.waveforms[[0, 3]].mean(axis=0), truth.waveforms[0], 20).max() < 0.8
    assert between.p_times == pytest.approx(truth.p_times, abs=0.05)


def test_nothing_is_made_up_outside_the_stations():
    continuous = InterpolatedGather(half_space([(2, 0), (-1, 2), (-1, -2)]))
    assert len(continuous.at(continuous.random_receivers(9, np.random.default_rng(0)))) == 9
    with pytest.raises(ValueError, match="outside the stations"):
        continuous.at(half_space([(9, 9)]).receivers)
    with pytest.raises(ValueError, match="three stations"):
        InterpolatedGather(half_space([(1, 0), (2, 0), (3, 0)]))
