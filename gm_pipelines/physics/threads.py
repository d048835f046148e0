"""Running work side by side."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_libraries = cache(ThreadpoolController)
_worker_task: Callable[[Any], Any]


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` of each item, in order. It gains only where `work` releases the GIL."""
    if min(len(items), thread_count()) < 2:
        return [work(item) for item in items]
    # The threads of BLAS would spin on the cores that these need.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


def map_ahead(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Like `pool.map`, but with no more than `ahead` results waiting."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def map_in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """`work` of each item, in order, with few results waiting. `work` is sent to a worker once."""
    if workers == 1:
        yield from map(work, items)
        return
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(work,)) as pool:
        yield from map_ahead(pool, _do_task, items, 2 * workers)


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _worker_task
    _worker_task = work
    # Ctrl-C reaches every process; only the parent answers it, by cleaning up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threadpool_limits(1)
    _keep_torch_to_one_thread()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _do_task(item: Any) -> Any:
    return _worker_task(item)


def _exit_with_parent() -> None:
    # A worker that outlived a killed run would hold its locks, and block the next run.
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _keep_torch_to_one_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


# A forked child has none of OpenMP's threads, and torch would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_torch_to_one_thread)
