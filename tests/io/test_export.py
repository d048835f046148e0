import re
import tempfile

import numpy as np
import obspy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines import Record, read_records, response_spectrum
from gm_pipelines.io.export import FORMATS, write_record
from gm_pipelines.io.recordings import group_components
from gm_pipelines.io.records import read_folder
from gm_pipelines.physics.intensity import velocity_and_displacement
from gm_pipelines.physics.processing import correct_baseline

G = 9.80665


READABLE = [name for name, format in FORMATS.items() if not format.integrals]


def motion(seed=0, samples=1503, dt=0.01):
    noise = np.convolve(np.random.default_rng(seed).normal(size=samples), np.hanning(7), "same")
    return correct_baseline(noise * np.hanning(samples), dt)


@pytest.mark.parametrize("dt", [0.01, 0.001, 1 / 128, 0.02 / 3])
@pytest.mark.parametrize("format", READABLE)
def test_a_suite_is_read_back_from_its_files_alone(tmp_path, format, dt):
    units = "g" if FORMATS[format].only_in_g else "cm/s2"
    written = [
        Record(motion(i), dt, f"record-0{i // 3}_{part}", part, part == "V")
        for i, part in enumerate(["H1", "H2", "V"] * 2)
    ]
    for record in written:
        write_record(record, tmp_path, format, units)
    recordings = group_components(read_folder(tmp_path)[0])
    assert [recording.name for recording in recordings] == ["record-00", "record-01"]
    read = [record for recording in recordings for record in recording.components]
    for before, after in zip(written, read, strict=True):
        assert (after.name, after.vertical) == (before.name, before.vertical)
        assert after.dt == pytest.approx(dt, rel=1e-7)
        np.testing.assert_allclose(after.acceleration, before.acceleration, rtol=1e-7)


def test_drift_and_spectrum_recomputed_from_an_at2_file_agree(tmp_path):
    record = Record(motion(samples=16_384), 0.01)
    lines = write_record(record, tmp_path).read_text().splitlines()
    assert re.fullmatch(r"NPTS= *16384, DT= *0.0100 SEC", lines[3])
    assert lines[2] == "ACCELERATION TIME SERIES IN UNITS OF G"
    assert {len(line) for line in lines[4:-1]} == {75}
    read = np.array(" ".join(lines[4:]).split(), float) * G
    displacement = velocity_and_displacement(read, 0.01)[1]
    assert abs(displacement[-1]) < 1e-5 * np.abs(displacement).max()
    spectra = response_spectrum([read, record.acceleration], 0.01, [0.05, 1, 10])
    np.testing.assert_allclose(*spectra, rtol=1e-6)


def test_layouts_are_those_that_the_solvers_expect(tmp_path):
    record = Record(motion(samples=10), 0.01, "3 storeys.a")

    def lines(format, units="g"):
        return write_record(record, tmp_path / format, format, units).read_text().splitlines()

    sap = lines("sap2000", "in/s2")
    assert all(sap) and "(in/s2)" in sap[3]
    np.testing.assert_allclose(
        np.loadtxt(sap, comments="$")[:, 1] * 0.0254, record.acceleration, 1e-7
    )
    keyword, *pairs = [line for line in lines("abaqus") if not line.startswith("**")]
    assert keyword == "*AMPLITUDE, NAME=A_3_storeys_a"
    assert [len(line.split(",")) for line in pairs] == [8, 8, 4]
    assert [line.split()[0] for line in lines("deepsoil")[:3]] == ["10", "0.01", "0.02"]
    [trace] = obspy.read(write_record(record, tmp_path, "mseed", "m/s2"))
    assert trace.stats.delta == 0.01 and (trace.data == record.acceleration).all()


HOSTILE = [
    "../../x",
    "a\nNPTS= 3, DT= 1",
    "=1+1",
    "$(id) [exit]",
    "velocity in cm/s",
    "dt 0.5",
    "counts",
]


