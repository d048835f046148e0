"""Selecting from a made-up library, judged from the files that are written."""

import csv
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import gm_pipelines as gm
from gm_pipelines.cli import app
from gm_pipelines.physics.pulses import PulseShape
from gm_pipelines.suites.files import SuiteFiles
from gm_pipelines.suites.selection import library as indexing
from gm_pipelines.suites.selection.shelf import Shelf
from gm_pipelines.targets.parse import parse_spectrum

ASCE = parse_spectrum("asce7:sms=1.0,sm1=0.6,tl=8")
EC8 = parse_spectrum("ec8:ag=0.2,ground=C")
CODE = {"code": "asce7", "structure_periods": 0.6}
TIMES = np.arange(1500) * 0.01


def shaking(random, corner):
    hertz = np.fft.rfftfreq(1500, 0.01)
    shape = hertz**2 / (0.1 + hertz**2) / np.sqrt(1 + (hertz / corner) ** 2 + (hertz / 9) ** 6)
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=1500)) * shape)
    return 0.8 * noise / noise.std() * np.sin(np.pi * (TIMES / 15) ** 0.7) ** 2


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """60 triplets from 12 earthquakes. Every tenth has a pulse of 2 s."""
    folder, random = tmp_path_factory.mktemp("library"), np.random.default_rng(0)
    lines = ["file,event,magnitude,distance_km"]
    for number in range(60):
        corner, level = random.uniform(1.5, 7), random.uniform(0.7, 2)
        for part in ("H1", "H2", "V"):
            samples = shaking(random, 2 * corner if part == "V" else corner)
            if part == "H1" and number % 10 == 0:
                samples += 0.55 * PulseShape(2.0).acceleration(1500, 0.01, 5.0)
            record = gm.Record(level * samples, 0.01, f"r{number}_{part}", part, part == "V")
            gm.write_record(record, folder)
        lines.append(f"r{number}_H1.AT2,quake {number % 12},{5.5 + number % 12 / 6:.2f},{number}")
    (folder / "flatfile.csv").write_text("\n".join(lines))
    return folder


def select(library, spectrum, out, **fields):
    suite = gm.select_suite(library, spectrum, out, progress=False, **fields)
    with (out / "selection.csv").open(newline="") as file:
        return suite, list(csv.DictReader(file))


def test_pairs_for_asce7_are_the_librarys_own_times_one_factor(library, tmp_path):
    suite, rows = select(library, ASCE, tmp_path / "out", **CODE)
    assert suite.passed and gm.check_suite(tmp_path / "out", progress=False).passed
    periods, spectra = np.geomspace(0.12, 1.2, 50), []
    for row, motion in zip(rows, SuiteFiles(tmp_path / "out"), strict=True):
        assert row["origin"] == "recorded" and 0.25 <= float(row["factor"]) <= 4
        for part, record in zip(("h1", "h2"), motion.horizontals, strict=True):
            [source] = gm.read_records(library / f"{row[f'source_{part}']}.AT2")
            scaled = float(row["factor"]) * source.acceleration
            assert record.acceleration == pytest.approx(scaled, abs=2e-3)
            assert record.metadata["event"] == row["event"]
        spectra.append(gm.rotd100(*(r.acceleration for r in motion.horizontals), 0.01, periods))
    ratio = np.mean(spectra, axis=0) / ASCE(periods)
    assert len({row["source_files"] for row in rows}) == 11
    assert np.abs(ratio - 1).mean() < 0.04 and 0.995 < ratio.mean() < 1.05


