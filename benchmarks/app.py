"""Time from a click to the plots in the app, beside the Python call that makes the same suite.

python -m benchmarks.app
"""

import re
import shutil
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

import gm_pipelines as gm
from benchmarks.table import Row, print_rows

ROUNDS = 5


def in_the_app(page: Page, seed: int) -> float:
    page.locator("#field-seed input").fill(str(seed))
    page.wait_for_timeout(1000)
    start = time.perf_counter()
    page.click("#records-start")
    page.wait_for_selector("#spectra img")
    seconds = time.perf_counter() - start
    expect(page.locator("#records-start")).to_be_enabled()
    return seconds


def in_python(seed: int) -> float:
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        spectrum = gm.Spectrum.eurocode8(0.25, "C")
        gm.generate_suite(spectrum, folder, num_records=11, seed=seed, progress=False)
        return time.perf_counter() - start


def main() -> None:
    command = [sys.executable, "-m", "gm_pipelines", "app", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://[\d.]+:\d+", server.stdout.readline())[0]
            with sync_playwright() as driver:
                page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.set_default_timeout(300_000)
                page.goto(url)
                page.get_by_text("More options").first.click()
                # The first round warms both.
                times = [(in_the_app(page, n), in_python(n)) for n in range(ROUNDS + 1)][1:]
        finally:
            server.terminate()
    app, python = map(median, zip(*times, strict=True))
    ratios = sorted(clicked / called for clicked, called in times)
    note = f"{app:.2f} s and {python:.2f} s; ratios from {ratios[0]:.2f} to {ratios[-1]:.2f}"
    print_rows([Row("Click to plots over the call", median(ratios), must=2, aim=1.3, note=note)])


if __name__ == "__main__":
    main()
