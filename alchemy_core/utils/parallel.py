"""Where work runs: threads or processes, behind the standard executor interface."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeAlias, TypeVar

from alchemy_core.errors import AlchemyError

T = TypeVar("T")
R = TypeVar("R")

# Python waits on at most 63 handles there, and needs two itself.
_MOST_WINDOWS_PROCESSES = 61
# A thread cannot be stopped. After a failure or a signal, it gets this many seconds to end by itself.
_GRACE = 1.0
_unfinished: set[Future[Any]] = set()


def cores() -> int:
    """How many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(pool: Executor | None, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Like `pool.map`, but only a few items are under way at a time, so memory stays flat."""
    if pool is None:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def side_by_side(work: Callable[[T], R], items: Iterable[T], most_threads: int = 4) -> Iterator[R]:
    """`in_order`, on threads of its own if there are several cores."""
    workers = min(cores(), most_threads)
    with threads(workers) as pool:
        yield from in_order(pool if workers > 1 else None, work, items, workers)


def as_done(pool: Executor, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Each item with its result, as they finish. The first failure cancels the rest."""
    futures = {pool.submit(work, item): item for item in items}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()


class _Threads(ThreadPoolExecutor):
    def submit(self, work: Callable[..., R], /, *arguments: Any, **keywords: Any) -> Future[R]:
        future = super().submit(work, *arguments, **keywords)
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
        return future


def threads_are_stuck() -> bool:
    """Whether work in threads is still going on after a moment's wait."""
    return bool(wait(_unfinished.copy(), _GRACE).not_done)


@contextmanager
def threads(workers: int) -> Iterator[Executor]:
    """Worker threads that end with this block. If it is interrupted, it does not wait long for them."""
    pool = _Threads(workers)
    try:
        yield pool
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        pool.shutdown(wait=False, cancel_futures=True)
        wait(_unfinished.copy(), _GRACE)
        raise
    except BaseException:
        pool.shutdown(cancel_futures=True)
        raise
    else:
        pool.shutdown(cancel_futures=True)


@contextmanager
def processes(workers: int) -> Iterator[Executor]:
    """Worker processes that end with this block, or with this process, even in mid-task."""
    if sys.platform == "win32":
        workers = min(workers, _MOST_WINDOWS_PROCESSES)
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, initializer=_follow, initargs=(theirs,))
    try:
        yield pool
    except BrokenProcessPool:
        ours.close()
        raise AlchemyError(
            "a worker process died. If it ran out of memory, use fewer --workers; in a script, start the work under "
            '`if __name__ == "__main__":`; and otherwise look for a plugin that crashes or exits'
        ) from None
    except BaseException:
        ours.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        ours.close()


def _follow(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # a plugin's print must not land among records on standard output
    threading.Thread(target=end_with_parent, daemon=True).start()


Progress: TypeAlias = Callable[[int, int], None]
"""Told how much more is done, and the total."""


def no_progress(done: int, total: int) -> None:
    pass
