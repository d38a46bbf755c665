"""Working on several items at a time: threads, ways to go through an executor's results, and progress."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[int, int], None]
"""A function that is told how much more is done, and the total."""

_GRACE_SECONDS = 1.0
"""A thread cannot be stopped. After a failure or a signal, it gets this long to end by itself."""
_unfinished: set[Future[Any]] = set()
"""The work that any of our thread pools has yet to finish."""


def no_progress(done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def cores() -> int:
    """How many processors this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(
    pool: Executor | None, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Like `pool.map`, but only `ahead` items wait at a time, so memory stays flat. With no pool, it works here."""
    if pool is None:
        yield from map(work, items)
        return

    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item], most_threads: int = 4) -> Iterator[Result]:
    """Like `map`, on threads of its own if there are several cores."""
    workers = min(cores(), most_threads)
    with threads(workers) as pool:
        yield from in_order(pool if workers > 1 else None, work, items, ahead=workers)


def as_done(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, as they finish. The first failure cancels the rest."""
    futures = {pool.submit(work, item): item for item in items}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()


@contextmanager
def threads(workers: int) -> Iterator[Executor]:
    """Worker threads that end with this block. If it is interrupted, it does not wait long for them."""
    pool = _TrackedThreads(workers)
    try:
        yield pool
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        pool.shutdown(wait=False, cancel_futures=True)
        wait(_unfinished.copy(), _GRACE_SECONDS)
        raise
    except BaseException:
        pool.shutdown(cancel_futures=True)
        raise
    else:
        pool.shutdown(cancel_futures=True)


def threads_are_stuck() -> bool:
    """Whether work in threads is still going on after a moment's wait."""
    return bool(wait(_unfinished.copy(), _GRACE_SECONDS).not_done)


class _TrackedThreads(ThreadPoolExecutor):
    """A pool of threads that keeps its work in `_unfinished` until it is done."""

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        future = super().submit(work, *arguments, **keywords)
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
        return future
