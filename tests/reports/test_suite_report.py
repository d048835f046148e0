import os
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gm_pipelines import Record, Spectrum, SuiteRequest, response_spectrum
from gm_pipelines.io.recordings import Recording
from gm_pipelines.io.tables import write_csv
from gm_pipelines.reports.chart import Axis, Chart, Line, to_svg
from gm_pipelines.reports.marks import as_png
from gm_pipelines.reports.suite.figure import over_its_seed, suite_figure, trace_charts
from gm_pipelines.reports.suite.page import SYNTHETIC, suite_report
from gm_pipelines.reports.suite.spectra import SuiteSpectra
from gm_pipelines.reports.suite.stripes import stripes_report
from gm_pipelines.reports.suite.summary import (
    MOST_SHOWN,
    Examined,
    Seed,
    Sketch,
    SuiteSummary,
    extremes,
)
from gm_pipelines.reports.suite.table import spectra_columns, summary_rows
from gm_pipelines.targets.codes import Eurocode8
from gm_pipelines.targets.target import Target

NAME = "<img src=x onerror=\"document.title='run'\"> & $\\frac$ {{ 7*7 }}"
CODE = Eurocode8(Spectrum([0, 0.2, 2], [0.2, 0.5, 0.1], "g", description=NAME), None, (0.5,))
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def summary_of(count):
    summary, goal = SuiteSummary(CODE), CODE.target
    for index in range(count):
        samples = np.random.default_rng(index).standard_normal(200) * np.hanning(200)
        motion = Recording(NAME, (Record(samples, 0.01, f"{index} {NAME}"),), None)
        summary.add(Examined.of(motion, goal))
    summary.judge()
    return summary


def page_of(summary):
    return suite_report(summary, NAME, SYNTHETIC, {"Spectrum": NAME}, {})


