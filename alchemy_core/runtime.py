"""What the running process offers: the log, standard output, optional packages and worker processes."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TextIO

from alchemy_core.errors import AlchemyError

log = logging.getLogger("alchemy")
"""Warnings and progress go here. The command line prints them on standard error."""


def standard_output() -> TextIO:
    """The stream for results. It stays standard output while `print` is sent to standard error."""
    return sys.__stdout__ or sys.stdout


def require_extra(extra: str, *modules: str) -> None:
    """Tell the user to install an extra of Alchemy, unless all these modules are there."""
    if not all(map(find_spec, modules)):
        raise AlchemyError(f"this needs the {extra} extra; in your clone of Alchemy, run: pip install '.[{extra}]'")


@contextmanager
def worker_processes(workers: int) -> Iterator[Executor]:
    """Worker processes that end with this block. If one of them dies, the error says what the user can do."""
    from alchemy_core.utils.processes import processes  # `multiprocessing` is slow to import

    try:
        with processes(workers) as pool:
            yield pool
    except BrokenExecutor:
        raise AlchemyError(
            "a worker process died. If it ran out of memory, use fewer --workers; in a script, start the work under "
            '`if __name__ == "__main__":`; and otherwise look for a plugin that crashes or exits'
        ) from None
