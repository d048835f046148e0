"""The app's jobs are the command line's, and what it shows does the same."""

import shlex

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

pytest.importorskip("gradio")

from gm_pipelines import Record, write_record
from gm_pipelines.app import jobs, target
from gm_pipelines.app.runs import RECORDS, Run
from gm_pipelines.cli import app
from gm_pipelines.targets.options import Options
from gm_pipelines.targets.parse import KINDS

EC8 = {"spectrum": "ec8", "ec8.ag": 0.25, "ec8.ground": "C"}
TABLE = {"spectrum": "pasted", "pasted": "0 3\n0.15 7.5\n0.5 7.5\n5 0.3", "spectrum_units": "m/s2"}


@pytest.mark.parametrize("name", [name for name in jobs.FIELDS if name != "measure"])
def test_a_job_offers_the_fields_of_its_command(name):
    options = {option.name for option in get_command(app).commands[name].params}
    fields = set(Options.__annotations__)
    in_the_app = {"dt" if field == "record_dt" else field for field in jobs.FIELDS[name]}
    assert in_the_app & fields == options & fields
    assert in_the_app <= options


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_spectrum_starts_with_values_that_work(kind, tmp_path):
    example = (setting.split("=") for setting in target.EXAMPLES[kind][1].split())
    values = {"spectrum": kind} | {f"{kind}.{key}": value for key, value in example if value}
    typed = target.typed_spectra(values, Run(tmp_path))
    assert 0.3 < target.read_spectra(typed, Run(tmp_path))["spectrum"](0.3) < 40


@pytest.mark.parametrize(
    "values",
    [
        {"job": "generate", "significant_duration": 6, "period_range": (0.1, 2), **TABLE},
        {"job": "match", "scale": 1.2, "formats": ["csv", "opensees"], **EC8},
        {"job": "select", "num_records": 3, "scale_range": (0.01, 100), "fill": True, **EC8},
    ],
    ids=lambda values: values["job"],
)
def test_the_command_and_the_python_make_the_same_records(values, tmp_path, monkeypatch):
    def records():
        made = {p.name: p.read_bytes() for p in (tmp_path / jobs.OUT).rglob("*_H1*")}
        (tmp_path / jobs.OUT).rename(tmp_path / str(len(list(tmp_path.iterdir()))))
        return made

    noise = np.random.default_rng(0).normal(size=1500) * np.hanning(1500)
    write_record(Record(noise, 0.01, "mine_H1"), tmp_path / RECORDS)
    job = jobs.Job.of(values, Run(tmp_path))
    job.suite()
    by_the_app = records()
    assert by_the_app
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    CliRunner().invoke(app, shlex.split(job.command())[1:], catch_exceptions=False)
    assert records() == by_the_app
    exec(job.python(), {})
    assert records() == by_the_app


@pytest.mark.parametrize("field", ["typed", "vertical_spectrum", "second_spectrum"])
def test_typed_text_opens_no_file(field, tmp_path):
    (table := tmp_path / "mine.csv").write_text("Period (s),Sa (g)\n0,0.3\n1,0.4\n5,0.1\n")
    values = EC8 | {field: str(table)} | ({"spectrum": field} if field == "typed" else {})
    with pytest.raises(ValueError, match=f"`{field}` takes a spectrum such as"):
        target.typed_spectra(values, Run(tmp_path))


@pytest.mark.parametrize(
    ("change", "named"), [({"ec8.ag": -1}, "ec8.ag"), ({"ec8.ag": "0,25"}, "ec8.ag")]
)
def test_a_wrong_parameter_is_named(change, named, tmp_path):
    with pytest.raises(ValueError, match=f"`{named}`"):
        jobs.Job.of({"job": "generate"} | EC8 | change, Run(tmp_path)).spectra()
