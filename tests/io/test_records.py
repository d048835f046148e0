"""Records as people save and type them, and the faults that must not pass unseen."""

import pickle

import numpy as np
import obspy
import openpyxl
import pytest

from gm_pipelines import limits, read_records
from gm_pipelines.io.recordings import group_components
from gm_pipelines.io.records import read_folder
from gm_pipelines.physics.record import Record

G = 9.80665
TIMES = np.arange(60) * 0.01
WAVE = np.round(0.3 * np.sin(17 * TIMES + 0.4) * np.exp(-TIMES), 5)


def table(header="", row="{t:.2f},{a}", values=WAVE, times=TIMES):
    rows = (row.format(t=t, a=a, i=i) for i, (t, a) in enumerate(zip(times, values, strict=True)))
    return "\n".join([header, *rows, ""]).lstrip("\n")


def block(values, field, per_line):
    lines = (values[i : i + per_line] for i in range(0, len(values), per_line))
    return "".join("".join(field % value for value in line) + "\n" for line in lines)


def at2(count_line="NPTS=   60, DT=   .0100 SEC,", kind="ACCELERATION TIME SERIES IN UNITS OF G"):
    return f"PEER NGA\nQuake, 1/2/1999, Town, 90\n{kind}\n{count_line}\n" + block(WAVE, "%15.7E", 5)


def csmip(values=WAVE * 100 * G):
    header = "Corrected accelerogram  Chan  1:  90 Deg\nUncorrected\nA quake\nStation No. 1\n"
    series = (
        f" 60 points of {kind} data equally spaced at .010 sec, in {unit}. (8f10.6)\n"
        + block(values, "%10.5f", 8)
        for kind, unit in (("accel", "cm/sec2"), ("veloc", "cm/sec"))
    )
    return header + "".join(series) + "/& End of data\n"


def cosmos():
    reals = np.full(100, -999.0)
    reals[[33, 61]] = 0.02, 10
    return (
        "Corrected acceleration    (Format v01.20 with 13 text lines)\nSta Chan   1: 90 Deg\n"
        f" 100 Real-header values follow on 20 lines\n{block(reals, '%15.6f', 5)}"
        "   0 Comment line(s) follow\n"
        "      60 acceleration pts, approx 1 secs, units=cm/sec2(04),Format=(1E15.6)\n"
        f"{block(WAVE * 100 * G, '%15.6E', 1)}End-of-data\n"
    )


def smc():
    integers, reals = np.full(48, -32768), np.full(50, 1.7e38)
    integers[16], reals[1] = 60, 100
    numbers = block(integers, "%10d", 8) + block(reals, "%15.7E", 5)
    samples = block(WAVE * 100 * G, "%13.6E", 8)
    return f"2 CORRECTED ACCELEROGRAM\n*\n{numbers}| a comment\n{samples}"


def geonet():
    return (
        "Corrected accelerogram 2018 GNS Science\nSite ABCD\nNumber of points    60\n"
        "Instrument corrected data at 0.010 sec intervals\nComponent N00E\n"
        "Acceleration:  peak   2742.6 mm/s/s at  43.68 sec\n"
        + block(np.zeros(100), "%8d", 10)
        + block(WAVE * 1000 * G, "%8.2f", 10) * 3
    )


def esm(kind="ACCELERATION", units="cm/s^2"):
    header = f"SAMPLING_INTERVAL_S: 0.01\nNDATA: 60\nUNITS: {units}\nDATA_TYPE: {kind}\n"
    return header + block(WAVE * 100 * G, "%f", 1)


def volume_1(body, unit="g"):
    header = (
        "Uncorrected Accelerogram Data\nA quake\nChan  1: 90 Deg\nNo. of Points = 60\n"
        f"Units of uncor data are sec and {unit} .   Max = .280 g\n"
    )
    numbers = block(np.zeros(100), "%5d", 16) + block(np.zeros(50), "%10.3f", 8)
    return f"{header}{numbers}{body}/& End of data\n"


