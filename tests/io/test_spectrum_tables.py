import csv
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines import read_records
from gm_pipelines.io.numerals import Notation
from gm_pipelines.io.spectrum_tables import read_spectrum_table
from gm_pipelines.io.tables import read_husid_table, read_table, write_csv
from gm_pipelines.io.text import as_text, plain

G = 9.80665
PERIODS = np.array([0.05, 0.1, 0.5, 1.0, 2.0, 4.0])
SA = np.array([0.75, 1.25, 1.25, 0.625, 0.3125, 0.078])


def table(header, row="{t},{a}", x=PERIODS, y=SA):
    return "\n".join([header, *(row.format(t=t, a=a) for t, a in zip(x, y, strict=True))]) + "\n"


CSV = table("Period (s),Sa (g)")
SAME = {
    "frequency": table("Frequency (Hz),Sa (g)", x=1 / PERIODS),
    "f": table("# f[Hz] PSA[g]", "{t} {a}", x=1 / PERIODS),
    "1/T": table("1/T,Sa (g)", x=1 / PERIODS),
    "beside its scatter": table("T (s),Median (g),Sigma", "{t},{a},0.6"),
    "rad/s": table("omega (rad/s),Sa (g)", x=2 * np.pi / PERIODS),
    "descending": table("T (s),Sa (g)", x=PERIODS[::-1], y=SA[::-1]),
    "swapped": table("Sa (g),T (s)", "{a},{t}"),
    "percent of g": table("T (s),Sa (% g)", y=100 * SA),
    "Sa/g": table("T,Sa/g"),
    "Eurocode's Sd": table("T [s],Sd(T) [g]"),
    "beside Sd and Sv": table("T (s),Sd (cm),Sv (cm/s),Sa (g)", "{t},1,2,{a}"),
    "beside frequency": table("No,Period (s),Sa (g),Frequency (Hz)", "1,{t},{a},2"),
    "long names": table("Period (sec)   Spectral Acceleration (g)", "{t}   {a}"),
    "long names, no units": table("In g\nNatural Period  Spectral Acceleration", "{t}   {a}"),
    "German": table("T (s);Sa (mm/s²)", "{t};{a:_.2f}", y=SA * G * 1000)
    .replace(".", ",")
    .replace("_", "."),
    "English thousands": table("T (s),Sa (mm/s2)", '{t},"{a:,.2f}"', y=SA * G * 1000),
    "Swiss": table("T (s);Sa (mm/s2)", "{t};{a:_.2f}", y=SA * G * 1000).replace("_", "'"),
    "unit in the title": table("Site spectrum (g)\nExported: 2020-01-02\n\nPeriod,Sa"),
    "a row of units": table("Period\tSa\n-\tg", "{t}\t{a}"),
    "units in cells": table("T (s),Sa (g)", "{t} s,{a} g"),
    "a target among others": table("T (s),Mean (g),Target (g),90% target (g)", "{t},9,{a},8"),
    "a repeated row": CSV + "4.0,0.078\n",
    "zeros past the end": CSV + "10,0\n20,0\n",
    "descending, no header": table("", x=PERIODS[::-1], y=SA[::-1]),
    "descending, spaces": table("", "{t} {a}", x=PERIODS[::-1], y=SA[::-1]),
    "pandas' header": table("0,1"),
    "pandas' header and index": ",0,1\n"
    + "".join(f"{i},{t},{a}\n" for i, (t, a) in enumerate(zip(PERIODS, SA, strict=True))),
    "a count above": table("6"),
    "sums after a gap": CSV + f"\n{PERIODS.sum():.4g},{SA.sum():.4g}\n",
    "sums with no gap": CSV + f"{PERIODS.sum():.4g},{SA.sum():.4g}\n",
    "a peak and a mean below": CSV + f"\n,1.25\n,{SA.mean():.4g}\n",
    "a gap before the last row": CSV.replace("4.0", "\n4.0"),
    "beside a probability": table("poe,period,mea,std", "0.1,{t},{a},0.4"),
    "a column of remarks": table("T (s),Sa (g),Remark", "{t},{a},checked"),
    "a footer": CSV + "Source: the site report\n",
}
REFUSED = [
    ("not Sv or Sd", table("T (s),Sd (cm)")),
    ("not Sv or Sd", table("T (s),PSV")),
    ("No spectrum", table("Sd (m),Sa (g)")),
    ("No spectrum", table("T (s),ln Sa (g)")),
    ("along a row", "Period (s),0.1,0.5,1,2\nSa (g),1,1.25,0.6,0.3\n"),
    ("2: Vertical: Sa", f"Horizontal\n{CSV}Vertical\n{CSV}"),
    ("speaks of velocity", table("Pseudo-velocity spectrum")),
    ("not named", table("", x=1 / PERIODS)),
    ("not named", table("", y=SA * PERIODS**2)),
    ("not named", table("", "{a},{t}")),
    ("not named", table("Against frequency")),
    ("makes this a record", table("Time (s),Acc (g)")),
    ("Line 2, column 1", CSV.replace("0.05", "O.05")),
    ("Line 4, column 2", CSV.replace("0.5,1.25", "0.5,")),
    ("Line 7, column 2", CSV[:-6]),
    ("Line 4 has 3 values", CSV.replace("0.5,1.25", "0.5,1,25")),
    ("Line 2 has 4 values", CSV.replace(".", ",")),
    ("Line 4 interrupts", table("").replace("0.1,", "plateau\n\n0.1,", 1).replace("\n", "\n\n", 1)),
    ("interrupts", CSV.replace("0.5,1.25", "TC,1.25")),
    (
        "decimals or thousands",
        table("T (s);Sa (gal)", "{t};{a}").replace(".", ",").replace("1,25", "1.250"),
    ),
    ("two different values", CSV + "4.0,0.1\n"),
    ("not above zero", CSV.replace("0.625", "-0.625")),
    ("columns' numbers", table("0,1", y=2 * SA)),
    ("No spectrum", table("poe,sa")),
    ("two periods", "T (s),Sa (g)\n1,0.5\n"),
    ("JSON is damaged", '{"response": {"data": '),
    ("USGS", '{"spectrum": 1}'),
]


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return saved


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_same_spectrum(saved, form):
    spectrum = read_spectrum_table(saved(SAME[form]), units=None if "g" in SAME[form] else "g")
    assert spectrum.periods == pytest.approx(PERIODS)
    assert spectrum.sa == pytest.approx(SA * G, rel=1e-5)
    assert spectrum.damping == 0.05


