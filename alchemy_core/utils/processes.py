"""Worker processes behind the standard executor interface, which never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

_MAX_WINDOWS_PROCESSES = 61
"""Python waits on at most 63 handles there, and needs two itself."""


@contextmanager
def processes(workers: int) -> Iterator[Executor]:
    """Worker processes that end with this block, or with this process, even in mid-task."""
    if sys.platform == "win32":
        workers = min(workers, _MAX_WINDOWS_PROCESSES)

    # Nothing is ever sent through this pipe. The workers exit when our end of it closes.
    context = multiprocessing.get_context("spawn")
    workers_end, our_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(workers_end,))
    try:
        yield pool
    except BaseException:
        our_end.close()  # so that the shutdown does not wait for tasks under way
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        our_end.close()


def _start_worker(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # what a worker prints must not land among the parent's results on standard output
    threading.Thread(target=_exit_when_closed, args=(pipe,), daemon=True).start()


def _exit_when_closed(pipe: Connection) -> None:
    with suppress(EOFError):
        pipe.recv()
    os._exit(1)
