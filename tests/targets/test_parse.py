from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gm_pipelines import Spectrum
from gm_pipelines.targets.parse import parse_spectrum

PERIODS = np.geomspace(0.01, 10, 30)
EC8 = Spectrum.eurocode8(0.25, "C")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ec8:ag=0.25,ground=C", EC8),
        (" EC8: ground = c; Ag = .25 g, type=1,", EC8),
        ("ec8:ag=2.4516625m/s²,ground=C", EC8),
        ("ec8:ag=245.16625cm/s^2,ground=C,damping=5%", EC8),
        ("ec8:ag=1.5g,ground=C", EC8.scaled(6)),
        ("ec8:ag=0.25,ground=A,S=1.15,TB=0.2s,TC=0.6", EC8),
        ("ec8:ag=0.25,ground=C,vertical", EC8.vertical),
        ("asce7:SDS=1.5,SD1=0.6g,TL=8", Spectrum.asce7(1.5, 0.6, 8)),
        ("rg160:pga=0.3", Spectrum.rg160(0.3)),
        ("gb50011:amax=0.16,tg=0.4", Spectrum.gb50011(0.16, 0.4)),
        ("nzs1170:z=0.4,class=d,r=1.3", Spectrum.nzs1170(0.4, "D", 1.3)),
        (
            "ec8-2024:s_alpha=6m/s2,s_beta=2m/s2,ground=C",
            Spectrum.eurocode8_2024(6, 2, "C", units="m/s2"),
        ),
        ("ntc:ag=0.25,f0=2.4,tc_star=0.33s,ground=B", Spectrum.ntc2018(0.25, 2.4, 0.33, "B")),
        ("tbdy:ss=1.2,s1=0.35,class=zc", Spectrum.tbdy2018(1.2, 0.35, "ZC")),
        ("ts1170:pga=1.1g,sas=1.7,tc=0.7,td=2.5", Spectrum.ts1170(1.1, 1.7, 0.7, 2.5)),
        ("is1893:z=0.36,soil=2", Spectrum.is1893(0.36, "II")),
        ("ac156:sds=1,height=0.5,edition=22", Spectrum.ac156(1, 0.5, edition=22)),
        ("ieee693:level=high,damping=2%", Spectrum.ieee693("high", damping=0.02)),
    ],
)
def test_spectra_as_they_are_typed(text, expected):
    assert parse_spectrum(text)(PERIODS) == pytest.approx(expected(PERIODS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ec8", "needs ag= and ground="),
        ("ec8:ag=0,25,ground=C", "decimal point"),
        ("ec8:ag=0.25,soil=C", "has no 'soil'"),
        ("ec8:ag=0.25,ag=0.3,ground=C", "twice"),
        ("ec8:ag=0.25,ground=C,type=3", "1 or 2"),
        ("ec8:ag=0.25mph,ground=C", "Unknown unit"),
        ("asce7:sds=9.8m/s2,sd1=0.6,tl=8", "sds is in g"),
        ("asce7:sds=1,sd1=0.6", "tl"),
        ("ec8-2024:s_alpha=0.9,s_beta=0.3", "Give the units"),
        ("ec8-2024:s_alpha=0.9g,s_beta=0.3g,ground=E", "Give f_alpha"),
        ("ts1170:pga=8m/s2,sas=1.7,tc=0.7,td=2.5", "pga is in g"),
        ("nzs1170:z=0.4,class=C,n=1.2", "Give distance"),
        pytest.param("ec8:" + "9" * 20_000, "at most 4,096", id="long"),
        pytest.param("x" * 300 + "=1", "neither a file", id="long name"),
        ("eurocode:ag=0.25", "The kinds are ec8"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse_spectrum(text)


KEYS = "ag ground type damping vertical s tb tc td plateau units sds sd1 tl pga tg amax z class r"
VALUES = ["0.2", "1", "2", "0", "-1", "1e-320", "1e308", "1e999", "nan", "C", "", "2g", "5%"]
STARTS = ["ec8:", "ec8:ag=.2,ground=C,", "asce7:tl=8,", "rg160:", "gb50011:", "nzs1170:class=C,"]


@settings(max_examples=300)
@given(
    st.sampled_from(STARTS),
    st.dictionaries(st.sampled_from(KEYS.split()), st.sampled_from(VALUES), max_size=2),
)
def test_any_text_gives_a_usable_spectrum_or_a_value_error(start, values):
    with suppress(ValueError):
        spectrum = parse_spectrum(start + ",".join(map("=".join, values.items())))
        assert np.isfinite(spectrum(PERIODS)).all()
