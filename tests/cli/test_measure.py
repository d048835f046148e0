import csv
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from gm_pipelines import Record, Spectrum
from gm_pipelines.cli import app
from gm_pipelines.io.export import write_record

G = 9.80665
# Twenty whole cycles at 2 Hz, of 0.2 g.
SINE = 0.2 * G * np.sin(4 * np.pi * np.arange(2001) * 0.005)


def measure(*words):
    return CliRunner().invoke(app, ["measure", *map(str, words)], catch_exceptions=False)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_measures_and_spectra_of_a_sine_are_its_closed_forms(tmp_path):
    for name in ("sine_H1", "sine_H2"):
        write_record(Record(SINE, 0.005, name), tmp_path / "in")
    table, spectra = tmp_path / "measures.csv", tmp_path / "spectra.csv"
    measure(tmp_path / "in", "--periods", "0.5", "--out", table, "--spectra", spectra)
    row = {key: float(value) for key, value in rows_of(table)[0].items() if key != "record"}
    assert (row["pga_g"], row["d5_95_s"]) == pytest.approx((0.2, 9.0), rel=1e-3)
    assert row["arias_m_s"] == pytest.approx(np.pi / (2 * G) * (0.2 * G) ** 2 * 5, rel=1e-6)
    assert row["sa_0.5s_g"] == pytest.approx(2 * (1 - np.exp(-2 * np.pi)), rel=2e-3)
    single = Spectrum.read(spectra, select="sine_H1")
    largest = Spectrum.read(spectra, select="RotD100")
    assert single(0.0) == pytest.approx(0.2 * G)
    assert largest.sa == pytest.approx(np.sqrt(2) * single.sa, rel=1e-3)


def test_a_bad_file_leaves_no_output_and_an_input_is_never_overwritten(tmp_path):
    good = write_record(Record(SINE, 0.005), tmp_path)
    (tmp_path / "bad.AT2").write_text(good.read_text()[:-1536])
    with pytest.raises(ValueError, match=r"bad\.AT2: The header gives 2,001"):
        measure(good, tmp_path / "bad.AT2", "--out", tmp_path / "out.csv")
    with pytest.raises(ValueError, match="is an input"):
        measure(good, "--out", good, "--overwrite")
    with pytest.raises(ValueError, match="above zero"):
        measure(good, "--periods", "0,2")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.AT2", "record.AT2"]


def test_one_file_is_measured_without_a_heavy_import(tmp_path):
    words = ["-X", "importtime", "-m", "gm_pipelines", "measure"]
    path = write_record(Record(SINE, 0.005), tmp_path, "csv")
    done = subprocess.run([sys.executable, *words, path], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.splitlines()[1].split()[:4] == ["record", "0.005", "10", "0.2"]
    assert "numpy" in imported and not imported & {"torch", "numba", "scipy", "pandas", "obspy"}


def test_durations_and_arias_intensity_are_those_that_peer_publishes(data, tmp_path):
    reference = data / "files/reference"
    measure(reference / "records", "--out", tmp_path / "out.csv")
    ours = {f"records/{row['record']}.AT2": row for row in rows_of(tmp_path / "out.csv")}
    for published in rows_of(reference / "published_im.csv"):
        for key in ("arias_m_s", "d5_75_s", "d5_95_s"):
            larger = max(float(ours[published[file]][key]) for file in ("file_h1", "file_h2"))
            assert larger == pytest.approx(float(published[f"published_{key}"]), abs=0.06)


def test_an_offset_is_not_shaking_and_a_dead_channel_stops_nothing(tmp_path):
    burst = np.pad(SINE * np.hanning(2001), 3000)
    for name, samples in (("clean", burst), ("offset", burst + 0.01 * G), ("still", 0 * burst)):
        write_record(Record(samples, 0.005, name), tmp_path / "in")
    assert "still is a dead channel" in measure(tmp_path / "in", "--out", tmp_path / "m.csv").output
    clean, offset = rows_of(tmp_path / "m.csv")
    assert (clean["offset_removed"], offset["offset_removed"]) == ("0", "1")
    for key in ("pga_g", "pgv_m_s", "d5_95_s"):
        assert float(offset[key]) == pytest.approx(float(clean[key]), rel=1e-3)


def test_cav5_rotated_pgv_and_other_ordinates(tmp_path):
    times = np.arange(2001) * 0.005
    wave = 0.1 * np.cos(4 * np.pi * times)
    for name, share in (("a_H1", 1.0), ("a_H2", 0.4), ("b_H1", 1.0)):
        write_record(Record(share * wave, 0.005, name), tmp_path / "in")
    table, spectra = tmp_path / "m.csv", tmp_path / "s.csv"
    options = ["--periods", "2", "--ordinates", "sa,sv,sd", "--out", table, "--spectra", spectra]
    measure(tmp_path / "in", *options)
    first, second, single = rows_of(table)
    row = {key: float(value) for key, value in first.items() if key != "record"}
    # Above half its peak, a cosine has sin(60°) of its area.
    assert row["cav5_m_s"] == pytest.approx(np.sqrt(0.75) * row["cav_m_s"], rel=0.02)
    assert (float(second["cav5_m_s"]), single["pgv_rotd50_m_s"]) == (0, "")
    largest = np.hypot(1, 0.4) * 0.1 / (4 * np.pi)
    assert row["pgv_rotd100_m_s"] == pytest.approx(largest, rel=1e-3)
    assert row["pgv_rotd50_m_s"] == pytest.approx(largest / np.sqrt(2), rel=5e-3)
    assert row["sv_2s_m_s"] == pytest.approx(row["sa_2s_g"] * G / np.pi)
    assert row["sd_2s_m"] == pytest.approx(row["sv_2s_m_s"] / np.pi)
    assert "a RotD50 Sd (m) at 5% damping" in rows_of(spectra)[0]
