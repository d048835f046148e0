"""One sitting at the app, step by step: each test goes on from where the one before left it."""

import http.client
import shlex
import time
import zipfile

import pytest
from typer.testing import CliRunner

from gm_pipelines import limits
from gm_pipelines.cli import app

expect = pytest.importorskip("playwright.sync_api").expect

HOSTILE = "<img src=x onerror=document.title='run'>${document.title='run'}{{7}}"


@pytest.fixture(scope="module")
def page(open_page):
    return open_page()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def failures_before(request):
    return request.session.testsfailed


@pytest.fixture(autouse=True)
def stop_at_the_first_failure(request, failures_before):
    if request.session.testsfailed > failures_before:
        pytest.skip("an earlier step failed, and this one would only wait for its results")


def box(page, name):
    return page.locator(f"#field-{name} :is(input, textarea)").first


def choose(page, name, option):
    box(page, name).click()
    page.get_by_role("option", name=option).first.click()


def view(page, name):
    page.get_by_role("tab", name=name, exact=True).locator("visible=true").click()


def job(page, name):
    page.locator("#field-job label", has_text=name).click()
    expect(page.locator("#records-start")).to_have_text(name)


def upload(page, name, *files):
    page.locator(f"#field-{name} input[type=file]").first.set_input_files(files)
    expect(page.locator(f"#field-{name} .file-preview")).to_be_visible()


def press(page, says, tab="records"):
    with page.expect_response("**/queue/join*"):
        page.click(f"#{tab}-start")
    expect(page.locator(f"#{tab}-status .notice").first).to_contain_text(says)
    expect(page.locator(f"#{tab}-start")).to_be_enabled()


def download(page, folder, tab="records"):
    with page.expect_download() as started:
        page.click(f"#{tab}-download")
    with zipfile.ZipFile(started.value.path()) as archive:
        archive.extractall(folder)
    return folder


