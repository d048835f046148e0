import numpy as np
import pytest

from gm_pipelines import HusidCurve, Record


def test_a_straight_curve_has_its_closed_form_times():
    curve = HusidCurve([2, 12, 20], [0, 1, 1])
    assert (curve.onset, curve.significant_duration, curve.centroid) == pytest.approx((2.5, 9, 7))
    assert curve.coarsened()(6.4) == pytest.approx(0.44)


def test_a_record_of_constant_power_gives_a_straight_curve():
    curve = HusidCurve.from_record(Record((-1.0) ** np.arange(1001), 0.01))
    assert curve([2.5, 9]) == pytest.approx([0.25, 0.9])


@pytest.mark.parametrize(
    ("times", "shares", "cause"),
    [
        ([0, 1, 2], [0, 0.6, 0.5], "never fall"),
        ([0, 1, 2], [0, 50, 100], "0 to 1"),
        ([0, 1, 2], [0, np.nan, 1], "0 to 1"),
        ([0, 2, 1], [0, 0.5, 1], "rise from 0"),
        ([0, 1], [0.4, 1], "0 at time 0"),
        ([0, 1], [0, 0.5, 1], "one share"),
    ],
)
def test_bad_curves_are_refused(times, shares, cause):
    with pytest.raises(ValueError, match=cause):
        HusidCurve(times, shares)
