import ast
import re

import numba
import numpy as np
import pytest
import torch
from diffusers import EDMDPMSolverMultistepScheduler, UNet2DConditionModel
from diffusers.utils import BaseOutput
from scipy import signal
from scipy.integrate import cumulative_trapezoid
from threadpoolctl import threadpool_limits

from gm_pipelines import (
    GroundMotionPipeline,
    HusidCurve,
    Record,
    Spectrum,
    intensity_measures,
    response_spectrum,
    rotd50,
    rotd100,
)
from gm_pipelines.matching import block
from gm_pipelines.matching.job import Job
from gm_pipelines.matching.solver import Solver

EC8 = Spectrum.eurocode8(ag=0.25, ground="C")
PERIODS = np.geomspace(0.05, 4, 200)
HARD_ROCK = Spectrum(
    [0, 0.01, 0.025, 0.04, 0.2, 1, 10], [0.3, 0.4, 0.7, 0.7, 0.35, 0.08, 0.002], "g"
)

pytestmark = pytest.mark.filterwarnings("error:.*missed their target")


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def measures(output, component=0):
    return [intensity_measures(record[component], output.dt) for record in output.acceleration]


@pytest.fixture(scope="module")
def pipe(ground_motion_pipe):
    return ground_motion_pipe


@pytest.fixture(scope="module")
def suite(pipe):
    return pipe(spectrum=EC8, significant_duration=12.0, num_records=5, dt=0.01, generator=seeded())


def test_a_suite_matches_its_spectrum_and_duration(suite):
    assert suite.acceleration.shape[:2] == (5, 1)
    assert suite.dt == 0.01
    assert suite.converged.all()
    errors = np.abs(response_spectrum(suite.acceleration, 0.01, PERIODS) / EC8(PERIODS) - 1)
    assert errors.mean() < 0.006
    assert errors.max() < 0.06
    assert [m.significant_duration for m in measures(suite)] == pytest.approx([12] * 5, rel=0.01)
    outside = np.r_[np.geomspace(0.01, 0.05, 30), np.geomspace(4, 10, 30)]
    assert response_spectrum(suite.acceleration, 0.01, outside) / EC8(outside) == pytest.approx(
        1, abs=0.3
    )


def test_records_rest_at_both_ends_and_differ(suite):
    records = suite.acceleration[:, 0]
    assert not records[:, [0, -1]].any()
    velocity = cumulative_trapezoid(records, dx=0.01, initial=0)
    for motion in (velocity, cumulative_trapezoid(velocity, dx=0.01, initial=0)):
        assert (np.abs(motion[:, -1]) < 1e-3 * np.abs(motion).max(axis=1)).all()
    assert np.abs(np.corrcoef(records) - np.eye(5)).max() < 0.16


def test_a_seed_and_a_saved_pipeline_reproduce_the_suite(pipe, suite, tmp_path):
    pipe.save_pretrained(tmp_path / "saved")
    loaded = GroundMotionPipeline.from_pretrained(tmp_path / "saved")
    again = loaded(EC8, significant_duration=12.0, num_records=5, dt=0.01, generator=seeded())
    assert np.array_equal(again.acceleration, suite.acceleration)
    other = loaded(EC8, significant_duration=12.0, dt=0.01, generator=seeded(1))
    assert abs(np.corrcoef(other.acceleration[0, 0], suite.acceleration[0, 0])[0, 1]) < 0.5


def test_the_matched_record_is_the_networks_sample(pipe, suite):
    assert isinstance(pipe.denoiser.unet, UNet2DConditionModel)
    steps = []
    raw = pipe(
        EC8,
        significant_duration=12.0,
        num_records=5,
        match=False,
        dt=0.01,
        num_inference_steps=4,
        generator=seeded(),
        callback_on_step_end=lambda pipe, index, timestep, tensors: steps.append(index),
    )
    assert steps == 2 * list(range(4))  # two batches
    assert not raw.converged.any()
    pairs = zip(raw.acceleration[:, 0], suite.acceleration[:, 0], strict=True)
    assert np.median([np.corrcoef(before, after)[0, 1] for before, after in pairs]) > 0.5


@pytest.mark.parametrize(
    ("spectrum", "band", "step"),
    [(EC8, (0.1, 4), 0.01), (EC8, (0.05, 4), 0.005), (HARD_ROCK, (0.02, 1), 0.002)],
)
def test_default_records_match_when_read_as_band_limited(pipe, spectrum, band, step):
    output = pipe(spectrum, significant_duration=5.0, period_range=band, generator=seeded())
    assert output.dt == step
    samples, periods = output.acceleration[0, 0], np.geomspace(*band, 100)
    for finer in (1, 8):
        curve = signal.resample(samples, finer * len(samples))
        sa = response_spectrum(curve, step / finer, periods)
        assert sa == pytest.approx(spectrum(periods), rel=0.06)


