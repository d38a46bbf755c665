"""`@kernel`: a function that Numba compiles on first use, for the types in its annotations, and keeps on disk."""

import functools
import inspect
import operator
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeAlias, TypeVar, get_origin

import numba
from llvmlite import binding
from numba.core import cgutils, event, types
from numba.core.types.containers import BaseTuple
from numba.core.typing.templates import make_concrete_template
from numba.extending import intrinsic, lower_builtin
from numpy.typing import NDArray

from alchemy_core.errors import AlchemyError
from alchemy_core.runtime import log
from alchemy_core.utils.arrays import keyed
from alchemy_models import optimizer_constants
from alchemy_models.tuned import cache_files
from alchemy_models.tuned.lanes import FEATURES, lanes

P = ParamSpec("P")
R = TypeVar("R")

# Arrays of lanes, with one value for each record of a group.
Series: TypeAlias = Annotated[Any, types.Array(lanes, 1, "C")]
Table: TypeAlias = Annotated[Any, types.Array(lanes, 2, "A")]
Tables: TypeAlias = Annotated[Any, types.Array(lanes, 3, "A")]

# Arrays of plain numbers.
Vector: TypeAlias = Annotated[NDArray[Any], types.Array(types.float32, 1, "A")]
Matrix: TypeAlias = Annotated[NDArray[Any], types.Array(types.float32, 2, "A")]
Unpacked: TypeAlias = Annotated[NDArray[Any], types.Array(types.float32, 3, "A")]
TokenRows: TypeAlias = Annotated[NDArray[Any], types.Array(types.int64, 2, "A")]
Indices: TypeAlias = Annotated[NDArray[Any], types.Array(types.int64, 1, "A")]

_BY_LAYER = "by layer"
ByLayer: TypeAlias = Annotated[R, _BY_LAYER]
"""An array, or each array of a named tuple, with one more axis in front."""

_SCALARS = {int: types.intp, bool: types.boolean, float: types.float32, None: types.void}
# Kernels allocate nothing, so they need no reference counts; and they divide as the hardware does.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}

_KERNELS: dict[str, "kernel[..., Any]"] = {}
_ONE_AT_A_TIME = threading.RLock()


class kernel(Generic[P, R]):
    """A compiled function, which Python and other kernels can call.

    Nothing checks the arguments of a call from Python against the annotations, since that would take too long.
    Kernels call each other as C functions do, by name. Numba's own way would compile each again with every caller.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._symbol = f"alchemy_{function.__name__}"
        self._code: dict[bool, Any] = {}
        """By whether it takes its arguments from Python."""

        written = inspect.signature(function)
        parameter_types = [_type_of(parameter.annotation) for parameter in written.parameters.values()]
        return_type = _type_of(written.return_annotation)
        self._signature = return_type(*parameter_types)

        # These tell Numba the type of this object, and how another kernel calls it.
        self._numba_type_ = types.Function(make_concrete_template(self._symbol, self, [self._signature]))
        lower_builtin(self, *self._signature.args)(self._write_call)
        _KERNELS[function.__name__] = self

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> R:
        code = self._code.get(True) or self._compiled(for_python=True)
        result: R = code.entry_point(*arguments)
        return result

    def _compiled(self, for_python: bool) -> Any:
        """Its machine code. What takes arguments from Python is slow to compile, so it is made only if needed."""
        with _ONE_AT_A_TIME:
            if for_python not in self._code:
                called = _KERNELS.keys() & self._function.__code__.co_names
                for name in sorted(called):
                    _KERNELS[name]._link()
                self._code[for_python] = _compile(self._function, self._signature, for_python)
        return self._code[for_python]

    def _link(self) -> None:
        """Compile it, and let the kernels that call it find it by its symbol."""
        code = self._compiled(for_python=False)
        address = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
        binding.add_symbol(self._symbol, address)

    def _write_call(self, context: Any, builder: Any, call: Any, values: Any) -> Any:
        """Write the LLVM code by which another kernel calls this one."""
        kind = context.call_conv.get_function_type(call.return_type, call.args)
        function = cgutils.get_or_insert_function(builder.module, kind, self._symbol)
        _, result = context.call_conv.call_function(builder, function, call.return_type, call.args, values)
        return result


inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(inline="always", **_OPTIONS)
"""A decorator for a small helper of kernels, whose body is copied into each caller."""


def _type_of(annotation: Any, more_axes: int = 0) -> Any:
    """Numba's type for an annotation: of an array, a number, or a named tuple of these."""
    if get_origin(annotation) is Annotated:
        kind = annotation.__metadata__[0]
        if _BY_LAYER in annotation.__metadata__:
            more_axes += 1
        if kind == _BY_LAYER:  # around a named tuple
            return _type_of(annotation.__origin__, more_axes)
        return kind.copy(ndim=kind.ndim + more_axes)
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    members = [_type_of(member, more_axes) for member in annotation.__annotations__.values()]
    return BaseTuple.from_types(members, annotation)


