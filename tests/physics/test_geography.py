import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy.geodetics import gps2dist_azimuth

from gm_pipelines.physics.geography import receiver_grid, receiver_line, to_degrees, to_kilometres
from gm_pipelines.physics.source import Source

offsets = st.floats(0.01, 15) | st.floats(-15, -0.01)


@given(st.floats(-70, 70), st.floats(-180, 180), offsets, offsets)
def test_local_kilometres_invert_and_agree_with_the_ellipsoid(latitude, longitude, east, north):
    position = to_degrees([east, north], (latitude, longitude))
    assert to_kilometres(position, (latitude, longitude)) == pytest.approx([east, north], abs=1e-6)
    metres = gps2dist_azimuth(latitude, longitude, *position)[0]
    assert metres / 1000 == pytest.approx(np.hypot(east, north), rel=0.01, abs=1e-3)


def test_a_line_takes_the_short_way_over_the_date_line():
    line = receiver_line((-17, 179.99), (-17, -179.99), 5)
    assert np.abs(line[:, 1]) == pytest.approx([179.99, 179.995, 180, 179.995, 179.99])


def test_a_grid_spans_its_corners_row_by_row():
    grid = receiver_grid((40, 14), (40.1, 14.2), 2, 3)
    assert grid == pytest.approx(np.array([[y, x] for y in (40, 40.1) for x in (14, 14.1, 14.2)]))


def test_a_huge_grid_is_refused():
    with pytest.raises(ValueError, match="number of receivers"):
        receiver_grid((40, 14), (41, 15), 100_000, 100_000)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ((-122.8, 38.8, 2, 1), "swapped"),
        ((40.8, 14.1, 2500, 2), "metres"),
        ((40.8, 14.1, 2, np.nan), "magnitude"),
        ((np.nan, 14.1, 2, 2), "not on Earth"),
        ((40.8, 14.1, "deep", 2), "depth"),
    ],
)
def test_an_impossible_source_is_refused_with_the_cause(values, cause):
    with pytest.raises(ValueError, match=cause):
        Source(*values)
