import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import create_model

from gm_pipelines import Spectrum

G = 9.80665
EC8 = Spectrum.eurocode8(0.25, "C")

# Each value is worked by hand from the code's formula, in g.
BY_HAND = [
    (EC8, {0: 0.2875, 0.1: 0.503125, 0.4: 0.71875, 1: 0.43125, 4: 0.05390625, 8: 0.0134766}),
    (Spectrum.eurocode8(0.1, "d", type=2), {0: 0.18, 0.2: 0.45, 0.6: 0.225, 2.4: 0.028125}),
    (Spectrum.eurocode8(0.2, "A", damping=0.02), {0: 0.2, 0.3: 0.5976143}),
    (Spectrum.eurocode8(0.2, "A", damping=0.4), {0.3: 0.275}),
    (EC8.vertical, {0: 0.225, 0.1: 0.675, 0.3: 0.3375, 2: 0.0253125}),
    (Spectrum.eurocode8(0.2, "B", type=2, vertical=True), {0: 0.09, 0.1: 0.27}),
    (Spectrum.eurocode8(0.3, "C", soil_factor=1, tb=0.32, tc=1.6), {0.16: 0.525, 2: 0.6}),
    (Spectrum.eurocode8(2.4516625, "A", units="m/s2"), {0: 0.25}),
    (Spectrum.asce7(1.0, 0.6, 8), {0: 0.4, 0.06: 0.7, 0.6: 1, 2: 0.3, 10: 0.048}),
    (Spectrum.asce7(sms=1.5, sm1=0.9, tl=4), {0.3: 1.5, 1: 0.9, 6: 0.1}),
    (Spectrum.rg160(1.0), {0.01: 1, 1 / 9: 2.61, 0.4: 3.13, 4: 0.4716, 8: 0.1179}),
    (Spectrum.rg160(0.5).vertical, {1 / 33: 0.5, 1 / 3.5: 1.49, 4: 0.1576}),
    (Spectrum.gb50011(0.16, 0.4), {0: 0.072, 0.2: 0.16, 0.8: 0.0857419, 6: 0.0247878}),
    (Spectrum.gb50011(1.0, 0.4, damping=0.02), {0.2: 1.2678571, 0.8: 0.6466081}),
    (Spectrum.nzs1170(0.4, "C", r=1.3), {0: 0.6916, 0.2: 1.5236, 0.5: 1.04, 2: 0.3432, 4: 0.1287}),
    (Spectrum.nzs1170(0.1, "E"), {0.05: 0.206, 1: 0.3, 1.2: 0.2616587, 3: 0.1106667}),
    (Spectrum.nzs1170(0.6, "A", r=1.8), {0: 0.7}),
    (Spectrum.nzs1170(0.4, "C", distance=2), {0: 0.532, 1.5: 0.350953, 3: 0.23936, 6: 0.07568}),
    (Spectrum.nzs1170(0.4, "C", distance=11), {4: 0.1287}),
    (Spectrum.nzs1170(0.4, "C", r=0.75, distance=2), {4: 0.07425}),
    (Spectrum.asce7_multi_period([0.1] * 22, "mce", tl=16), {12.5: 0.08, 20: 0.04}),
    (Spectrum.asce7_multi_period([0.1] * 22, "mce", tl=8), {20: 0.025}),
    (Spectrum.asce7(1.2, 0.6, 8, cv=1.2).vertical, {0: 0.312, 0.1: 1.26, 1: 0.24, 10: 0.0184615}),
    (Spectrum.asce7_multi_period([1.2] * 22, "mce", cv=1).vertical, {0.0375: 0.85, 0.2: 0.742462}),
    (Spectrum.eurocode8_2024(0.5, 0.2, "C", units="g"), {0.02: 0.288, 0.06: 0.504, 0.5: 0.72}),
    (Spectrum.eurocode8_2024(5, 2, units="m/s2"), {1: 2 / G, 3: 2 / 3 / G, 6: 1 / 6 / G}),
    (Spectrum.ntc2018(0.25, 2.4, 0.32, "B", "T2"), {0: 0.348, 0.3: 0.8352, 4: 0.0600007}),
    (Spectrum.tbdy2018(0.875, 0.35, "ZD"), {0: 0.4025, 0.3: 1.00625, 1: 0.6825, 12: 0.0284375}),
    (Spectrum.tbdy2018(sds=1, sd1=0.6).vertical, {0: 0.32, 0.02: 0.56, 0.2: 0.8, 2: 0.08}),
    (Spectrum.ts1170(0.8, 1.6, 0.5, 2), {0.05: 1.2, 0.5: 1.6, 2: 0.4, 8: 0.05}),
    (Spectrum.is1893(0.36, "II"), {0.05: 0.315, 0.5: 0.45, 2: 0.1224, 5: 0.0612}),
    (Spectrum.ac156(2), {0.02: 2.4, 0.2: 3.2, 10: 0.32}),
    (Spectrum.ac156(1, 0.2, edition=22), {0: 0.4615385, 0.5: 1.1538462}),
    (Spectrum.ac156(1).vertical, {0: 0.27, 0.5: 0.67}),
    (Spectrum.ieee693("high", damping=0.02), {0: 0.5, 0.05: 0.732571, 0.5: 1.618134, 2: 0.740458}),
    (Spectrum.ieee693("moderate", performance=True).vertical, {0: 0.4, 0.5: 1.0}),
]


