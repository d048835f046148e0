import json
import sys

import numpy as np
import pytest
import torch
from diffusers import EDMDPMSolverMultistepScheduler, EDMEulerScheduler
from safetensors.torch import load_file, save_file

from gm_pipelines.diffusion.base import BasePipeline
from gm_pipelines.diffusion.presets import load_preset

from ..training.toy import ToyDenoiser, ToyPipeline, ToyScale, weights

WEIGHTS = "denoiser/diffusion_pytorch_model.safetensors"
NOISE = torch.randn(2, 1, 4, 2000, generator=torch.Generator().manual_seed(0))
CONDITIONS = {"deviation": np.array([0.5, 2.0])}


class IdealDenoiser(ToyDenoiser):
    """The closed form for Gaussian data, as EDM's F or as DDPM's noise."""

    def denoise(self, sample, timestep, context):
        variance = (2 * context).exp()
        if timestep.is_floating_point():
            sigma = (4 * timestep).exp()
            gain = sigma * (variance - 1) / (variance + sigma**2)
        else:
            alpha = load_preset("ddpm").alphas_cumprod[timestep]
            gain = (1 - alpha).sqrt() / (alpha * variance + 1 - alpha)
        return sample * gain.reshape(-1, 1, 1, 1)


@pytest.fixture
def pipeline():
    return ToyPipeline(ToyDenoiser(8, 0.5).eval(), load_preset("heun-fast"), ToyScale())


@pytest.fixture
def folder(pipeline, tmp_path):
    pipeline.save_pretrained(tmp_path / "saved")
    return tmp_path / "saved"


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    "kind", ["heun-fast", "ddpm", EDMEulerScheduler, EDMDPMSolverMultistepScheduler]
)
def test_sampling_gives_the_distribution_of_an_ideal_denoiser(kind):
    edm = load_preset("heun-fast").config
    scheduler = load_preset(kind) if isinstance(kind, str) else kind.from_config(edm)
    pipeline = ToyPipeline(IdealDenoiser(1, 0), scheduler, None)
    first, again = (
        pipeline.sample(NOISE, CONDITIONS, 200, torch.Generator().manual_seed(1)) for _ in "12"
    )
    assert first.std((1, 2, 3)).tolist() == pytest.approx([0.5, 2.0], rel=0.05)
    assert torch.equal(first, again)


def test_a_callback_sees_each_step_and_may_replace_the_sample(pipeline):
    seen = []

    def silence(pipe, index, timestep, tensors):
        seen.append(index)
        return {"latents": 0 * tensors["latents"]} if index == 4 else None

    assert not pipeline.sample(NOISE, CONDITIONS, 3, callback_on_step_end=silence).any()
    assert seen == [0, 1, 2, 3, 4]


def test_a_saved_pipeline_gives_the_same_samples(pipeline, folder):
    random_state = torch.get_rng_state()
    loaded = BasePipeline.from_pretrained(folder)
    assert type(loaded) is ToyPipeline
    assert torch.equal(torch.get_rng_state(), random_state)
    assert torch.equal(loaded.sample(NOISE, CONDITIONS, 4), pipeline.sample(NOISE, CONDITIONS, 4))


def test_half_precision_loads_as_full_and_a_component_can_be_replaced(pipeline, folder):
    pipeline.to(torch.float16).save_pretrained(folder)
    euler = EDMEulerScheduler.from_config(pipeline.scheduler.config)
    loaded = ToyPipeline.from_pretrained(folder, scheduler=euler)
    assert torch.equal(weights(loaded), weights(pipeline).float())
    assert loaded.scheduler is euler
    half = ToyPipeline.from_pretrained(folder, dtype=torch.bfloat16)
    assert half.denoiser.dtype == torch.bfloat16


def test_saving_keeps_files_that_it_did_not_write(pipeline, tmp_path):
    (tmp_path / "model_index.json").write_text("mine")
    with pytest.raises(ValueError, match="not overwritten"):
        pipeline.save_pretrained(tmp_path)
    assert (tmp_path / "model_index.json").read_text() == "mine"


@pytest.mark.parametrize("name", [WEIGHTS, "model_index.json", "scheduler/scheduler_config.json"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.98])
def test_a_truncated_file_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ValueError, match=f"{name} is truncated"):
        ToyPipeline.from_pretrained(folder)


