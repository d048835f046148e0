import h5py
import numpy as np
import obspy
import pandas as pd
import pytest
from obspy import UTCDateTime
from obspy.core import inventory
from typer.testing import CliRunner

from gm_pipelines import Source
from gm_pipelines.cli import app
from gm_pipelines.training.prepare_network import prepare_network

from ..networks import dataset, gathers

ORIGIN = UTCDateTime(2024, 1, 1)


def motion(times):
    return 1e-5 * np.sin(2 * np.pi * 4 * times) * np.exp(-(((times - 4) / 0.8) ** 2))


def trace(station, rate=100.0, first=-6.003, channel="HHZ", gain=1.0, last=20):
    times = np.arange(first, last, 1 / rate)
    counts = (
        2e9 * gain * motion(times)
        + 500
        + 3 * times
        + np.random.default_rng(0).normal(size=len(times))
    )
    header = {"network": "XX", "station": station, "channel": channel, "sampling_rate": rate}
    return obspy.Trace(counts.astype(np.float32), header | {"starttime": ORIGIN + first})


@pytest.fixture
def prepare(tmp_path):
    def run(traces, format="MSEED", position="46.01,8.01", **options):
        (tmp_path / "waveforms").mkdir(exist_ok=True)
        for number, each in enumerate(traces):
            each.write(str(tmp_path / "waveforms" / f"[{number}]"), format)
        lines = [f"XX,{name},{position},2e9,counts/(m/s)\n" for name in "ABCDE"]
        (tmp_path / "s.csv").write_text(
            "network,station,lat,lon,sensitivity,units\n" + "".join(lines)
        )
        (tmp_path / "e.csv").write_text(
            f"time,lat,lon,depth_km,mag,split\n{ORIGIN},46,8,3,2,train\n"
        )
        files = (tmp_path / name for name in ("waveforms", "s.csv", "e.csv", "out"))
        return prepare_network(*files, **options), gathers(tmp_path / "out")[0]

    return run


@pytest.mark.parametrize(("format", "rate"), [("MSEED", 100), ("SAC", 250), ("MSEED", 50)])
def test_counts_become_ground_motion_on_the_origins_time_axis(prepare, format, rate):
    _, gather = prepare([trace("A", rate)], format, rate=100)
    assert (gather.units, gather.dt, gather.start) == ("m/s", 0.01, -2)
    assert gather.waveforms[0] == pytest.approx(motion(np.arange(-200, 1500) / 100), abs=1.5e-7)


TRUE = motion(np.arange(-200, 1500) / 100)


@pytest.mark.parametrize(
    ("rate", "first", "last", "position", "window"),
    [(500, 0.1, 5, "46.01,8.01", (-0.5, 5)), (40, -30, 400, "48.2,8", (-2, 172))],
)
def test_the_window_rate_and_band_come_from_the_data(prepare, rate, first, last, position, window):
    summary, gather = prepare([trace("A", rate, first, last=last)], position=position)
    kept = min(rate, 250)
    assert (gather.start, gather.end) == pytest.approx(window)
    assert (1 / gather.dt, gather.band[1], len(summary.left_out)) == (kept, 0.4 * kept, 0)
    times = gather.start + gather.dt * np.arange(gather.waveforms.shape[1])
    assert gather.waveforms[0] == pytest.approx(motion(times), abs=4e-7)


def test_horizontals_take_the_verticals_gain_and_a_faulty_pair_leaves_the_vertical(prepare):
    gains = {"A": (1, 2, -3), "B": (1, 0.001, 1), "C": (1,)}
    traces = [
        trace(station, channel=f"HH{letter}", gain=gain)
        for station, each in gains.items()
        for letter, gain in zip("ZNE", each, strict=False)
    ]
    summary, gather = prepare(traces)
    assert gather.motion()[0] == pytest.approx(np.outer(gains["A"], TRUE), abs=5e-7)
    assert np.isnan(gather.horizontals[1:]).all()
    assert summary.left_out == {"horizontals, one component far weaker than another": 1}


def run(*words):
    return CliRunner().invoke(app, ["prepare", *map(str, words)], catch_exceptions=False).output


@pytest.mark.parametrize("depth", [3.0, 3000.0])
def test_sac_headers_give_the_station_the_earthquake_the_picks_and_the_azimuths(tmp_path, depth):
    (folder := tmp_path / "sac").mkdir()
    north, east = 3, -1
    for channel, azimuth, incidence in (("HHZ", 0, 180), ("HH1", 30, 90), ("HH2", 120, 90)):
        along = north * np.cos(np.radians(azimuth)) + east * np.sin(np.radians(azimuth))
        each = trace("A", channel=channel)
        each.data = np.float32((-1 if channel == "HHZ" else along) * motion(each.times() - 6.003))
        each.data += np.float32(1e-9 * np.sin(90 * each.times()))
        header = {
            "stla": 46.01,
            "stlo": 8.01,
            "evla": 46,
            "evlo": 8,
            "evdp": depth,
            "mag": 2,
        }
        header |= {"b": 0, "o": 6.003, "a": 8.003, "t1": 9.503, "kt1": "ES"}
        each.stats.sac = header | {"cmpaz": azimuth, "cmpinc": incidence}
        each.write(str(folder / channel), "SAC")
    run(folder, "--network", "--units", "m/s", "--out", tmp_path / "out")
    (gather,) = gathers(tmp_path / "out")
    assert (gather.source, gather.units) == (Source(46, 8, 3, 2), "m/s")
    assert [*gather.receivers[0], *gather.p_times, *gather.s_times] == pytest.approx(
        [46.01, 8.01, 2, 3.5], abs=1e-3
    )
    assert gather.motion()[0] == pytest.approx(np.outer([1, north, east], TRUE), abs=5e-7)