@pytest.mark.parametrize(("cause", "text"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_a_fault_is_named(saved, cause, text):
    with pytest.raises(ValueError, match=cause):
        read_spectrum_table(saved(text), units="g")


def test_a_row_named_pga_is_the_period_zero(saved):
    spectrum = read_spectrum_table(saved(table("Period (s),Sa (g)\nPGA,0.5")))
    assert (spectrum.periods[0], spectrum.sa[0]) == (0, 0.5 * G)


STATES_2_PERCENT = [
    "Damping ratio:,0.02", "2% damped", "2%-damped spectrum", "ξ = 2 %", "2 percent damping",
    "Dämpfung 2 %", "Dämpfung D = 0,02", "Amortiguamiento del 2%", "2% de amortiguamiento",
    "Damping (%),2", "2% of critical damping", "阻尼比 0.02", "10% in 50 years, 2% damping",
    "Damping 2%, 10% in 50 years", "zeta=.02", "Smorzamento: 2", "Damping ratio, ξ = 0.02",
]  # fmt: skip
MAY_STATE_IT = [
    "Elastic spectrum, 2%", "h = 0.02", "Damping: 2% and 5%", "Damping,0.02,0.05", "Vaimennus 2 %",
    "Damping was taken as 0.02", "β=0.1", "2% and 5% damping", "2 per cent",
]  # fmt: skip
STATES_NO_OTHER = [
    "2% in 50 years", "10% probability of exceedance", "5% damped, 2% in 50 yr", "Spectrum, 5%",
    "150% of design", "PGA = 25 %g", "ag = 0.25 g", "84th percentile", "Z = 0.13", "Site 2",
    "5% damping, 475 years", "Damping 5%, 2020 edition",
]  # fmt: skip


def with_note(note):
    return [
        f"{note}\n{CSV}",
        f"{CSV}\nNote: {note}\n",
        CSV.replace("0.1,1.25", f"0.1,1.25,,{note}"),
    ]


@pytest.mark.parametrize("note", STATES_2_PERCENT)
def test_a_stated_damping_is_used_wherever_it_stands(saved, note):
    for text in with_note(note):
        assert read_spectrum_table(saved(text)).damping == 0.02
    with pytest.raises(ValueError, match=r"`damping` is 0\.05, but the file states 0\.02"):
        read_spectrum_table(saved(text), damping=0.05)


@pytest.mark.parametrize("note", MAY_STATE_IT)
def test_what_may_be_the_damping_is_asked_about(saved, note):
    for text in with_note(note):
        with pytest.raises(ValueError, match="Give `damping`"):
            read_spectrum_table(saved(text))
        assert read_spectrum_table(saved(text), damping=0.02).damping == 0.02


@pytest.mark.parametrize("note", STATES_NO_OTHER)
def test_other_numbers_leave_the_usual_damping(saved, note):
    for text in with_note(note):
        assert read_spectrum_table(saved(text)).damping == 0.05


@pytest.mark.parametrize(
    "text",
    [
        table("T,Sa 2% (g),Sa 5% (g)", "{t},{a},9"),
        table("T,sa_5pct_damping_g,sa_2pct_damping_g", "{t},9,{a}"),
        table("Damping (%),5,2\nT,Sa (g),Sa (g)", "{t},9,{a}"),
        table("damping,T,Sa (g)", "0.05,{t},9") + table("", "0.02,{t},{a}"),
        table("5% damping\nT,Sa (g)", "{t},9") + "2% damping\n" + CSV,
    ],
)
def test_the_damping_chooses_among_spectra(saved, text):
    spectrum = read_spectrum_table(saved(text), damping=0.02)
    assert spectrum.sa == pytest.approx(SA * G)
    usual = read_spectrum_table(saved(text))
    assert (usual.damping, usual.sa) == (0.05, pytest.approx(9 * G))
    assert [(x.damping, x.sa.tolist()) for x in usual.others] == [(0.02, spectrum.sa.tolist())]


@pytest.mark.parametrize("other", [10, 20])
def test_a_percentage_that_is_given_makes_its_sisters_dampings(saved, other):
    path = saved(table(f"T,Sa 2% (g),Sa {other}% (g)", "{t},{a},9"))
    assert [x.damping for x in read_spectrum_table(path, damping=0.02).others] == [other / 100]
    assert read_spectrum_table(path, select="1", damping=0.05).others == ()


def test_each_site_keeps_its_own_dampings(saved):
    names = [f"site {site} Sa at {percent}% damping (g)" for site in "AB" for percent in (5, 20)]
    path = saved(table(",".join(["T", *names]), "{t},4,3,2,1"))
    with pytest.raises(ValueError, match="several spectra"):
        read_spectrum_table(path)
    spectrum = read_spectrum_table(path, select="site B")
    assert [spectrum.sa[0], *(x.sa[0] for x in spectrum.others)] == pytest.approx([2 * G, G])


@pytest.mark.parametrize(
    ("header", "is_logarithmic"),
    [
        ("Median (g),Sigma", True),
        ("Sa (g),Total std of ln Sa", True),
        ("Mean (g),Std", False),
        ("Median (g),Std (g)", False),
    ],
)
def test_a_deviation_is_kept_if_it_is_that_of_the_logarithm(saved, header, is_logarithmic):
    text = table(f"f (Hz),{header}", "{t},{a},{a}", x=1 / PERIODS)
    deviation = read_spectrum_table(saved(text)).deviation
    assert deviation == pytest.approx(SA) if is_logarithmic else deviation is None


@pytest.mark.parametrize("header", ["T,2% (g),10% (g)", "T,0.02,0.05", "T,Sa_0.02,Sa_0.05"])
def test_labels_that_may_be_dampings_are_asked_about(saved, header):
    with pytest.raises(ValueError, match="Give `damping`"):
        read_spectrum_table(saved(table(header, "{t},{a},9")), units="g", select="1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_in_the_encodings_that_excel_writes(tmp_path, encoding):
    text = table("Dämpfung 2 %\nPériode (s)\tSa (m/s²)", "{t}\t{a}")
    (tmp_path / "a.txt").write_text(text, encoding=encoding)
    spectrum = read_spectrum_table(tmp_path / "a.txt")
    assert (spectrum.damping, spectrum.sa.tolist()) == (0.02, SA.tolist())


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=12))
def test_utf8_is_never_taken_for_a_code_page(word):
    text = f"a {word} (m/s²)\n1\n"
    assert as_text(text.encode()) == plain(text)


def test_an_open_document_spreadsheet_is_read(tmp_path):
    def row(*cells):
        typed = (
            f'office:value-type="string"><text:p>{cell}</text:p>'
            if isinstance(cell, str)
            else f'office:value-type="float" office:value="{cell}">'
            for cell in cells
        )
        inner = "".join(f"<table:table-cell {cell}</table:table-cell>" for cell in typed)
        return f"<table:table-row>{inner}</table:table-row>"

    rows = row("T (s)", "Sa (g)") + "".join(map(row, PERIODS, SA))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="2% damping">{rows}</table:table>')
    spectrum = read_spectrum_table(tmp_path / "a.ods")
    assert (spectrum.damping, spectrum.sa) == (0.02, pytest.approx(SA * G))


SAMPLES = np.sin(np.arange(600) / 7) * np.hanning(602)[1:-1] / 3 + 1e-4
VALUES = "".join(f"{value:.6f}\n" for value in SAMPLES)


@pytest.mark.parametrize(
    "text",
    [
        f"600\n0.02\n{VALUES}",
        f"0.02\n600\n{VALUES}",
        f"600 points\n0.02 s\n{VALUES}",
        f"6.000000e+02\n2.000000e-02\n{VALUES}",
        f"dt = 0.02\n{VALUES}\n{SAMPLES.round(6).sum():.6f}\n",
        "0,1\n" + "".join(f"{i * 0.02:.2f},{x:.6f}\n" for i, x in enumerate(SAMPLES)),
    ],
    ids=range(6),
)
def test_numbers_around_a_record_are_not_samples(saved, text):
    [record] = read_records(saved(text), units="g")
    assert (record.dt, record.acceleration / G) == (0.02, pytest.approx(SAMPLES, abs=1e-6))


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        ("800 samples", f"800\n0.02\n{VALUES}"),
        ("may be the time step", f"0.02\n{VALUES}"),
        ("stands apart", f"{VALUES}\n7.5\n"),
    ],
    ids=range(3),
)
def test_a_number_that_may_not_be_a_sample_is_asked_about(saved, cause, text):
    with pytest.raises(ValueError, match=cause):
        read_records(saved(text), units="g", dt=0.02)


