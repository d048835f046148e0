"""Running work side by side."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from gm_pipelines.limits import count

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 1024
# A thread needs the GIL only briefly between two kernels, but would wait 5 ms for it.
_SWITCH_SECONDS = 2e-4
_pools: ContextVar[tuple[Executor | None, ...]] = ContextVar("pools", default=())
_worker_task: Callable[[Any], Any]
_worker_threads = 0


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return _worker_threads or int(numba.config.NUMBA_NUM_THREADS)


def worker_count(workers: int | None) -> int:
    return thread_count() if workers is None else count("`workers`", workers, _MOST_WORKERS)


@contextmanager
def side_by_side(wanted: bool = True) -> Iterator[Executor | None]:
    """Keep one pool of helpers for every `map_in_threads` within, or none if it is not `wanted`."""
    if (pools := _pools.get()) or not wanted or thread_count() < 2:
        token = _pools.set(pools or (None,))
        try:
            yield _pools.get()[0]
        finally:
            _pools.reset(token)
        return
    with unthreaded_blas(), ThreadPoolExecutor(thread_count() - 1, "", _start_thread) as pool:
        token, interval = _pools.set((pool,)), sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            yield pool
        finally:
            sys.setswitchinterval(interval)
            _pools.reset(token)


def _start_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.get_num_threads()  # until a new thread asks, some of its kernels ignore the limit


def unthreaded_blas() -> AbstractContextManager:
    """Its threads would spin on the cores that ours need, and sum in another order."""
    return _unthreaded(_libraries(len(sys.modules)).select(user_api="blas"))


def _unthreaded(libraries: ThreadpoolController) -> AbstractContextManager:
    """After a fork, to set even the same limit starts OpenBLAS's threads, which spin for 0.1 s."""
    threaded = [each["filepath"] for each in libraries.info() if each["num_threads"] != 1]
    return libraries.select(filepath=threaded).limit(limits=1)


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them is slow, and only an import brings another."""
    return ThreadpoolController()


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` of each item, in order. It gains only where `work` releases the GIL.

    Items start in order, so one may wait for an earlier one. The caller works too, and any idle
    helper joins it, so `work` may call this again.
    """
    if len(items) < 2:
        return list(map(work, items))
    waiting, results, errors = deque(enumerate(items)), {}, dict[int, Exception]()

    def take_turns() -> None:
        with suppress(IndexError):
            while not errors:
                index, item = waiting.popleft()
                try:
                    results[index] = work(item)
                except Exception as error:
                    errors[index] = error

    with side_by_side() as pool:
        places = range(min(len(items), thread_count()) - 1)
        helpers = [pool.submit(copy_context().run, take_turns) for _ in places] if pool else []
        try:
            take_turns()
        finally:
            waiting.clear()
            for helper in [helper for helper in helpers if not helper.cancel()]:
                helper.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def started(work: Callable[[], Result], now: bool = True) -> Callable[[], Result]:
    """What gives the result of `work`, which is done once: by the first to ask or, if it starts
    `now`, by a helper of `side_by_side`."""
    lock, once = threading.Lock(), cache(work)

    def result() -> Result:
        with lock:
            return once()

    if now and (pools := _pools.get()) and pools[0]:
        pools[0].submit(copy_context().run, result)
    return result


def can_fork() -> bool:
    """Whether there are cores to spare, and copying this process is safe."""
    alone = not (multiprocessing.parent_process() or _pools.get())
    main = threading.current_thread() is threading.main_thread()
    return sys.platform == "linux" and main and alone and thread_count() > 1


def map_in_forks(
    work: Callable[[Item], Result], items: Sequence[Item], ahead: int = 2
) -> Generator[Result, None, None]:
    """`work` of each item, in order, and if it `can_fork`, in copies of this process."""
    workers = min(thread_count(), len(items)) if can_fork() else 1
    return map_in_processes(work, items, workers, 1, "fork", thread_count() // workers, ahead)


def map_on_cores(
    work: Callable[[Item], Result], items: Sequence[Item], forks: bool
) -> Iterator[Result]:
    """`map_in_forks` if `forks` pay and are safe, and else threads, on a few items at a time."""
    if forks and can_fork():
        return map_in_forks(work, items)
    step = 8 * thread_count()
    return chain.from_iterable(
        map_in_threads(work, items[k : k + step]) for k in range(0, len(items), step)
    )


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
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    chunk: int = 1,
    start: str | None = None,
    threads: int = 1,
    ahead: int = 2,
) -> Generator[Result, None, None]:
    """`work` of each item, in order. A worker is sent `work` once, and then `chunk` at a time.

    It has `threads` of its own, and may be `ahead` of the caller by so many chunks.
    """
    if workers == 1:
        yield from map(work, items)
        return
    unsent = iter(items)
    chunks = iter(lambda: list(islice(unsent, chunk)), [])
    context = multiprocessing.get_context(start)
    pool = ProcessPoolExecutor(workers, context, _start_worker, (work, threads))
    with unthreaded_blas():
        try:
            yield from chain.from_iterable(map_ahead(pool, _do_task, chunks, ahead * workers))
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any], threads: int) -> None:
    global _worker_task, _worker_threads
    _worker_task, _worker_threads = work, threads
    gc.freeze()  # to look at a fork's objects would copy every page that holds one
    # Ctrl-C reaches every process; only the parent answers it, by cleaning up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _unthreaded(_libraries(len(sys.modules)))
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
