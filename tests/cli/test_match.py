"""`match`, and `check` on what it writes. Neither needs the model."""

import csv
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy import signal
from scipy.integrate import cumulative_trapezoid
from typer.testing import CliRunner

from gm_pipelines import (
    Record,
    Spectrum,
    check_suite,
    intensity_measures,
    match_record,
    match_suite,
    read_records,
    response_spectrum,
    rotd100,
)
from gm_pipelines.cli import app
from gm_pipelines.io.export import write_record

EC8 = "--spectrum ec8:ag=0.25,ground=C --periods 0.1 3"
TARGET = Spectrum.eurocode8(0.25, "C")
PERIODS = np.geomspace(0.1, 3, 100)


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def shaking(seed, seconds=30, name="", vertical=False):
    """Filtered noise that swells and fades, and ends at rest."""
    time = np.linspace(0, 1, 100 * seconds + 1)
    envelope = time**2 * np.exp(-10 * time) * (1 - time)
    band = signal.butter(2, (0.2, 8), "bandpass", fs=100, output="sos")
    noise = signal.sosfilt(band, np.random.default_rng(seed).standard_normal(len(time)))
    # With no moment in time up to the third, velocity and displacement come back to zero and stay.
    powers = time ** np.arange(4)[:, None]
    noise -= np.linalg.solve(powers * envelope @ powers.T, powers @ (envelope * noise)) @ powers
    return Record(200 * envelope * noise, 0.01, name, vertical=vertical)


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["quake_H1", "quake_H2"]):
        write_record(shaking(seed, name=name), "in")


def test_recordings_are_matched_and_keep_their_character():
    write_record(shaking(5, name="quake_V", vertical=True), "in")
    run(f"match in {EC8}")
    rows = list(csv.DictReader(Path("matched/summary.csv").read_text().splitlines()))
    for row, target in zip(rows, (TARGET, TARGET, TARGET.vertical), strict=True):
        seed, matched = (
            read_records(f"{folder}/{row['component']}.AT2")[0].acceleration
            for folder in ("in", "matched")
        )
        assert response_spectrum(matched, 0.01, PERIODS) == pytest.approx(target(PERIODS), rel=0.06)
        durations = [intensity_measures(a, 0.01).significant_duration for a in (seed, matched)]
        assert durations[1] == pytest.approx(durations[0], rel=0.02)
        correlation = np.corrcoef(seed, matched)[0, 1]
        assert float(row["correlation_with_seed"]) == pytest.approx(correlation, abs=1e-6)
        assert correlation > 0.5
    assert "not as recorded" in Path("matched/report.html").read_text(encoding="utf-8")


def test_complaint_a_long_record_loses_its_long_period_motion():
    long = shaking(3, seconds=200, name="long")
    periods = np.geomspace(0.05, 10, 1500)
    np.savetxt("own.txt", np.c_[periods, response_spectrum(long.acceleration, 0.01, periods)])
    path = write_record(long, "in")
    run(f"match {path} --spectrum own.txt --spectrum-units m/s2 --periods 0.05 10")
    assert read_records("matched/long.AT2")[0].acceleration == pytest.approx(long.acceleration)


def displacement(acceleration):
    return cumulative_trapezoid(cumulative_trapezoid(acceleration, dx=0.01, initial=0), dx=0.01)


def test_what_lies_outside_the_band_is_only_scaled():
    """With a fling: one cycle of a sine moves the ground by amplitude·period²/2π, for good."""
    time = np.arange(3001) * 0.01
    seed = shaking(4).acceleration + 0.3 * np.sin(np.pi / 2 * (time - 4).clip(0, 4))
    write_record(Record(seed, 0.01, "fling"), "near")
    matched = match_record(Record(seed, 0.01), TARGET, (0.1, 1))
    samples, periods = matched.record.acceleration, np.geomspace(2.5, 10, 20)
    assert matched.assessment.converged and matched.correlations[2] > 0.99
    assert displacement(samples)[-1] == pytest.approx(matched.factor * 0.3 * 16 / 2 / np.pi, 0.01)
    assert response_spectrum(samples, 0.01, periods) == pytest.approx(
        matched.factor * response_spectrum(seed, 0.01, periods), rel=0.1
    )
    run("match near --spectrum ec8:ag=0.25,ground=C --periods 0.1 1")
    assert "within its tolerances" in run("check matched")
    assert "displacement_correlation_with_seed" in Path("matched/summary.csv").read_text()


def test_a_multiple_of_a_records_own_spectrum_only_scales_it():
    seed, periods = shaking(3), np.geomspace(0.05, 4, 1000)
    own = Spectrum(periods, 1.1 * response_spectrum(seed.acceleration, 0.01, periods), "m/s2")
    matched = match_record(seed, own).record.acceleration
    assert matched == pytest.approx(1.1 * seed.acceleration, rel=1e-4)


