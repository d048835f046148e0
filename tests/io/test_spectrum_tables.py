import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines.io.numerals import Notation
from gm_pipelines.io.spectrum_tables import read_spectrum_table
from gm_pipelines.io.tables import read_husid_table, read_table, write_csv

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
    spectrum = read_spectrum_table(saved(SAME[form]))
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


@pytest.mark.parametrize(
    "header",
    ["Damping ratio:,0.02\nT,Sa (g)", "2% damped\nT,Sa (g)", "ξ = 2 %\nT,Sa (g)", "T,Sa 2% (g)"],
)
def test_a_stated_damping_is_kept(saved, header):
    assert read_spectrum_table(saved(table(header))).damping == 0.02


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
