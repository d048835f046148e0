import json
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from gm_pipelines import Source, generate_wavefield
from gm_pipelines.cli import app
from gm_pipelines.cli.evaluate_wavefield import evaluate_wavefield
from gm_pipelines.io.network.export import write_gather
from gm_pipelines.wavefield import figures as wavefield_figures

from ..networks import SOURCE, dataset, gathers, seeded, tiny_checkpoint, tiny_pipeline


@pytest.fixture
def wavefield(tmp_path):
    def run(options=""):
        words = ["wavefield", "--source", *vars(SOURCE).values(), "--seed", 0, *options.split()]
        words += ["--model", tiny_checkpoint(), "--out", tmp_path / "out"]
        CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return tmp_path / "out"

    return run


def test_miniseed_holds_the_pipelines_traces_with_coordinates_beside_it(wavefield):
    out, stations = wavefield(), tiny_pipeline().prior.covered.stations
    stream, inventory = (
        obspy.read(out / "wavefield.mseed"),
        obspy.read_inventory(out / "stations.xml"),
    )
    expected = tiny_pipeline()(SOURCE, list(stations.values()), generator=seeded())
    assert np.array_equal([trace.data for trace in stream], expected.waveforms)
    assert inventory.get_coordinates(stream[1].id)["latitude"] == pytest.approx(stations["XX.B"][0])
    peaks = pd.read_csv(out / "receivers.csv")["peak (m/s)"].tolist()
    assert peaks == pytest.approx(np.abs(expected.waveforms).max(axis=1))
    for name in ("record_section.png", "peak_map.png"):
        with Image.open(out / name) as image:
            assert np.asarray(image).std() > 10


def test_three_components_with_tables_and_maps_of_shaking(wavefield):
    out = wavefield("--components 3 -n 4 --period 0.2 --percentile 50 --exceed pgv=2e-6")
    stream, inventory = (
        obspy.read(out / "wavefield-3.mseed"),
        obspy.read_inventory(out / "stations.xml"),
    )
    directions = [inventory.get_orientation(trace.id) for trace in stream.select(station="B")]
    assert sorted((d["dip"], d["azimuth"]) for d in directions) == [(-90, 0), (0, 0), (0, 90)]
    table, statistics = (
        pd.read_csv(out / f"{name}.csv") for name in ("shaking", "shaking_statistics")
    )
    pgv = table.set_index(["station", "realisation"])["RotD50 PGV (m/s)"]["B"]
    north, east = (stream.select(station="B", component=c)[0].data for c in "NE")
    angles = np.radians(np.arange(180))[:, None]
    rotated = np.abs(north * np.cos(angles) + east * np.sin(angles)).max(axis=1)
    assert pgv[3] == pytest.approx(np.median(rotated), rel=0.03)
    at_b = statistics.set_index("station").loc["B"]
    assert at_b["RotD50 PGV (m/s), percentile 50"] == pytest.approx(pgv.median(), rel=1e-4)
    assert at_b["RotD50 PGV (m/s), share over 2e-06"] == (pgv > 2e-6).mean()
    maps = {path.stem for path in (out / "maps").iterdir()}
    assert maps == {"PGV_p50", "PGA_p50", "Sa_0.2_p50", "PGV_over_2e-06"}


def test_a_folder_says_how_to_repeat_it_and_never_replaces_its_model(tmp_path):
    model, receivers = tmp_path / "model", [(46.01, 8.0)]
    tiny_pipeline().save_pretrained(model)
    with pytest.raises(ValueError, match="model"):
        generate_wavefield(SOURCE, receivers, model, model=model, overwrite=True)
    assert (model / "model_index.json").is_file()
    first = generate_wavefield(SOURCE, receivers, tmp_path / "out", model=model, temperature=0.5)
    request = json.loads((tmp_path / "out/request.json").read_text())
    again = tiny_pipeline()(
        Source(**request["source"]),
        receivers,
        generator=seeded(request["seed"]),
        **request["options"],
    )
    assert np.array_equal(first.waveforms, again.waveforms)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_stops_the_writing_of_miniseed(tmp_path):
    (tmp_path / "gather.mseed").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_gather(gathers(dataset())[0], obspy.UTCDateTime(0), tmp_path / "gather", "mseed")


def test_sac_realisations_and_an_animation_of_a_grid(wavefield, monkeypatch):
    monkeypatch.setattr(wavefield_figures, "_MOST_FRAMES", 12)
    out = wavefield(
        "--grid 46 8 46.02 8.03 2 3 -n 2 --format sac --animation --origin-time 2024-01-01T10:00:00"
    )
    assert len(list(out.glob("wavefield-*/*.sac"))) == 12
    stats = obspy.read(out / "wavefield-2/XX.00005..HXZ.sac")[0].stats
    header = [stats.sac[key] for key in ("stla", "stlo", "evla", "evdp", "b", "o")]
    assert header == pytest.approx([46.02, 8.03, SOURCE.latitude, SOURCE.depth_km, -1.5, 0])
    assert stats.starttime == obspy.UTCDateTime("2024-01-01T09:59:58.5")
    with Image.open(out / "animation.gif") as image:
        assert image.n_frames == 12


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--receiver 8,46", "swapped"),
        ("--receiver 46", "pairs"),
        ("--receiver 46,8 --line 46 8 46 8.1 5", "only one"),
        ("--line 46 8 47 8 5", "--extrapolate"),
        ("--exceed PGV=0.01", "--num-realisations|-n"),
        ("--percentile 84", "--num-realisations|-n"),
        ("-n 2 --exceed PGD=1", "no measure 'PGD'"),
        ("-n 2 --exceed PGV", "as PGV=0.01"),
        ("--period 30", "--period"),
        ("--device abacus", "--device"),
        ("--format segy", "mseed or sac"),
    ],
)
def test_a_refused_request_writes_nothing(wavefield, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        wavefield(options)
    assert not list(tmp_path.iterdir())


def test_the_evaluation_reports_every_comparison_and_uses_the_given_picker(tmp_path):
    options = {"records": 1, "name": "<b>tiny</b>", "picker": lambda trace, dt: (1.0, np.nan)}
    evaluate_wavefield(tiny_pipeline(), dataset(), "validation", tmp_path / "out", **options)
    figures = json.loads((tmp_path / "out/figures.json").read_text())
    trained, left_out = figures["scores"].values()
    assert (left_out["stations"], len(trained["crps"])) == (["XX.F"], 4)
    assert trained["onset"]["Pipeline"] < 0.05
    assert set(figures["headline"]["coverage"]) == {"peak", "centroid frequency", "D5-75"}
    assert figures["max_distance_km"] == tiny_pipeline().prior.covered.distance_km[1]
    assert [list(phases) for phases in figures["arrivals"].values()] == [["P"], ["P"]]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 5
    assert "<b>tiny" not in page
    for text in (
        "Coverage",
        "Griffin-Lim",
        "NCC, frequency",
        "Nearest eight",
        "Slowness",
        "at XX.F.",
    ):
        assert text in page