def commas(text):
    return text.replace(".", ",")


CSV = table("Time (s),Acc (g)")
SAME = {
    "at2": at2(),
    "at2 of NGA-West1": at2("60    0.0100    NPTS, DT"),
    "at2 with decimal commas": commas(at2("NPTS=   60, DT=   .0100 SEC")),
    "at2 through a spreadsheet": at2().replace("\n", ",,\r\n"),
    "at2 with Fortran's D": at2().replace("E-0", "D-0"),
    "at2 in cm/s2": at2(kind="ACCELERATION IN UNITS OF CM/S/S").split("SEC,\n")[0]
    + "\n"
    + block(WAVE * 100 * G, "%15.7E", 5),
    "at2 header over columns": "NPTS= 60, DT= 0.01\n" + CSV,
    "at2 header over unnamed columns": "units: g\nNPTS= 60, DT= 0.01\n" + table("", "{t:.2f} {a}"),
    "csmip": csmip(),
    "csmip volume 1": volume_1(
        " 60 Accelerogram points at 100 pts/sec in units of g\n" + block(WAVE, "%9.6f", 8)
    ),
    "renadic": volume_1(block(np.column_stack([TIMES, WAVE * 10]).ravel(), "%8.4f", 10), "G/10"),
    "cosmos": cosmos(),
    "cosmos that ends as csmip does": cosmos().replace("End-of-data", "/& --- End of data"),
    "geonet volume 1": geonet().replace("data at 0.010 sec intervals", "at intervals of 0.01 s"),
    "asa": "ARCHIVO ESTANDAR DE ACELERACION:\nORIENTACION C1-C6 : /N90E\n"
    "INTERVALO DE MUESTREO, C1-C6 (s) : /0.01\nNUM. TOTAL DE MUESTRAS, C1-C6 : /60\n"
    "UNIDADES DE LOS DATOS : Gal (cm/s/s)\nDATOS DE ACELERACION:\n CANAL-1\n N90E\n"
    + block(WAVE * 100 * G, "%10.4f", 1),
    "count and step on two lines": table("in g\n60\n0.01", "{a}"),
    "step and count on two lines": table("in g\n0.01\n60", "{t:.2f} {a}"),
    "count and step over a block": "in g\n60\n0.01\n" + block(WAVE, "%12.5f", 7),
    "a sum below": table("dt = 0.01, in g", "{a}") + f"\n{WAVE.sum():.5f}\n",
    "a peak below a table": CSV + f"\n,{WAVE.max()}\n",
    "pandas' column numbers": table("# the units are g\n0,1"),
    "pandas' column and row numbers": table("# the units are g\n,0,1", "{i},{t:.2f},{a}"),
    "smc": smc(),
    "geonet": geonet(),
    "esm": esm(),
    "itaca": "Station Code / Name : 1 / Town\nTime Increment (s) : 0.01\nNumber of Data : 60\n"
    "Time series in m/s/s\n" + block(WAVE * G, "%14.7E", 5),
    "afad": "STRONG GROUND MOTION RECORDS OF TURKIYE\nNUMBER OF DATA : 60\n"
    "SAMPLING INTERVAL (sec) : 0.01\nRAW PGA VALUES (gal) : (N-S) 78.7\n   N-S\n"
    + block(WAVE * 100 * G, "%12.6f", 1),
    "abaqus": "** acceleration (g)\n*Amplitude, name=A\n" + table("", "{t:.2f}, {a},"),
    "bom and old Mac line ends": "\ufeff" + CSV.replace("\n", "\r"),
    "semicolons": commas(table("Zeit (s);Beschleunigung (g)", "{t:.2f};{a}")),
    "quoted decimal commas": table("t (s),a (g)", '"{t:.2f}","{a}"').replace(".", ","),
    "all quoted": table('"t (s)","a (g)"', '"{t:.2f}","{a}"'),
    "spaces and decimal commas": commas(table("t (s)  a (g)", "{t:.2f}  {a}")),
    "one column of decimal commas": commas(table("dt = 0.01 s\nunits: g", "{a}")),
    "thousands": table("t (s)\ta (mm/s2)", "{t:.2f}\t{a:,.3f}", WAVE * 1000 * G),
    "titles and empty rows": "El Centro 1940\n\nPGA = 341 cm/s2\n"
    + CSV.replace("\n0.1", "\n\n,\n0.1"),
    "a title that starts with a year": "1940 ElCentro\n" + table("t(s) a(g)", "{t:.2f} {a}"),
    "a line break in a header": table('"Time\n(s)","Acc\n(g)"'),
    "a row of units": table("Time,Acceleration\ns,g"),
    "descending": table("t (s),a (g)", values=WAVE[::-1], times=TIMES[::-1]),
    "time last": table("a (g),t (s)", "{a},{t:.2f}"),
    "milliseconds": table("time (ms),acc (g)", times=TIMES * 1000),
    "percent of g": table("time (s),acc (%g)", values=WAVE * 100),
    "gal": table("time (s),acc (gal)", values=WAVE * 100 * G),
    "snake case": table("time_s,acc_m_s2", values=WAVE * G),
    "unicode": table("t (s),a (m/s²)", values=WAVE * G).replace("-", "\u2212"),
    "an index": table(",time (s),acc (g)", "{i},{t:.2f},{a}"),
    "a velocity first": table("t (s),Velocity (cm/s),Acceleration (g)", "{t:.2f},{i},{a}"),
    "a column of text": table("station,t (s),a (g)", "ELC,{t:.2f},{a}"),
    "a footer": CSV + "End of record\n",
    "a sampling rate": table("# sampling rate: 100 Hz\n# acceleration in g", "{a}"),
    "a step after a comma": table("dt,0.01\nunits,g\nt,a"),
    "count and step": table("in g\n60 0.01", "{t:.2f} {a}", times=TIMES + 0.01),
    "cut to start late": table("in g", "{t:g} {a}", times=TIMES + 20),
    "four pairs a line": "in g\n" + block(np.column_stack([TIMES, WAVE]).ravel(), "%10.5f", 8),
    "a peak in another unit": table("Peak acceleration: 300 (gal)\nUnits: g"),
    "seven a line": "dt = 10 ms, in g\n" + block(WAVE, "%12.5f", 7),
    "touching numbers": "dt = 0.01, in g\n" + block(WAVE, "%12.5E", 6),
}