def test_a_baseline_offset_is_not_matched_as_shaking():
    seed = shaking(3)
    matched = match_record(Record(seed.acceleration + 0.1, 0.01), TARGET, (0.1, 3)).record
    durations = [intensity_measures(r.acceleration, 0.01) for r in (seed, matched)]
    assert durations[1].significant_duration == pytest.approx(
        durations[0].significant_duration, 0.03
    )


def test_every_spectrum_is_scaled_and_none_is_given_twice():
    write_record(shaking(5, name="up_V", vertical=True), "up")
    run(f"match up {EC8} --vertical ec8:ag=0.1,ground=A,vertical --scale 2")
    sa = response_spectrum(read_records("matched/up_V.AT2")[0].acceleration, 0.01, 0.12)
    assert sa == pytest.approx(2 * 0.1 * 0.9 * 3 * 9.80665, rel=0.06)
    with pytest.raises(ValueError, match="--spectrum is given twice"):
        run(f"match in {EC8} --spectrum rg160:pga=0.3")


def pairs(count):
    """Each with its second component weaker by a factor of its own."""
    return [
        replace(part, acceleration=part.acceleration * (1 - 0.08 * number * index))
        for number in range(count)
        for index in (0, 1)
        for part in [shaking(20 + 2 * number + index, 20, f"site{number}_H{index + 1}")]
    ]


@pytest.mark.parametrize("asked", [{"match": "rotd100"}, {"variability": "natural"}])
def test_pairs_in_memory_are_matched_and_keep_their_ratio(asked):
    seeds = pairs(4)
    suite = match_suite(seeds, TARGET, "matched", period_range=(0.1, 3), **asked)
    assert suite.passed and check_suite("matched").passed
    before = np.array([seed.acceleration for seed in seeds]).reshape(4, 2, -1)
    after = np.array([read_records(path)[0].acceleration for path in suite.files]).reshape(4, 2, -1)
    ratios = [
        np.divide(*response_spectrum(both, 0.01, PERIODS).mean(axis=2).T)
        for both in (before, after)
    ]
    assert ratios[1] == pytest.approx(ratios[0], rel=0.12)
    if "match" in asked:
        assert rotd100(after[:, 0], after[:, 1], 0.01, PERIODS) / TARGET(PERIODS) == pytest.approx(
            1, abs=0.06
        )
    else:
        sa = response_spectrum(after, 0.01, PERIODS).reshape(8, -1)
        assert sa.mean(axis=0) == pytest.approx(TARGET(PERIODS), rel=0.03)
        assert np.log(sa).std(axis=0).mean() > 0.1


def test_recordings_are_matched_to_a_code_at_two_dampings():
    asked = {"code": "ec8", "structure_periods": [0.6], "dampings": [0.1], "variability": "natural"}
    seeds = [replace(seed, metadata={"event": "Somewhere"}) for seed in pairs(3)]
    suite = match_suite(seeds, TARGET, "matched", **asked)
    assert "Mean's error at 10% damping" in [finding.rule for finding in suite.findings]
    assert [f.rule for f in suite.findings if f.passed is False and f.rule != "Duration"] == []


def test_many_recordings_give_the_same_files_on_any_number_of_cores(monkeypatch):
    records, files = [shaking(seed, 12, f"site{seed}_H1") for seed in range(9)], []
    for cores in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        suite = match_suite(records, TARGET, f"on{cores}", period_range=(0.2, 1), progress=False)
        written = sorted(Path(f"on{cores}").rglob("*.AT2*"))  # with any that missed
        assert len(written) == len(suite.summary.seeds) == 9
        files.append([path.read_bytes() for path in (*written, Path(f"on{cores}/summary.csv"))])
    assert files[0] == files[1]


def test_a_wider_tolerance_changes_a_recording_less():
    tight, loose = (match_record(shaking(3), TARGET, (0.1, 3), tolerance=t) for t in (None, 0.25))
    assert 0.06 < loose.assessment.worst_error <= 0.25 and loose.assessment.converged
    assert loose.correlation > tight.correlation


def test_no_rule_passes_on_the_strength_of_the_records_that_are_left():
    met = match_record(shaking(0, name="met"), TARGET, (0.1, 3)).record
    write_record(met, "in")
    suite = match_suite("in", TARGET, "matched", period_range=(0.1, 3), max_matching_steps=1)
    assert [path.name for path in suite.files] == ["met.AT2"]
    assert {f.rule: f.passed for f in suite.findings}["Spectral error"] is False


def test_a_recording_that_misses_is_set_aside_and_the_command_fails():
    with pytest.raises(ValueError, match="1 of 1 records missed"):
        run(f"match in {EC8} --max-matching-steps 1")
    assert not list(Path("matched").rglob("*.AT2"))


