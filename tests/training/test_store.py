import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from gm_pipelines.training.rows import fingerprint, open_splits
from gm_pipelines.training.store import ExampleStore, build_store

from .toy import write_dataset

ROWS = [{"number": number} for number in range(50)]


def make(row, rng):
    if row["number"] % 10:
        width = 3 if row["number"] < 10 else 5
        yield {"clean": rng.normal(size=(1, 2, width)), "number": row["number"]}


def stored(folder, rows=ROWS, make=make, workers=1):
    build_store(folder, rows, make, workers)
    return ExampleStore(folder)


def test_workers_store_what_one_process_does(tmp_path):
    one, three = stored(tmp_path / "one"), stored(tmp_path / "three", workers=3)
    assert (one.num_rows, one.sizes.tolist()) == (45, [9, 36])
    assert one.groups[0]["number"].tolist() == list(range(1, 10))
    for ours, theirs in zip(one.groups, three.groups, strict=True):
        assert all(np.array_equal(ours[key], theirs[key]) for key in ours)


def test_every_example_is_drawn_equally_often(tmp_path):
    store, rng = stored(tmp_path / "store"), np.random.default_rng(0)
    drawn = np.concatenate([store.draw(12, rng)["number"] for _ in range(3000)])
    assert np.unique_counts(drawn).counts == pytest.approx([800] * 45, rel=0.15)


def test_a_store_is_built_once_and_a_failed_one_is_not_used(tmp_path):
    def fails_late(row, rng):
        yield {"clean": np.array([np.nan if row["number"] == 30 else 0.0])}

    with pytest.raises(ValueError, match="Row 30 of the dataset gives a non-finite 'clean'"):
        stored(tmp_path / "store", make=fails_late)
    assert len(stored(tmp_path / "store")) == 45
    assert len(stored(tmp_path / "store", make=fails_late)) == 45


def test_streamed_rows_keep_their_precision_and_can_be_read_twice(toy_data):
    rows = open_splits(str(toy_data))["train"]
    truth = pq.read_table(toy_data / "train.parquet").to_pylist()
    for _ in range(2):
        assert [row | {"values": row["values"].tolist()} for row in rows] == truth


def test_a_fingerprint_follows_the_content_and_not_the_place(toy_data, tmp_path):
    copy = shutil.copytree(toy_data, tmp_path / "copy")
    (copy / "README.md").write_text("An edited card.")
    original = fingerprint(open_splits(str(toy_data)))
    assert fingerprint(open_splits(str(copy))) == original
    assert fingerprint(open_splits(str(write_dataset(copy, seed=1)))) != original


@pytest.mark.parametrize("name", ["missing", "."])
def test_what_is_no_dataset_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="is not a dataset"):
        open_splits(str(tmp_path / name))


def test_a_truncated_file_of_a_dataset_is_named(tmp_path):
    file = write_dataset(tmp_path / "data") / "train.parquet"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"train\.parquet is damaged"):
        list(open_splits(str(file.parent))["train"])
