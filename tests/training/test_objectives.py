import pytest
import torch

from gm_pipelines.diffusion.presets import load_preset
from gm_pipelines.training.objectives import objective_for, summed_loss

from .toy import RECIPES


def posed(preset, clean):
    scheduler = load_preset(preset)
    objective = objective_for(scheduler, RECIPES["toy"], clean.device)
    return scheduler, *objective(clean, torch.Generator().manual_seed(0))


@pytest.mark.parametrize("preset", ["heun-paper", "heun-fast"])
def test_the_stock_preconditioning_turns_the_edm_answer_into_the_clean_sample(preset):
    clean = torch.linspace(-2, 2, 4000 * 6).reshape(4000, 1, 2, 3)
    scheduler, scaled, timestep, answer = posed(preset, clean)
    sigma = (4 * timestep).exp().reshape(-1, 1, 1, 1)
    noisy = scaled / scheduler.precondition_inputs(1.0, sigma)
    assert torch.allclose(scheduler.precondition_noise(sigma).flatten(), timestep, atol=1e-6)
    assert torch.allclose(scheduler.precondition_outputs(noisy, answer, sigma), clean, atol=1e-5)
    assert ((noisy - clean) / sigma).std() == pytest.approx(1, abs=0.02)
    assert (sigma.log().mean(), sigma.log().std()) == pytest.approx((-0.3, 1.3), abs=0.06)


def test_the_ddpm_answer_is_the_noise_that_the_stock_scheduler_would_add():
    clean = torch.linspace(-2, 2, 300).reshape(50, 1, 2, 3)
    scheduler, noisy, timestep, answer = posed("ddpm", clean)
    assert torch.allclose(scheduler.add_noise(clean, answer, timestep), noisy, atol=1e-6)


def test_a_weight_broadcasts_within_its_own_example():
    batch = {
        "sample": torch.zeros(2, 1, 2, 3),
        "timestep": torch.zeros(2),
        "answer": torch.tensor([1.0, 3.0]).reshape(2, 1, 1, 1).expand(2, 1, 2, 3),
        "weight": torch.tensor([[[2.0], [0.0]], [[1.0], [3.0]]]),
    }
    assert summed_loss(lambda sample, timestep: sample, batch) == pytest.approx(1 * 1 + 9 * 2)