REFUSED = {
    "velocity": [
        at2(kind="VELOCITY TIME SERIES IN UNITS OF CM/S"),
        table("t (s),v (cm/s)"),
        esm("VELOCITY", "cm/s"),
        table("Velocity from the accelerogram"),
    ],
    "displacement": [table("t (s),Disp (cm)")],
    "raw counts": [table("t (s),counts"), table("# units: counts"), table(values=WAVE * 1e5)],
    "gives 61 samples": [
        at2("NPTS= 61, DT= .01"),
        table("61 0.01"),
        table("npts = 61"),
        table("npts,61"),
    ],
    "cut short": [at2()[:-5], csmip()[:-30], table("t,a (g)", "{t:.2f},{a:.4E}", WAVE / 100)[:-5]],
    "not evenly spaced": [CSV.replace("0.30,", "0.29,"), table(times=TIMES + (TIMES > 0.3) / 100)],
    "Line 32, column 2": [
        CSV.replace(f"0.30,{WAVE[30]}", f"0.30,{x}") for x in ("", "NaN", "#REF!")
    ],
    "Line 3, column 1": [table("dt = 0.01\n0.1\n#N/A", "{a}")],
    "interrupts": [CSV.replace("0.30,", "page 2 of 2\n0.30,")],
    "has 3 values": [CSV.replace(f"0.30,{WAVE[30]}", "0.30,0,25")],
    "decimals or thousands": [
        table("t (s)\ta (gal)", "{t:.2f}\t{a}").replace(f"\t{WAVE[5]}", "\t1,234")
    ],
    "stands apart": [table("", "{a}") + "\n7.5\n"],
    "peak of 0.28 g, but the samples reach 2.79": [
        volume_1(block(np.column_stack([TIMES, WAVE * 10]).ravel(), "%8.4f", 10))
    ],
    "unit cm/s2, and the column's label g": ["Units: cm/s2\n" + CSV],
    "Apply the factor": ["Multiply by 0.01 to get g\n" + table()],
    "step of 0.02 s": [table("dt = 0.02 s")],
    "one channel or several": [table("", "{a} 0.5 -0.5"), table("", "{t:.2f}" + " {a}" * 5)],
    "spectrum": [table("Period (s),Sa (g)"), table(values=np.abs(WAVE))],
    "empty": ["", " \n"],
    "UTF-8": [pickle.dumps(np.zeros(200))],
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="motion.txt", **given):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_records(tmp_path / name, **given)

    return read


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_same_record(read, form):
    [record] = read(SAME[form])
    assert record.dt == 0.01
    assert record.acceleration == pytest.approx(WAVE * G, abs=2e-5)


