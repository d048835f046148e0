import numpy as np
import obspy
import pytest
from obspy import UTCDateTime
from obspy.core import inventory

from gm_pipelines.training.prepare_network import prepare_network

from ..networks import dataset, gathers

ORIGIN = UTCDateTime(2024, 1, 1)


def motion(times):
    return 1e-5 * np.sin(2 * np.pi * 4 * times) * np.exp(-(((times - 4) / 0.8) ** 2))


def trace(station, rate=100.0, first=-6.003):
    times = np.arange(first, 20, 1 / rate)
    counts = (
        2e9 * motion(times) + 500 + 3 * times + np.random.default_rng(0).normal(size=len(times))
    )
    header = {"network": "XX", "station": station, "channel": "HHZ", "sampling_rate": rate}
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
    _, gather = prepare([trace("A", rate)], format)
    assert (gather.units, gather.dt, gather.start) == ("m/s", 0.01, -2)
    assert gather.waveforms[0] == pytest.approx(motion(np.arange(-200, 1500) / 100), abs=1.5e-7)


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
