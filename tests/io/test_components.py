"""Which component is the vertical, which belong together, and when each starts."""

import json

import numpy as np
import obspy
import pytest
from obspy.core import inventory

from gm_pipelines import Record, group_components, read_folder, read_records
from gm_pipelines.io.directions import is_vertical, split_component
from gm_pipelines.suites.files import SuiteFiles

TIMES = np.arange(400) * 0.01


def burst(frequency, times=TIMES):
    return np.sin(2 * np.pi * frequency * times) * np.exp(-(((times - 2) / 0.4) ** 2))


def columns(path, header, timed=True, frequencies=(2, 5, 9)):
    series = [TIMES] * timed + [burst(frequency) for frequency in frequencies]
    np.savetxt(path, np.column_stack(series), "%.6f", ",", header=header, comments="")
    return read_records(path, units="g", dt=0.01)


@pytest.mark.parametrize(
    ("header", "vertical"),
    [
        ("t,ax,ay,az", 2),
        ("t,N,E,U", 2),
        ("N,E,U", 2),
        ("time,AccZ,AccX,AccY", 0),
        ("time,L,V,T", 1),
        ("t (s),Vertical acc. (g),a_north (g),a_east (g)", 0),
        ("time_s,acc_x_g,acc_z_g,acc_y_g", 1),
        ("#DataSequence: Time U(+); N(+); E(+)", 0),
        ("components: E Z N\n-------", 1),
        ("% Column 1: time. Column 2 is UD, column 3 is NS\n% and column 4 is EW.", 0),
    ],
)
def test_the_vertical_column_is_known(tmp_path, header, vertical):
    timed = "time" in header.lower() or header[0] == "t"
    records = columns(tmp_path / "a.txt", header, timed)
    [recording] = group_components(records)
    assert len(recording.horizontals) == 2 and recording.vertical is records[vertical]


@pytest.mark.parametrize("header", ["", "t,a1,a2,a3", "time,ch1,ch2,ch3", "t,H1,H2,H3"])
def test_three_columns_with_no_vertical_are_asked_about(tmp_path, header):
    with pytest.raises(ValueError, match="which is the vertical"):
        columns(tmp_path / "a.txt", header)


def test_a_table_of_many_recordings_pairs_only_what_its_labels_pair(tmp_path):
    records = columns(tmp_path / "a.csv", "t,Kobe,Izmit,Chile_NS,Chile_EW", True, (2, 3, 5, 9))
    assert [len(group.horizontals) for group in group_components(records)] == [1, 1, 2]


@pytest.mark.parametrize(
    ("note", "vertical"),
    [
        ("COMP. UD", True),
        ("Chan ?:Up", True),
        ("El Centro, vertical acceleration", True),
        ("COMP. EW", False),
        ("Garner Valley vertical array", False),
    ],
)
def test_a_note_names_the_one_component(tmp_path, note, vertical):
    assert columns(tmp_path / "a.txt", note, True, [2])[0].vertical == vertical


def test_file_names():
    verticals = "eq1_V_scaled PULDWN RSN77_SFERN_PULDWN ABBAR--V TCU068-V GIL-UP a_DN V_eq1 eq1UD"
    others = "eq1_H1_scaled kobe_v2 scaled_up DENVER group Santa_Cruz a_scaled_down_2 PUL164"
    assert all(is_vertical(split_component(name)[1]) for name in verticals.split())
    assert not any(is_vertical(split_component(name)[1]) for name in others.split())
    assert split_component("eq1_V_scaled")[0] == split_component("eq1_H1_scaled")[0]


def station(folder, channels, gain=1e6):
    """Each channel is its code, its dip, and how many seconds late it starts."""
    described = []
    for code, dip, late in channels:
        start = obspy.UTCDateTime(2020, 1, 1, 0, 0, 59.9) + late
        header = {"network": "ZZ", "station": "A", "channel": code, "starttime": start}
        counts = np.int32(1e6 * burst(3, TIMES + late))
        obspy.Trace(counts, header | {"delta": 0.01}).write(folder / f"{code}.mseed", "MSEED")
        response = inventory.Response(
            instrument_sensitivity=inventory.InstrumentSensitivity(1e6, 1, "M/S**2", "COUNTS"),
            response_stages=[inventory.ResponseStage(1, gain, 1, "M/S**2", "COUNTS")],
        )
        described.append(inventory.Channel(code, "", 0, 0, 0, 0, dip=dip, response=response))
    network = inventory.Network("ZZ", [inventory.Station("A", 0, 0, 0, described)])
    obspy.Inventory([network]).write(folder / "a.xml", "STATIONXML")
    return folder


def test_components_are_aligned_by_time_and_told_by_their_dip(tmp_path):
    station(tmp_path, [("HN1", -90, 0.12), ("HN2", 0, 0), ("HN3", 0, 0.305)])
    for [recording] in (group_components(read_folder(tmp_path)[0]), SuiteFiles(tmp_path)):
        assert recording.vertical.component == "HN1"
        for record in recording.components:
            assert record.acceleration[:400] == pytest.approx(burst(3), abs=1e-4)
            assert record.metadata["uncorrected"]


@pytest.mark.parametrize(
    ("channels", "gain", "cause"),
    [
        ([("HNE", 0, 0)], 1e7, r"sensitivity of 1e\+06, but its stage gains multiply to 1e\+07"),
        ([("HNE", -90, 0)], 1e6, "contradicts its dip"),
        ([(f"HN{i}", None, 0) for i in "123"], 1e6, "which is the vertical"),
    ],
)
def test_a_station_that_contradicts_itself_or_says_too_little(tmp_path, channels, gain, cause):
    with pytest.raises(ValueError, match=cause):
        SuiteFiles(station(tmp_path, channels, gain))


def test_two_triggers_of_one_instrument_stay_apart():
    records = [
        Record(burst(2), 0.01, "", part, metadata={"instrument": "A", "start_time": start})
        for part, start in (("E", 0), ("E", 40), ("N", 40), ("N", 0), ("E", 900))
    ]
    groups = [group.horizontals for group in group_components(records)]
    assert groups == [(records[0], records[3]), (records[1], records[2]), (records[4],)]


def test_a_folder_skips_spectra_and_the_raw_twin_of_a_corrected_record(tmp_path):
    for name in ("a.V1", "a.V2"):
        columns(tmp_path / name, "time (s),acc (g)", True, [2])
    for name in ("a.V3", "b.txt"):
        (tmp_path / name).write_text("Response and Fourier amplitude spectra\nChan 1: Up\n")
    files = SuiteFiles(tmp_path)
    assert ([path.name for path in files.files], len(files.skipped)) == (["a.V2"], 3)


def test_agencies_files_give_the_peaks_in_their_headers(data):
    folder = data / "faults/real"
    for name, entry in json.loads((folder / "expected.json").read_text()).items():
        if name[0] != "_" and "channels" in (right := entry["right"]):
            records = read_records(folder / name)
            assert [len(record.acceleration) for record in records] == right["samples"]
            peaks = [np.abs(record.acceleration).max() for record in records]
            assert peaks == pytest.approx(right["pga_m_s2"], rel=0.015)
            [recording] = group_components(records)
            assert (recording.vertical is not None) == (len(records) == 3 or "vertical" in right)