@pytest.mark.filterwarnings("ignore:A file states")
@pytest.mark.parametrize(
    ("cause", "content"), [(k, v) for k in REFUSED for v in REFUSED[k]], ids=lambda x: str(x)[:20]
)
def test_a_fault_is_named_even_when_unit_and_step_are_given(read, cause, content):
    with pytest.raises(ValueError, match=f"motion.txt: .*{cause}"):
        read(content, units="g", dt=0.01)


@pytest.mark.parametrize(
    "header",
    [
        "",
        "t,a",
        "PGA = 0.35 g",
        "PGA (g): 0.35",
        "t (s),a (0.01 g)",
        "t (s),a (g x 100)",
        "Fig. 3g",
        "Station G",
        "Peak acceleration (g) 0.31",
        "t (s),a (g) x 10",
    ],
)
def test_a_unit_is_never_guessed(read, header):
    with pytest.raises(ValueError, match="`units`"):
        read(table(header))
    assert read(table(header), units="cm/s2")[0].acceleration == pytest.approx(WAVE / 100)


def test_what_the_file_states_outranks_what_is_given(read):
    with pytest.warns(UserWarning, match="is not used") as caught:
        [record] = read(at2(), units="cm/s2", dt=0.02)
    assert (len(caught), record.dt) == (2, 0.01)
    assert record.acceleration == pytest.approx(WAVE * G)


def test_a_superscript_from_a_windows_code_page_is_not_a_velocity(read):
    [record] = read(table("t (s),a (m/s²)").encode("cp1252"))
    assert record.acceleration == pytest.approx(WAVE)


def test_wide_fields_that_touch_are_split_by_position(read):
    values = np.abs(WAVE) * 1000 + 1000
    assert read(csmip(values))[0].acceleration == pytest.approx(values / 100)


def test_named_columns_are_the_components_of_one_recording(read):
    records = read(table("t (s),NS (g),EW (g),UD (g)", "{t:.2f},{a},{a},{a}"))
    [recording] = group_components(records)
    assert [record.component for record in recording.components] == ["NS", "EW", "UD"]
    assert recording.vertical is records[2]


def test_unnamed_integrals_are_not_taken_for_more_channels(read):
    velocity = np.cumsum(WAVE) - WAVE / 2
    columns = np.column_stack([TIMES, WAVE, velocity, np.cumsum(velocity) - velocity / 2])
    [record] = read(block(columns.ravel(), "%12.5f", 4), units="g")
    assert record.acceleration == pytest.approx(WAVE * G)


