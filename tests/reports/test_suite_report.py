import os
import re
import shutil
import subprocess
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gm_pipelines import Record, Spectrum
from gm_pipelines.io.recordings import Recording
from gm_pipelines.io.tables import write_csv
from gm_pipelines.reports.chart import Axis, Chart, Line, to_svg
from gm_pipelines.reports.suite.figure import suite_figure
from gm_pipelines.reports.suite.page import SYNTHETIC, suite_report
from gm_pipelines.reports.suite.summary import MOST_SHOWN, SuiteSummary, extremes
from gm_pipelines.reports.suite.table import spectra_columns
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
        summary.add(motion, goal)
    summary.judge()
    return summary


def page_of(summary):
    return suite_report(summary, NAME, SYNTHETIC, {"Spectrum": NAME}, {})


def test_names_stay_text_in_the_page_its_charts_and_the_figure(tmp_path):
    summary = summary_of(3)
    page = page_of(summary)
    assert "<img src=x" not in page and "&lt;img src=x" in page and "{{ 7*7 }}" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 5
    for source in sources:
        ElementTree.fromstring(b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    figure = suite_figure(summary)
    figure.savefig(tmp_path / "figure.png", dpi=30)
    assert all(
        re.search(r"\((g|%|cm|cm/s)\)|over target", a.get_title("left")) for a in figure.axes
    )


def test_the_page_stops_growing_but_every_record_is_judged():
    summary = summary_of(MOST_SHOWN + 30)
    page = page_of(summary)
    assert page.count("<figure>") == MOST_SHOWN + 2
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
    steps = np.array(frame.find(".//{*}path").get("d")[1:].split(), float).reshape(-1, 2)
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
    assert 'data-found="5,5,true,true"' in shown
    assert all(text in shown for text in ("records are synthetic", "Checked by", "not checked"))
    pages = len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes()))
    assert 2 <= pages <= 5


def test_our_own_spectra_are_read_back_with_their_damping(tmp_path):
    target = Spectrum.eurocode8(0.25, "C", damping=0.02)
    upward = Spectrum.eurocode8(0.25, "C", damping=0.03, vertical=True)
    goal = Target((target,), upward, (0.1, 2))
    record = Record(np.sin(np.arange(300)), 0.01, "one")
    motion, summary = Recording("one", (record,), None), SuiteSummary(None)
    summary.add(motion, goal)
    columns = spectra_columns(summary)
    write_csv(tmp_path / "spectra.csv", list(columns), zip(*columns.values(), strict=True))
    for select, damping in ((None, 0.02), ("one", 0.02), ("vertical", 0.03)):
        assert Spectrum.read(tmp_path / "spectra.csv", select=select).damping == damping
    assert Spectrum.read(tmp_path / "spectra.csv")(2) == pytest.approx(target(2))
