from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from gm_pipelines.cli import app

NETWORK = ["--stations", "stations.csv", "--events", "events.csv"]


def prepare(*words):
    CliRunner().invoke(app, ["prepare", "in", "--out", "out", *words], catch_exceptions=False)


def test_a_networks_options_reach_its_preparation():
    with patch("gm_pipelines.training.prepare_network.prepare_network", autospec=True) as network:
        prepare(*NETWORK, "--leave-out", "A,B", "--leave-out", "C", "--band", "1", "12")
    given = network.call_args.kwargs
    assert (given["leave_out"], given["band"]) == (["A", "B", "C"], (1, 12))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*NETWORK, "--dt", "1"], "--dt is for strong"),
        (["--network", "--seed", "1"], "--seed is for"),
    ],
)
def test_options_of_the_two_kinds_do_not_mix(words, cause):
    with pytest.raises(ValueError, match=cause):
        prepare(*words)
