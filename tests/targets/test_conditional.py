import json

import numpy as np
import pygmm
import pytest
from pygmm.baker_jayaram_2008 import calc_cond_mean_spectrum, calc_correls

from gm_pipelines import Spectrum
from gm_pipelines.targets.draws import Draws
from gm_pipelines.targets.parse import parse_spectrum

G = 9.80665
NEAR, FAR = Spectrum.scenario(6, 8, 400), Spectrum.scenario(7.8, 60, 400, model="cy14")
SCENARIO = Spectrum.scenario(7, 12, 400)
STRIPE = SCENARIO.conditioned(1.0, 0.8, "g")
MIXED = Spectrum.mixture([NEAR, FAR], [3, 1]).conditioned(0.7, 0.5, "g")
BAND = np.geomspace(0.05, 4, 200)


def test_a_conditional_spectrum_is_pygmm_s():
    site = pygmm.Scenario(mag=7, dist_jb=12, v_s30=400, mechanism="SS")
    model = pygmm.BooreStewartSeyhanAtkinson2014(site)
    logs, deviations = calc_cond_mean_spectrum(
        model.periods, np.log(model.spec_accels), model.ln_stds, 1.0, np.log(0.8)
    )
    assert STRIPE(model.periods) / G == pytest.approx(np.exp(logs))
    assert STRIPE.scatter.deviation(model.periods) == pytest.approx(deviations, abs=1e-3)
    assert SCENARIO.scatter.correlation([0.2, 2])[0, 1] == pytest.approx(calc_correls(0.2, 2))


def test_strong_short_periods_come_with_short_durations():
    epsilon_2 = SCENARIO(0.02) * np.exp(2 * SCENARIO.scatter.deviation(0.02))
    stripe = SCENARIO.conditioned(0.02, float(epsilon_2), "m/s2")
    deviation = np.hypot(0.19, 0.35)
    ratio = stripe.significant_duration / SCENARIO.significant_duration
    assert ratio == pytest.approx(np.exp(-0.41 * 2 * deviation))
    assert stripe.scatter.duration_deviation == pytest.approx(deviation * (1 - 0.41**2) ** 0.5)


def test_a_mixture_pools_its_scenarios_means_and_variances():
    parts = [each.conditioned(0.7, 0.5, "g") for each in (NEAR, FAR)]
    logs = np.log([part(BAND) for part in parts])
    within = np.array([part.scatter.deviation(BAND) for part in parts])
    mean = [0.75, 0.25] @ logs
    assert np.log(MIXED(BAND)) == pytest.approx(mean, abs=2e-3)
    total = np.sqrt([0.75, 0.25] @ (within**2 + (logs - mean) ** 2))
    assert MIXED.scatter.deviation(BAND) == pytest.approx(total, abs=2e-3)


def test_a_table_is_conditional_where_its_deviation_vanishes():
    periods = np.array([4, 2, 1, 0.5, 0.2, 0.1, 0.05])
    tables = [
        Spectrum(periods, each(periods), "m/s2").with_deviation(
            periods, each.scatter.deviation(periods)
        )
        for each in (STRIPE, SCENARIO)
    ]
    assert [table.conditioning_period for table in tables] == [1, None]
    for table in tables[0], tables[1].conditioned(1, 0.8, "g"):
        assert table(periods) == pytest.approx(STRIPE(periods))
        assert table.scatter.deviation(BAND) == pytest.approx(STRIPE.scatter.deviation(BAND), 0.05)


@pytest.mark.parametrize("spectrum", [SCENARIO, STRIPE, MIXED], ids=["plain", "stripe", "mixed"])
@pytest.mark.parametrize(("count", "misfit"), [(11, 0.06), (40, 0.025), (401, 0.015)])
def test_draws_have_the_statistics_of_their_distribution(spectrum, count, misfit):
    draws, scatter = Draws(spectrum, count, seed=count), spectrum.scatter
    logs = np.log([draw(BAND) for draw in draws])
    assert logs.mean(axis=0) == pytest.approx(np.log(spectrum(BAND)), abs=0.01)
    assert logs.std(axis=0, ddof=1) == pytest.approx(scatter.deviation(BAND), abs=0.03)
    assert np.abs(np.corrcoef(logs.T) - scatter.correlation(BAND)).mean() < misfit
    if count >= 40:
        assert np.median(logs, axis=0) == pytest.approx(logs.mean(axis=0))
    durations = np.log([draw.significant_duration for draw in draws])
    assert durations.std(ddof=1) == pytest.approx(scatter.duration_deviation, 0.03)
    if period := spectrum.conditioning_period:
        assert [draw(period) for draw in draws] == pytest.approx([spectrum(period)] * count)