@pytest.mark.parametrize("name", [WEIGHTS, "scale/config.json", "model_index.json"])
def test_a_missing_part_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(ValueError, match=name):
        ToyPipeline.from_pretrained(folder)


def test_a_pickle_is_no_substitute_for_safetensors(pipeline, folder):
    torch.save(pipeline.denoiser.state_dict(), folder / "denoiser/diffusion_pytorch_model.bin")
    (folder / WEIGHTS).unlink()
    with pytest.raises(ValueError, match="safetensors is missing"):
        ToyPipeline.from_pretrained(folder)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("model_index.json", {"_format_version": 99}, "format 99.*Upgrade"),
        ("model_index.json", {"_format_version": None}, "not a gm-pipelines checkpoint"),
        ("model_index.json", {"_class_name": "WavefieldPipeline"}, "holds a WavefieldPipeline"),
        ("model_index.json", {"scale": None}, "lists no scale"),
        ("model_index.json", {"scale": ["this", "Scale"]}, "needs the class 'Scale'"),
        ("model_index.json", {"scale": ["this", "ToyScale"]}, "needs the class 'ToyScale'"),
        ("model_index.json", {"_class_name": ["pipeline", "Toy"]}, "needs the class"),
        ("denoiser/config.json", {"width": 9}, "ToyDenoiser do not fit config.json, at gain.0"),
        ("denoiser/config.json", {"width": "wide"}, "saved cannot be loaded"),
    ],
)
def test_a_checkpoint_that_cannot_be_used_says_why(folder, name, changes, message):
    edit(folder / name, **changes)
    with pytest.raises(ValueError, match=message):
        ToyPipeline.from_pretrained(folder)
    assert "this" not in sys.modules


def test_a_mistyped_name_or_option_is_explained(folder):
    with pytest.raises(ValueError, match="is not a folder, a bundled checkpoint"):
        ToyPipeline.from_pretrained("ground-motion-smal")
    with pytest.raises(ValueError, match="takes no custom_pipeline"):
        ToyPipeline.from_pretrained(folder, custom_pipeline="mine.py")


@pytest.mark.parametrize("option", [{"trust_remote_code": True}, {"use_safetensors": False}])
def test_no_option_lets_in_code_or_a_pickle(pipeline, folder, option):
    with pytest.raises(ValueError, match=f"`{next(iter(option))}` must be"):
        ToyPipeline.from_pretrained(folder, **option)
    with pytest.raises(ValueError, match="`safe_serialization` must be True"):
        pipeline.save_pretrained(folder, safe_serialization=False)


@pytest.mark.parametrize("name", ["gm_pipelines.py", "weights.safetensors.index.json"])
def test_code_or_shards_in_a_component_are_refused(folder, name):
    (folder / "scale" / name).write_text("")
    with pytest.raises(ValueError, match="no code and no shards"):
        ToyPipeline.from_pretrained(folder)


def test_a_missing_tensor_is_refused(folder):
    tensors = {name: value.clone() for name, value in load_file(folder / WEIGHTS).items()}
    del tensors["gain.3.bias"]
    save_file(tensors, folder / WEIGHTS)
    with pytest.raises(ValueError, match=r"at gain\.3\.bias"):
        ToyPipeline.from_pretrained(folder)


def test_a_model_saved_over_another_takes_none_of_its_records(pipeline, folder):
    pipeline.model_card, pipeline.training_run = "First", {"steps": 1}
    pipeline.save_pretrained(folder)
    ToyPipeline(**pipeline.components).save_pretrained(folder)
    loaded = ToyPipeline.from_pretrained(folder)
    assert (loaded.model_card, loaded.training_run) == (None, None)


class SparePipeline(ToyPipeline):
    _optional_components = ["spare"]  # noqa: RUF012

    def __init__(self, denoiser, scheduler, scale, spare=None):
        super().__init__(denoiser, scheduler, scale)
        self.register_modules(spare=spare)


def test_an_optional_component_may_be_absent_and_be_added(folder, tmp_path):
    loaded = SparePipeline.from_pretrained(folder)
    loaded.save_pretrained(tmp_path / "without")
    assert SparePipeline.from_pretrained(tmp_path / "without").spare is None
    loaded.spare = ToyScale()
    loaded.save_pretrained(tmp_path / "with")
    assert SparePipeline.from_pretrained(tmp_path / "with").spare.value == 1
