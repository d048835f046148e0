"""Each tolerance can fail, and fails alone."""

from dataclasses import replace

import numpy as np
import pytest

from gm_pipelines import Record, Spectrum, intensity_measures, match_record
from gm_pipelines.matching.assessment import assess
from gm_pipelines.matching.goals import EnergyGoal
from gm_pipelines.physics.drift import remove_drift

SPECTRUM, BAND, DT = Spectrum.eurocode8(0.2, "B"), (0.1, 2.0), 0.01
TIME = np.arange(3000) * DT


@pytest.fixture(scope="module")
def matched():
    noise = np.random.default_rng(0).normal(size=len(TIME)) * TIME**2 * np.exp(-TIME / 3)
    samples = match_record(Record(remove_drift(noise, DT), DT), SPECTRUM, BAND).record.acceleration
    m = intensity_measures(samples, DT)
    return samples, EnergyGoal(m.significant_duration, m.onset, m.centroid, m.arias_intensity)


def misses(samples, goal, spectrum=SPECTRUM, partners=()):
    return assess(samples[None], DT, spectrum, BAND, [goal], partners).misses


def test_a_matched_record_passes(matched):
    assert misses(*matched) == ()


@pytest.mark.parametrize(
    ("field", "name"),
    [
        ("significant_duration", "D5-95"),
        ("onset", "T5"),
        ("centroid", "centroid"),
        ("arias_intensity", "Arias"),
    ],
)
def test_each_energy_goal_can_be_missed(matched, field, name):
    samples, goal = matched
    (miss,) = misses(samples, replace(goal, **{field: 1.15 * getattr(goal, field)}))
    assert name in miss


def test_the_spectrum_drift_and_correlation_can_be_missed(matched):
    samples, goal = matched
    (miss,) = misses(samples, goal, SPECTRUM.scaled(1.07))
    assert miss.startswith("Sa is")
    (miss,) = misses(samples, goal, partners=[-samples])
    assert "correlation of 1.00" in miss
    assert any("end displacement" in miss for miss in misses(samples + 1e-4, goal))