def test_bare_numbers_need_their_unit_and_step():
    np.savetxt("bare.txt", 100 * shaking(2).acceleration)
    with pytest.raises(ValueError, match="--dt"):
        run(f"match in bare.txt {EC8}")
    assert not Path("matched").exists()
    run(f"match bare.txt {EC8} --units cm/s2 --dt 0.01")
    assert read_records("matched/bare.AT2")[0].dt == 0.01


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"match in {EC8} --out in --overwrite", "holds the recordings themselves"),
        (f"match in other {EC8}", "would be written as quake_h1"),
        ("match other --spectrum asce7:sds=1,sd1=0.6,tl=8", "up_V is a vertical"),
        (f"match nowhere {EC8}", "nowhere"),
        ("check nowhere", "does not exist"),
        ("check in", "Give --spectrum"),
        (f"check other/up_V.AT2 {EC8}", "all vertical"),
        (f"check in {EC8} --report in/quake_H1.AT2", "is an input"),
    ],
)
def test_refusals_change_nothing(line, message):
    write_record(shaking(7, name="quake_H1"), "other")
    write_record(shaking(8, name="up_V", vertical=True), "other")
    before = set(Path().rglob("*"))
    with pytest.raises(ValueError, match=message):
        run(line)
    assert set(Path().rglob("*")) == before


def test_check_believes_the_files_and_not_the_manifest():
    run(f"match in {EC8} --format csv")
    assert "1 in 2 files" in run("check matched")
    assert "within its tolerances" in run(f"check matched/csv {EC8}")
    Path("in/quake_H1.AT2").replace("matched/quake_H1.AT2")
    with pytest.raises(ValueError, match=r"FAILS.*Spectral error"):
        run("check matched")
    Path("matched/quake_H1.AT2").unlink()
    with pytest.raises(ValueError, match=r"FAILS.*Complete"):
        run("check matched")


def test_check_does_not_pass_over_a_damaged_record():
    path = Path("in/quake_H2.AT2")
    path.write_text("\n".join(path.read_text().splitlines()[:-50]))
    with pytest.raises(ValueError, match=r"quake_H2.AT2"):
        run(f"check in {EC8}")


def test_a_failed_check_still_writes_its_report():
    with pytest.raises(ValueError, match="Number of records"):
        run(f"check in {EC8} --code ec8 --t1 0.5 --report check.html")
    assert "not checked" in Path("check.html").read_text(encoding="utf-8")


def findings(suite):
    return {finding.rule: finding for finding in suite.findings}


def test_check_judges_a_scenarios_duration_only_if_it_is_stated():
    scenario = Spectrum.scenario(7.5, 50, 400)
    assert "D5-95 error" not in findings(check_suite("in", scenario))
    assert not findings(check_suite("in", scenario, significant_duration=40))["D5-95 error"].passed


def test_a_vertical_spectrum_does_not_narrow_the_band_of_records_that_have_no_vertical():
    site = Spectrum.tbdy2018(sds=1.0, sd1=0.5)  # its vertical ends at 3 s
    assert check_suite("in", site).inputs["Band"].startswith("0.05 to 4 s")
    assert check_suite("in", site, period_range=(0.1, 5)).inputs["Band"].startswith("0.1 to 5 s")


def test_check_counts_the_pulses_that_are_asked_for():
    assert not findings(check_suite("in", TARGET, pulse_count=2))["Pulses"].passed
    coded = check_suite("in", TARGET, pulse_count=2, code="ec8", structure_periods=0.5)
    assert not findings(coded)["Pulses"].passed


def test_checks_table_does_not_call_a_record_converged_that_is_out_of_tolerance():
    table = check_suite("in", TARGET).to_dataframe()
    assert not table["converged"].any() and table["misses"].str.contains("Spectral error").all()


def test_a_generated_record_is_still_synthetic_once_it_is_matched():
    seed = replace(shaking(0, name="made"), metadata={"description": "synthetic record"})
    suite = match_suite(seed, TARGET, "out", period_range=(0.1, 3))
    assert read_records(suite.files[0])[0].synthetic
    assert suite.to_dataframe()["origin"].tolist() == ["generated"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"check in {EC8} --spectrum-units m/s2", "--spectrum-units is for a spectrum's file"),
        (f"match in {EC8} --spectrum-units m/s2", "--spectrum-units is for a spectrum's file"),
        (f"match in {EC8} --select mean", "--select needs a --spectrum that is a file"),
        (f"match in {EC8} --vertical 2/3 --vertical-select V", "--vertical-select needs"),
        ("check in --damping 0.02", "--damping needs the --spectrum"),
        ("check in --scale 2", "--scale needs the --spectrum"),
    ],
)
def test_an_option_that_would_change_nothing_is_refused(line, message):
    with pytest.raises(ValueError, match=message):
        run(line)
