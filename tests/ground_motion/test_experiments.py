"""The experiments, on generators whose right scores are known."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from gm_pipelines import Record, Spectrum
from gm_pipelines.ground_motion.evaluation.experiments import Settings, run_experiments, smoothed
from gm_pipelines.ground_motion.evaluation.summary import summarise


def recording(seed):
    rng = np.random.default_rng(seed)
    samples = int(rng.integers(400, 900))
    noise = np.convolve(rng.standard_normal(samples), np.hanning(9), "same")
    return Record(rng.uniform(0.1, 1) * noise * np.hanning(samples), 0.01, f"record {seed}")


def output_of(records):
    return SimpleNamespace(records=lambda i: [records[i]], converged=[True] * len(records))


def cheat(seed, like, num_records, dt, match=True, use_network=True):
    """Matched, it hands the recording back; its network doubles it; its prior is a sine."""
    samples = like.acceleration * (1 if match else 2)
    if not use_network:
        samples = np.sin(np.arange(len(samples)) / (3 + seed % 7))
    return output_of([Record(samples, like.dt)] * num_records)


@pytest.fixture(scope="module")
def figures():
    recordings = [recording(seed) for seed in range(50)]
    settings = Settings(cases=["case2"], conditions=2, samples=3)
    return summarise(run_experiments(cheat, recordings, recordings[:10], settings))


def test_the_recordings_themselves_score_perfectly_but_for_diversity(figures):
    rows = figures["headline"]
    assert rows["Matched: real-or-generated AUC"]["value"] == pytest.approx(0.5)
    assert rows["Network alone: median RMSE of ln Sa"]["value"] == pytest.approx(np.log(2))
    assert rows["Matched: median RMSE of ln Sa"]["value"] == pytest.approx(0)
    assert rows["Matched: median correlation of two samples"]["value"] == pytest.approx(1)


def test_the_baseline_is_scored_beside_it(figures):
    assert figures["headline"]["Matched: real-or-generated AUC"]["prior"] > 0.95
    assert figures["single"]["case2"]["network"]["over_real"]["pgv"] == pytest.approx(2)


def test_a_copy_of_a_training_record_is_reported(figures):
    nearest = figures["single"]["case2"]["matched"]["nearest_training"]["generated"]
    assert nearest["largest"] == pytest.approx(1, abs=1e-4)
    assert nearest["training_record"] in {f"record {seed}" for seed in range(10)}


def test_the_counts_are_those_asked_for_and_the_figures_are_strict_json(figures):
    assert figures["single"]["case2"]["matched"]["records"] == 2 * 50
    assert figures["repeated"]["case2"]["matched"]["records"] == 2 * 3
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures


def test_each_case_is_told_only_its_own_conditions():
    told = set()

    def spy(seed, num_records, dt, match=True, use_network=True, **conditions):
        told.add(tuple(conditions))
        return output_of([recording(100 + i) for i in range(num_records)])

    run_experiments(spy, [recording(0), recording(1)], [], Settings(conditions=0))
    smooth = "spectrum", "significant_duration"
    assert told == {("spectrum",), ("like",), smooth, (*smooth, "variability")}


def test_refusals_are_listed_and_give_no_figure():
    def refuse(**conditions):
        raise ValueError("too short")

    figures = summarise(run_experiments(refuse, [recording(0), recording(1)], [], Settings()))
    assert "record 1: too short" in figures["single"]["engineer"]["matched"]["refusals"]
    assert {row["value"] for row in figures["headline"].values()} == {None}


def test_smoothing_keeps_a_power_law_and_removes_a_ripple():
    periods = np.geomspace(0.01, 20, 500)
    rippled = Spectrum(periods, np.exp(0.3 * np.sin(20 * np.log(periods))) / periods, "m/s2")
    inside = np.geomspace(0.05, 4, 50)
    assert smoothed(rippled)(inside) == pytest.approx(1 / inside, rel=0.002)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"cases": ["case3"]}, "case3"), ({"samples": 1}, "samples"), ({"records": 0}, "records")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(**settings)
