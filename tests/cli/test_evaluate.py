import json
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gm_pipelines.cli import app

MARKUP = "<script>alert(1)</script>"


def row(seed, vertical=False, dt=0.01):
    rng, samples = np.random.default_rng(seed), round((14 + seed % 5) / dt)
    noise = np.convolve(rng.standard_normal(samples), 0.85 ** np.arange(40), "same")
    counts = (1000 * np.gradient(noise, 0.5) * np.hanning(samples)).astype(np.int16)
    names = {"record_id": f"{MARKUP}{seed}", "recording_id": str(seed)}
    return names | {"is_vertical": vertical, "dt": dt, "scale": 1e-4, "counts": counts}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    splits = {"train": [row(0), row(1)], "validation": [row(2), row(3, dt=0.005), row(4, True)]}
    for name, rows in splits.items():
        pd.DataFrame(rows).to_parquet(folder / f"{name}-00000-of-00001.parquet")
    return folder


def evaluate(dataset, out, *options):
    words = ["evaluate", "ground-motion-small", "--data", dataset, "--out", out, *options]
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_every_experiment_reaches_the_report_and_the_figures(dataset, tmp_path):
    result = evaluate(dataset, tmp_path, "--conditions", 1, "--samples", 2)
    figures = json.loads((tmp_path / "figures.json").read_text())
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    assert figures["recordings"] == 2  # the vertical is left out
    assert list(figures["single"]) == ["case1", "case2", "engineer", "natural"]
    like = figures["single"]["case2"]
    assert like["matched"]["median"]["sa_rmse"] < 0.1 < like["network"]["median"]["sa_rmse"]
    assert figures["headline"]["Matched: real-or-generated AUC"]["value"] is None
    assert all(measure in result.output for measure in figures["headline"])
    assert page.count("data:image/svg") == 16
    assert not re.search(r"(?i)\b(must|aim|missed)\b", re.sub(r"base64,[^\"]*", "", page))
    assert MARKUP not in page and "&lt;script&gt;" in page
    assert str(dataset.parent) not in page + json.dumps(figures)


def test_a_folder_in_use_is_kept(dataset, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="--overwrite"):
        evaluate(dataset, tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--split", "test"), "has no split 'test'"),
        (("--case", "3"), "Unknown case"),
        (("--records", 1), "two horizontal records"),
        (("--samples", 10**9), "samples"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(dataset, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(dataset, tmp_path / "out", *options)
    assert list(tmp_path.iterdir()) == []
