"""Where work runs: threads, processes or a Dask cluster, all behind the standard executor interface."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from alchemy_core.api.registry import Registry
from alchemy_core.errors import AlchemyError, require_extra
from alchemy_core.spec.model import Spec
from alchemy_core.version import __version__

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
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


def as_done(pool: Executor, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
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
    # Once glibc has freed a chunk this large, it keeps smaller ones for reuse, which spares each block its page faults.
    bytes(30 << 20)
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def processes(workers: int) -> Iterator[Executor]:
    """Worker processes that end with this block, or with this process, even in mid-task."""
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, initializer=_follow, initargs=(theirs,))
    try:
        yield pool
    except BaseException:
        ours.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        ours.close()


def _follow(lifeline: Connection) -> None:
    def wait() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # a plugin's print must not land among records on standard output
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def cluster(address: str, specs: Sequence[Spec], folder: Path, needs: Sequence[str] = ()) -> Iterator[Executor]:
    """A Dask cluster, once each of its workers is known to match this machine."""
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AlchemyError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _check_workers(client, specs, folder, needs)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise AlchemyError(f"the cluster gave up: {error}") from None


def _check_workers(client: Any, specs: Sequence[Spec], folder: Path, needs: Sequence[str]) -> None:
    plugins = {name: origin for spec in specs for name, origin in spec.plugins().items()}
    wanted = {"Alchemy": __version__, **plugins}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder.resolve(), prefix=".probe-") as probe:
        reports = client.run(_describe_worker, specs[0].registry, probe.name, needs, on_error="return")
    if not reports:
        raise AlchemyError("the cluster has no workers yet; start some, and run this again")
    faults = []
    for worker, report in sorted(reports.items()):
        if isinstance(report, Exception):
            faults.append(f"worker {worker} cannot run Alchemy {__version__}: {report!r}")
            continue
        faults += [f"worker {worker} {fault}" for fault in report["faults"]]
        for name, ours in wanted.items():
            if name not in report:
                faults.append(f"worker {worker} lacks the {name}; install its plugin there, or use --plugin")
            elif report[name] != ours:
                faults.append(f"worker {worker} has another version of {name}: {report[name]}, not {ours}")
    if faults:
        raise AlchemyError("\n".join(faults))


def _describe_worker(registry: Registry, probe: str, needs: Sequence[str]) -> dict[str, Any]:
    from importlib.util import find_spec

    folder = Path(probe).parent
    faults = [f"lacks the package {module}" for module in needs if not find_spec(module)]
    if not (Path(probe).exists() and os.access(folder, os.W_OK)):
        faults.append(f"cannot see or write to {folder}; use a folder that all machines share")
    origins = {f"{type(item).__name__.lower()} {item.name}": asdict(own) for item, own in registry.origins.items()}
    return {"Alchemy": __version__, "faults": faults, **origins}