def _compile(function: Callable[..., Any], signature: Any, for_python: bool) -> Any:
    if numba.config.DISABLE_JIT:
        raise AlchemyError("the tuned path must compile: unset NUMBA_DISABLE_JIT, or set model.backend: pytorch")
    function.__qualname__ = f"{function.__name__}_{_code_digest()}_{for_python:d}"  # it names the files of the cache
    options = _OPTIONS | {"no_cpython_wrapper": not for_python}
    with event.install_listener("numba:compile", _Announcer()):
        dispatcher = _through_cache(function, signature, options)
        if dispatcher is None or not dispatcher.overloads:
            dispatcher = numba.njit(signature, **options)(function)
    return dispatcher.overloads[signature.args]


def _through_cache(function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> Any:
    """Load a kernel from the cache, or compile it into that. If that fails, the result is None or has no code."""
    try:
        dispatcher = numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return None

    folder = Path(dispatcher.stats.cache_path)
    name = function.__qualname__
    with cache_files.compiling_alone(folder, name):
        if not cache_files.remove_damaged(folder, name):
            return None
        with suppress(OSError):  # the cache has no room, or is another user's
            dispatcher.compile(signature)
        if dispatcher.stats.cache_misses:
            cache_files.add_checksums(folder, name)
    return dispatcher


@functools.cache
def _code_digest() -> str:
    """A digest of all that decides the machine code.

    Numba itself would miss an edit outside a kernel's own file, and two kinds of machine that share a folder could
    claim one file at the same moment. With this in their names, files that two processes both write are the same.
    """
    folder = Path(__file__).parent
    paths = [*sorted(folder.glob("*.py")), Path(optimizer_constants.__file__)]
    sources = [path.read_text(encoding="utf-8") for path in paths]
    return f"{keyed.key(sources, FEATURES, binding.get_host_cpu_name(), numba.__version__):016x}"


def _each(typing: Any, arrays: Any, index: Any) -> Any:
    """The type and the code of `each`."""
    functions = [each if isinstance(member, BaseTuple) else operator.getitem for member in arrays]
    kinds = [typing.resolve_value_type(function) for function in functions]
    calls = [typing.resolve_function_type(kind, (array, index), {}) for kind, array in zip(kinds, arrays, strict=True)]
    result = BaseTuple.from_types([call.return_type for call in calls], arrays.instance_class)

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        members = cgutils.unpack_tuple(builder, values[0])
        parts = []
        for kind, call, member in zip(kinds, calls, members, strict=True):
            cast_index = context.cast(builder, values[1], index, call.args[1])
            parts.append(context.get_function(kind, call)(builder, (member, cast_index)))
        return context.make_tuple(builder, result, parts)

    return result(arrays, index), write


each = intrinsic(_each)
"""In a kernel: `each(arrays, index)` is that named tuple with `array[index]` in place of each array."""


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the user when Numba starts to compile."""

    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    log.info("compiling kernels for this processor, which takes up to half a minute; they are then cached")
