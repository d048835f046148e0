"""PEER's and ITACA's own spectra and measures of their records."""

import numpy as np
import pandas as pd
import pytest

from gm_pipelines import intensity_measures, read_records, response_spectrum, rotd50
from gm_pipelines.physics.oscillator import history
from gm_pipelines.physics.units import GRAVITY


@pytest.fixture(scope="module")
def reference(data):
    return data / "files" / "reference"


@pytest.fixture(scope="module")
def published(reference):
    return pd.read_csv(reference / "published_sa.csv")


def single_components(reference, published):
    for file, table in published[published.component != "RotD50"].groupby("file"):
        (record,) = read_records(reference / file)
        yield record, table.period_s.to_numpy(), table.published_psa_g.to_numpy() * GRAVITY


def test_the_recursion_gives_published_spectra_by_their_convention(reference, published):
    """Providers read the peak at ten or more steps a period, and stop at the record's end."""
    errors = []
    for record, periods, expected in single_components(reference, published):
        samples, dt = record.acceleration, record.dt
        for period, sa in zip(periods, expected, strict=True):
            substeps = int(np.ceil(10 * dt / period - 1e-9))
            response = history(samples, dt, period, 0.05, len(samples), substeps)
            errors.append(np.abs(response[: len(response) - substeps + 1]).max() / sa - 1)
    assert len(errors) > 1500
    assert np.percentile(np.abs(errors), 99.5) < 5e-4
    assert np.abs(errors).max() < 0.01


def test_true_peaks_lie_just_above_the_published_ones(reference, published):
    """Ten steps a period can miss a peak by 1 - cos(18°), or 5%."""
    for record, periods, expected in single_components(reference, published):
        ratio = (response_spectrum(record.acceleration, record.dt, periods) / expected)[periods < 3]
        assert 0.999 < ratio.min() <= np.median(ratio) < 1.005
        assert ratio.max() < 1.052


def test_rotd50_and_measures_of_peer_pairs(reference, published):
    for pair in pd.read_csv(reference / "published_im.csv").itertuples():
        (x,), (y,) = read_records(reference / pair.file_h1), read_records(reference / pair.file_h2)
        table = published.query("record == @pair.record and component == 'RotD50' and period_s < 3")
        length = min(len(x.acceleration), len(y.acceleration))
        sa = rotd50(x.acceleration[:length], y.acceleration[:length], x.dt, table.period_s)
        ratio = sa / GRAVITY / table.published_psa_g
        assert 0.998 < ratio.min() <= ratio.median() < 1.005
        assert ratio.max() < 1.04

        both = [intensity_measures(record.acceleration, record.dt) for record in (x, y)]
        for name, value in (
            ("arias_intensity", pair.published_arias_m_s),
            ("duration_5_75", pair.published_d5_75_s),
            ("significant_duration", pair.published_d5_95_s),
        ):
            assert max(getattr(m, name) for m in both) == pytest.approx(value, abs=0.08)
