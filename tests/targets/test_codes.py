"""Planned suites pass their code, and each rule has a suite that breaks it alone."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
import torch

from gm_pipelines import GroundMotionPipeline, HusidCurve, Spectrum, SuiteRequest, read_records
from gm_pipelines.io.export import write_record
from gm_pipelines.physics.processing import resample
from gm_pipelines.suites.check import check_suite
from gm_pipelines.suites.generate import generate_suite
from gm_pipelines.targets.codes import Srp371, code_named
from gm_pipelines.targets.codes.power import derived_power, target_power
from gm_pipelines.targets.feasibility import check_matchable
from gm_pipelines.targets.strong_phase import POWER_FREQUENCIES, StrongPhaseGoal

EC8, ASCE7, RG160 = Spectrum.eurocode8(0.2, "B"), Spectrum.asce7(1.0, 0.5, 8), Spectrum.rg160(0.3)
RULES = {
    "ec8": {"spectrum": EC8, "structure_periods": [0.5]},
    "asce7": {"spectrum": ASCE7, "structure_periods": [1.0, 0.8]},
    "srp371": {"spectrum": RG160},
    "ec8-2024": {"spectrum": EC8, "structure_periods": [0.5]},
    "ntc": {"spectrum": Spectrum.ntc2018(0.2, 2.4, 0.3, "B"), "structure_periods": [0.5]},
    "tbdy": {"spectrum": Spectrum.tbdy2018(sds=1, sd1=0.5), "structure_periods": [1.0]},
    "srp371-approach1": {"spectrum": EC8},
    "srp371-option2": {"spectrum": RG160},
    "shake-table": {"spectrum": Spectrum.ac156(1), "length": 20, "max_displacement": 0.1},
}
PLANS = {
    "ec8": {"num_records": 3, "components": 3, "significant_duration": 12},
    "asce7": {"significant_duration": 7},
    "srp371": {"significant_duration": 10},
    "ec8-2024": {"components": 1, "significant_duration": 6},
    "ntc": {"num_records": 3, "components": 1},
    "tbdy": {"components": 1, "significant_duration": 6},
    "srp371-approach1": {"components": 2, "dampings": [0.07]},
    "srp371-option2": {"components": 2},
    "shake-table": {},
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
        suite = check_suite(folder, code=code, **RULES.get(code, {}) | changes)
        names = [finding.rule for finding in suite.findings if finding.passed is False]
        assert suite.passed == (not names)
        return names

    return judge


def scaled(records, factor, only=""):
    return [
        replace(r, acceleration=r.acceleration * (factor if r.name.endswith(only) else 1))
        for r in records
    ]


def as_recorded(records, *events):
    return [replace(r, metadata={"event": e}) for r, e in zip(records, cycle(events))]


def reshaped(spectrum, period, factor, width=0.15):
    """With a bump or a dip around one period."""
    periods = np.r_[0, np.geomspace(0.01, 10, 400)]
    near = np.abs(periods / period - 1) < width
    return Spectrum(periods, spectrum(periods) * np.where(near, factor, 1), "m/s2")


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
    assert [len(suite.files) for suite in suites.values()] == [9, 22, 3, 7, 3, 11, 2, 8, 3]
    assert [suite.summary.code.band for suite in suites.values()][:3] == [
        (0.1, 1),
        (0.16, 2),
        (0.02, 10),
    ]
    mean = np.mean([part.sa_at(1.0) for part in suites["asce7"].summary.components])
    assert 1.1 <= mean / (1.5 * 0.5 * 9.80665) <= 1.15


def test_ec8_count(records, broken):
    assert broken("ec8", records["ec8"][:6]) == ["Number of records"]


def rotated(first, second, *rest):
    return [
        replace(first, acceleration=0.8 * first.acceleration + 0.6 * second.acceleration),
        replace(second, acceleration=0.8 * second.acceleration - 0.6 * first.acceleration),
        *rest,
    ]


def each(change, dt=None):
    return lambda *parts: [replace(r, acceleration=change(r), dt=dt or r.dt) for r in parts]


COPIES = {
    "reversed": each(lambda r: -1.1 * r.acceleration),
    "trimmed": each(lambda r: r.acceleration[round(1.5 / r.dt) : -round(3 / r.dt)]),
    "resampled": each(lambda r: resample(r.acceleration, r.dt, 0.004), 0.004),
    "delayed": each(lambda r: np.pad(r.acceleration, (333, 0))),
    "rotated": rotated,
}


@pytest.mark.parametrize("change", COPIES)
@pytest.mark.parametrize(("code", "size"), [("ec8", 3), ("asce7", 2), ("srp371", 3)])
def test_a_copy_fails_and_does_not_count(code, size, change, records, broken):
    copy = COPIES[change](*records[code][:size])
    copy = [replace(r, name=r.name.replace("01", "99"), metadata={}) for r in copy]
    kept = records[code] if code == "srp371" else records[code][:-size]
    names = broken(code, kept + copy)
    assert "Records differ" in names
    assert names[0].startswith("Number") or code == "srp371"


def test_a_suite_far_above_its_target_draws_a_remark(suites):
    def found(factor):
        suite = check_suite(
            suites["ec8"].files, EC8.scaled(factor), code="ec8", structure_periods=1
        )
        return suite.findings[1].found

    assert "on average 10.2 times the target" in found(0.1)
    assert "times" not in found(0.8)


@pytest.mark.parametrize(
    ("code", "periods", "missing"),
    [
        ("ec8", (0, 0.2, 1), "from 1 to 3 s too"),
        ("ec8", (0.2, 1, 4), "at period 0"),
        ("asce7", (0.5, 1, 2), "from 0.3 to 0.5 s and from 2 to 3 s"),
        ("srp371", (0, 1, 4), "from 4 to 10 s"),
    ],
)
def test_a_table_must_cover_the_code_s_band(code, periods, missing):
    table = Spectrum(periods, EC8(periods), "m/s2", level="mce")
    with pytest.raises(ValueError, match=missing):
        code_named(code)(table, structure_periods=(1.5,))


def test_only_what_a_table_covers_is_matched():
    table = Spectrum((0.1, 1, 3), (1, 1, 0.3), "g", level="mce")
    assert code_named("asce7")(table, structure_periods=(1.0,)).matching_band == (0.1, 3)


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
    assert broken("ec8", records["ec8"] + as_recorded(short, ""), scaled=True) == []
    recorded = as_recorded(short, "Friuli")
    assert broken("ec8", records["ec8"] + recorded) == []


def test_ec8_horizontals_differ(records, broken):
    first, second, *rest = records["ec8"]
    delayed = replace(second, acceleration=np.pad(-first.acceleration, (150, 0)))
    assert broken("ec8", [first, delayed, *rest]) == ["Components differ"]


def test_ec8_vertical(records, broken):
    assert broken("ec8", scaled(records["ec8"], 0.8, only="V")) == ["Vertical spectrum"]


def test_a_vertical_is_judged_over_its_own_periods(records, broken):
    def dulled(record):
        coarse = resample(record.acceleration, record.dt, 0.15)
        return replace(record, acceleration=1.5 * resample(coarse, 0.15, record.dt))

    suite = [dulled(r) if r.vertical else r for r in records["ec8"]]
    assert broken("ec8", suite, structure_periods=[2.0]) == ["Vertical spectrum"]


def test_asce7_count(records, broken):
    assert broken("asce7", records["asce7"][:21]) == ["Number of pairs"]


def test_asce7_spectrum_of_matched_and_of_scaled_suites(records, broken):
    weaker = scaled(records["asce7"], 0.95)
    assert broken("asce7", weaker) == ["Mean spectrum"]
    assert broken("asce7", weaker, scaled=True) == []
    assert broken("asce7", scaled(weaker, 0.88), scaled=True) == ["Mean over the band"]
    holed = [notched(record, 2.0) for record in scaled(weaker, 1.15)]
    assert "Mean spectrum" in broken("asce7", holed, scaled=True)


def test_asce7_directions(records, broken):
    assert broken("asce7", scaled(records["asce7"], 1.3, only="H1")) == ["Directions"]


def test_asce7_pairs_of_one_component_twice(records, broken):
    first, second, *rest = scaled(records["asce7"], 1.05)
    twin = replace(second, acceleration=first.acceleration)
    assert "Components differ" in broken("asce7", [first, twin, *rest])


def test_asce7_vertical(pipe, records, broken):
    target = ASCE7.scaled(0.5)
    [up] = drawn(pipe, target.scaled(1.5 * 1.1), "record_01", significant_duration=7)
    suite = [*records["asce7"], replace(up, name="record_01_V", component="V", vertical=True)]
    assert broken("asce7", suite, vertical_spectrum=target) == []
    assert broken("asce7", suite, vertical_spectrum=target.scaled(1.2)) == ["Vertical spectrum"]


def test_asce7_asks_which_level_a_table_is(records, broken):
    table = Spectrum(ASCE7.periods, 1.5 * ASCE7.sa, "m/s2")
    with pytest.raises(ValueError, match="`level` as mce or design"):
        broken("asce7", records["asce7"], spectrum=table)
    assert broken("asce7", records["asce7"], spectrum=table, level="mce") == []
    assert broken("asce7", records["asce7"], spectrum=table, level="design") == ["Mean spectrum"]


def test_srp_time_step(records, broken):
    coarser = each(lambda r: 1.04 * resample(r.acceleration, r.dt, 0.0105), 0.0105)
    assert broken("srp371", coarser(*records["srp371"][:2])) == ["Time step"]


def test_srp_a_set_has_both_horizontals(records, broken):
    assert broken("srp371", records["srp371"][:1]) == ["Number of sets", "Horizontals"]


@pytest.mark.parametrize(
    ("times", "shortest", "rule"),
    [((0, 2, 10, 14, 19), 6.5, "Length"), ((0, 3, 7.5, 14, 30), 1.0, "Strong duration")],
)
def test_srp_times(pipe, broken, times, shortest, rule):
    power = Srp371(RG160).further_conditions["strong_phase"].power

    def rules_broken(seed):
        husid = HusidCurve(times, (0, 0.05, 0.75, 0.95, 1))
        request = SuiteRequest(RG160.scaled(1.14), components=2, husid=husid, seed=seed)
        floors = StrongPhaseGoal(shortest, power)
        vars(request)["target"] = request.target.with_energy(strong_phase=floors)
        [output] = pipe.stream(request)
        return broken("srp371", [replace(r, name=f"a_{r.component}") for r in output.records(0)])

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
    periods = np.geomspace(0.02, 10, 271)
    # Raised where no power is asked for, to a little above what the records were matched to.
    raised = Spectrum(periods, RG160.vertical(periods) * np.where(periods > 6, 1.13, 1), "m/s2")
    assert broken("srp371", records["srp371"], vertical_spectrum=raised) == ["Points below"]


def test_srp_correlation(records, broken):
    first, second, vertical = records["srp371"]
    mixed = replace(second, acceleration=0.97 * second.acceleration + 0.3 * first.acceleration)
    assert "Correlation" in broken("srp371", [first, mixed, vertical])


def test_srp_a_shifted_copy_is_no_independent_component(records, broken):
    first, second, _ = records["srp371"]
    twin = replace(second, acceleration=np.pad(first.acceleration, (round(3 / first.dt), 0)))
    assert broken("srp371", [first, twin]) == ["Components differ"]


def test_srp_power(pipe, broken):
    long = drawn(pipe, RG160.scaled(1.12), "long", significant_duration=30, components=2)
    assert broken("srp371", long) == ["Power spectrum"]


def test_rules_that_cannot_be_checked_are_listed_as_such(suites):
    other = Spectrum.asce7(0.8, 0.45, 4)
    suite = check_suite(suites["srp371"].files, other, code="srp371")
    unchecked = [finding.rule for finding in suite.findings if finding.passed is None]
    assert unchecked == ["Vertical spectrum", "Fit to the event"]


def test_peer_s_files_are_paired(data):
    folder = data / "files/reference/records"
    suite = check_suite(sorted(folder.glob("*.AT2")), ASCE7, code="asce7", structure_periods=[1])
    assert [len(motion.horizontals) for motion in suite.summary.motions] == [2] * 7
    assert not suite.passed


def test_asce7_counts_pulses_in_place_of_the_directions(suites):
    code = replace(suites["asce7"].summary.code, pulse_count=2)
    first, second, *rest = suites["asce7"].summary.motions

    def verdicts(*motions):
        return {finding.rule: finding.passed for finding in code.judge([*motions, *rest])}

    first = replace(first, pulse_period=3.0)
    assert verdicts(first, replace(second, pulse_period=2.0))["Near a fault"]
    assert verdicts(first, replace(second, pulse_period=None))["Near a fault"] is False
    assert "Directions" not in verdicts(first, second)


def test_annex_d(records, broken):
    code, suite = "ec8-2024", records["ec8-2024"]
    assert broken(code, suite[:6]) == ["Number of records"]
    assert broken(code, suite, spectrum=reshaped(EC8, 0.3, 1.4, 0.05)) == ["Mean spectrum"]
    assert broken(code, scaled(suite, 1.35)) == ["Upper limit"]
    assert broken(code, scaled(suite, 0.93)) == ["Mean over the band"]
    assert broken(code, scaled(scaled(suite, 1.1), 0.4, only=suite[0].name)) == ["Each record"]


def test_room_on_spectra_alone_is_the_judge_s_margin(suites):
    summary = suites["ec8-2024"].summary
    mean = np.mean([part.sa_at(summary.code.periods) for part in summary.components], axis=0)
    margins = [finding.margin for finding in summary.findings[1:4]]
    room = summary.code.room(np.outer([1, 0.9, 1.4], mean))
    assert room[0] == pytest.approx(min(margins))
    assert (room[1:] < 0).all()


def test_ntc(pipe, records, broken):
    suite, site = records["ntc"], RULES["ntc"]["spectrum"]
    assert broken("ntc", suite, spectrum=reshaped(site, 1.8, 1.2)) == ["Mean spectrum"]
    assert broken("ntc", scaled(suite, 1.35)) == []
    assert broken("ntc", scaled(suite, 1.35), scaled=True) == ["Upper limit"]
    cut = each(lambda r: r.acceleration[: round(24 / r.dt)])(*suite)
    assert broken("ntc", cut) == ["Length"]
    assert broken("ntc", as_recorded(cut, "Emilia")) == []
    short = drawn(pipe, site, "short", significant_duration=9, min_length=26)
    assert broken("ntc", suite + short) == ["Duration"]


def test_tbdy(records, broken):
    suite, site = records["tbdy"], RULES["tbdy"]["spectrum"]
    assert broken("tbdy", suite[1:]) == ["Number of records"]
    bumped = reshaped(site, 4, 1.1)
    assert broken("tbdy", suite, spectrum=bumped) == ["Mean spectrum"]
    assert broken("tbdy", suite, spectrum=bumped, scaled=True) == []
    assert broken("tbdy", as_recorded(suite, *"ABCD")) == []
    assert broken("tbdy", as_recorded(suite, *"ABC")) == ["One earthquake"]


def test_tbdy_holds_scaled_pairs_by_their_srss(suites, records, broken):
    code = code_named("tbdy")(ASCE7, structure_periods=(1.0,), scaled=True)
    srss = [np.hypot(*(p.own_sa for p in m.components)) for m in suites["asce7"].summary.motions]
    measured = suites["asce7"].summary.components[0].periods
    least = (np.interp(code.periods, measured, np.mean(srss, 0)) / ASCE7(code.periods)).min()
    for factor, expected in ((1.31, []), (1.29, ["Mean spectrum"])):
        suite = scaled(records["asce7"], factor / least)
        assert broken("tbdy", suite, spectrum=ASCE7, scaled=True) == expected


def test_gb50011(records, broken, tmp_path):
    rules = {"spectrum": EC8, "structure_periods": [0.5, 0.2]}
    made = records["ec8-2024"][:3]
    suite = as_recorded(made[:2], "Wenchuan", "Lushan") + made[2:]
    assert broken("gb50011", suite, **rules) == []
    assert broken("gb50011", suite[:1] + made[1:], **rules) == ["Recordings"]
    assert broken("gb50011", scaled(suite, 0.75), **rules) == ["Mean spectrum"]
    assert broken("gb50011", scaled(suite, 1.25), **rules) == ["Upper limit"]
    assert broken("gb50011", suite, spectrum=EC8, structure_periods=[3.9]) == ["Duration"]
    with pytest.raises(ValueError, match="needs recordings"):
        generate_suite(out=tmp_path / "suite", code="gb50011", **rules)


def test_srp_approach_1(records, broken):
    code, suite = "srp371-approach1", records["srp371-approach1"]
    assert broken(code, scaled(suite, 1.5)) == []
    # A target that is 13% higher asks for about all the power that the record was given.
    found = broken(code, suite, spectrum=reshaped(EC8, 0.5, 1.13, 0.2))
    assert set(found) - {"Power spectrum"} == {"Points below"}
    assert broken(code, suite, spectrum=reshaped(EC8, 0.5, 1.25, 0.02)) == ["Lower limit"]


def test_srp_approach_1_holds_at_every_damping(records, broken):
    code, suite = "srp371-approach1", records["srp371-approach1"]
    assert broken(code, suite, dampings=[0.07]) == []
    columns = (EC8.at_damping(0.07).scaled(1.09),)
    higher = replace(EC8, columns=columns)
    assert broken(code, suite, spectrum=higher, dampings=[0.07]) == ["Points below"]
    with pytest.raises(ValueError, match="each record to the spectrum"):
        check_matchable(SuiteRequest(EC8, code=code, variability="natural"))


def test_srp_option_2_judges_the_mean_of_four_sets(records, broken):
    code, suite = "srp371-option2", records["srp371-option2"]
    assert broken(code, suite[:6]) == ["Number of sets"]
    uneven = scaled(suite[:4], 0.8) + scaled(suite[4:], 1.2)
    assert broken(code, uneven) == []
    assert "Lower limit" in broken("srp371", uneven)
    assert broken(code, scaled(suite, 1.25, only="H2")) == ["Upper limit"]


def test_the_derived_power_of_rg160_is_near_appendix_a():
    ratios = derived_power(RG160) / target_power(RG160)
    assert ratios[POWER_FREQUENCIES < 11] == pytest.approx(1, abs=0.25)


def test_srp_power_of_any_spectrum(pipe, broken):
    long = drawn(pipe, EC8.scaled(1.1), "long", significant_duration=50, components=2)
    assert broken("srp371-approach1", long) == ["Power spectrum"]


def test_shake_table(records, broken):
    code, suite = "shake-table", records["shake-table"]
    assert broken(code, suite, spectrum=reshaped(Spectrum.ac156(1), 0.3, 1.35)) == ["Spectrum"]
    assert broken(code, scaled(suite, 2)) == ["Displacement"]
    assert broken(code, suite, length=19) == ["Length"]
    padded = each(lambda r: np.pad(r.acceleration, (0, round(5 / r.dt))))(*suite)
    assert broken(code, padded, length=25) == ["Strong motion"]
    site = Spectrum.ac156(1)
    rigid = Spectrum(np.r_[0, site.periods[1:]], np.r_[1.3 * site.sa[0], site.sa[1:]], "m/s2")
    spiked = each(lambda r: r.acceleration + 0)(*suite)
    for record in spiked:
        record.acceleration[np.abs(record.acceleration).argmax()] *= 1.3
    assert broken(code, spiked, spectrum=rigid, max_displacement=None) == ["Peaks"]
    with pytest.raises(ValueError, match="takes a displacement of about"):
        broken(code, suite, max_displacement=0.03)