def test_each_limit_holds(library, tmp_path):
    limits = {"magnitude_range": (6, 8), "distance_range": (0, 55), "scale_range": (0.8, 2.5)}
    _, rows = select(library, EC8, tmp_path / "a", num_records=6, most_per_event=1, **limits)
    assert len({row["event"] for row in rows}) == 6
    for column, name in zip(("magnitude", "distance_km", "factor"), limits, strict=True):
        assert all(limits[name][0] <= float(row[column]) <= limits[name][1] for row in rows)
    suite, rows = select(library, ASCE, tmp_path / "b", pulse_count=3, **CODE)
    assert suite.passed and sum(bool(row["pulse_period_s"]) for row in rows) == 3
    _, rows = select(library, EC8, tmp_path / "c", no_pulses=True)
    assert not any(row["pulse_period_s"] for row in rows)


def test_a_triplets_vertical_takes_the_same_factor_and_meets_its_rule(library, tmp_path):
    fields = {"code": "ec8", "structure_periods": 0.5, "vertical_spectrum": EC8.scaled(0.6)}
    suite, rows = select(library, EC8, tmp_path / "out", **fields)
    assert suite.passed and "Vertical spectrum" in [finding.rule for finding in suite.findings]
    [source] = gm.read_records(library / f"{rows[0]['source_v']}.AT2")
    [written] = gm.read_records(tmp_path / "out" / f"{rows[0]['record']}_V.AT2")
    assert written.acceleration == pytest.approx(
        float(rows[0]["factor"]) * source.acceleration, abs=2e-3
    )


@pytest.mark.parametrize(("period", "sa"), [(0.5, 0.3), (0.0, 0.2)])
def test_a_conditional_spectrum_from_real_recordings(data, tmp_path, period, sa):
    stripe = gm.Spectrum.scenario(6.5, 20, 400).conditioned(period, sa, "g")
    suite, _ = select(
        data / "strong_motion", stripe, tmp_path / "out", split="validation", num_records=20
    )
    periods = np.r_[period, np.geomspace(0.05, 4, 60)]
    records = [motion.horizontals[0] for motion in SuiteFiles(tmp_path / "out")]
    logs = np.log(
        [gm.response_spectrum(r.acceleration, r.dt, periods) / stripe(periods) for r in records]
    )
    assert np.abs(logs[:, 0]).max() < 1e-3 and np.sqrt(np.mean(logs.mean(axis=0) ** 2)) < 0.06
    assert (
        np.sqrt(np.mean((logs.std(axis=0, ddof=1) - stripe.distribution.deviation(periods)) ** 2))
        < 0.06
    )
    assert suite.passed and gm.check_suite(tmp_path / "out", progress=False).passed


def test_fill_says_which_is_which_and_keeps_to_the_codes_share(
    library, tmp_path, ground_motion_pipe
):
    few = {"distance_range": (0, 5), "model": ground_motion_pipe}
    with pytest.raises(ValueError, match=r"it has 6 of the 7 recordings.*54 for `distance_range`"):
        select(library, EC8, tmp_path / "out", code="ec8", structure_periods=0.5, **few)
    assert not (tmp_path / "out").exists()
    suite, rows = select(
        library, EC8, tmp_path / "out", code="ec8", structure_periods=0.5, fill=True, **few
    )
    assert suite.passed and gm.check_suite(tmp_path / "out", progress=False).passed
    assert {row["origin"] for row in rows} == {"recorded", "generated"}
    for row in rows:
        title = (tmp_path / "out" / f"{row['record']}_H1.AT2").read_text().partition("\n")[0]
        assert row["record"].startswith(row["origin"])
        assert ("SYNTHETIC" in title) == (row["origin"] == "generated")
    with pytest.raises(ValueError, match="even with `fill`: it has 6 of the 8"):
        select(
            library,
            EC8,
            tmp_path / "gb",
            code="gb50011",
            structure_periods=0.5,
            num_records=12,
            fill=True,
            **few,
        )


