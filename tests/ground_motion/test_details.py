"""Drawn details: their representations against closed forms, and what the bundled model draws."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfiltfilt

from gm_pipelines import HusidCurve, Spectrum, intensity_measures, response_spectrum
from gm_pipelines.evaluation.triplets import TRIPLET_FEATURE_NAMES, triplet_features
from gm_pipelines.ground_motion.detailing import coupled, detailed_frames
from gm_pipelines.ground_motion.models.cells import STEP, Cells
from gm_pipelines.ground_motion.models.conditions import PERIODS
from gm_pipelines.ground_motion.models.history import History
from gm_pipelines.ground_motion.plan import plan_record
from gm_pipelines.physics.intensity import husid_curve
from gm_pipelines.targets.request import SuiteRequest

SITE = Spectrum.eurocode8(ag=0.25, ground="C")
TIME = 0.01 * np.arange(4096)


def band(signal, low, high):
    return sosfiltfilt(butter(4, (low, high), "bandpass", fs=100, output="sos"), signal)


def centroid(signal):
    return np.average(TIME, weights=signal**2)


def cells_of(signal):
    shares = husid_curve(signal)[STEP // 2 :: STEP]
    return Cells.of((0.3, 1, 3, 10, 30), np.linspace(-6, 6, 9), shares, np.ones_like(shares))


def bump(centre):
    return np.exp(-(((TIME - centre) / 5) ** 2))


def planned(pipe, seed, **conditions):
    request = SuiteRequest(SITE, components=3, dt=0.01, **conditions)
    plan = plan_record(request, request.target, 0.01, pipe.statistics)
    details = pipe.details.draw([plan.told], [np.random.default_rng(seed)])[0]
    return plan, details, detailed_frames(plan.told, details, pipe.representation)


def test_shared_knots_keep_each_components_own_curve():
    curves = [HusidCurve(TIME, husid_curve(bump(c) + 0.5 * bump(28))) for c in (12, 15, 9)]
    for true, kept in zip(curves, History.of(curves).curves(TIME[-1]), strict=True):
        assert kept(TIME) == pytest.approx(true.shares, abs=0.03)  # half a step of the knots


def test_noise_held_to_a_timing_has_its_bands_arrive_when_the_originals_do():
    first, second = np.random.default_rng(0).normal(size=(2, len(TIME)))
    original = band(first, 6, 15) * bump(14) + 3 * band(first, 0.5, 1.5) * bump(24)
    spectrum, cells = np.fft.rfft(original), cells_of(original)
    noise = np.fft.irfft(np.abs(spectrum) * np.fft.rfft(second) / 64) * (bump(14) + bump(24))
    held = cells.held(noise, cells.timing(original), np.abs(spectrum))
    for edges in (0.5, 1.5), (6, 15):
        wanted = band(original, *edges)
        assert abs(centroid(band(noise, *edges)) - centroid(wanted)) > 3
        assert centroid(band(held, *edges)) == pytest.approx(centroid(wanted), abs=1)
        assert band(held, *edges).std() == pytest.approx(wanted.std(), rel=0.1)


def test_motion_along_one_line_is_fully_polarised():
    along, up = np.random.default_rng(0).normal(size=(2, len(TIME))) * [bump(20), bump(17)]
    assert cells_of(along).polarisation(along, -0.5 * along) == pytest.approx(-1)
    features = triplet_features([along, -0.5 * along, up], 0.01)
    found = dict(zip(TRIPLET_FEATURE_NAMES, features, strict=True))
    assert found["polarisation from second to second"] == pytest.approx(1)
    assert found["RotD100 over RotD50 at 1 s"] == pytest.approx(np.log(2) / 2, abs=0.01)
    assert found["horizontals' energy ratio"] == pytest.approx(np.log(4))
    # The power is a Gaussian of deviation 2.5 s.
    assert found["vertical's delay at T50"] == pytest.approx(-3 / (3.29 * 2.5), abs=0.06)


@given(
    st.integers(0, 999),
    st.floats(1, 180),
    st.floats(0.5, 2),
    st.none() | st.floats(0.5, 40),
)
def test_every_drawn_history_has_the_stated_timing(
    ground_motion_pipe, seed, duration, longer, onset
):
    upward = float(np.clip(duration * longer, 1, 180))
    stated = {"significant_duration": duration, "vertical_duration": upward, "onset": onset}
    plan, _, frames = planned(ground_motion_pipe, seed, **stated)
    curves = [frame.conditions.husid for frame in frames]
    assert [c.significant_duration for c in curves] == pytest.approx([duration, duration, upward])
    assert all(c.length <= plan.conditions[0].husid.length for c in curves)
    assert onset is None or [c.onset for c in curves] == pytest.approx([onset] * 3)


def test_sharpening_deepens_narrow_peaks_and_nothing_else(ground_motion_pipe):
    asked = {"significant_duration": 10.0, "variability": "natural", "num_records": 7}
    plan, details, _ = planned(ground_motion_pipe, 0, **asked)
    octaves = np.log2(PERIODS)
    peak = 0.2 * np.exp(-0.5 * ((octaves + 2) / 0.15) ** 2)  # at 4 Hz
    details = replace(details, peaks=np.tile(peak + 0.02 * octaves, (3, 1)))
    plain, sharp = (
        detailed_frames(plan.told, details, ground_motion_pipe.representation, sharpening)[0]
        for sharpening in (0, 2)
    )
    gain = np.log(np.abs(sharp.colour / plain.colour))
    hertz = np.linspace(0, 50, len(gain))
    # Smoothing over half an octave leaves this share of a Gaussian's height.
    assert gain.max() == pytest.approx(2 * 0.2 * (1 - 0.15 / np.hypot(0.15, 0.5)), rel=0.05)
    assert hertz[gain.argmax()] == pytest.approx(4, rel=0.03)
    assert np.abs(gain[hertz > 12]).max() < 0.005


def test_no_natural_sample_is_a_burst_of_high_frequencies(ground_motion_pipe):
    asked = {"significant_duration": 15.0, "variability": "natural", "match": False}
    out, periods = ground_motion_pipe(SITE, num_records=60, seed=0, **asked), [0.02, 0.03, 0.04]
    assert (response_spectrum(out.acceleration[:, 0], out.dt, periods) / SITE(periods)).max() < 5


def test_coupled_noise_stays_white_and_takes_the_drawn_correlations(ground_motion_pipe):
    _, details, frames = planned(ground_motion_pipe, 0, significant_duration=60.0)
    details.polarisation[:] = -0.6
    noise = np.random.default_rng(0).normal(size=(3, *frames[0].shape))
    mixed = coupled(noise, frames, details, ground_motion_pipe.representation.bands, (0.5, 0.2))
    inside = mixed[:, 0, :, frames[0].guides["guides"][-1] == 1]  # columns first
    coefficients, levels = (
        np.cov(part.swapaxes(0, 1).reshape(3, -1)) for part in np.split(inside, [128], 2)
    )
    assert coefficients == pytest.approx(
        np.array([[1, -0.6, 0], [-0.6, 1, 0], [0, 0, 1]]), abs=0.05
    )
    assert levels == pytest.approx(
        np.array([[1, 0.5, 0.2], [0.5, 1, 0.2], [0.2, 0.2, 1]]), abs=0.12
    )


def test_records_differ_in_history_and_their_components_relate(ground_motion_pipe):
    stated = {"significant_duration": 12.0, "vertical_duration": 14.0, "dt": 0.01}
    out = ground_motion_pipe(SITE, components=3, num_records=16, match=False, seed=0, **stated)
    measures = [intensity_measures(a, 0.01) for a in out.acceleration[:, 0]]
    # Recordings scatter by about 0.15; noise under one envelope, by 0.05.
    assert np.std([m.duration_5_75 / m.significant_duration for m in measures]) > 0.08
    features = np.median([triplet_features(ground, 0.01) for ground in out.acceleration], axis=0)
    found = dict(zip(TRIPLET_FEATURE_NAMES, features, strict=True))
    assert found["vertical's delay at T5"] < -0.03
    assert found["horizontals' shared bursts"] > 0.15


def test_latents_decide_the_details_too(ground_motion_pipe):
    stated = {"significant_duration": 5.0, "match": False, "dt": 0.01}
    shape = planned(ground_motion_pipe, 0, significant_duration=5.0)[2][0].shape
    latents = np.random.default_rng(0).normal(size=(1, 1, *shape))
    first, second = (ground_motion_pipe(SITE, latents=latents, seed=s, **stated) for s in (1, 2))
    assert np.array_equal(first.acceleration, second.acceleration)


def test_a_hard_rock_target_gets_motion_above_50_hz(ground_motion_pipe):
    periods = [0, 0.01, 0.016, 0.025, 0.04, 0.1, 0.2, 1, 4, 10]
    rock = Spectrum(periods, [0.5, 0.62, 1, 1.3, 1.15, 0.7, 0.42, 0.08, 0.012, 0.002], "g")
    out = ground_motion_pipe(rock, significant_duration=8.0, period_range=(0.01, 2), seed=0)
    power = np.abs(np.fft.rfft(out.acceleration[0, 0])) ** 2
    frequencies = np.fft.rfftfreq(out.lengths[0], out.dt)
    below, above = (power[abs(frequencies - middle) < 4].mean() for middle in (44, 56))
    assert out.converged.all()
    assert 0.15 < above / below < 1.5
