import pickle

import numpy as np
import obspy
import pytest
from obspy import UTCDateTime
from obspy.core import event as quakeml

from gm_pipelines.io.network_events import read_events, read_picks
from gm_pipelines.io.network_stations import find_channel, read_receivers, read_stations
from gm_pipelines.io.network_tables import parse_time
from gm_pipelines.io.network_waveforms import WaveformFiles
from gm_pipelines.physics.source import Source

ORIGIN = UTCDateTime(2023, 10, 19, 4, 0, 38.5)
EVENTS = "event_id,origin_time,latitude,longitude,depth_km,magnitude\n"
EVENT = "a,2023-10-19T04:00:38.5Z,40.8,14.1,2.5,3\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        EVENTS + EVENT,
        "\ufeffCatalogue\n\nID;Time;Lat;Lon;Depth (km);Mag\r\n"
        "a;2023-10-19 04:00:38,5;40,8;14,1;2,5;3\r\n",
        "id,time,lat,lon,depth_m,mag\na,2023-10-19T06:00:38.5+02:00,40.8,14.1,2500,3\n\n",
        "#EventID|Time|Latitude|Longitude|Depth/km|Magnitude\n"
        "a|2023/10/19 04:00:38.5|40.8|14.1|2.5|3\n",
    ],
)
def test_catalogues_as_people_save_them(file, text):
    (event,), _ = read_events(file(text))
    assert (event.name, event.time, event.source) == ("a", ORIGIN, Source(40.8, 14.1, 2.5, 3))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EVENTS.replace("depth_km", "depth") + EVENT, "depth_km or depth_m"),
        (EVENTS + EVENT.replace("2.5", "2500"), "Line 2.*metres"),
        (EVENTS + EVENT.replace("2023-10-19T", "10/11/2023 "), "either way round"),
        (EVENTS + EVENT.replace(",3", ","), "magnitude is missing"),
        (EVENTS + EVENT + EVENT, "twice"),
        (EVENTS, "no earthquake"),
        ("<quakeml>", "not valid QuakeML"),
    ],
)
def test_a_faulty_catalogue_is_refused_with_the_cause(file, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_events(file(text))


@pytest.mark.parametrize(
    "text", ["2023-10-19", "04:00:38", "45218.167", "Oct 19 2023 4:00:38 CEST"]
)
def test_a_time_that_needs_a_guess_is_refused(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_time(text)


def test_minutes_too_long_for_a_decimal_are_refused():
    with pytest.raises(ValueError, match="not a time"):
        parse_time(f"2023-10-19T04:{'9' * 30}19T040002")


def test_quakeml_gives_kilometres_and_picks(tmp_path):
    pick = quakeml.Pick(
        time=ORIGIN + 1.25, phase_hint="Pg", waveform_id=quakeml.WaveformStreamID("IV", "A")
    )
    entry = quakeml.Event(
        origins=[quakeml.Origin(time=ORIGIN, latitude=40.8, longitude=14.1, depth=2500)],
        magnitudes=[quakeml.Magnitude(mag=3)],
        picks=[pick],
    )
    obspy.Catalog([entry]).write(tmp_path / "events.xml", "QUAKEML")
    (event,), picks = read_events(tmp_path / "events.xml")
    assert event.source == Source(40.8, 14.1, 2.5, 3)
    assert picks.delay(event, "IV.A", "P") == 1.25
    assert np.isnan(picks.delay(event, "IV.A", "S"))


def test_picks_in_another_time_zone_or_of_another_catalogue_are_refused(file):
    events, _ = read_events(file(EVENTS + EVENT))
    picks = "event_id,station,phase,time\n{},A,P,2023-10-19T{}:00:40\n"
    assert read_picks(file(picks.format("a", "04")), events).delay(events[0], "IV.A", "P") == 1.5
    with pytest.raises(ValueError, match="UTC"):
        read_picks(file(picks.format("a", "06")), events)
    with pytest.raises(ValueError, match="no P or S pick"):
        read_picks(file(picks.format("b", "04")), events)


def test_stationxml_gives_each_epoch_its_sensitivity(tmp_path):
    inventory = obspy.read_inventory()
    inventory.write(tmp_path / "stations.xml", "STATIONXML")
    stations = read_stations(tmp_path / "stations.xml", "EH?")
    for time in (UTCDateTime(2005, 1, 1), UTCDateTime(2009, 1, 1)):
        expected = inventory.get_response("BW.RJOB..EHZ", time).instrument_sensitivity.value
        channel = find_channel(stations, "BW.RJOB..EHZ", time)
        assert (channel.sensitivity, channel.units) == (expected, "m/s")
    assert find_channel(stations, "BW.RJOB..EHZ", UTCDateTime(1990, 1, 1)) is None


def test_real_stationxml_agrees_with_the_table(data):
    folder = data / "networks/campi_flegrei"
    table, xml = (
        read_stations(folder / n, "HH?") for n in ("stations.csv", "stations_2023_epoch.xml")
    )
    ours, theirs = (find_channel(s, "IV.CSOB..HHZ", UTCDateTime(2023, 9, 15)) for s in (table, xml))
    assert (ours.latitude, ours.units) == (pytest.approx(theirs.latitude, abs=1e-3), theirs.units)


def test_receivers_need_no_names(file):
    positions, names = read_receivers(file("lon,lat\n14.1,40.8\n14.2,40.9\n"))
    assert (positions.tolist(), names) == ([[40.8, 14.1], [40.9, 14.2]], None)


def test_a_pickled_stream_is_never_loaded(tmp_path):
    (tmp_path / "trace.mseed").write_bytes(pickle.dumps(obspy.read(), protocol=2))
    with pytest.raises(ValueError, match="no miniSEED or SAC"):
        WaveformFiles.scan(tmp_path)