def test_fill_supplies_the_scatter_that_a_library_lacks(library, tmp_path, ground_motion_pipe):
    stripe = gm.Spectrum.scenario(6.5, 15, 400).conditioned(0.5, 0.6, "g")
    with pytest.raises(
        ValueError, match=r"falls short: the error of the .* where the limit is 0.10"
    ):
        select(library, stripe, tmp_path / "out", num_records=10)
    suite, rows = select(
        library, stripe, tmp_path / "out", num_records=10, fill=True, model=ground_motion_pipe
    )
    assert suite.passed and {row["origin"] for row in rows} == {"recorded", "generated"}


def test_copies_in_a_library_are_used_once(library, tmp_path):
    for name, copy in (("r1", "a"), ("r1", "b"), ("r1", "c"), ("r2", "d"), ("r3", "e")):
        [record] = gm.read_records(library / f"{name}_H1.AT2")
        gm.write_record(
            gm.Record(ord(copy) / 100 * record.acceleration, 0.01, copy), tmp_path / "in"
        )
    with pytest.raises(ValueError, match="it has 3 of the 4"):
        select(tmp_path / "in", EC8, tmp_path / "out", num_records=4)


def test_what_was_generated_or_scaled_is_no_recording(library, tmp_path):
    [record] = gm.read_records(library / "r1_H1.AT2")
    made = {"description": "synthetic record"}
    gm.write_record(gm.Record(record.acceleration, 0.01, "a", metadata=made), tmp_path / "in")
    select(library, EC8, tmp_path / "in/earlier", formats=["csv"])
    shutil.copy(library / "r2_H1.AT2", tmp_path / "in")
    index = indexing.Library.open(Shelf(tmp_path / "in"))
    assert ([entry.name for entry in index.entries], list(index.skipped)) == (["r2"], ["a.AT2"])


def test_the_index_measures_only_what_changed(library, tmp_path, monkeypatch):
    for name in ("r1_H1", "r1_H2", "r2_H1", "r3_H1"):
        shutil.copy(library / f"{name}.AT2", tmp_path)
    measured, measure = [], indexing._measure
    monkeypatch.setattr(
        indexing, "_measure", lambda *a: measured.append(a[2][0][2:]) or measure(*a)
    )

    def reopened():
        measured.clear()
        return indexing.Library.open(Shelf(tmp_path))

    assert (len(reopened().entries), measured) == (3, ["r1", "r2", "r3"])
    before = reopened()
    assert not measured
    shutil.copy(library / "r2_H2.AT2", tmp_path)
    assert ([len(entry.locations) for entry in reopened().entries], measured) == ([2, 2, 1], ["r2"])
    path = tmp_path / "r3_H1.AT2"
    path.write_text(path.read_text().replace("E-01", "E-02"))
    assert (reopened().sa[2, 0, 50] != before.sa[2, 0, 50], measured) == (True, ["r3"])
    (tmp_path / "r1_H2.AT2").write_text("NPTS= 9, DT= .01\n1 2")
    after = reopened()
    assert len(after.entries[0].locations) == 1 and list(after.skipped) == ["r1_H2.AT2"]
    path.unlink()
    assert len(reopened().entries) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scale-range 3 1", "--scale-range takes two numbers"),
        ("--vs30-range 200 400", "states no vs30"),
        ("--split train", "no --split 'train'"),
        ("--code asce7 --level mce --t1 1 -n 5", "-n must be from 11"),
        ("--code ec8-2024 --t1 1 --scale-range 0.2 5", "beyond 0.5 to 2"),
        ("--pulse-count 3 --no-pulses", "have a pulse, and 3 must"),
        ("--scale 40", "falls short: it has 0 of the 11"),
        (
            "--scale 2 --scale-range 0.5 1",
            r"falls short: the mean at .* s is \d\d% of the target",
        ),
    ],
)
def test_what_cannot_be_done_gets_a_message_and_no_files(library, tmp_path, options, cause):
    words = f"select {library} --spectrum ec8:ag=0.2,ground=C --out {tmp_path / 'out'} {options}"
    with pytest.raises(ValueError, match=cause):
        CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert not list(tmp_path.iterdir())