@pytest.mark.parametrize(("spectrum", "values"), BY_HAND, ids=repr)
def test_code_spectra_give_the_values_of_their_formulas(spectrum, values):
    assert spectrum(list(values)) / G == pytest.approx(list(values.values()), rel=2e-5)


def test_a_scenario_is_pygmm_s_spectrum_and_duration():
    import pygmm

    site = pygmm.Scenario(mag=7, dist_jb=20, dist_rup=20, v_s30=400, mechanism="RS")
    model = pygmm.BooreStewartSeyhanAtkinson2014(site)
    spectrum = Spectrum.scenario(7, 20, 400, mechanism="rs", epsilon=1)
    assert spectrum(model.periods) / G == pytest.approx(model.spec_accels * np.exp(model.ln_stds))
    assert spectrum.significant_duration == pygmm.AfshariStewart2016(site).duration["D_5t95"]


def test_a_table_is_log_log_inside_and_follows_the_stated_rules_outside():
    table = Spectrum([4, 1, 0.1], [25, 100, 200], "cm/s2")
    assert table([0, 0.05, 2, 8]) == pytest.approx([2, 2, 0.5, 0.0625])
    assert Spectrum([0, 0.1, 1], [1, 2, 1], "m/s2")(0.05) == pytest.approx(1.5)


def test_a_stated_band_must_be_covered_and_the_default_one_shrinks():
    table = Spectrum([0.1, 1, 3], [1, 1, 0.3], "g")
    assert table.band(None, (0.05, 4)) == (0.1, 3)
    assert table.band((0.2, 2), (0.05, 4)) == (0.2, 2)
    with pytest.raises(ValueError, match="from 3 to 5 s too"):
        table.band((0.2, 5), (0.05, 4))
    assert EC8.band((0.01, 20), (0.05, 4)) == Spectrum.rg160(1).band((0.01, 20), (0.05, 4))


@pytest.mark.parametrize(("name", "level"), [("Design", "design"), ("MCEr", "mce")])
def test_a_usgs_vertical_keeps_its_level(tmp_path, name, level):
    entry = {"periods": [0, 1, 10], "ordinates": [0.5, 0.4, 0.02]}
    path = tmp_path / "site.json"
    path.write_text(json.dumps({"response": {"data": {f"vertical{name}Spectrum": entry}}}))
    assert Spectrum.read(path).level == level


def test_multi_period_spectra_are_interpolated_linearly():
    spectrum = Spectrum.asce7_multi_period(np.arange(22, 0, -1) / 10, "mce")
    assert spectrum([2, 2.5, 3]) / G == pytest.approx([0.6, 0.55, 0.5])


@pytest.mark.parametrize(
    ("name", "level", "at_1s"), [("Design", "design", 1.11), ("MCEr", "mce", 1.66)]
)
def test_a_usgs_file_says_which_level_it_is(data, name, level, at_1s):
    path = data / "files/spectra/usgs_asce7-22_la_D.json"
    spectrum = Spectrum.read(path, select=f"multiPeriod{name}")
    assert (spectrum.level, spectrum.linear) == (level, True)
    assert spectrum(1) / G == pytest.approx(at_1s)


