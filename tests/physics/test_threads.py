import multiprocessing

import pytest
import torch

from gm_pipelines import Spectrum
from gm_pipelines.physics.threads import map_in_processes


@pytest.mark.parametrize("workers", [1, 2])
def test_processes_keep_the_order(workers):
    assert list(map_in_processes(abs, range(0, -9, -1), workers)) == list(range(9))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_forked_after_a_call_can_call_again(ground_motion_pipe):
    def call():
        torch.ones(1_000_000).exp()  # large enough to start OpenMP's threads on any machine
        ground_motion_pipe(Spectrum.eurocode8(ag=0.25, ground="C"), significant_duration=8)

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        call()
        child = multiprocessing.get_context("fork").Process(target=call)
        child.start()
        child.join(60)
        child.kill()
    finally:
        torch.set_num_threads(before)
    assert child.exitcode == 0