def test_long_records_start_quietly(pipe):
    output = pipe(EC8, significant_duration=90.0, num_records=3, dt=0.01, generator=seeded())
    size = np.abs(output.acceleration[:, 0])
    assert (size[:, :101].max(axis=1) < 0.05 * size.max(axis=1)).all()


def test_the_libraries_threads_do_not_change_a_record(pipe):
    before, records = torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        with threadpool_limits(threads, "blas"):
            records.append(pipe(EC8, significant_duration=20.0, generator=seeded()).acceleration)
    torch.set_num_threads(before)
    assert np.array_equal(*records)


def test_a_batch_gives_each_record_its_own_conditions_and_generator(pipe):
    spectra, durations = [EC8, Spectrum.eurocode8(0.1, "A", damping=0.1)], [5.0, 8.0]
    call = {"dt": 0.01, "period_range": (0.1, 2)}
    batch = pipe(spectra, significant_duration=durations, generator=[seeded(1), seeded(2)], **call)
    assert isinstance(batch, BaseOutput) and batch[0] is batch["acceleration"]
    for row, (spectrum, duration) in enumerate(zip(spectra, durations, strict=True)):
        [record], periods = batch.records(row), np.geomspace(0.1, 2, 50)
        sa = response_spectrum(record.acceleration, 0.01, periods, spectrum.damping)
        assert sa == pytest.approx(spectrum(periods), rel=0.06)
        assert measures(batch)[row].significant_duration == pytest.approx(duration, rel=0.02)
    alone, *_ = pipe(spectra[1], significant_duration=8.0, seed=2, return_dict=False, **call)
    assert np.corrcoef(alone[0, 0], batch.records(1)[0].acceleration)[0, 1] > 0.9


def test_latents_replace_the_generators_noise(pipe):
    call = {"significant_duration": 5.0, "match": False, "dt": 0.01}
    with pytest.raises(ValueError, match="must have the shape") as refusal:
        pipe(EC8, latents=torch.zeros(1), **call)
    shape = ast.literal_eval(re.search(r"\(.*?\)", str(refusal.value))[0])
    noises = [torch.randn(shape, generator=seeded(seed)) for seed in (0, 0, 1)]
    first, same, other = (pipe(EC8, latents=noise, seed=5, **call)[0].ravel() for noise in noises)
    assert np.array_equal(first, same) and abs(np.corrcoef(first, other)[0, 1]) < 0.5


def test_a_stock_scheduler_can_take_over(pipe):
    scheduler = EDMDPMSolverMultistepScheduler.from_config(pipe.scheduler.config)
    swapped = GroundMotionPipeline(**pipe.components | {"scheduler": scheduler})
    assert swapped(EC8, num_inference_steps=12, generator=seeded()).converged.all()


def test_a_softer_site_gets_a_longer_duration_which_is_reported(pipe):
    stiff, soft = (
        pipe(spectrum, generator=seeded())
        for spectrum in (Spectrum.eurocode8(0.25, "A", type=2), Spectrum.eurocode8(0.25, "D"))
    )
    chosen = [output.conditions["significant_duration"] for output in (stiff, soft)]
    assert 3 < chosen[0] < chosen[1] < 40
    assert measures(soft)[0].significant_duration == pytest.approx(chosen[1], rel=0.02)


@pytest.mark.parametrize("share", [0.9, 1.1])
def test_a_feasible_arias_intensity_is_met(pipe, suite, share):
    arias = share * np.median([m.arias_intensity for m in measures(suite)])
    output = pipe(EC8, significant_duration=12.0, arias_intensity=arias, generator=seeded())
    assert measures(output)[0].arias_intensity == pytest.approx(arias, rel=0.01)


def test_an_arias_intensity_alone_sets_the_duration(pipe, suite):
    arias = 1.5 * np.median([m.arias_intensity for m in measures(suite)])
    (reached,) = measures(pipe(EC8, arias_intensity=arias, generator=seeded()))
    assert reached.arias_intensity == pytest.approx(arias, rel=0.01)
    assert 17 < reached.significant_duration < 40


def test_onset_and_centroid_are_met(pipe):
    output = pipe(EC8, significant_duration=15.0, onset=6.0, centroid=13.0, generator=seeded())
    (reached,) = measures(output)
    assert (reached.onset, reached.centroid) == pytest.approx((6, 13), abs=0.1)