@given(st.sampled_from([row[0] for row in BY_HAND]), st.floats(0.1, 10), st.floats(0, 30))
def test_scaling_and_saving_keep_the_shape(spectrum, factor, period):
    scaled = spectrum.scaled(factor)
    saved = Spectrum.from_dict(json.loads(json.dumps(scaled.to_dict())))
    assert saved(period) == scaled(period) == pickle.loads(pickle.dumps(scaled))(period)
    assert scaled(period) == pytest.approx(factor * spectrum(period))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Spectrum([0.1, 1], [1, 0], "g"), "above zero, not 0 at 1 s"),
        (lambda: Spectrum([0.1, 1], [1, np.nan], "g"), "finite"),
        (lambda: Spectrum([-1, 1], [1, 1], "g"), "not negative"),
        (lambda: Spectrum([1, 1, 2], [1, 2, 1], "g"), "two values at 1 s"),
        (lambda: Spectrum([1], [1], "g"), "two periods"),
        (lambda: Spectrum([1, 2], [1], "g"), "one Sa a period"),
        (lambda: Spectrum([1, 2], [1, 1], "furlongs"), "Unknown unit"),
        (lambda: Spectrum.eurocode8(2.45, "C"), "g or in m/s²"),
        (lambda: Spectrum.eurocode8(0.2, "C", damping=5), "0.05 is 5%"),
        (lambda: Spectrum.eurocode8(0.2, "C", tb=0.7), "must rise"),
        (lambda: Spectrum.asce7(sds=1, sm1=0.6, tl=8), "sms, sm1 and tl"),
        (lambda: Spectrum.scenario(9.2, 20, 400), "magnitude"),
        (lambda: EC8(-1), "not negative"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_spectrum_is_a_field_of_a_pydantic_model():
    model = create_model("Request", spectrum=(Spectrum, ...), other=(Spectrum | None, None))
    again = model.model_validate_json(model(spectrum=EC8).model_dump_json())
    assert again.spectrum.vertical(0.3) == EC8.vertical(0.3)
    for wrong in ("ec8", {"periods": [1]}):
        with pytest.raises(ValueError, match=r"[sS]pectrum"):
            model(spectrum=wrong)


@pytest.mark.parametrize(
    ("spectrum", "formula", "corners"),
    [
        (EC8, ["newmark", 2.5, 0.2, 0.6, 2.0], [0.2, 0.6, 2, 4]),
        (Spectrum.gb50011(0.16, 0.4), ["gb50011", 0.4, 0.05], [0.1, 0.4, 2, 6]),
        (Spectrum.rg160(0.3), [], [1 / 33, 1 / 9, 0.4, 4]),
    ],
)
def test_a_spectrum_that_the_first_release_saved_is_the_same(spectrum, formula, corners):
    periods = np.union1d([0, *corners], np.geomspace(0.01, corners[-1], 40)[:-1])
    table = {"periods": periods.tolist(), "sa": spectrum(periods).tolist(), "units": "m/s2"}
    saved = Spectrum.from_dict(table | {"description": spectrum.description, "formula": formula})
    periods = np.geomspace(0.001, 20, 300)
    assert saved(periods) == pytest.approx(spectrum(periods), rel=1e-9)
    assert saved.covered == (0, np.inf)


def test_a_code_gives_its_own_spectrum_at_another_damping():
    saved = Spectrum.from_dict(json.loads(json.dumps(EC8.scaled(2).to_dict())))
    light = saved.at_damping(0.02)
    assert light([0, 0.4]) / EC8([0, 0.4]) == pytest.approx([2, 2 * (10 / 7) ** 0.5])
    assert light.vertical(0.1) / G == pytest.approx(2 * 0.675 * (10 / 7) ** 0.5)
    guide = Spectrum.rg160(1).at_damping(0.02)
    assert guide([0.02, 1 / 9, 0.4, 4]) / G == pytest.approx([1, 3.54, 4.25, 0.5752])
    assert guide.vertical([1 / 3.5, 4]) / G == pytest.approx([4.05, 0.3842])
    assert Spectrum.rg160(1, damping=0.035)(0.4) / G == pytest.approx(3.69)


def test_any_other_spectrum_is_scaled_as_recordings_are():
    site = Spectrum.asce7(1, 0.6, 8)
    periods = [0, 0.3, 1]
    # Newmark and Hall's median factors for constant acceleration are 1.29 and 0.77.
    assert site.at_damping(0.02)(periods) / site(periods) == pytest.approx([1, 1.29, 1.29], 0.04)
    assert site.at_damping(0.1)(periods) / site(periods) == pytest.approx([1, 0.77, 0.77], 0.04)
    assert site.at_damping(0.2).at_damping(0.05)(periods) == pytest.approx(site(periods), 1e-3)
    assert (site.at_damping(0.1).level, site.at_damping(0.1).covered) == ("design", (0, np.inf))


def test_a_table_s_own_column_serves_its_damping(tmp_path):
    path = tmp_path / "site.csv"
    path.write_text("Period (s),Sa 2% (g),Sa 5% (g)\n0.1,1.3,1\n1,0.6,0.5\n")
    light = Spectrum.read(path).scaled(2).at_damping(0.02)
    assert light([0.1, 1]) / G == pytest.approx([2.6, 1.2])
    assert light.at_damping(0.05)([0.1, 1]) / G == pytest.approx([2, 1])
