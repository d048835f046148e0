import pickle

import obspy
import pytest
from obspy import UTCDateTime
from obspy.core import event as quakeml

from gm_pipelines.io.network.events import read_events, with_picks
from gm_pipelines.io.network.stations import find_channel, read_receivers, read_stations
from gm_pipelines.io.network.tables import parse_time
from gm_pipelines.io.network.waveforms import Waveforms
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
    (event,) = read_events(file(text)).events
    assert (event.name, event.time, event.source) == ("a", ORIGIN, Source(40.8, 14.1, 2.5, 3))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EVENTS.replace("depth_km", "depth") + EVENT, "depth_km or depth_m"),
        (EVENTS + EVENT.replace("2.5", "2500"), "Line 2.*metres"),
        (EVENTS + EVENT.replace("2023-10-19T", "10/11/2023 "), "either way round"),
        (EVENTS + EVENT.replace(",3", ","), "no earthquake.*no magnitude"),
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
    shallow = quakeml.Event(origins=[quakeml.Origin(time=ORIGIN, latitude=40.8, longitude=14.1)])
    obspy.Catalog([entry, shallow]).write(tmp_path / "events.xml", "QUAKEML")
    catalogue = read_events(tmp_path / "events.xml")
    (event,) = catalogue.events
    assert catalogue.left_out == {"earthquakes, no depth": 1}
    assert event.source == Source(40.8, 14.1, 2.5, 3)
    assert catalogue.arrivals(["IV.A"]) == {(event.name, "IV.A", "P"): 1.25}


@pytest.mark.parametrize("unknown", ["", "NaN", "-999"])
def test_an_event_without_a_depth_is_left_out_and_counted(file, unknown):
    catalogue = read_events(file(EVENTS + EVENT + f"b,2023-10-20T04:00:00Z,40.8,14.1,{unknown},3"))
    assert [event.name for event in catalogue.events] == ["a"]
    assert catalogue.left_out == {"earthquakes, no depth_km": 1}


def picked(file, *picks):
    lines = (f"{where},2023-10-19T{time}\n" for where, time in picks)
    table = file("event_id,network,station,phase,time\n" + "".join(lines), "picks.csv")
    return with_picks(read_events(file(EVENTS + EVENT)), table)


def test_picks_in_another_time_zone_or_of_another_catalogue_are_refused(file):
    with pytest.raises(ValueError, match="UTC"):
        picked(file, ("a,,A,P", "06:00:40")).arrivals(["IV.A"])
    with pytest.raises(ValueError, match="no P or S pick"):
        picked(file, ("b,,A,P", "04:00:40"))


def test_every_pick_is_used_or_counted(file):
    catalogue = picked(
        file,
        ("a,IR,A,P", "04:00:40"),
        ("a,,A,S", "04:00:41"),
        ("a,IR,B,P", "04:00:40"),
        ("a,IV,B,P", "04:00:38"),
        ("a,XX,B,P", "04:00:42"),
        ("a,XX,B,S", "04:00:41"),
        ("z,IV,A,P", "04:00:40"),
    )
    arrivals = catalogue.arrivals(["IV.A", "IV.B", "XX.B"])
    assert arrivals == {("a", "IV.A", "P"): 1.5, ("a", "IV.A", "S"): 2.5}
    assert catalogue.left_out == {
        "picks, fit no station or several": 1,
        "picks, before their origin": 1,
        "picks, S not after P": 2,
        "picks, of no earthquake in the catalogue": 1,
    }


def test_a_sensitivity_that_contradicts_its_stages_is_refused(tmp_path):
    inventory = obspy.read_inventory().select(station="FUR", channel="HHZ")
    inventory[0][0][0].response.instrument_sensitivity.value /= 10
    inventory.write(tmp_path / "stations.xml", "STATIONXML")
    with pytest.raises(ValueError, match=r"overall sensitivity.*stage gains"):
        read_stations(tmp_path / "stations.xml")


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


def test_stations_in_physical_units_need_no_sensitivity_but_counts_do(file):
    stations = read_stations(file("station,lat,lon,units\nA,40.8,14.1,nm/s\n"))
    channel = find_channel(stations, "IV.A..HHN", ORIGIN)
    assert (channel.sensitivity, channel.units) == (1, "nm/s")
    with pytest.raises(ValueError, match="need a column of sensitivity"):
        read_stations(file("station,lat,lon,units\nA,40.8,14.1,counts/(m/s)\n"))


def test_receivers_need_no_names(file):
    positions, names = read_receivers(file("lon,lat\n14.1,40.8\n14.2,40.9\n"))
    assert (positions.tolist(), names) == ([[40.8, 14.1], [40.9, 14.2]], None)


def test_a_pickled_stream_is_never_loaded(tmp_path):
    (tmp_path / "trace.mseed").write_bytes(pickle.dumps(obspy.read(), protocol=2))
    with pytest.raises(ValueError, match="no miniSEED or SAC"):
        Waveforms.scan(tmp_path)


def test_a_cell_may_repeat_its_columns_unit_and_no_other(tmp_path):
    header, file = "origin_time,latitude,longitude,{},magnitude\n", tmp_path / "events.csv"
    row = "2020-01-01T00:00:00,46.5°,8.25°,2.5 km,2\n"
    file.write_text(header.format("depth_km") + row, encoding="utf-8")
    source = read_events(file).events[0].source
    assert (source.latitude, source.longitude, source.depth_km) == (46.5, 8.25, 2.5)
    file.write_text(header.format("depth_m") + row, encoding="utf-8")
    with pytest.raises(ValueError, match="depth_m"):
        read_events(file)


def test_a_full_stop_after_a_code_is_no_part_of_a_stations_name(tmp_path):
    (file := tmp_path / "stations.csv").write_text("network,station,lat,lon\nCH.,ZUR.,47.4,8.6\n")
    assert list(read_stations(file)) == ["CH.ZUR"]
