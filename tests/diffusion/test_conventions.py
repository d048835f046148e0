"""Both pipelines do what a user of diffusers expects."""

import diffusers
import numpy as np
import pytest
import torch

from gm_pipelines import GroundMotionPipeline, Source, Spectrum, WavefieldPipeline
from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.diffusion.sampling import checked_latents, noise_process, seeds_for

BUNDLED = {
    "ground-motion-small": GroundMotionPipeline,
    "wavefield-campi-flegrei": WavefieldPipeline,
}


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def motion(pipe):
    if isinstance(pipe, WavefieldPipeline):
        return pipe(Source(40.83, 14.14, 2, 2), [(40.82, 14.14)], generator=seeded()).waveforms
    spectrum = Spectrum.eurocode8(ag=0.25, ground="C")
    return pipe(spectrum, significant_duration=6, match=False, generator=seeded()).acceleration


@pytest.fixture(params=BUNDLED)
def pipe(request):
    return BUNDLED[request.param].from_pretrained(request.param, use_safetensors=True)


def test_a_variant_lies_beside_the_weights_and_loads_in_any_dtype(pipe, tmp_path):
    kind, exact, expected = type(pipe), pipe.fingerprint(), motion(pipe)
    pipe.save_pretrained(tmp_path, safe_serialization=True)
    pipe.to(torch.bfloat16).save_pretrained(tmp_path, variant="bf16")
    assert kind.from_pretrained(tmp_path).fingerprint() == exact
    half = kind.from_pretrained(tmp_path, variant="bf16", dtype=torch.bfloat16)
    assert half.dtype == half.unet.dtype == torch.bfloat16
    assert half.fingerprint() == pipe.fingerprint()
    assert np.corrcoef(motion(half).ravel(), expected.ravel())[0, 1] > 0.9
    with pytest.raises(ValueError, match="variant=fp16"):
        kind.from_pretrained(tmp_path, variant="fp16")


def test_the_stock_loader_opens_a_saved_folder_that_names_no_path(pipe, tmp_path):
    pipe.save_pretrained(tmp_path)
    loaded = diffusers.DiffusionPipeline.from_pretrained(tmp_path)
    assert type(loaded) is type(pipe)
    assert np.array_equal(motion(loaded), motion(pipe))
    assert (loaded.training_run, loaded.model_card) == (pipe.training_run, pipe.model_card)
    assert not any("_name_or_path" in file.read_text() for file in tmp_path.rglob("*.json"))


def test_from_pipe_shares_the_components_and_keeps_their_dtype(pipe):
    scheduler = diffusers.EDMEulerScheduler.from_config(pipe.scheduler.config)
    other = type(pipe).from_pipe(pipe.to(torch.bfloat16), scheduler=scheduler)
    assert (other.unet, other.scheduler, other.dtype) == (pipe.unet, scheduler, torch.bfloat16)
    assert other.model_card == pipe.model_card
    with pytest.raises(ValueError, match=f"holds a {type(pipe).__name__}, not"):
        next(kind for kind in BUNDLED.values() if kind is not type(pipe)).from_pipe(pipe)


@pytest.mark.parametrize("part", ["unet", "denoiser"])
def test_a_compiled_pipeline_runs_its_graph_and_saves_as_before(pipe, part, tmp_path):
    expected, graphs = motion(pipe), []
    torch.compiler.reset()
    compiled = torch.compile(getattr(pipe, part), backend=lambda g, _: graphs.append(g) or g)
    setattr(pipe, part, compiled)
    if isinstance(pipe, WavefieldPipeline):  # tracing is slow, and one pipeline shows it
        assert np.allclose(motion(pipe), expected, atol=1e-3 * np.abs(expected).max())
        assert graphs
    pipe.save_pretrained(tmp_path)
    loaded = type(pipe).from_pretrained(tmp_path)
    assert loaded.fingerprint() == pipe.fingerprint()
    assert np.array_equal(motion(loaded), expected)


def test_every_compatible_scheduler_drives_the_model(pipe):
    original, peak = pipe.scheduler, np.abs(motion(pipe)).max()
    for kind in original.compatibles:
        pipe.scheduler = kind.from_config(original.config)
        assert 0.3 < np.abs(motion(pipe)).max() / peak < 3


def test_a_scheduler_that_cannot_drive_the_model_is_refused_by_name(pipe, tmp_path):
    wrong = [
        diffusers.EulerDiscreteScheduler.from_config(pipe.scheduler.config),
        diffusers.FlowMatchEulerDiscreteScheduler(),
        diffusers.EDMEulerScheduler(),  # for data of another deviation
    ]
    for pipe.scheduler in wrong:
        for use in (motion, type(pipe).from_pipe, lambda pipe: pipe.save_pretrained(tmp_path)):
            with pytest.raises(ValueError, match=f"{type(pipe.scheduler).__name__} cannot drive"):
                use(pipe)
    with pytest.raises(ValueError, match="EulerDiscreteScheduler cannot drive"):
        type(pipe).from_pretrained(pipe.name_or_path, scheduler=wrong[0])


def test_schedulers_of_ddpm_swap_while_their_schedule_is_the_same():
    ddpm = load_preset("ddpm")
    for kind in (diffusers.DDIMScheduler, diffusers.EulerDiscreteScheduler):
        assert noise_process(kind.from_config(ddpm.config)) == noise_process(ddpm)
        assert noise_process(kind(beta_schedule="scaled_linear")) != noise_process(ddpm)


def test_each_of_a_list_of_generators_gives_the_seed_it_gives_alone():
    assert seeds_for([seeded(3), seeded(4)], 2) == seeds_for(seeded(3), 1) + seeds_for(seeded(4), 1)
    with pytest.raises(ValueError, match="`generator` is a list of 1, and 2"):
        seeds_for([seeded()], 2)


def test_latents_of_another_shape_are_told_the_right_one():
    assert checked_latents(torch.ones(2, 3, dtype=torch.bfloat16), (2, None)).dtype == np.float32
    with pytest.raises(ValueError, match=r"`latents` must have the shape \(1, any\), not \(2, 3\)"):
        checked_latents(np.ones((2, 3)), (1, None))