def files(folder, pattern="*.AT2"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


def run_shown_command(page, element):
    view(page, "Command")
    words = shlex.split(page.locator(f"{element} pre").first.inner_text())
    assert CliRunner().invoke(app, words[1:], catch_exceptions=False).exit_code == 0


def test_the_target_is_drawn_as_its_fields_change(page):
    box(page, "ec8-ag").fill("0.3")
    expect(page.locator("#target")).to_contain_text("ag = 0.3 g")


def test_a_mistake_names_its_field_and_loses_nothing(page):
    box(page, "num_records").fill("2")
    box(page, "significant_duration").fill("500")
    press(page, "“Duration, D5-95” must be from")
    expect(page.locator("#field-significant_duration")).not_to_have_css(
        "box-shadow", "none", timeout=5000
    )
    expect(box(page, "significant_duration")).to_have_value("500")
    expect(box(page, "ec8-ag")).to_have_value("0.3")
    box(page, "significant_duration").fill("8")


def test_a_suite_is_shown_and_is_the_one_that_its_command_makes(page, downloads, monkeypatch):
    press(page, "Every record is within its tolerances")
    expect(page.locator("#spectra img").first).to_be_visible()
    view(page, "Rules")
    expect(page.locator("#rules")).to_contain_text("Margin")
    suite = download(page, downloads / "first")
    assert (suite / "report.html").is_file()
    monkeypatch.chdir(suite)
    run_shown_command(page, "#command")
    assert len(files(downloads / "first")) == 2
    same = files(downloads / "first") == files(downloads / "first/suite")
    assert same  # pytest would take minutes to show how two records differ


def test_dragging_zooms_in_and_a_button_zooms_out(page):
    view(page, "Histories")
    ticks = page.locator("#histories svg > g:last-child > text[text-anchor=middle]")
    whole = ticks.all_text_contents()
    frame = page.locator("#histories svg rect").first.bounding_box()
    page.mouse.move(frame["x"] + 0.3 * frame["width"], frame["y"] + 20)
    page.mouse.down()
    page.mouse.move(frame["x"] + 0.4 * frame["width"], frame["y"] + 20)
    page.mouse.up()
    expect(ticks.first).not_to_have_text("0")
    assert 0 < float(ticks.first.text_content()) < float(whole[-2])
    page.get_by_role("button", name="Whole record").click()
    expect(ticks).to_have_text(whole)


def test_long_work_shows_progress_and_can_be_cancelled(page, downloads):
    box(page, "num_records").fill("2000")
    page.click("#records-start")
    expect(page.locator("#records-status")).to_contain_text("of 2,000")
    page.click("#records-cancel")
    expect(page.locator("#records-status")).to_contain_text("Cancelled")
    assert files(download(page, downloads / "kept")) == files(downloads / "first")


def test_a_manifest_fills_the_fields_and_gives_the_same_suite(page, downloads):
    choose(page, "spectrum", "manifest")
    upload(page, "manifest", downloads / "first/manifest.json")
    expect(box(page, "num_records")).to_have_value("2")
    press(page, "Every record is within its tolerances")
    assert files(download(page, downloads / "again")) == files(downloads / "first")


def test_a_table_without_a_unit_is_asked_about(page):
    choose(page, "spectrum", "pasted")
    box(page, "pasted").fill("0 0.3\n0.15 0.75\n0.5 0.75\n2 0.19\n5 0.03")
    expect(page.locator("#target")).to_contain_text("“Unit of the table”")
    choose(page, "spectrum_units", "g")
    expect(page.locator("#target svg").first).to_be_visible()


def test_uploads_are_matched_checked_and_measured_and_stay_text(page, downloads):
    record = next((downloads / "first").glob("*.AT2")).read_text().split("\n", 4)
    (mine := downloads / "mine.txt").write_text("\n".join(record[4].split()))
    (noted := downloads / "notes.txt").write_text(f"{HOSTILE}\n")
    job(page, "Match")
    upload(page, "records", mine, noted)
    box(page, "record_dt").fill(record[3].split()[3])
    press(page, "“Unit of the records”")
    choose(page, "units", "g")
    press(page, "within its tolerances")
    job(page, "Check")
    press(page, "FAILS")
    job(page, "Measure")
    press(page, "Measured 1 ")
    assert "pga_g" in (download(page, downloads / "measured") / "measures.csv").read_text()
    job(page, "Check")
    box(page, "pasted").fill(f"Period (s),{HOSTILE} (g)\n0,0.3\n0.5,0.75\n5,0.03")
    expect(page.locator("#target")).to_contain_text("<img src=x")
    assert page.title() == "gm-pipelines"


def test_a_wavefield_is_the_one_that_its_command_makes(page, downloads, monkeypatch):
    view(page, "Wavefield")
    before = box(page, "longitude").input_value()
    page.locator("#map svg").first.click(position={"x": 500, "y": 200})
    expect(box(page, "longitude")).not_to_have_value(before)
    choose(page, "receivers", "line")
    box(page, "count").fill("3")
    press(page, "at 3 receivers", "wavefield")
    expect(page.locator("#section img")).to_be_visible()
    monkeypatch.chdir(made := download(page, downloads / "field", "wavefield"))
    run_shown_command(page, "#same")
    assert files(made, "*.mseed")
    assert files(made, "*.mseed") == files(made / "wavefield", "*.mseed")


def test_a_second_tab_has_its_own_work_and_a_closed_one_leaves_none(page, open_page, server):
    other = open_page()
    expect(other.locator("#records-download")).to_be_disabled()
    box(other, "num_records").fill("1")
    press(other, "1 record")
    assert len({path.parents[1] for path in server.temporary.rglob("*.zip")}) == 2
    page.close()
    for _ in range(600):
        if len(left := list(server.temporary.rglob("*.zip"))) == 1:
            break
        time.sleep(0.1)
    assert [path.name for path in left] == ["suite.zip"]


def status_of(server, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    connection.request(method, path, body, headers)
    return connection.getresponse().status


def test_nothing_outside_the_work_folder_is_served_and_no_other_site_is_answered(server):
    secret = next(server.temporary.parent.glob("start*/secret.csv"))
    assert status_of(server, "/config") == 200
    assert status_of(server, f"/gradio_api/file={secret}") == 403
    assert status_of(server, f"/gradio_api/file={server.url}/config") == 403
    assert status_of(server, "/config", Host="elsewhere.invalid") == 403
    assert status_of(server, "/config", Origin="http://elsewhere.invalid") == 403


def test_an_upload_over_the_limit_is_refused_unread(server):
    length = {"Content-Length": str(100 * limits.MAX_FILE_BYTES)}
    assert status_of(server, "/gradio_api/upload", "POST", **length) == 413


def test_stopping_the_app_ends_the_work_in_hand_and_leaves_nothing(open_page, server):
    page = open_page()
    box(page, "num_records").fill("2000")
    page.click("#records-start")
    expect(page.locator("#records-status")).to_contain_text("of 2,000")
    server.process.terminate()
    server.process.wait(60)
    assert not list(server.temporary.glob(".gm-pipelines*"))
