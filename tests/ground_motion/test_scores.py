import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

from gm_pipelines import Record
from gm_pipelines.evaluation.similarity import CopyFinder, correlation
from gm_pipelines.ground_motion.evaluation.experiments import own_spectrum
from gm_pipelines.ground_motion.evaluation.scores import Reference, pulse_share, r2_and_rmse


def shaking(seed, samples=2500):
    noise = np.random.default_rng(seed).standard_normal(samples)
    return Record(np.convolve(noise, np.hanning(9), "same") * np.hanning(samples), 0.01, f"{seed}")


def test_r2_and_rmse_are_scikit_learns():
    observed, noise = np.random.default_rng(0).standard_normal((2, 100))
    expected = (r2_score, root_mean_squared_error)
    assert r2_and_rmse(observed, observed + noise) == pytest.approx(
        [measure(observed, observed + noise) for measure in expected]
    )


def test_a_doubled_record_misses_the_spectrum_by_ln_2_and_loads_the_same_structure_harder():
    record = shaking(0)
    reference = Reference.of(record, own_spectrum(record))
    own, doubled = reference.score(record), reference.score(Record(2 * record.acceleration, 0.01))
    assert (own["sa_r2"], own["husid_r2"]) == (1, 1)
    assert doubled["sa_rmse"] == pytest.approx(np.log(2))
    assert doubled["husid_rmse"] == pytest.approx(0)
    assert doubled["hysteretic_energy_1s"] > 1.5 * own["hysteretic_energy_1s"]


def test_husid_curves_are_compared_over_the_papers_padded_length():
    steady = Record(np.resize([1.0, -1.0], 1001), 0.01)
    late = Record(np.pad(steady.acceleration, (1000, 0)), 0.01)
    # Two 10 s ramps, one after the other, differ by a triangle whose square integrates to 20/3.
    rmse = Reference.of(steady, own_spectrum(steady)).score(late)["husid_rmse"]
    assert rmse == pytest.approx(np.sqrt(20 / 3 / 163.84), rel=0.002)


@pytest.mark.parametrize("cycles", [1, 10])
def test_one_of_n_equal_cycles_holds_an_nth_of_the_energy(cycles):
    velocity = np.sin(np.linspace(0, 2 * np.pi * cycles, 5001))
    assert pulse_share(velocity) == pytest.approx(1 / cycles)


def test_correlation_is_absolute_and_takes_the_shorter_record_as_at_rest():
    assert correlation(np.ones(100), -3 * np.ones(400)) == pytest.approx(0.5)


def test_a_scaled_flipped_and_delayed_copy_is_found_and_a_new_record_is_not():
    finder = CopyFinder(shaking(seed) for seed in range(150))
    name, likeness = finder.nearest(Record(np.pad(-7 * shaking(140).acceleration, 733), 0.01))
    assert name == "140"
    assert likeness > 0.85
    assert finder.nearest(shaking(1000))[1] < 0.4


@pytest.mark.parametrize("samples", [100, 1001])
def test_the_packet_rebuilds_a_record_and_amplitudes_alone_do_not(samples):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/reconstruction.py"))
    rebuilt = benchmark["reconstructions"](shaking(0, samples).acceleration)
    assert rebuilt["wavelet packet"].largest_error < 1e-12
    assert rebuilt["STFT and Griffin-Lim"].largest_error > 1e-3
