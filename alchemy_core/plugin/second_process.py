"""Repeating a call in a fresh interpreter, to catch a plugin whose results hold only within one process."""

import os
import pickle
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from alchemy_core.errors import PluginError
from alchemy_core.utils.wording import quote

R = TypeVar("R")

# multiprocessing would run the caller's script again. A plugin's print must not land in the result.
_PROGRAM = """
import os, pickle, sys
with os.fdopen(os.dup(1), "wb") as result:
    os.dup2(2, 1)
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*arguments), result)
"""


def in_second_process(function: Callable[..., R], *arguments: Any) -> R:
    """Call a function in a new process, where plugins are imported anew and strings hash differently."""
    pickled_result = _call_in_subprocess(pickle.dumps((function, arguments)))
    result: R = pickle.loads(pickled_result)
    return result


def _call_in_subprocess(pickled_call: bytes) -> bytes:
    import subprocess  # most commands start no process

    process = subprocess.run(
        [sys.executable, "-P", "-c", _PROGRAM],
        input=pickled_call,
        capture_output=True,
        env=os.environ | {"PYTHONHASHSEED": "random", "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if process.returncode:
        error_output = process.stderr.decode(errors="replace").strip()
        last_line = error_output.rpartition("\n")[2]
        raise PluginError(f"a plugin that works here failed in a second process: {last_line}")
    return process.stdout


def describe_difference(name: str, given: str, here: str | None, there: str | None) -> str:
    """The message for a plugin that gave one result in this process, and another in a second one."""
    return (
        f"{name} differs between processes: {given} gave {quote(here)}, and then {quote(there)}. "
        "Look for the order of a set (use sorted or dict.fromkeys), hash(), or random numbers without a seed"
    )
