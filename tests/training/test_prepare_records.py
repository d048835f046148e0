import csv
import shutil
import zipfile
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from gm_pipelines import Record, limits
from gm_pipelines.cli import app
from gm_pipelines.ground_motion.training.recordings import row_to_record
from gm_pipelines.io.export import write_record
from gm_pipelines.physics.intensity import velocity_and_displacement
from gm_pipelines.training.prepare_records import prepare_records
from gm_pipelines.training.splits import SPLITS, split_earthquakes


def motion(seed, samples=800):
    noise = np.random.default_rng(seed).normal(size=samples)
    return np.convolve(noise, np.hanning(12), "same") * np.hanning(samples) / 3


def write(folder, name, samples, event="", dt=0.01):
    record = Record(samples, dt, name, vertical=name.endswith("_V"), metadata={"event": event})
    return write_record(record, folder)


def write_download(folder, recordings=20):
    for number in range(recordings):
        for i, part in enumerate(("H1", "H2", "V")):
            write(folder, f"RSN{number}_{part}", motion(3 * number + i), f"Quake {number // 2}")
    return folder


def rows_of(folder, split=""):
    files = sorted(folder.glob(f"{split}*.parquet"))
    return [row for path in files for row in pq.read_table(path).to_pylist()]


def rejected(folder):
    with (folder / "rejected.csv").open(newline="") as file:
        return dict(list(csv.reader(file))[1:])


def test_a_zip_becomes_a_dataset_that_is_split_by_earthquake(tmp_path):
    import datasets

    archive = shutil.make_archive(tmp_path / "download", "zip", write_download(tmp_path / "in"))
    out = tmp_path / "out"
    printed = CliRunner().invoke(app, ["prepare", archive, "--out", str(out)]).stdout
    assert "train: 32 horizontals and 16 verticals of 8 earthquakes" in printed
    splits = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    events = [set(splits[split]["event"]) for split in SPLITS]
    assert sum(map(len, events)) == len(set.union(*events)) == 10
    assert set(Counter(splits["train"]["recording_id"]).values()) == {3}
    assert row_to_record(splits["test"][2]).vertical
    assert "format_version: 1" in (out / "README.md").read_text(encoding="utf-8")
    assert not [path for path in out.iterdir() if path.is_dir()]
    assert str(tmp_path).encode() not in b"".join(path.read_bytes() for path in out.iterdir())


def test_processes_give_the_same_dataset_as_one(tmp_path):
    folder = write_download(tmp_path / "in", recordings=45)
    for workers in (1, 2):
        prepare_records(folder, tmp_path / str(workers), workers=workers)
    assert rows_of(tmp_path / "1") == rows_of(tmp_path / "2")


def test_resampling_keeps_the_band_removes_aliases_and_ends_at_rest(tmp_path):
    def tone(frequency, dt):
        times = np.arange(0, 20, dt)
        return np.sin(2 * np.pi * frequency * times) * np.sin(np.pi * times / 20) ** 2

    write(tmp_path / "in", "a", tone(5, 0.002) + tone(90, 0.002) + 0.05, dt=0.002)
    prepare_records(tmp_path / "in", tmp_path / "out")
    [row] = rows_of(tmp_path / "out")
    samples = np.array(row["counts"]) * row["scale"]
    assert (row["dt"], row["original_dt"]) == (0.01, 0.002)
    assert samples == pytest.approx(tone(5, 0.01), abs=1e-3)
    assert abs(velocity_and_displacement(samples, 0.01)[1][-1]) < 1e-3


def test_a_long_record_keeps_its_motion_and_loses_its_quiet_start(tmp_path):
    write(tmp_path / "in", "a", np.pad(motion(0), (20_000, 20_000)))
    prepare_records(tmp_path / "in", tmp_path / "out")
    [row] = rows_of(tmp_path / "out")
    assert len(row["counts"]) == 16_384
    energy = np.sum(np.square(np.array(row["counts"]) * row["scale"]))
    assert energy == pytest.approx(np.sum(motion(0) ** 2), rel=0.01)