def test_a_seisbench_dataset_needs_no_other_file(tmp_path):
    (folder := tmp_path / "bench").mkdir()
    bucket = np.zeros((2, 3, 3000))
    bucket[1, :, :2600] = np.outer([-3, 2, 1], motion(np.arange(-600, 2000) / 100))
    bucket += 1e-9 * np.random.default_rng(0).normal(size=bucket.shape)
    with h5py.File(folder / "waveforms.hdf5", "w") as file:
        file["data/bucket0"] = bucket
        for key, value in {"component_order": "ENZ", "sampling_rate": 100, "unit": "mps"}.items():
            file[f"data_format/{key}"] = value
    row = {"trace_name": "bucket0$1,:3,:2600", "trace_start_time": ORIGIN - 6, "split": "train"}
    row |= {"source_origin_time": ORIGIN, "source_latitude_deg": 46, "source_longitude_deg": 8}
    row |= {"source_depth_km": 3, "source_magnitude": 2, "trace_P_arrival_sample": 800}
    row |= {"station_network_code": "NA", "station_code": "A", "trace_channel": "HH"}
    row |= {"station_latitude_deg": 46.01, "station_longitude_deg": 8.01}
    pd.DataFrame([row, row | {"source_depth_km": None}]).to_csv(folder / "metadata.csv")
    assert "rows without a time, source or station: 1" in run(folder, "--out", tmp_path / "out")
    (gather,) = gathers(tmp_path / "out")
    assert (gather.stations.tolist(), gather.units, gather.p_times.tolist()) == (
        ["NA.A"],
        "m/s",
        [2],
    )
    assert gather.motion()[0] == pytest.approx(np.outer([1, 2, -3], TRUE), abs=5e-7)


def test_a_geophones_response_is_removed(tmp_path):
    poles = 2 * np.pi * 4.5 * np.array([-0.7 + 0.714j, -0.7 - 0.714j])
    response = inventory.Response.from_paz([0j, 0j], list(poles), 2e9, 40, "M/S", "COUNTS", 40)
    sensor = inventory.Channel("HHZ", "", 46.01, 8.01, 0, 0, dip=-90, response=response)
    network = inventory.Network("XX", [inventory.Station("A", 46.01, 8.01, 0, [sensor])])
    obspy.Inventory([network]).write(tmp_path / "s.xml", "STATIONXML")
    recorded = trace("A")
    s = 2j * np.pi * np.fft.rfftfreq(len(recorded), 0.01)
    spectrum = (
        np.fft.rfft(2e9 * motion(recorded.times() - 6.003)) * s**2 / np.poly1d(poles, True)(s)
    )
    recorded.data = np.fft.irfft(spectrum, len(recorded)) + np.sin(recorded.times() * 90)
    recorded.write(tmp_path / "a.mseed")
    (tmp_path / "e.csv").write_text(f"time,lat,lon,depth_km,mag,split\n{ORIGIN},46,8,3,2,train\n")
    prepare_network(*(tmp_path / name for name in ("a.mseed", "s.xml", "e.csv", "out")))
    (gather,) = gathers(tmp_path / "out")
    assert gather.waveforms[0] == pytest.approx(motion(np.arange(-200, 1500) / 100), abs=3e-7)


def test_faulty_traces_are_left_out_and_counted(prepare):
    clipped, dead = trace("C"), trace("D")
    clipped.data, dead.data = clipped.data.clip(-9e3, 9e3), 0 * dead.data
    abutting = trace("A").slice(endtime=ORIGIN + 3), trace("A").slice(ORIGIN + 3.007)
    gapped = trace("B").slice(endtime=ORIGIN + 3), trace("B").slice(ORIGIN + 3.5)
    summary, gather = prepare([*abutting, *gapped, clipped, dead, trace("E", first=1), trace("Z")])
    assert gather.stations.tolist() == ["XX.A"]
    assert sum(summary.left_out.values()) == 5
    for line in ("gap: 1", "clipped: 1", "dead: 1", "origin: 1", "channel: 1", "XX.Z..HHZ"):
        assert line in str(summary)


def test_pieces_join_despite_clock_jitter_but_not_across_a_change_of_rate(prepare):
    pieces = []
    for station, rate in (("A", 99.999992), ("B", 50)):
        pieces += trace(station).slice(endtime=ORIGIN + 3), trace(station, rate, first=3.007)
    summary, gather = prepare(pieces)
    assert gather.waveforms[0] == pytest.approx(motion(np.arange(-200, 1500) / 100), abs=1.5e-7)
    assert summary.left_out == {"traces, sampling rate changes": 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"position": "8.01,46.01"}, "swapped"),
        ({"leave_out": ["Q"]}, "Cannot leave out Q"),
        ({"units": "m/s2"}, "the stations state m/s"),
        ({"band": (15, 1)}, "must rise"),
        ({"leave_out": ["A"]}, "No earthquake is left"),
    ],
)
def test_bad_input_leaves_no_dataset(prepare, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        prepare([trace("A")], **options)
    assert not (tmp_path / "out").exists()


def test_splits_share_no_earthquake_and_training_lacks_the_left_out_station():
    train, validation = gathers(dataset()), gathers(dataset(), "validation")
    assert len({g.event_id for g in train + validation}) == len(train) + len(validation) == 24
    assert all("XX.F" not in g.stations for g in train)
    assert all(g.stations[g.left_out].tolist() == ["XX.F"] for g in validation)
