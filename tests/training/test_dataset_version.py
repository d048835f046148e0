import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gm_pipelines.training.rows import Rows


def rows_of_version(folder, version):
    table = pa.table({"dt": [0.01]}, metadata={"format_version": version})
    pq.write_table(table, folder / "train.parquet")
    return list(Rows([str(folder / "train.parquet")]))


def test_a_dataset_of_a_newer_format_is_refused(tmp_path):
    assert rows_of_version(tmp_path, "1") == [{"dt": 0.01}]
    with pytest.raises(ValueError, match="format version 99"):
        rows_of_version(tmp_path, "99")
