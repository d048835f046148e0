from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import EDMDPMSolverMultistepScheduler, EDMEulerScheduler

from gm_pipelines import EDMHeunScheduler
from gm_pipelines.diffusion.presets import PRESETS, load_preset

PRESET_FOLDERS = Path(__file__).parents[2] / "schedulers"


def error_on_gaussian_data(scheduler, levels, deviation, last=-2):
    """The ideal denoiser and the exact solution are both known for Gaussian data."""
    scheduler.set_timesteps(levels)
    sigma_data, (first, last) = scheduler.config.sigma_data, scheduler.sigmas[[0, last]]
    sample = torch.hypot(first, torch.tensor([deviation], dtype=torch.float64))
    for timestep in scheduler.timesteps:
        scheduler.scale_model_input(sample, timestep)
        sigma = np.exp(4 * timestep.item())
        denoised = sample * deviation**2 / (deviation**2 + sigma**2)
        total = sigma**2 + sigma_data**2
        output = (denoised - sigma_data**2 / total * sample) * total**0.5 / (sigma * sigma_data)
        sample = scheduler.step(output, timestep, sample).prev_sample
    return abs(sample.item() / (deviation**2 / np.hypot(deviation, last.item())) - 1)


@pytest.mark.parametrize("variable", ["sigma", "angle"])
def test_the_error_falls_with_the_square_of_the_levels(variable):
    scheduler = EDMHeunScheduler(variable=variable)
    errors = [error_on_gaussian_data(scheduler, levels, 1.3) for levels in (25, 50, 100)]
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx(2, abs=0.2)


def test_the_angle_form_is_exact_at_sigma_data():
    assert error_on_gaussian_data(EDMHeunScheduler(variable="angle"), 3, 0.5) < 1e-5


@pytest.mark.parametrize("deviation", [0.7, 1.6])
def test_the_multistep_form_is_of_second_order_with_one_call_a_level(deviation):
    scheduler = load_preset("heun-multistep")
    errors = [error_on_gaussian_data(scheduler, n, deviation, last=-1) for n in (16, 32, 64)]
    assert len(scheduler.timesteps) == 64
    assert (np.log2(np.divide(errors[:-1], errors[1:])) > 1.7).all()


def test_25_levels_take_49_calls():
    scheduler = load_preset("heun-paper")
    scheduler.set_timesteps(25)
    assert len(scheduler.timesteps) == 49
    assert scheduler.sigmas[[0, -2, -1]].tolist() == pytest.approx([80, 0.002, 0])


@pytest.mark.parametrize("stock", [EDMEulerScheduler, EDMDPMSolverMultistepScheduler])
def test_it_swaps_with_the_stock_schedulers(stock):
    swapped = stock.from_config(load_preset("heun-fast").config)
    assert error_on_gaussian_data(swapped, 200, 1.3) < 0.02
    back = EDMHeunScheduler.from_config(swapped.config)
    assert (back.config.sigma_max, back.config.variable) == (swapped.config.sigma_max, "angle")


@pytest.mark.parametrize("name", PRESETS)
def test_the_preset_folders_hold_the_named_presets(name):
    named = load_preset(name)
    assert load_preset(str(PRESET_FOLDERS / name)).config == named.config
    assert type(named) in named.compatibles


def test_its_compatibles_are_the_schedulers_of_edm():
    wanted = {EDMHeunScheduler, EDMEulerScheduler, EDMDPMSolverMultistepScheduler}
    assert set(load_preset("heun-fast").compatibles) == wanted
