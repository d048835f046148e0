import numpy as np
import pytest
import torch

from gm_pipelines import GroundMotionPipeline, Source, Spectrum, WavefieldPipeline

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

SUITE = {"spectrum": Spectrum.eurocode8(0.25, "C"), "significant_duration": 12.0, "num_records": 3}


def seeded(device="cpu"):
    return torch.Generator(device).manual_seed(0)


def relative_difference(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(first)


def test_the_network_samples_the_same_records_as_on_the_cpu():
    pipe = GroundMotionPipeline.from_pretrained("ground-motion-small")
    on_cpu = pipe(**SUITE, match=False, generator=seeded()).acceleration
    on_gpu = pipe.to("cuda")(**SUITE, match=False, generator=seeded()).acceleration
    assert relative_difference(on_cpu, on_gpu) < 0.02


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_suite_converges(dtype):
    pipe = GroundMotionPipeline.from_pretrained("ground-motion-small", torch_dtype=dtype)
    assert pipe.to("cuda")(**SUITE, generator=seeded("cuda")).converged.all()


def test_a_gather_is_the_same_as_on_the_cpu():
    pipe = WavefieldPipeline.from_pretrained("wavefield-campi-flegrei")
    request = Source(40.827, 14.139, 2.0, 2.5), [(40.83, 14.12), (40.82, 14.15)]
    on_cpu = pipe(*request, generator=seeded()).waveforms
    on_gpu = pipe.to("cuda")(*request, generator=seeded()).waveforms
    assert relative_difference(on_cpu, on_gpu) < 0.05
