import csv
import errno
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from gm_pipelines import (
    GroundMotionPipeline,
    Spectrum,
    intensity_measures,
    read_records,
    write_record,
)
from gm_pipelines import response_spectrum as sa
from gm_pipelines.cli import app
from gm_pipelines.suites import folder as suite_folder

EC8 = "--spectrum ec8:ag=0.25,ground=C"
QUICK = f"{EC8} --duration 6 --seed 0"
TARGET = Spectrum.eurocode8(0.25, "C")
BAND = np.geomspace(0.05, 4, 200)


def run(line, command="generate"):
    result = CliRunner().invoke(app, [command, *line.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records(folder="suite"):
    return [read_records(path)[0] for path in sorted(Path(folder).rglob("*.AT2"))]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*") if path.is_file()}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "suite"
    run(f"{QUICK} -n 2 --format opensees,csv --export-units cm/s2 --out {folder}")
    return folder


def test_a_suite_is_its_records_tables_figure_report_and_manifest(suite):
    assert sorted(path.name for path in suite.glob("[!.]*")) == [
        *("csv", "manifest.json", "opensees", "record_01_H1.AT2", "record_02_H1.AT2"),
        *("report.html", "spectra.csv", "suite.png", "summary.csv"),
    ]
    manifest = json.loads((suite / "manifest.json").read_text())
    assert (manifest["request"]["seed"], manifest["conditions"]["significant_duration"]) == (0, 6)
    assert manifest["versions"]["torch"] == torch.__version__
    assert "SYNTHETIC" in (suite / "record_01_H1.AT2").read_text()[:80]


def test_the_command_and_the_pipeline_give_the_same_records_for_a_seed(suite):
    pipe = GroundMotionPipeline.from_pretrained("ground-motion-small")
    seeded = torch.Generator().manual_seed(0)
    output = pipe(TARGET, significant_duration=6.0, num_records=2, generator=seeded)
    written = np.array([record.acceleration for record in records(suite)])
    assert written == pytest.approx(output.acceleration[:, 0], abs=1e-6)
    assert output.to_dataframe()["d5_95_s"].tolist() == pytest.approx([6, 6], abs=0.1)
    assert output.plot()._repr_png_().startswith(b"\x89PNG")


def test_complaint_reported_misfit_cannot_be_reproduced(suite):
    with (suite / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row, record in zip(rows, records(suite), strict=True):
        errors = 100 * np.abs(sa(record.acceleration, record.dt, BAND) / TARGET(BAND) - 1)
        reported = [float(row[f"{name}_error_percent"]) for name in ("mean", "worst")]
        assert reported == pytest.approx([errors.mean(), errors.max()], rel=1e-4)
        assert float(row["pga_g"]) == pytest.approx(np.abs(record.acceleration).max() / 9.80665)


def test_complaint_the_match_looks_ragged_in_another_program(suite):
    periods = np.geomspace(0.05, 4, 1499)[:-1] * 1.0013
    for record in records(suite):
        assert sa(record.acceleration, record.dt, periods) == pytest.approx(
            TARGET(periods), rel=0.06
        )


def test_complaint_sa_at_short_periods_is_far_from_pga(suite):
    for record in records(suite):
        pga = np.abs(record.acceleration).max()
        rise = TARGET(0.01) / TARGET(0)  # the code's own spectrum is not flat there
        assert 0.98 * pga < sa(record.acceleration, record.dt, 0.01) < 1.02 * rise * pga
        assert pga == pytest.approx(TARGET(0), rel=0.1)


def test_complaint_units_are_unclear(suite):
    labels = {"record", "component", "converged", "component_correlation", "misses", "origin"}
    for name in ("summary.csv", "spectra.csv"):
        columns = set((suite / name).read_text().splitlines()[0].split(",")) - labels
        assert all(column.endswith(("_g", "_s", "_m", "_percent")) for column in columns)
    original = records(suite)[0].acceleration
    bare, table = min(suite.glob("opensees/*")), min(suite.glob("csv/*"))
    assert "cm-s2" in bare.name and "(cm/s2)" in table.read_text()[:40]
    assert np.loadtxt(bare) == pytest.approx(100 * original, rel=1e-6)


def test_complaint_converged_yet_outside_tolerance():
    with pytest.raises(ValueError, match=r"FAILS: 2 of 2 records missed[\s\S]*Spectral error is"):
        run(f"{QUICK} -n 2 --max-matching-steps 1 --format csv")
    assert not records() and not Path("suite/csv").exists()
    assert len(list(Path("suite/missed").iterdir())) == 2
    assert "FAILS" in Path("suite/report.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="no acceleration record"):
        run("suite", "check")


@pytest.mark.parametrize("dt", [0.001, 0.0075, 0.02])
def test_complaint_records_start_off_zero_or_drift(dt):
    run(f"{QUICK} --dt {dt} --periods 0.1 2")
    [record] = records()
    assert (record.dt, record.acceleration[0], record.acceleration[-1]) == (dt, 0, 0)
    motion = record.acceleration
    for _ in ("velocity", "displacement"):
        motion = np.r_[0, np.cumsum(motion[1:] + motion[:-1])]
        assert abs(motion[-1]) < 0.001 * np.abs(motion).max()


def test_complaints_about_tables_that_end_at_the_band_or_lack_a_period():
    periods = np.array([0.05, 0.2, 0.6, 2.0, 4.0])
    np.savetxt("site.txt", np.c_[periods, TARGET(periods)])
    run("--spectrum site.txt --units m/s2 --duration 6 --periods 0.05 4 --out edges")
    [edges] = records("edges")
    assert sa(edges.acceleration, edges.dt, [0.05, 1, 4]) == pytest.approx(
        TARGET([0.05, 1, 4]), rel=0.06
    )
    with pytest.raises(ValueError, match="needs it from 4 to 6 s"):
        run("--spectrum site.txt --units m/s2 --duration 6 --periods 0.05 6 --out beyond")
    np.savetxt("short.txt", np.c_[periods, TARGET(periods)][1:-1])
    output = run("--spectrum short.txt --units m/s2 --duration 6")
    assert "0.2 to 2 s, for each component; the table gives no more" in output


def test_complaint_generation_needs_the_training_set(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    monkeypatch.setattr("socket.socket", None)
    monkeypatch.delenv("GM_PIPELINES_DATA", raising=False)
    assert "chosen to suit the spectrum" in run("--spectrum ec8:ag=0.1,ground=A,type=2 --seed 0")
    assert len(records()) == 1


def test_check_verifies_the_onset_and_the_husid_curve_that_were_asked_for():
    Path("husid.csv").write_text("time,share\n0,0\n2,0.05\n5,0.6\n9,0.95\n16,1\n")
    run(f"{EC8} --husid husid.csv --seed 0 --dt 0.01")
    assert "pass  Husid error" in run("suite", "check")
    [record] = records()
    delayed = replace(record, acceleration=np.pad(record.acceleration, (200, 0)))
    Path("suite/record_01_H1.AT2").unlink()
    write_record(delayed, "suite")
    with pytest.raises(ValueError, match=r"out of tolerance on: T5 error; Husid error\.$"):
        run("suite", "check")


def test_the_manifest_reproduces_a_suite_whose_input_files_are_gone():
    Path("site.csv").write_text("T (s),Sa (g)\n0,0.2\n0.15,0.5\n0.5,0.5\n2,0.125\n")
    Path("husid.csv").write_text("time,share\n0,0\n2,0.05\n5,0.6\n9,0.95\n16,1\n")
    run("--spectrum site.csv --husid husid.csv --vertical 2/3 --periods 0.1 2")
    for name in ("site.csv", "husid.csv"):
        Path(name).unlink()
    assert "Reproduced: 3 of 3" in run("--from-manifest suite/manifest.json --out again")
    first, again = contents("suite"), contents("again")
    assert [name for name in first if first[name] != again[name]] == ["report.html"]
    vertical = records()[2]
    assert sa(vertical.acceleration, 0.01, 0.3) == pytest.approx(9.80665 / 3, rel=0.06)
    assert intensity_measures(vertical.acceleration, 0.01).onset == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"sha256": "', '"sha256": "0', "weights are not those"),
        ('.AT2": "', '.AT2": "0', "FAILS.*Reproduced"),
        pytest.param('"format": 2', '"format": ' + "[" * 20_000, "not a usable", id="nested"),
        ('"request"', '"other"', "'request' is missing"),
        ('"num_records": 2', '"num_records": 1e9', "10,000"),
    ],
)
def test_a_manifest_that_does_not_hold_fails(suite, old, new, message):
    Path("manifest.json").write_text((suite / "manifest.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        run("--from-manifest manifest.json")


def test_a_suite_that_is_not_reproduced_replaces_nothing(suite):
    text = (suite / "manifest.json").read_text()
    Path("manifest.json").write_text(text.replace('.AT2": "', '.AT2": "0'))
    run(QUICK)
    before = contents("suite")
    with pytest.raises(ValueError, match="left as it was"):
        run("--from-manifest manifest.json --overwrite")
    assert contents("suite") == before


def test_an_existing_suite_is_replaced_only_when_asked():
    run(f"{QUICK} -n 2")
    Path("suite/notes.md").write_text("mine")
    before = contents("suite")
    with pytest.raises(ValueError, match="--overwrite"):
        run(QUICK)
    assert contents("suite") == before
    run(f"{QUICK} --overwrite")
    assert len(records()) == 1 and Path("suite/notes.md").read_text() == "mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_ctrl_c_or_a_full_disk_leaves_nothing(monkeypatch, fault):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(suite_folder, "write_csv", fail)
    assert CliRunner().invoke(app, ["generate", *QUICK.split()]).exit_code != 0
    assert not list(Path().iterdir())


def test_a_device_is_checked_and_kept_in_the_manifest(suite):
    assert json.loads((suite / "manifest.json").read_text())["source"]["device"] == "cpu"
    with pytest.raises(ValueError, match="--device 'abacus' cannot be used"):
        run(f"{QUICK} --device abacus")
    assert not list(Path().iterdir())


def test_an_arias_intensity_that_cannot_hold_gets_the_feasible_range():
    with pytest.raises(ValueError, match="feasible range"):
        run(f"{QUICK} --arias 5")
    assert not list(Path().iterdir())


BAD_INPUT = {
    "": "Give --spectrum",
    "--spectrum ec8:ag=-0.25,ground=C": "above zero",
    "--spectrum ec8:ag=0,ground=C": "above zero",
    "--spectrum ec8:ag=nan,ground=C": "finite",
    "--spectrum ec8:ag=0.25,ground=F": "Unknown ground",
    "--spectrum ec8:ag=2.45,ground=C": "g or in m/s²",
    "--spectrum missing.csv": "missing.csv",
    "--spectrum bare.txt": "--spectrum-units",
    "--spectrum bare.txt --units g": "unit",
    f"{EC8} --units m/s2": "--spectrum-units is for a spectrum's file",
    f"{EC8} --periods 4 0.05": "must rise",
    f"{EC8} --duration 0": "duration",
    f"{EC8} --duration nan": "duration",
    f"{EC8} --duration 1e7": "duration",
    f"{EC8} -n 0": "-n must be",
    f"{EC8} -n 1000000000": "10,000",
    f"{EC8} -n 10000 --duration 100 --dt 0.001": "samples",
    f"{EC8} --arias -1": "--arias must be",
    f"{EC8} --arias 900": "not feasible",
    f"{EC8} --dt 0": "--dt must be",
    f"{EC8} --seed -1": "seed",
    f"{EC8} --components 0": "components",
    f"{EC8} --components 1 --match rotd100": "RotD100",
    f"{EC8} --format dwg": "Unknown format",
    f"{EC8} --export-units m/s2": "always in g",
    f"{EC8} --out bare.txt": "is a file",
    f"{EC8} --out bare.txt/suite": "Cannot write",
    f"{EC8} --t1 1": "--code",
    f"{EC8} --code ec9": "Unknown --code",
    f"{EC8} --code ec8": "--t1",
    f"{EC8} --code ec8 --t1 1 -n 2": "3 records or more",
    f"{EC8} --code ec8 --t1 1 --duration 8": "10 s or more",
    f"{EC8},damping=2% --code ec8 --t1 1": "5% damping",
    f"{EC8} --code asce7 --t1 1": "--level",
    f"{EC8} --code srp371 --dt 0.02": "0.01 s or less",
    "--spectrum asce7:sds=1,sd1=0.6,tl=8 --components 3": "--vertical",
    "--spectrum asce7:sds=1,sd1=0.6,tl=8 --code asce7 --t1 1 --level mce": "design spectrum",
    "--from-manifest bare.txt": "not a usable suite manifest",
    "--from-manifest bare.txt -n 3": "leave out -n",
}
REFUSE_EACH = """
import json, sys
from gm_pipelines.cli import main
messages = {}
for line in json.loads(sys.argv[1]):
    sys.argv = ["gm-pipelines", "generate", *line.split()]
    try:
        main()
    except SystemExit as exit:
        messages[line] = exit.code
print(json.dumps([messages, "torch" in sys.modules]))
"""


def test_bad_input_gets_one_message_and_no_files_before_torch_is_imported():
    Path("bare.txt").write_text("0 250\n0.2 600\n1 300\n4 40\n")
    script = [sys.executable, "-c", REFUSE_EACH, json.dumps(list(BAD_INPUT))]
    messages, imported_torch = json.loads(subprocess.check_output(script))
    assert {line: text for line, text in messages.items() if BAD_INPUT[line] not in text} == {}
    assert all("\n" not in text for text in messages.values())
    assert not imported_torch
    assert list(Path().iterdir()) == [Path("bare.txt")]
