"""How many threads a model computes with."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from alchemy_core.utils.parallel import cores

_LENT_THREADS = ContextVar("lent_threads", default=0)


def thread_count() -> int:
    """How many threads the tuned back end may use now."""
    lent = _LENT_THREADS.get()
    if lent:
        return lent

    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return cores()


def lend_threads(count: int) -> None:
    """Within `use_threads`, give the tuned back end another count. Its results do not depend on that."""
    _LENT_THREADS.set(count)


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Set the number of threads of every back end. None leaves each its own choice."""
    if count is None:
        yield
        return

    # The variable is for a torch that is yet to be imported. One that has been imported must be told.
    variables = {"OMP_NUM_THREADS": str(count), "TOKENIZERS_PARALLELISM": "false"}
    variables_before = {name: os.environ[name] for name in variables if name in os.environ}
    torch = sys.modules.get("torch")
    count_before = torch.get_num_threads() if torch else thread_count()

    lent_before = _LENT_THREADS.set(0)
    os.environ.update(variables)
    _tell_torch(count)
    try:
        yield
    finally:
        _LENT_THREADS.reset(lent_before)
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(variables_before)
        _tell_torch(count_before)


def _tell_torch(count: int) -> None:
    torch = sys.modules.get("torch")
    if torch:
        torch.set_num_threads(count)