def test_a_husid_curve_with_two_bursts_is_followed(pipe):
    curve = HusidCurve([0, 3, 8, 16, 22, 32], [0, 0.01, 0.55, 0.6, 0.99, 1])
    (record,) = pipe(EC8, husid=curve, generator=seeded()).records(0)
    assert HusidCurve.from_record(record)(record.times) == pytest.approx(
        curve(record.times), abs=0.05
    )


def test_three_components_each_meet_their_own_target(pipe):
    output = pipe(EC8, significant_duration=12.0, components=3, dt=0.005, generator=seeded())
    sa = response_spectrum(output.acceleration[0], 0.005, PERIODS)
    assert sa / [EC8(PERIODS), EC8(PERIODS), EC8.vertical(PERIODS)] == pytest.approx(1, abs=0.06)
    assert np.abs(np.corrcoef(output.acceleration[0]) - np.eye(3)).max() < 0.05


def test_a_pair_meets_a_rotd100_target(pipe):
    output = pipe(
        EC8, significant_duration=12.0, components=2, match="rotd100", dt=0.01, generator=seeded()
    )
    largest = rotd100(*output.acceleration[0], 0.01, PERIODS)
    assert largest / EC8(PERIODS) == pytest.approx(1, abs=0.06)
    assert 1.1 < np.mean(largest / rotd50(*output.acceleration[0], 0.01, PERIODS)) < 1.35


def test_like_takes_its_conditions_from_each_record(pipe):
    models = [
        pipe(Spectrum.scenario(m, 30, 400), match=False, dt=0.01, generator=seeded(5)).records(0)[0]
        for m in (7.2, 5.8)
    ]
    output = pipe(like=models, generator=seeded())
    assert output.lengths.tolist() == [len(model.acceleration) for model in models]
    assert not output.acceleration[1, 0, output.lengths[1] :].any()
    periods = np.geomspace(0.02, 10, 100)
    for index, model in enumerate(models):
        both = np.array([output.records(index)[0].acceleration, model.acceleration])
        assert np.std(np.diff(np.log(response_spectrum(both, 0.01, periods)), axis=0)) < 0.05
        made, real = (vars(intensity_measures(samples, 0.01)) for samples in both)
        for name in ("arias_intensity", "onset", "significant_duration", "centroid"):
            assert made[name] == pytest.approx(real[name], rel=0.01)
        assert abs(np.corrcoef(both)[0, 1]) < 0.5


def test_like_cannot_see_the_waveform(pipe, suite):
    """A record and its mirror image state the same conditions."""
    samples = suite.acceleration[0, 0]
    first, second = (
        pipe(like=Record(sign * samples, 0.01), generator=seeded()) for sign in (1, -1)
    )
    assert np.array_equal(first.acceleration, second.acceleration)


def test_a_baseline_offset_is_no_part_of_a_records_conditions(pipe, suite):
    tilted = Record(suite.acceleration[0, 0] + 0.1, 0.01)
    assert HusidCurve.from_record(tilted).significant_duration == pytest.approx(12, rel=0.02)
    (twin,) = measures(pipe(like=tilted, generator=seeded()))
    assert twin.significant_duration == pytest.approx(12, rel=0.02)


def test_a_record_that_misses_keeps_its_row_and_is_flagged(pipe):
    with pytest.warns(UserWarning, match="1 of 1 records missed their target"):
        output = pipe(EC8, max_matching_steps=1, dt=0.01, generator=seeded())
    assert output.converged.tolist() == [False]
    assert (
        np.abs(response_spectrum(output.acceleration, 0.01, PERIODS) / EC8(PERIODS) - 1).max()
        > 0.05
    )


@pytest.mark.parametrize("in_a_block", [3, 6], ids=["forks", "threads"])
@pytest.mark.parametrize("variability", ["none", "natural"])
def test_any_number_of_cores_gives_the_same_records(pipe, monkeypatch, variability, in_a_block):
    monkeypatch.setattr(block, "BLOCK_RECORDS", in_a_block)
    outputs, before = [], torch.get_num_threads()
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        output = pipe(
            EC8,
            significant_duration=4.0,
            num_records=6,
            variability=variability,
            dt=0.01,
            generator=seeded(),
        )
        outputs.append(output.acceleration)
    assert np.array_equal(*outputs)
    assert torch.get_num_threads() == before


