"""What a request resolves to, without a model."""

import numpy as np
import pytest
from typer.testing import CliRunner

from gm_pipelines import Record, Spectrum, SuiteRequest
from gm_pipelines.cli import app
from gm_pipelines.matching.block import blocks_of
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.suites import stripes
from gm_pipelines.targets.feasibility import check_batch
from gm_pipelines.targets.variation import record_targets

SITE = Spectrum.eurocode8(0.25, "C")
STRIPE = Spectrum.scenario(7, 12, 400).conditioned(1.0, 0.8, "g")


@pytest.mark.parametrize(("count", "pulses"), [(11, 5), (40, 20), (33, 11), (100, 30)])
def test_each_block_has_its_share_of_the_pulses(count, pulses):
    request = SuiteRequest(SITE, num_records=count, pulse_period=2.0, pulse_count=pulses)
    target_of = record_targets(request, request.target.with_duration(12, 12), 0, 0.4)
    found = [sum(bool(target_of(row).pulse_period) for row in rows) for rows in blocks_of(count)]
    assert sum(found) == pulses
    assert found == pytest.approx([len(rows) * pulses / count for rows in blocks_of(count)], abs=1)


@pytest.mark.parametrize("code", [{}, {"code": "ec8", "structure_periods": 1.0}])
def test_the_band_reaches_the_pulses_of_a_large_earthquake(code):
    request = SuiteRequest(SITE, near_fault=True, earthquake=(7.5, 10), **code)
    check_batch([request], np.inf)
    assert request.target.period_range[1] == pytest.approx(1.5 * np.exp(-5.73 + 0.99 * 7.5))


def test_a_stated_band_widens_even_a_code_that_has_its_own_periods():
    plant = SuiteRequest(SITE, code="srp371-approach1", period_range=(0.1, 10))
    assert plant.target.period_range == (1 / 34, 10) and len(plant.rules.periods) == 75
    rules = SuiteRequest(SITE, code="gb50011", structure_periods=0.5, period_range=(0.2, 2)).rules
    assert 0.5 in rules.periods and np.diff(np.log(rules.periods)).max() < 0.02


def test_a_conditional_spectrum_keeps_the_damping_of_its_level():
    target = SuiteRequest(STRIPE, dampings=0.02).target
    assert (target.horizontal[0].damping, target.dampings) == (0.05, (0.02,))
    assert SuiteRequest(SITE, dampings=0.02).target.horizontal[0].damping == 0.02


def test_a_vertical_that_is_a_ratio_follows_each_stripe(monkeypatch):
    requests = []

    def generate(spectra, out, *, formats, export_units, model, device, overwrite, **fields):
        requests.extend(SuiteRequest(spectrum, **fields) for spectrum in spectra)
        return {}

    monkeypatch.setattr(stripes, "generate_stripes", generate)
    line = "stripes --spectrum scenario:m=7,distance=12,vs30=400 --period 1 --sa 0.3 --sa 0.9"
    CliRunner().invoke(app, [*line.split(), "--vertical", "2/3"], catch_exceptions=False)
    levels = [request.target.vertical(1.0) / GRAVITY for request in requests]
    assert levels == pytest.approx([0.2, 0.6])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"spectrum": SITE, "earthquake": (7, 10)}, "give `near_fault`"),
        ({"spectrum": SITE, "earthquake": (7, 10), "pulse_period": 2}, "give `near_fault`"),
        ({"spectrum": SITE, "vertical_duration": 20}, "needs a vertical"),
        ({"spectrum": SITE, "code": "shake-table", "vertical_duration": 20}, "vertical_duration"),
        ({"spectrum": [STRIPE, SITE]}, "leave out `second_spectrum`"),
        ({"like": Record(np.hanning(500), 0.01), "tolerance": 0.2}, "tolerance"),
    ],
)
def test_a_field_that_would_change_nothing_is_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        check_batch([SuiteRequest(**fields)], np.inf)
