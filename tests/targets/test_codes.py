"""Planned suites pass their code, and each rule has a suite that breaks it alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gm_pipelines import GroundMotionPipeline, HusidCurve, Spectrum, read_records
from gm_pipelines.io.export import write_record
from gm_pipelines.physics.matching.strong_phase import StrongPhaseGoal
from gm_pipelines.physics.processing import resample
from gm_pipelines.pipelines.suite import generate_suite
from gm_pipelines.pipelines.suite_check import check_suite
from gm_pipelines.targets.codes import Srp371

EC8, ASCE7, RG160 = Spectrum.eurocode8(0.2, "B"), Spectrum.asce7(1.0, 0.5, 8), Spectrum.rg160(0.3)
RULES = {
    "ec8": {"spectrum": EC8, "structure_periods": [0.5]},
    "asce7": {"spectrum": ASCE7, "structure_periods": [1.0, 0.8]},
    "srp371": {"spectrum": RG160},
}
PLANS = {
    "ec8": {"num_records": 3, "components": 3, "significant_duration": 12},
    "asce7": {"significant_duration": 7},
    "srp371": {"significant_duration": 10},
}


@pytest.fixture(scope="module")
def pipe():
    return GroundMotionPipeline.from_pretrained("ground-motion-small")


@pytest.fixture(scope="module")
def suites(pipe, tmp_path_factory):
    return {
        code: generate_suite(
            out=tmp_path_factory.mktemp(code), code=code, model=pipe, seed=0, **rules, **PLANS[code]
        )
        for code, rules in RULES.items()
    }


@pytest.fixture(scope="module")
def records(suites):
    return {code: [read_records(f)[0] for f in suite.files] for code, suite in suites.items()}


@pytest.fixture
def broken(tmp_path_factory):
    """The names of the rules that these records break, judged from their files."""

    def judge(code, records, **changes):
        folder = tmp_path_factory.mktemp("records")
        for record in records:
            write_record(record, folder)
        suite = check_suite(folder, code=code, **RULES[code] | changes)
        names = [finding.rule for finding in suite.findings if finding.passed is False]
        assert suite.passed == (not names)
        return names

    return judge


def scaled(records, factor, only=""):
    return [
        replace(r, acceleration=r.acceleration * (factor if r.name.endswith(only) else 1))
        for r in records
    ]


def drawn(pipe, spectrum, name, **conditions):
    output = pipe(spectrum, generator=torch.Generator().manual_seed(0), **conditions)
    return [replace(r, name=f"{name}_{r.component}") for r in output.records(0)]


def notched(record, hertz):
    spectrum = np.fft.rfft(record.acceleration)
    spectrum[np.abs(np.fft.rfftfreq(len(record.acceleration), record.dt) / hertz - 1) < 0.2] = 0
    return replace(record, acceleration=np.fft.irfft(spectrum))


@pytest.mark.parametrize("code", RULES)
def test_a_planned_suite_passes_from_its_files_alone(code, suites, records, broken):
    assert suites[code].passed
    assert broken(code, records[code]) == []


def test_the_plan_is_the_code_s(suites):
    assert [len(suite.files) for suite in suites.values()] == [9, 22, 3]
    assert [suite.summary.code.band for suite in suites.values()] == [
        (0.1, 1),
        (0.16, 2),
        (0.02, 10),
    ]
    mean = np.mean([part.sa_at(1.0) for part in suites["asce7"].summary.components])
    assert 1.1 <= mean / (1.5 * 0.5 * 9.80665) <= 1.15


def test_ec8_count(records, broken):
    assert broken("ec8", records["ec8"][:6]) == ["Number of records"]


def test_ec8_a_copy_does_not_count(records, broken):
    copies = [
        replace(r, name=r.name.replace("01", "09"), metadata={})
        for r in scaled(records["ec8"][:3], -1.1)
    ]
    assert broken("ec8", records["ec8"][:6] + copies) == ["Number of records"]


def test_ec8_mean_spectrum(records, broken):
    suite = [r if r.vertical else notched(r, 1.1) for r in scaled(records["ec8"], 1.2)]
    assert broken("ec8", suite) == ["Mean spectrum"]


def test_ec8_mean_pga(records, broken):
    def clipped(record):
        limit = 0.97 * (EC8.vertical if record.vertical else EC8)(0)
        return replace(record, acceleration=record.acceleration.clip(-limit, limit))

    assert broken("ec8", list(map(clipped, records["ec8"]))) == ["Mean PGA"]


def test_ec8_duration(pipe, records, broken):
    short = drawn(pipe, EC8.scaled(1.05), "short", significant_duration=9)
    assert broken("ec8", records["ec8"] + short) == ["Duration"]


def test_ec8_horizontals_differ(records, broken):
    first, second, *rest = records["ec8"]
    delayed = replace(second, acceleration=np.pad(-first.acceleration, (150, 0)))
    assert broken("ec8", [first, delayed, *rest]) == ["Horizontals differ"]


def test_ec8_vertical(records, broken):
    assert broken("ec8", scaled(records["ec8"], 0.8, only="V")) == ["Vertical spectrum"]


def test_asce7_count(records, broken):
    assert broken("asce7", records["asce7"][:21]) == ["Number of pairs"]


def test_asce7_spectrum_of_matched_and_of_scaled_suites(records, broken):
    weaker = scaled(records["asce7"], 0.95)
    assert broken("asce7", weaker) == ["Mean spectrum"]
    assert broken("asce7", weaker, scaled=True) == []
    assert broken("asce7", scaled(weaker, 0.8), scaled=True) == ["Mean spectrum"]


def test_asce7_asks_which_level_a_table_is(records, broken):
    table = Spectrum(ASCE7.periods, 1.5 * ASCE7.sa, "m/s2")
    with pytest.raises(ValueError, match="--level mce or --level design"):
        broken("asce7", records["asce7"], spectrum=table)
    assert broken("asce7", records["asce7"], spectrum=table, level="mce") == []
    assert broken("asce7", records["asce7"], spectrum=table, level="design") == ["Mean spectrum"]


def test_srp_time_step(records, broken):
    [record] = scaled(records["srp371"][:1], 1.04)
    coarse = replace(record, acceleration=resample(record.acceleration, 0.01, 0.0105), dt=0.0105)
    assert broken("srp371", [coarse]) == ["Time step"]


@pytest.mark.parametrize(
    ("times", "shortest", "rule"),
    [((0, 2, 10, 14, 19), 6.5, "Length"), ((0, 3, 7.5, 14, 30), 1.0, "Strong duration")],
)
def test_srp_times(pipe, broken, times, shortest, rule):
    power = Srp371(RG160).further_conditions["strong_phase"].power

    def rules_broken(seed):
        [output] = pipe.stream(
            RG160.scaled(1.14),
            husid=HusidCurve(times, (0, 0.05, 0.75, 0.95, 1)),
            strong_phase=StrongPhaseGoal(shortest, power),
            generator=torch.Generator().manual_seed(seed),
        )
        return broken("srp371", output.records(0))

    # Records as cramped as these now and then break a second rule.
    assert [rule] in map(rules_broken, range(4))


def test_srp_lower_limit(records, broken):
    periods = np.geomspace(0.02, 10, 271)
    sa = RG160.vertical(periods) * np.where(np.abs(np.arange(271) - 100) < 3, 1.3, 1)
    peaked = Spectrum(periods, sa, "m/s2")
    assert broken("srp371", records["srp371"], vertical_spectrum=peaked) == ["Lower limit"]


def test_srp_upper_limit(records, broken):
    assert broken("srp371", scaled(records["srp371"], 1.22)) == ["Upper limit"]


def test_srp_points_below(records, broken):
    assert broken("srp371", scaled(records["srp371"], 0.9, only="V")) == ["Points below"]


def test_srp_correlation(records, broken):
    first, second, vertical = records["srp371"]
    twin = replace(second, acceleration=first.acceleration)
    assert broken("srp371", [first, twin, vertical]) == ["Correlation"]


def test_srp_power(pipe, broken):
    long = drawn(pipe, RG160.scaled(1.12), "long", significant_duration=30)
    assert broken("srp371", long) == ["Power spectrum"]


def test_rules_that_cannot_be_checked_are_listed_as_such(suites):
    other = Spectrum.asce7(0.8, 0.45, 4)
    suite = check_suite(suites["srp371"].files, other, code="srp371")
    unchecked = [finding.rule for finding in suite.findings if finding.passed is None]
    assert unchecked == ["Vertical spectrum", "Power spectrum", "Fit to the event"]


def test_peer_s_files_are_paired(data):
    folder = data / "files/reference/records"
    suite = check_suite(sorted(folder.glob("*.AT2")), ASCE7, code="asce7", structure_periods=[1])
    assert [len(motion.horizontals) for motion in suite.summary.motions] == [2] * 7
    assert not suite.passed