def test_openquake_lists_conditional_spectra_one_below_another(saved):
    text = table(
        "#,,,,generated_by='OpenQuake engine'\npoe,stat,period,mea,std", "1E-1,mean,{t},9,1"
    )
    path = saved(text + table("", "2E-2,mean,{t},{a},0.5"))
    with pytest.raises(ValueError, match=r"1: mea poe=0\.1\n  2: mea poe=0\.02"):
        read_spectrum_table(path)
    spectrum = read_spectrum_table(path, select="poe=0.02")
    assert (spectrum.sa, spectrum.deviation) == (pytest.approx(SA * G), pytest.approx(0.5))


def test_usgs_spectra_keep_their_level_and_tl(saved):
    names = ["multiPeriodMCEr", "verticalMCEr", "verticalDesign"]
    data = {
        f"{name}Spectrum": {"periods": [0, 1], "ordinates": [sa, sa]}
        for sa, name in enumerate(names, start=1)
    }
    path = saved(json.dumps({"response": {"data": data | {"tl": 12}}}))
    tables = [read_spectrum_table(path, select=name) for name in names]
    assert [(x.level, x.tl) for x in tables] == [("mce", 12), ("mce", 12), ("design", 12)]
    assert tables[0].vertical.sa == pytest.approx(2 * G)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("conditional-spectrum-0.csv", {"select": "poe=0.1"}),
        *((name, {}) for name in ("hazard_uhs-mean.csv", "Almolonga a.xlsx", "Sar2.xlsx")),
        ("example_targetSa.xls", {}),
    ],
)
def test_real_tables(data, name, options):
    case = json.loads((data / "faults/real/expected.json").read_text(encoding="utf-8"))[name]
    spectrum = read_spectrum_table(data / "faults/real" / name, **case["options"] | options)
    sa = np.interp(case["right"]["period_s"], spectrum.periods, spectrum.sa) / G
    assert (spectrum.damping, sa) == (0.05, pytest.approx(case["right"]["sa_g"], rel=1e-3))