@given(st.sampled_from(HOSTILE) | st.text(max_size=300), st.sampled_from(READABLE), st.booleans())
def test_any_name_stays_text(name, format, vertical):
    metadata = {"event": name, "description": name, "recording": name}
    record = Record(motion(samples=50), 0.01, name, name, vertical, metadata)
    with tempfile.TemporaryDirectory() as folder:
        path = write_record(record, folder, format)
        assert re.fullmatch(r"[A-Za-z0-9][\w.-]*", path.name)
        [read] = read_folder(folder)[0]
    assert (read.dt, read.vertical) == (0.01, vertical)
    np.testing.assert_allclose(read.acceleration, record.acceleration, rtol=1e-7)


def test_what_a_format_cannot_hold_is_refused_and_nothing_is_overwritten(tmp_path):
    with pytest.raises(ValueError, match="always in g"):
        write_record(Record(motion(), 0.01), tmp_path, "at2", "m/s2")
    path = write_record(Record(motion(), 0.01, "a b"), tmp_path)
    with pytest.raises(ValueError, match="written twice"):
        write_record(Record(motion(1), 0.01, "a/b"), tmp_path)
    assert read_records(path)[0].acceleration == pytest.approx(motion(), rel=1e-7)


@pytest.fixture(scope="module")
def opensees():
    try:
        from openseespy import opensees
    except (ImportError, RuntimeError):
        pytest.skip("OpenSeesPy is not installed, or lacks its system libraries")
    return opensees


def opensees_sa(opensees, path, dt, length, period, factor, damping=0.05):
    """Sa of a unit mass on a spring, by Newmark's method at 200 or more steps a period."""
    omega, step = 2 * np.pi / period, min(dt, period / 200)
    opensees.wipe()
    opensees.model("basic", "-ndm", 1, "-ndf", 1)
    opensees.node(1, 0.0)
    opensees.node(2, 0.0, "-mass", 1.0)
    opensees.fix(1, 1)
    opensees.uniaxialMaterial("Elastic", 1, omega**2, 2 * damping * omega)
    opensees.element("zeroLength", 1, 1, 2, "-mat", 1, "-dir", 1)
    opensees.timeSeries("Path", 1, "-dt", dt, "-filePath", str(path), "-factor", factor)
    opensees.pattern("UniformExcitation", 1, 1, "-accel", 1)
    opensees.constraints("Plain")
    opensees.numberer("Plain")
    opensees.system("BandGeneral")
    opensees.algorithm("Linear")
    opensees.integrator("Newmark", 0.5, 0.25)
    opensees.analysis("Transient")
    peak = 0.0
    for _ in range(int((length + period) / step)):
        opensees.analyze(1, step)
        peak = max(peak, abs(opensees.nodeDisp(2, 1)))
    return omega**2 * peak


@pytest.mark.parametrize(("units", "factor"), [("g", G), ("in/s2", 0.0254)])
def test_an_oscillator_in_opensees_peaks_at_our_sa(opensees, tmp_path, units, factor):
    record, periods = Record(motion(), 0.01, "my record"), [0.1, 0.5, 1.0, 4.0]
    path = write_record(record, tmp_path, "opensees", units)
    theirs = [opensees_sa(opensees, path, 0.01, 15.03, period, factor) for period in periods]
    np.testing.assert_allclose(theirs, response_spectrum(record.acceleration, 0.01, periods), 0.01)


@pytest.mark.parametrize(
    ("format", "units", "ending", "peak"),
    [
        ("vt2", "g", ".VT2", 200),
        ("dt2", "m/s2", ".DT2", 200),
        ("velocity", "g", "_dt0.01s_units-m-s.vel", 2),
        ("displacement", "mm/s2", "_dt0.01s_units-mm.dis", 2000),
    ],
)
def test_integrals_are_exported_and_never_read_as_acceleration(
    tmp_path, format, units, ending, peak
):
    path = write_record(Record(np.ones(201), 0.01, "a"), tmp_path, format, units)
    assert path.name == f"a{ending}"
    assert float(path.read_text().split()[-1]) == pytest.approx(peak)
    with pytest.raises(ValueError, match="not acceleration"):
        read_records(path, units="g", dt=0.01)
