import multiprocessing
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from gm_pipelines import Spectrum
from gm_pipelines.physics import threads
from gm_pipelines.physics.threads import map_in_forks, map_in_processes, map_in_threads


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "_worker_threads", 3)


def test_threads_keep_the_order_and_may_nest(three_cores):
    def row(first):
        return map_in_threads(lambda k: time.sleep(0.001) or first + k, range(4))

    assert sum(map_in_threads(row, range(0, 20, 4)), []) == list(range(20))  # noqa: RUF017


def test_threads_stop_at_an_error_and_raise_the_earliest(three_cores):
    started = []

    def work(item):
        started.append(item)
        time.sleep(0.05 if item == 0 else 0.001)
        raise IndexError(item)

    with pytest.raises(IndexError, match="0"):
        map_in_threads(work, range(100))
    assert len(started) <= 3


def test_work_that_is_started_is_done_once_and_by_a_helper(three_cores):
    workers, begun = [], threading.Event()

    def work():
        workers.append(threading.current_thread())
        begun.set()
        time.sleep(0.02)
        return 7

    with threads.side_by_side():
        result = threads.started(work)
        assert begun.wait(10)
        assert map_in_threads(lambda _: result(), range(3)) == [7, 7, 7]
    assert len(workers) == 1
    assert workers[0] is not threading.current_thread()


def test_started_work_raises_its_error_to_whoever_asks(three_cores):
    with threads.side_by_side(), pytest.raises(ZeroDivisionError):
        threads.started(lambda: 1 / 0)()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
def test_forks_run_a_closure_in_other_processes(three_cores):
    offset = 10
    results = list(map_in_forks(lambda item: (item + offset, os.getpid()), range(5)))
    assert [value for value, _ in results] == list(range(10, 15))
    assert os.getpid() not in {process for _, process in results}
    assert not multiprocessing.active_children()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
def test_a_fork_starts_no_threads_for_blas_and_the_caller_gets_its_own_back(three_cores):
    def foreign_threads(_):
        with threads.unthreaded_blas():
            np.ones((300, 300)) @ np.ones((300, 300))
        return len(list(Path("/proc/self/task").iterdir())) - threading.active_count()

    with threadpool_limits(2, "blas"):
        assert list(map_in_forks(foreign_threads, range(3))) == [0, 0, 0]
        assert {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"} == {2}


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