def test_a_probability_of_exceedance_is_not_a_damping(saved):
    path = saved(table("UHS, probability of exceedance in 50 years\nT,2% (g),10% (g)", "{t},9,{a}"))
    assert read_spectrum_table(path, select="10%").damping == 0.05


def test_several_spectra_are_listed_and_chosen_by_name_or_number(saved):
    path = saved(table("T (s),475 yr (g),2475 yr (g)", "{t},{a},2"))
    with pytest.raises(ValueError, match=r"1: 475 yr \(g\)\n  2: 2475 yr"):
        read_spectrum_table(path)
    with pytest.raises(ValueError, match="names 2 of"):
        read_spectrum_table(path, select="475")
    assert read_spectrum_table(path, select="1").sa == pytest.approx(SA * G)
    assert read_spectrum_table(path, select="2475").sa == pytest.approx(2 * G)


def test_openquake_sites_and_older_usgs_answers(saved):
    hazard = "lon,lat,0.1~PGA,0.1~SA(1.0),0.1~PGV\n9,45,0.2,0.1,30\n10,46,0.4,0.3,50\n"
    spectrum = read_spectrum_table(saved(hazard), select="10 46")
    assert [*spectrum.periods, *spectrum.sa / G] == pytest.approx([0, 1, 0.4, 0.3])
    answer = {
        "response": {"data": {"sds": 1, "sdSpectrum": [[0, 0.4], [1, 0.6]], "smSpectrum": None}}
    }
    assert read_spectrum_table(saved(json.dumps(answer))).sa == pytest.approx([0.4 * G, 0.6 * G])


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n5,0.25\n20,1\n",
        "t (s);Husid (%)\n20;100\n5;25\n0;0\n",
        "time,share\n0,0%\n5,25%\n20,100%\n",
        "Arias (m/s)\tTime (ms)\n0\t0\n0,5\t5000\n2\t20000\n",
    ],
)
def test_husid_tables(saved, text):
    assert np.array(read_husid_table(saved(text))).tolist() == [[0, 5, 20], [0, 0.25, 1]]


def test_a_husid_table_in_no_known_unit_is_refused(saved):
    with pytest.raises(ValueError, match=r"ends at 2\.5"):
        read_husid_table(saved("0 0\n5 1\n20 2.5\n"))


def test_columns_are_found_by_name_below_a_title(saved):
    text = 'Stations\n\nName;LAT (deg)\n;deg\n"Town;\nnorth";40,827\n'
    stations = read_table(saved(text), ("latitude", "lat"))
    assert (stations.texts(0), stations.numbers(1).tolist()) == (["Town; north"], [40.827])
    with pytest.raises(ValueError, match="no column named 'longitude'"):
        read_table(saved(text), ("lat",), ("longitude",))


@given(st.lists(st.floats(-1e7, 1e7), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_are_read_in_any_locale(values, marks):
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    notation = Notation.of(cells, ".")
    assert [notation.read(cell) for cell in cells] == [round(value, 2) for value in values]


def test_written_text_is_never_a_formula(tmp_path):
    write_csv(tmp_path / "a.csv", ["=x"], [["@SUM(A1)", " +1+1", "-1.5", -2.0, "a,\nb"]])
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=x"], ["'@SUM(A1)", "' +1+1", "-1.5", "-2", "a,\nb"]]
