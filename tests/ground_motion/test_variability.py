"""Suites whose records differ, judged from their samples and their files."""

from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gm_pipelines import (
    Spectrum,
    check_suite,
    classify_pulse,
    generate_suite,
    intensity_measures,
    read_records,
    reproduce_suite,
    response_spectrum,
    rotd50,
    rotd100,
)
from gm_pipelines.cli import app

EC8 = Spectrum.eurocode8(ag=0.25, ground="C")
SCENARIO = Spectrum.scenario(6.5, 12, 400)
STRIPE = SCENARIO.conditioned(period=1.0, sa=0.6, units="g")
BAND = (0.1, 3.0)
PERIODS = np.geomspace(*BAND, 120)
QUICK = {"period_range": BAND, "dt": 0.01, "seed": 0}


@pytest.fixture
def pipe(ground_motion_pipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ground_motion_pipe


def durations(output, component=0):
    records = (output.records(row)[component] for row in range(len(output.lengths)))
    return [intensity_measures(r.acceleration, r.dt).significant_duration for r in records]


def test_each_directions_mean_matches_and_the_records_keep_their_peaks(pipe):
    output = pipe(EC8, variability="natural", num_records=4, components=3, **QUICK)
    sa = response_spectrum(output.acceleration, 0.01, PERIODS)
    targets = [EC8(PERIODS), EC8(PERIODS), EC8.vertical(PERIODS)]
    assert output.converged.all()
    assert sa.mean(axis=0) / targets == pytest.approx(1, abs=0.03)
    assert 0.15 < np.log(sa).std(axis=0, ddof=1).mean() < 0.35
    assert np.std(np.log(durations(output))) > 0.15


def test_a_stated_duration_holds_in_every_record_of_a_natural_rotd100_suite(pipe):
    asked = {"variability": "natural", "match": "rotd100", "significant_duration": 7.0}
    output = pipe(EC8, num_records=4, **asked, **QUICK)
    sa = rotd100(output.acceleration[:, 0], output.acceleration[:, 1], 0.01, PERIODS)
    assert sa.mean(axis=0) == pytest.approx(EC8(PERIODS), rel=0.03)
    assert durations(output) + durations(output, 1) == pytest.approx([7] * 8, rel=0.02)


def test_natural_pairs_for_asce7_have_even_directions_with_room_to_spare(pipe):
    asked = {"code": "asce7", "level": "design", "structure_periods": [1.0], "dt": 0.01, "seed": 0}
    output = pipe(Spectrum.asce7(sds=1.0, sd1=0.6, tl=8), variability="natural", **asked)
    sa = response_spectrum(output.acceleration[:, :2], 0.01, np.geomspace(0.2, 2, 150))
    assert sa.mean(axis=0) / sa.mean(axis=(0, 1)) == pytest.approx(1, abs=0.06)


def test_a_conditional_suite_has_the_distribution_and_is_reproduced(pipe):
    suite = generate_suite(STRIPE, "stripe", num_records=12, model=pipe, **QUICK)
    periods = np.r_[1.0, PERIODS]
    records = [read_records(path)[0].acceleration for path in suite.files]
    logs = np.log([response_spectrum(a, 0.01, periods) / STRIPE(periods) for a in records])
    assert suite.passed and np.abs(logs[:, 0]).max() < 0.005
    assert np.abs(logs.mean(axis=0)).max() < 0.03
    assert logs.std(axis=0, ddof=1) == pytest.approx(
        STRIPE.distribution.deviation(periods), abs=0.05
    )
    spread = np.log([intensity_measures(a, 0.01).significant_duration for a in records]).std(ddof=1)
    assert spread == pytest.approx(STRIPE.distribution.duration_deviation, rel=0.2)
    assert check_suite("stripe").passed
    assert reproduce_suite("stripe/manifest.json", "again", model=pipe).passed
    weaker = check_suite("stripe", SCENARIO.conditioned(1.0, 0.5, "g"), period_range=BAND)
    assert {"Conditioning level", "Median's error"} <= {
        f.rule for f in weaker.findings if not f.passed
    }


def test_a_pair_takes_a_conditional_spectrum_as_its_rotd50(pipe):
    output = pipe(STRIPE, num_records=7, components=2, significant_duration=6.0, **QUICK)
    periods = np.r_[1.0, PERIODS]
    sa = rotd50(output.acceleration[:, 0], output.acceleration[:, 1], 0.01, periods)
    assert sa[:, 0] == pytest.approx(0.6 * 9.80665, rel=0.005)
    assert np.abs(np.log(sa / STRIPE(periods)).mean(axis=0)).max() < 0.03


def test_the_first_records_have_pulses_in_their_fault_normal_component(pipe):
    asked = {"pulse_period": 2.0, "pulse_count": 3, "significant_duration": 8.0, "components": 2}
    suite = generate_suite(EC8, "near", num_records=7, model=pipe, **asked, **QUICK)
    normal = [read_records(path)[0] for path in sorted(Path("near").glob("*_H1.AT2"))]
    found = [classify_pulse(record.acceleration, 0.01) for record in normal]
    assert suite.passed and check_suite("near").passed
    assert [pulse.is_pulse for pulse in found[:3]] == [True] * 3
    assert sum(pulse.is_pulse for pulse in found[3:]) <= 1
    assert np.median([pulse.period for pulse in found[:3]]) == pytest.approx(2, rel=0.25)
    assert "fault-normal" in Path("near/record_01_H1.AT2").read_text()[:200].lower()


def test_a_scenario_gives_the_pulses_period_and_count():
    from gm_pipelines import SuiteRequest

    near, far = (
        SuiteRequest(Spectrum.scenario(7.0, km, 400), near_fault=True, num_records=20).pulses
        for km in (2, 25)
    )
    assert near.period == pytest.approx(np.exp(-5.73 + 0.99 * 7))
    assert 20 > near.count > far.count


def test_two_dampings_hold_at_once_and_check_judges_each(pipe):
    asked = {"dampings": (0.05, 0.2), "significant_duration": 8.0}
    suite = generate_suite(EC8, "isolated", model=pipe, **asked, **QUICK)
    samples = read_records(suite.files[0])[0].acceleration
    for damping in asked["dampings"]:
        wanted = Spectrum.eurocode8(0.25, "C", damping=damping)(PERIODS)
        errors = np.abs(response_spectrum(samples, 0.01, PERIODS, damping) / wanted - 1)
        assert errors.mean() < 0.02 and errors.max() < 0.12
    findings = check_suite("isolated", EC8, period_range=BAND, dampings=(0.005, 0.2)).findings
    verdicts = {finding.rule: finding.passed for finding in findings}
    assert (
        verdicts["Spectral error at 20% damping"] and not verdicts["Spectral error at 0.5% damping"]
    )


def test_one_command_makes_the_stripes(pipe):
    line = "stripes --spectrum scenario:m=6,distance=10,vs30=500 --period 0.5 --sa 0.3 --sa 0.9"
    options = "-n 7 --duration 4 --periods 0.1 2 --dt 0.01 --seed 0"
    CliRunner().invoke(app, f"{line} {options}".split(), catch_exceptions=False)
    assert "0.9" in Path("stripes/report.html").read_text(encoding="utf-8")
    for folder, level in (("stripe_01_0.3g", 0.3), ("stripe_02_0.9g", 0.9)):
        records = [read_records(path)[0] for path in Path("stripes", folder).glob("*.AT2")]
        sa = [response_spectrum(record.acceleration, 0.01, 0.5) / 9.80665 for record in records]
        assert sa == pytest.approx([level] * 7, rel=0.005)


@pytest.mark.parametrize(
    ("spectrum", "asked", "cause"),
    [
        (EC8, {"variability": "natural", "num_records": 2}, "3 records or more"),
        (STRIPE, {"num_records": 3}, "7 records or more"),
        (EC8, {"variability": "target"}, "distribution|deviation"),
        (EC8, {"pulse_period": 6.0}, "outside the band"),
        (EC8, {"pulse_period": 2.0, "pulse_count": 8, "num_records": 7}, "there are 7 records"),
        (EC8, {"pulse_count": 3}, "Give `pulse_period`"),
        (EC8, {"pulse_period": 2.0, "variability": "none"}, "natural"),
        (EC8, {"near_fault": True}, "needs a scenario"),
        (STRIPE, {"period_range": (2, 4)}, "conditioning period"),
        (STRIPE, {"arias_intensity": 1.0}, "differ in strength"),
    ],
)
def test_what_cannot_be_made_gets_one_message_and_no_files(pipe, spectrum, asked, cause):
    with pytest.raises(ValueError, match=cause):
        generate_suite(spectrum, "suite", model=pipe, **asked)
    assert not list(Path().iterdir())


def test_dampings_whose_targets_cannot_hold_together_are_refused(pipe):
    table = [0, 0.15, 0.5, 4], [0.3, 0.8, 0.8, 0.05], "g"
    same = Spectrum(*table, damping=0.02, columns=(Spectrum(*table, damping=0.2),))
    with pytest.raises(ValueError, match="cannot hold together"):
        pipe(same, dampings=(0.02, 0.2))