def test_a_saved_spectrum_gives_the_same_draws():
    saved = Spectrum.from_dict(json.loads(json.dumps(MIXED.to_dict())))
    assert Draws(saved, 5, 1)[3](BAND) == pytest.approx(Draws(MIXED, 5, 1)[3](BAND), 1e-12)
    assert Draws(saved, 1, 1)[0](1.0) == pytest.approx(MIXED(1.0))


@pytest.mark.parametrize("model", ["ASK14", "CB14", "CY14", "I14", "ASB14", "DBC14"])
@pytest.mark.parametrize("mechanism", ["SS", "RS"])
def test_the_crustal_models_roughly_agree(model, mechanism):
    spectra = [
        Spectrum.scenario(6.5, 20, 500, model=name, mechanism=mechanism, depth=9)
        for name in (model, "BSSA14")
    ]
    assert np.log(spectra[0]([0, 0.2, 1]) / spectra[1]([0, 0.2, 1])) == pytest.approx(0, abs=0.6)
    assert 0.5 < spectra[0].scatter.deviation(1) < 0.9


def test_conditional_spectra_as_they_are_typed():
    mixed = "scenario:m=6,distance=8,vs30=400,weight=3 + scenario:m=7.8,distance=60,vs30=400,"
    for text, expected in [
        ("scenario:m=7,period=1s,distance=12,vs30=400,sa=0.8", STRIPE),
        (mixed + "model=CY14,weight=1,period=0.7,sa=4.903325m/s2", MIXED),
    ]:
        assert parse_spectrum(text)(BAND) == pytest.approx(expected(BAND))
    slab = "scenario:m=7,distance=80,vs30=500,mechanism=intraslab,depth=60,duration=25"
    assert parse_spectrum(slab).significant_duration == 25


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SCENARIO.conditioned(1, 20, "g"), "6.2 deviations"),
        (lambda: SCENARIO.conditioned(1, 0.001, "g"), "limit is 5"),
        (lambda: SCENARIO.conditioned(1, 0.8), "`units`"),
        (lambda: SCENARIO.conditioned(12, 0.01, "g"), "0 to 10 s"),
        (lambda: STRIPE.conditioned(2, 0.3, "g"), "conditional already"),
        (lambda: Spectrum.rg160(0.3).conditioned(1, 0.5, "g"), "no distribution"),
        (lambda: Spectrum.mixture([NEAR, FAR], [1]), "each of the 2"),
        (lambda: Spectrum.scenario(9, 80, 400, mechanism="interface"), "`duration`"),
        (lambda: Spectrum.scenario(7, 80, 400, model="AGA16"), "use one of BSSA14"),
        (lambda: NEAR.with_deviation([1, 2], [0.5]), "one value for each"),
        (lambda: parse_spectrum("scenario:m=7,distance=12,vs30=400,period=1"), "needs sa="),
        (lambda: parse_spectrum("scenario:m=7,distance=12,vs30=400,period=1,sa=0,8"), "decimal"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_file_gives_its_deviation_and_can_be_conditioned_as_typed(tmp_path):
    path = tmp_path / "hazard.csv"
    path.write_text("Period (s),Median Sa (g),Sigma ln\n0.1,0.5,0.6\n1,0.2,0.7\n4,0.04,0.7\n")
    assert Spectrum.read(path).distribution.deviation(1) == pytest.approx(0.7)
    stripe = parse_spectrum(f"{path}:period=1,sa=0.4")
    at_4 = 0.04 * 2 ** calc_correls(4, 1)
    assert stripe([1, 4]) / G == pytest.approx([0.4, at_4])


def test_openquake_s_conditional_spectrum_is_known_as_one(data):
    stripe = Spectrum.read(data / "faults/real/conditional-spectrum-0.csv", "g", "1")
    assert stripe.conditioning_period == 0.2
    assert stripe.scatter.deviation([0.1, 1]) == pytest.approx([0.429792, 0.675338])
