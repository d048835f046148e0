"""Running work side by side."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController, threadpool_limits

from gm_pipelines.limits import count

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 1024
_pools: ContextVar[tuple[Executor | None, ...]] = ContextVar("pools", default=())
_libraries = cache(ThreadpoolController)
_worker_task: Callable[[Any], Any]


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def worker_count(workers: int | None) -> int:
    return thread_count() if workers is None else count("`workers`", workers, _MOST_WORKERS)


@contextmanager
def side_by_side(wanted: bool = True) -> Iterator[Executor | None]:
    """Keep one pool of threads for every `map_in_threads` within, or none if it is not `wanted`."""
    if (pools := _pools.get()) or not wanted or thread_count() < 2:
        token = _pools.set(pools or (None,))
        try:
            yield _pools.get()[0]
        finally:
            _pools.reset(token)
        return
    # The threads of BLAS would spin on the cores that these need.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(thread_count()) as pool:
        token = _pools.set((pool,))
        try:
            yield pool
        finally:
            _pools.reset(token)


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` of each item, in order. It gains only where `work` releases the GIL."""
    with side_by_side(len(items) > 1) as pool:
        return list((pool.map if pool and len(items) > 1 else map)(work, items))


def map_overlapped(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For `work` that calls `map_in_threads`: one item's pauses are filled with another's work."""
    with side_by_side() as pool:
        if not pool or len(items) < 2:
            return list(map(work, items))
        contexts = [copy_context() for _ in items]
        with ThreadPoolExecutor(2 + thread_count() // 4) as leaders:
            return list(leaders.map(lambda context, item: context.run(work, item), contexts, items))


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
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, chunk: int = 1
) -> Iterator[Result]:
    """`work` of each item, in order. A worker is sent `work` once, and then `chunk` at a time."""
    if workers == 1:
        yield from map(work, items)
        return
    unsent = iter(items)
    chunks = iter(lambda: list(islice(unsent, chunk)), [])
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(work,)) as pool:
        yield from chain.from_iterable(map_ahead(pool, _do_task, chunks, 2 * workers))


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _worker_task
    _worker_task = work
    # Ctrl-C reaches every process; only the parent answers it, by cleaning up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threadpool_limits(1)
    _keep_torch_to_one_thread()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _do_task(items: list[Any]) -> list[Any]:
    return list(map(_worker_task, items))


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