def test_duplicates_and_bad_files_are_listed_with_their_cause(tmp_path):
    folder = write_download(tmp_path / "in", recordings=6)
    write(folder, "scaled", -2 * np.pad(motion(0), (137, 50)), "Other name")
    write(folder, "sibling", motion(99), "Other name")
    write(folder, "still", np.full(800, 0.1))
    (folder / "cut.AT2").write_text((folder / "sibling.AT2").read_text()[:-760])
    (folder / "broken.zip").write_text("no zip")
    prepare_records(folder, folder / "out", validation_share=0.3, test_share=0.3)
    causes = rejected(folder / "out")
    assert set(causes) == {"scaled.AT2", "still.AT2", "cut.AT2", "broken.zip"}
    assert "RSN0_H1.AT2" in causes["scaled.AT2"] and "no motion" in causes["still.AT2"]
    for split in SPLITS:  # the duplicate shows that the two names are one earthquake
        events = {row["event"] for row in rows_of(folder / "out", split)}
        assert ("Quake 0" in events) == ("Other name" in events)
    prepare_records(folder, folder / "out", overwrite=True)
    assert rejected(folder / "out") == causes


def test_a_flatfile_gives_the_facts_and_the_first_horizontal(tmp_path):
    folder = write_download(tmp_path / "in", recordings=2)
    (folder / "flat.csv").write_text(
        "Record Sequence Number;Earthquake Name;Earthquake Magnitude;ClstD (km);EpiD (km);"
        "Vs30 (m/s) selected for analysis;File Name (Horizontal 1)\n"
        "0;Named;6,5;-999;12,5;-999;DIR\\H2.AT2\n"
    )
    summary = prepare_records(
        folder, tmp_path / "out", flatfile=folder / "flat.csv", first_horizontal=True
    )
    keys = ("record_id", "event", "magnitude", "distance_km", "distance_type", "vs30")
    assert [tuple(row[key] for key in keys) for row in rows_of(tmp_path / "out")] == [
        ("RSN0_H2", "Named", 6.5, 12.5, "Repi", None),
        ("RSN1_H1", "Named", None, None, None, None),
    ]
    assert (summary.not_in_flatfile, summary.rejected) == (3, [])


def test_a_peer_download_brings_its_own_flatfile_and_gives_the_known_columns(data, tmp_path):
    prepare_records(data / "files/reference", tmp_path)
    row = next(row for row in rows_of(tmp_path) if row["record_id"] == "RSN31_PARKF_C08050")
    facts = [row[key] for key in ("event", "magnitude", "distance_km", "distance_type", "vs30")]
    assert facts == ["Parkfield", 6.19, 12.9, "Rrup", 256.82]
    known = pq.read_schema(next((data / "strong_motion").glob("*.parquet")))
    assert pq.read_schema(next(tmp_path.glob("*.parquet"))).equals(known)


def test_an_archive_is_refused_past_the_limit_and_stays_in_its_folder(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write(tmp_path / "in", "a", motion(0)), "../../../escaped.AT2")
    prepare_records(tmp_path / "a.zip", tmp_path / "deep/out")
    assert len(rows_of(tmp_path / "deep/out")) == 1 and not list(tmp_path.rglob("escaped*"))
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to"):
        prepare_records(tmp_path / "a.zip", tmp_path / "refused")
    assert not (tmp_path / "refused").exists()


def test_an_archive_whose_directory_points_before_its_start_is_damaged(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "1")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes()[5:])
    with pytest.raises(ValueError, match="damaged"):
        prepare_records(tmp_path / "a.zip", tmp_path / "out")


def test_nothing_usable_or_an_interrupt_leaves_no_folder(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gm_pipelines.training.prepare_records.write_csv", interrupt)
        prepare_records(write_download(tmp_path / "in", 1), tmp_path / "out")
    (tmp_path / "plain").mkdir()
    np.savetxt(tmp_path / "plain/a.txt", motion(0))
    with pytest.raises(ValueError, match=r"no usable record.\n  a.txt: .*`dt`"):
        prepare_records(tmp_path / "plain", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "plain"]


@given(st.lists(st.integers(1, 50), min_size=1, max_size=200), st.integers(0, 9))
def test_each_split_gets_about_its_share_and_training_is_never_empty(sizes, seed):
    rows = Counter({str(i): size for i, size in enumerate(sizes)})
    split_of = split_earthquakes(rows, {"validation": 0.2, "test": 0.1}, seed)
    assert set(split_of.values()) == set(SPLITS[: len(sizes)])
    held = sum(rows[name] for name in rows if split_of[name] == "validation")
    assert abs(held - 0.2 * rows.total()) <= max(sizes)