def test_names_stay_text_in_the_page_its_charts_and_the_figure(tmp_path):
    summary = summary_of(3)
    page = page_of(summary)
    assert "<img src=x" not in page and "&lt;img src=x" in page and "{{ 7*7 }}" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 6
    for source in sources:
        ElementTree.fromstring(b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    figure = suite_figure(summary)
    figure.savefig(tmp_path / "figure.png", dpi=30)
    assert all(
        re.search(r"\((g|%|cm|cm/s)\)|Over the target", a.get_title("left")) for a in figure.axes
    )


def test_a_png_has_a_line_where_its_axes_say():
    level = Line(np.array([0.0, 10]), np.array([0.75, 0.75]), "#ff0000", 2)
    panel = Chart("", "", [level], Axis(0, 10), Axis(0, 1)).panel(0, 0, 300, 258)
    picture = np.asarray(Image.open(BytesIO(as_png([panel], 300, 258))))
    rows, columns = np.nonzero((picture == (255, 0, 0)).all(axis=2))
    scale = len(picture) / 258
    assert rows.mean() / scale == pytest.approx(panel.top + panel.height / 4, abs=1)
    assert np.ptp(columns) / scale == pytest.approx(panel.width, abs=4)


def test_the_page_stops_growing_but_every_record_is_judged():
    summary = summary_of(MOST_SHOWN + 30)
    page = page_of(summary)
    assert page.count("<figure>") == MOST_SHOWN + 3
    assert f"The first {MOST_SHOWN} of {MOST_SHOWN + 30} are shown" in page
    assert summary.findings[0].found.startswith(str(MOST_SHOWN + 30))


@given(st.integers(2, 20_000))
def test_thinning_keeps_the_peaks_and_the_ends(samples):
    trace = np.random.default_rng(samples).standard_normal(samples)
    times, kept = extremes(trace, 1.0)
    assert len(kept) <= 1002 and (kept == trace[times.astype(int)]).all()
    assert {0, samples - 1, trace.argmin(), trace.argmax()} <= set(times)


def test_a_line_lands_where_its_axes_say():
    line = Line(np.array([0.1, 1.0, 10.0]), np.array([0.0, 2.0, 1.0]), "red")
    svg = ElementTree.fromstring(
        to_svg([[Chart("", "", [line], Axis(0.1, 10, True), Axis(0, 2))]], 158)
    )
    frame = svg.find(".//{*}svg")
    width, height = float(frame.get("width")), float(frame.get("height"))
    steps = np.array(frame.find(".//{*}path[@stroke='red']").get("d")[1:].split(), float).reshape(
        -1, 2
    )
    assert (steps.cumsum(0) / 10).tolist() == [[0, height], [width / 2, 0], [width, height / 2]]


MEASURE = """<script>onload = () => document.body.dataset.found = [
  [...document.images].filter(image => image.naturalWidth > 0).length, document.images.length,
  document.documentElement.scrollWidth <= innerWidth, document.title != "run"]</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_chromium_shows_and_prints_it(tmp_path):
    page = page_of(summary_of(3))
    # The page forbids scripts, so a copy without that policy does the measuring.
    open_page = re.sub(r'<meta http-equiv="Content-Security-Policy".*', MEASURE, page)
    (tmp_path / "page.html").write_text(open_page, encoding="utf-8")
    quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags = [*quiet.split(), "--disable-component-update", "--disable-sync", "--headless"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--print-to-pdf={tmp_path / 'page.pdf'}"]
    command = [CHROMIUM, *flags, "--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert 'data-found="6,6,true,true"' in shown
    assert all(text in shown for text in ("records are synthetic", "Checked by", "not checked"))
    pages = len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes()))
    assert 2 <= pages <= 6


def test_our_own_spectra_are_read_back_with_their_damping(tmp_path):
    target = Spectrum.eurocode8(0.25, "C", damping=0.02)
    upward = Spectrum.eurocode8(0.25, "C", damping=0.03, vertical=True)
    goal = Target((target,), upward, (0.1, 2))
    record = Record(np.sin(np.arange(300)), 0.01, "one")
    motion, summary = Recording("one", (record,), None), SuiteSummary(None)
    summary.add(Examined.of(motion, goal))
    columns = spectra_columns(summary)
    write_csv(tmp_path / "spectra.csv", list(columns), zip(*columns.values(), strict=True))
    for select, damping in ((None, 0.02), ("one", 0.02), ("vertical", 0.03)):
        assert Spectrum.read(tmp_path / "spectra.csv", select=select).damping == damping
    assert Spectrum.read(tmp_path / "spectra.csv")(2) == pytest.approx(target(2))


SHAKING = np.random.default_rng(0).standard_normal(600) * np.hanning(600)
G = 9.80665


def scaled_copies(target, factors, **metadata):
    summary = SuiteSummary()
    for index, factor in enumerate(factors):
        own = {key: values[index] for key, values in metadata.items()}
        record = Record(factor * SHAKING, 0.01, f"r{index}", metadata=own)
        summary.add(Examined.of(Recording(record.name, (record,), None), target))
    return summary


def test_scatter_is_drawn_beside_the_targets():
    stripe = Spectrum.scenario(7, 12, 400).conditioned(1.0, 0.5, "g")
    summary = scaled_copies(Target((stripe,), None, (0.1, 2), fit="drawn"), np.exp([-0.3, 0, 0.3]))
    spectra = SuiteSpectra.of(summary)
    deviation, correlation = spectra.scatter()
    own, wanted = deviation.lines
    assert own.y == pytest.approx(0.3) and wanted.y.min() < 0.05 < 0.4 < wanted.y.max()
    assert correlation.lines[0].y == pytest.approx(1)
    assert spectra.centre == pytest.approx(response_spectrum(SHAKING, 0.01, spectra.periods) / G)
    assert "mean_error_percent" not in summary_rows(summary)[0]
    page = stripes_report({NAME: summary}, {})
    assert "<img src=x" not in page and page.count("<figure>") == 2 and ">0.500<" in page


def test_each_damping_is_drawn_and_written(tmp_path):
    spectrum = Spectrum.eurocode8(0.25, "C")
    summary = scaled_copies(Target((spectrum,), None, (0.1, 2), dampings=(0.2,)), [1])
    spectra = SuiteSpectra.of(summary, further=1)
    assert "20% damping" in spectra.title and "Other dampings" in page_of(summary)
    assert spectra.sa[0] == pytest.approx(
        response_spectrum(SHAKING, 0.01, spectra.periods, 0.2) / G
    )
    columns = spectra_columns(summary)
    write_csv(tmp_path / "spectra.csv", list(columns), zip(*columns.values(), strict=True))
    read = Spectrum.read(tmp_path / "spectra.csv", damping=0.2)
    assert read(2) == pytest.approx(Spectrum.eurocode8(0.25, "C", damping=0.2)(2))


def test_no_target_is_shown_beyond_its_table():
    table = Spectrum([0.2, 2], [0.5, 0.1], "g")
    summary = scaled_copies(Target((table,), None, (0.2, 2)), [1])
    for periods in (SuiteSpectra.of(summary).periods, spectra_columns(summary)["period_s"]):
        assert periods[[0, -1]] == pytest.approx([0.2, 2], rel=2e-3)


def test_a_pulse_is_shown_with_its_period():
    times, summary = np.arange(-1000, 1000) * 0.01, SuiteSummary()
    velocity = np.exp(-((times / 1.2) ** 2)) * np.sin(np.pi * times)
    record = Record(np.gradient(velocity, 0.01), 0.01, "one")
    summary.add(
        Examined.of(Recording("one", (record,), None), replace(CODE.target, pulse_period=2.0))
    )
    assert summary_rows(summary)[0]["pulse_period_s"] == pytest.approx(2, rel=0.35)
    assert "1 of 1 records have a velocity pulse" in page_of(summary)


def test_every_table_says_which_records_are_recorded():
    descriptions = ["synthetic record", "", "", ""]
    summary = scaled_copies(CODE.target, [1, 2, 3, 4], description=descriptions)
    seed = Record(5 * SHAKING, 0.01)
    picture = over_its_seed(Record(3 * SHAKING, 0.01), seed)
    summary.seeds = {"r1": Seed(None, 2.0, ()), "r2": Seed(picture, 1.5, (0.9, 0.8, 0.7))}
    rows, page = summary_rows(summary), page_of(summary)
    origins = ["generated", "recorded", "recorded and matched", "not stated"]
    assert [row["origin"] for row in rows] == origins
    assert [row["scale_factor"] for row in rows] == [None, 2.0, 1.5, None]
    assert len({tuple(row) for row in rows}) == 1
    assert all(f"<td>{origin}</td>" in page for origin in origins)
    assert "r2: recorded and matched, scaled by 1.5. The scaled seed is orange" in page
    assert picture.uri in page
    for chart in trace_charts(summary.sketches[2], seed=Sketch.of(seed)):
        assert chart.lines[0].y == pytest.approx(5 / 3 * chart.lines[1].y)


def test_a_codes_limit_is_drawn_where_its_rule_holds():
    def spectra(request, vertical):
        summary = SuiteSummary(request.rules, request)
        noise = np.random.default_rng(0).standard_normal((3, 500)) * np.hanning(500)
        first, second, upward = (Record(a, 0.01, vertical=i == 2) for i, a in enumerate(noise))
        motion = Recording("", (first, second), upward)
        summary.add(Examined.of(motion, request.rules.target))
        return SuiteSpectra.of(summary, vertical), motion

    site = Spectrum.asce7(1.0, 0.6, 8, cv=1.0)
    upward = spectra(SuiteRequest(site, code="asce7", structure_periods=2), True)[0]
    assert (upward.band, upward.limits) == ((0.1, 2.0), (1.0,))

    pairs, motion = spectra(
        SuiteRequest(site, code="tbdy", structure_periods=1, scaled=True), False
    )
    sa = [response_spectrum(r.acceleration, 0.01, pairs.periods) for r in motion.horizontals]
    assert pairs.limits == (1.0,) and pairs.sa[0] == pytest.approx(np.hypot(*sa) / 1.3 / 9.80665)
