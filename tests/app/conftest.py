"""The real command serves the app on a free loopback port, and Chromium clicks through it."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

# Any attempt to reach another host is noted on the server's output, and stopped.
SERVER = """
import sys

def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if "get" in event else arguments[1]
        if (address[0] if isinstance(address, tuple) else address) != "127.0.0.1":
            print("OTHER HOST", address, flush=True)
            raise OSError("no network")

sys.addaudithook(only_loopback)
from gm_pipelines.cli import main
main()
"""


@dataclass
class Server:
    url: str
    temporary: Path
    process: subprocess.Popen


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pytest.importorskip("gradio")
    temporary, start = (tmp_path_factory.mktemp(name) for name in ("temporary", "start"))
    (start / "secret.csv").write_text("Period (s),Sa (g)\n0,0.3\n1,0.4\n5,0.1\n")
    command = [sys.executable, "-c", SERVER, "app", "--port", "0", "--no-browser"]
    settings = {"TMPDIR": str(temporary), "GRADIO_ALLOWED_PATHS": str(start)}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=start, env=os.environ | settings, **output) as process:
        try:
            line = process.stdout.readline()
            url = re.search(r"http://127\.0\.0\.1:\d+", line)
            assert url, line
            yield Server(url[0], temporary, process)
        finally:
            process.terminate()
            said = process.stdout.read()
    assert "OTHER HOST" not in said
    assert "Traceback" not in said, said
    assert not list(temporary.glob(".gm-pipelines*"))


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    no_network = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    playwright.expect.set_options(timeout=90_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[no_network])


@pytest.fixture(scope="module")
def open_page(server, browser):
    """Opens a tab of one window. No tab may ask anything of another host, or meet an error."""
    window, faults = browser.new_context(viewport={"width": 1366, "height": 700}), []
    own = (server.url, "data:", "blob:")
    window.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    window.on("weberror", lambda error: faults.append(error.error))
    window.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    window.set_default_timeout(90_000)

    def opened():
        page = window.new_page()
        page.goto(server.url)
        page.wait_for_selector("#target svg")
        return page

    yield opened
    window.close()
    assert faults == []