def test_a_workbook_is_read_past_its_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [
        ("Time (s)", "Acc (m/s2)"),
        *zip(TIMES, WAVE + 1.234 * (TIMES == 0.1), strict=True),
    ]:
        sheet.append([None, *row])
    book.save(tmp_path / "motion.xlsx")
    [record] = read_records(tmp_path / "motion.xlsx")
    assert record.acceleration == pytest.approx(WAVE + 1.234 * (TIMES == 0.1))


def write_trace(path, values, format, channel="HNE", **header):
    stats = {"delta": 0.01, "station": "ABC", "channel": channel} | header
    obspy.Trace(values, stats).write(str(path), format)
    return path


@pytest.mark.parametrize("format", ["MSEED", "SAC", "SACXY"])
def test_seismic_formats_need_a_unit_and_refuse_velocity_and_counts(tmp_path, format):
    path = write_trace(tmp_path / "trace", WAVE.astype(np.float32), format)
    with pytest.raises(ValueError, match="`units`"):
        read_records(path)
    assert read_records(path, units="g")[0].acceleration == pytest.approx(WAVE * G, abs=1e-5)
    with pytest.raises(ValueError, match="velocity"):
        read_records(write_trace(path, WAVE.astype(np.float32), format, "HHE"), units="g")
    with pytest.raises(ValueError, match="raw counts"):
        read_records(write_trace(path, np.int32(WAVE * 50), format), units="cm/s2")


def test_sac_states_nanometres(tmp_path):
    path = write_trace(tmp_path / "a.sac", np.float32(WAVE * 1e9), "SAC", sac={"idep": 8})
    assert read_records(path)[0].acceleration == pytest.approx(WAVE, abs=1e-6)


def test_miniseed_with_a_gap_or_a_cut_is_refused(tmp_path):
    late = obspy.UTCDateTime(100)
    first = write_trace(tmp_path / "a", np.tile(WAVE, 20), "MSEED").read_bytes()
    second = write_trace(tmp_path / "a", WAVE, "MSEED", starttime=late).read_bytes()
    for content, cause in ((first + second, "gap"), (first[:-300], "damaged")):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            read_records(tmp_path / "a", units="g")


def test_a_folder_skips_what_is_no_record_but_not_a_damaged_record(tmp_path):
    files = {
        "a.AT2": at2(),
        "a.VT2": at2(kind="VELOCITY TIME SERIES IN UNITS OF CM/S"),
        "report.html": "<p>1</p>",
        "spectra.csv": table("period_s,target_g"),
        "summary.csv": "record,converged,pga_g,dt_s\na,True,0.3,0.01\nb,True,0.4,0.01\n",
        "notes.txt": "Run on Monday.\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    records, skipped = read_folder(tmp_path)
    assert ([record.name for record in records], len(skipped)) == (["a"], 4)
    (tmp_path / "b.AT2").write_text(at2()[:30])
    with pytest.raises(ValueError, match=r"b\.AT2"):
        read_folder(tmp_path)


def test_numbered_records_and_repeated_components_are_not_paired():
    names = ["run_001", "run_002", "a_H1", "b_H1", "a_H2", "a_H1"]
    groups = group_components(Record(WAVE, 0.01, name) for name in names)
    assert [[record.name for record in group.horizontals] for group in groups] == [
        ["run_001"], ["run_002"], ["a_H1", "a_H2"], ["b_H1"], ["a_H1"],
    ]  # fmt: skip


def test_a_file_past_a_limit_is_refused(read, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit"):
        read_records(tmp_path / "huge")
    for content in (
        "1\n" * 2_100_000,
        "1," * 6000,
        at2() + "11;" * 11_000_000,
        "\ufdfa" * 11_000_000,
    ):
        with pytest.raises(ValueError, match="over the limit"):
            read(content)
    with pytest.raises(ValueError, match="NPTS must be"):
        read(at2("NPTS= 999999999999, DT= .01"))
