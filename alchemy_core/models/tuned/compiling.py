"""`@kernel`: a function that Numba compiles on first use, for the types in its annotations, and keeps on disk."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError
from typing import Annotated, Any, ParamSpec, TypeAlias, TypeVar

import numba
from llvmlite import binding
from numba.core import event, types
from numpy.typing import NDArray

from alchemy_core.arrays import keyed
from alchemy_core.errors import AlchemyError
from alchemy_core.models.tuned.lanes import FEATURES, lanes
from alchemy_core.runtime import log

P = ParamSpec("P")
R = TypeVar("R")

# Arrays of lanes, with one value for each record of a group.
Series: TypeAlias = Annotated[Any, types.Array(lanes, 1, "C")]
Table: TypeAlias = Annotated[Any, types.Array(lanes, 2, "A")]
Tables: TypeAlias = Annotated[Any, types.Array(lanes, 3, "A")]
# Arrays of plain numbers.
Vector: TypeAlias = Annotated[NDArray[Any], types.Array(types.float32, 1, "C")]
Matrix: TypeAlias = Annotated[NDArray[Any], types.Array(types.float32, 2, "A")]
Opened: TypeAlias = Annotated[NDArray[Any], types.Array(types.float32, 3, "A")]
TokenRows: TypeAlias = Annotated[NDArray[Any], types.Array(types.int64, 2, "A")]

_SOURCES = ("lanes.py", "products.py", "compiling.py", "kernels.py", "../optimizer.py")
_SCALARS = {int: types.intp, float: types.float32}
# Kernels allocate nothing, so they need no reference counts; and they divide as the hardware does.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


_COMPILERS: list[Callable[[], Any]] = []


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Nothing checks the arguments of a call against the annotations, since that would take as long as some kernels."""

    @functools.cache
    def compiled() -> Any:
        if numba.config.DISABLE_JIT:
            raise AlchemyError("the tuned path must compile: unset NUMBA_DISABLE_JIT, or set model.backend: pytorch")
        annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
        signature = tuple(_SCALARS.get(kind) or kind.__metadata__[0] for kind in annotations)
        function.__qualname__ += f"_{_edition()}"  # it names the files of the cache
        try:
            dispatcher = numba.njit(function, cache=True, **_OPTIONS)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written to
            dispatcher = numba.njit(function, **_OPTIONS)
        with event.install_listener("numba:compile", _Announcer()):
            try:
                dispatcher.compile(signature)
            except (EOFError, UnpicklingError):  # a file of the cache is cut short
                dispatcher.recompile()  # which empties the cache
            except OSError as error:
                log.warning("the compiled kernels could not be kept: %s", error)
            return dispatcher, dispatcher.compile(signature)

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        return compiled()[1](*arguments)

    _COMPILERS.append(compiled)
    return run  # type: ignore[return-value]


@functools.cache
def _edition() -> str:
    """A digest of all that decides the machine code.

    Numba itself would miss an edit outside a kernel's own file, and two kinds of machine that share a folder could
    claim one file at the same moment. With this in their names, files that two processes both write are the same.
    """
    sources = [(Path(__file__).parent / name).read_text(encoding="utf-8") for name in _SOURCES]
    return f"{keyed.key(sources, FEATURES, binding.get_host_cpu_name(), numba.__version__):016x}"


def compile_all() -> None:
    """Compile the kernels of every module that has been imported, or load them from the disk."""
    for compiler in _COMPILERS:
        compiler()


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    log.warning("compiling the model's kernels for this processor; this takes a few seconds, and only the first time")
