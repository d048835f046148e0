"""Every format that was ever released still opens, and its denoiser still says the same."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from gm_pipelines import GroundMotionPipeline, Source, Spectrum, WavefieldPipeline
from gm_pipelines.diffusion.base import BasePipeline
from gm_pipelines.diffusion.checkpoint import FORMAT_VERSION

FORMATS = [Path(__file__).parent / f"format-{n + 1}" for n in range(FORMAT_VERSION)]


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.mark.parametrize("name", ["ground_motion", "wavefield"])
def test_the_denoiser_gives_the_stored_output(folder, name):
    inputs = load_file(folder / name / "expected.safetensors")
    expected = inputs.pop("output")
    with torch.no_grad():
        output = BasePipeline.from_pretrained(folder / name).denoiser(**inputs)
    assert expected.std() > 0.01
    assert torch.allclose(output, expected, rtol=0, atol=1e-4)


def test_the_ground_motion_checkpoint_generates(folder):
    pipe = GroundMotionPipeline.from_pretrained(folder / "ground_motion")
    spectrum, generator = Spectrum.eurocode8(ag=0.25, ground="C"), torch.Generator().manual_seed(0)
    output = pipe(spectrum, significant_duration=8.0, match=False, generator=generator)
    assert 0.1 < np.abs(output.acceleration).max() / spectrum(0.0) < 10


def test_the_wavefield_checkpoint_generates(folder):
    pipe = WavefieldPipeline.from_pretrained(folder / "wavefield")
    source, generator = Source(46.0, 8.0, 3.5, 2.0), torch.Generator().manual_seed(0)
    output = pipe(source, [(46.01, 8.01)], generator=generator)
    assert 1e-6 < np.abs(output.waveforms).max() < 3e-5


def test_a_format_1_prior_predicts_what_its_release_did_and_saves_anew(tmp_path):
    WavefieldPipeline.from_pretrained(FORMATS[0] / "wavefield").save_pretrained(tmp_path / "new")
    prior = WavefieldPipeline.from_pretrained(tmp_path / "new").prior
    receivers = np.array([(46.01, 8.01), (45.98, 8.03)])
    paths = Source(46.0, 8.0, 3.5, 2.0).paths(receivers, prior.covered.centre)
    expected = prior.expect(paths)
    assert expected.p_times == pytest.approx([0.637134, 0.817696], abs=1e-5)
    assert expected.log_peaks == pytest.approx([-5.319373, -5.412375], abs=1e-5)
    assert expected.spectrograms[:, 0, 4, 30] == pytest.approx([0.073677, 0.155757], abs=1e-5)
    deviations = prior.regressions[1].site_deviations(np.array([0, 50.0]))
    assert np.hypot(*deviations)[0] == 0 < np.hypot(*deviations)[1]