def test_an_error_in_one_record_ends_the_others_that_wait_for_it(pipe, monkeypatch):
    def advance(job, steps):
        if job.row == 1:
            raise ArithmeticError("of the second record")
        return Solver.advance(job, steps)

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)
    monkeypatch.setattr(Job, "advance", advance)
    with pytest.raises(ArithmeticError, match="second record"):
        pipe(EC8, significant_duration=4.0, num_records=5, dt=0.01, seed=0)


def test_to_match_a_husid_curve_gives_slow_motion_no_overtones(pipe):
    times = np.arange(12_000) * 0.01
    noise = np.random.default_rng(0).standard_normal((2, len(times)))
    slow, fast = (
        signal.sosfiltfilt(signal.butter(3, band, "band", fs=100, output="sos"), own)
        for band, own in zip([(0.27, 0.36), (1, 4)], noise, strict=True)
    )
    early, late = (np.exp(-(((times - at) / wide) ** 2)) for at, wide in [(25, 9), (60, 25)])
    record = Record(slow * late + 0.03 * fast * early, 0.01)
    overtones = signal.butter(3, (0.8, 3), "band", fs=100, output="sos")
    sampled, matched = (
        signal.sosfiltfilt(overtones, out.acceleration)[..., 5000:9000].std()
        for out in (pipe(like=record, num_records=3, seed=0, match=m) for m in (False, True))
    )
    assert matched < 1.5 * sampled


def test_a_brief_record_has_no_slow_swing_after_its_shaking(pipe):
    periods = np.array([0, 0.1, 0.3, 1, 2, 4, 10])
    displacement = np.array([0.1, 0.9, 1, 0.8, 0.6, 0.55])  # a hump, as small earthquakes have
    small = Spectrum(periods, np.r_[4, displacement / periods[1:] ** 2], "m/s2")
    out = pipe(small, significant_duration=5.0, num_records=7, variability="natural", seed=0)
    velocity = cumulative_trapezoid(out.acceleration[:, 0], dx=out.dt)
    ground = np.abs(cumulative_trapezoid(velocity, dx=out.dt))
    assert np.median(ground[:, round(22 / out.dt) :].max(axis=1) / ground.max(axis=1)) < 0.25


@pytest.mark.parametrize(
    ("code", "least", "most"),
    [({}, 0.16, 0.30), ({"code": "ec8", "structure_periods": [0.5]}, 0, 0.16)],
)
def test_natural_pairs_correlate_as_recorded_ones_unless_a_code_is_given(pipe, code, least, most):
    request = {"components": 2, "num_records": 12, "variability": "natural", "dt": 0.01, "seed": 0}
    pairs = pipe(EC8, significant_duration=10.0, **request, **code).acceleration
    assert least < max(abs(np.corrcoef(pair)[0, 1]) for pair in pairs) <= most


def test_a_long_job_streams_in_blocks(pipe):
    call = {
        "significant_duration": 4.0,
        "num_records": 40,
        "match": False,
        "num_inference_steps": 1,
    }
    blocks = [output.acceleration for output in pipe.stream(EC8, **call, generator=seeded())]
    assert [len(block) for block in blocks] == [20, 20]
    assert np.array_equal(
        np.concatenate(blocks), pipe(EC8, **call, generator=seeded()).acceleration
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"significant_duration": -1}, "duration"),
        ({"significant_duration": float("nan")}, "duration"),
        ({"significant_duration": 1e7}, "duration"),
        ({"period_range": (4, 0.05)}, "must rise"),
        ({"num_records": 10**9}, "`num_records`"),
        ({"num_records": 10_000, "significant_duration": 100, "dt": 0.001}, "stream"),
        ({"duration": 10}, "`duration` is not a known field"),
        ({"significant_duration": [5, 6], "onset": [1, 2, 3]}, "differ in length"),
        ({"latents": torch.zeros(1, 2)}, "must have the shape"),
        ({"seed": 1, "generator": seeded()}, "not both"),
        ({"num_records": 10_000, "components": 3, "dt": 0.001}, "samples"),
        ({"dt": 0.1}, "`dt`"),
        ({"match": "rotd100", "components": 1}, "two or three components"),
        ({"match": "rotd50"}, "`match` must be"),
        ({"like": Record([0, 1, 0], 0.01)}, "not both"),
        ({"significant_duration": 10, "onset": 5, "centroid": 40}, "centroid"),
        ({"significant_duration": 10, "arias_intensity": 9}, "feasible range"),
        ({"arias_intensity": 900}, "not feasible"),
        ({"significant_duration": 9, "husid": HusidCurve([0, 10], [0, 1])}, "give only one"),
    ],
)
def test_bad_requests_name_their_cause(pipe, call, cause):
    with pytest.raises(ValueError, match=cause):
        pipe(EC8, **call)
