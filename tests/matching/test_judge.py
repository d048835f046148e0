"""Each tolerance can fail, and fails alone."""

from dataclasses import replace

import numpy as np
import pytest

from gm_pipelines import HusidCurve, Record, Spectrum, intensity_measures, match_record
from gm_pipelines.matching.block import motion_of
from gm_pipelines.matching.judge import assess_motion
from gm_pipelines.physics.drift import remove_drift
from gm_pipelines.targets.target import Energy, Target

SPECTRUM, BAND, DT = Spectrum.eurocode8(0.2, "B"), (0.1, 2.0), 0.01
TIME = np.arange(3000) * DT


@pytest.fixture(scope="module")
def matched():
    noise = np.random.default_rng(0).normal(size=len(TIME)) * TIME**2 * np.exp(-TIME / 3)
    record = match_record(Record(remove_drift(noise, DT), DT), SPECTRUM, BAND).record
    m, husid = intensity_measures(record.acceleration, DT), HusidCurve.from_record(record)
    energy = Energy(m.significant_duration, m.onset, m.centroid, m.arias_intensity, husid)
    return record.acceleration, Target((SPECTRUM,), None, BAND, energies=(energy,), generated=True)


def missed(samples, target, partners=()):
    last = assess_motion(motion_of([*partners, samples], DT), target)[-1]
    return [reading.rule for reading in last.readings if reading.missed]


def test_a_matched_record_passes(matched):
    assert missed(*matched) == []


@pytest.mark.parametrize(
    ("field", "rule"),
    [
        ("significant_duration", "D5-95 error"),
        ("onset", "T5 error"),
        ("centroid", "Centroid error"),
        ("arias_intensity", "Arias error"),
    ],
)
def test_each_energy_condition_can_be_missed(matched, field, rule):
    samples, target = matched
    other = target.with_energy(**{field: 1.15 * getattr(target.energy, field)})
    assert missed(samples, other) == [rule]


def test_the_spectrum_curve_drift_and_correlation_can_be_missed(matched):
    samples, target = matched
    higher = replace(target, horizontal=(SPECTRUM.scaled(1.07),))
    assert missed(samples, higher) == ["Spectral error"]
    even = target.with_energy(husid=HusidCurve(TIME, TIME / TIME[-1]))
    assert missed(samples, even) == ["Husid error"]
    assert missed(samples, target, [-samples]) == ["Component correlation"]
    assert missed(samples, target.with_energy(displacement=0.01)) == ["Drift"]
    assert "Late displacement" in missed(samples + 1e-3, target)
