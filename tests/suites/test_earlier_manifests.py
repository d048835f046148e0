"""A suite that 0.1.0 wrote still opens."""

from pathlib import Path

import numpy as np
import pytest

from gm_pipelines import Spectrum, check_suite

FOLDER = Path(__file__).parent / "format-1"


def test_check_takes_the_target_from_a_manifest_of_format_1():
    suite = check_suite(FOLDER)
    request, periods = suite.summary.request, np.geomspace(0.01, 10, 50)
    assert (request.seed, request.dt, request.period_range) == (0, 0.02, (0.2, 1))
    assert request.spectrum(periods) == pytest.approx(Spectrum.eurocode8(0.1, "A")(periods))
    assert suite.passed and "D5-95 error" in [finding.rule for finding in suite.findings]
