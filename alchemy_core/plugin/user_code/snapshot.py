"""A function from a notebook as it is now: bytes that rebuild it in any process, and a digest of what it does."""

import hashlib
import io
import marshal
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from alchemy_core.plugin.user_code.helper_modules import is_library

_CACHED = type(cache(len))


def snapshot(value: object) -> tuple[bytes, str]:
    """The pickle and the digest. Both cover the author's functions and values that it uses, but name libraries."""
    describer = _Describer()
    digest = describer.digest(value)[:16]
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in describer.modules - registered if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        file = io.BytesIO()
        _Pickler(file).dump(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue(), digest


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle would only name a function under `@cache`, which another process cannot look up in a notebook.
        if isinstance(value, _CACHED) and not _in_library(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, and errors could then show no line
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Callable[..., Any]:
    cached: Callable[..., Any] = lru_cache(**parameters)(function)
    return cached


def _in_library(module: str | None) -> bool:
    return module != "__main__" and is_library(module or "", getattr(sys.modules.get(module or ""), "__file__", None))


class _Describer:
    """A pickle will not serve as a digest: it holds the cell's file name, and sets in an order that changes."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        """The author's modules that were met."""
        self._seen: dict[int, tuple[object, str]] = {}

    def digest(self, value: object) -> str:
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"  # keeping the value keeps its id from being used again
            if value is None or type(value) in (bool, int, float, complex, str, bytes):
                parts = [hex(value) if type(value) is int else repr(value)]
            elif isinstance(value, set | frozenset):
                parts = sorted(map(self.digest, value))
            else:
                parts = [self.digest(part) for part in self._parts(value)]
            text = " ".join([type(value).__name__, *parts])
            self._seen[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """What decides how a value behaves."""
        if type(value) in (list, tuple):
            return list(value)
        if isinstance(value, Mapping) and type(value).__module__ == "builtins":
            return list(value.items())
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
        if isinstance(value, _CACHED | staticmethod | classmethod):
            return [value.__wrapped__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type | ModuleType):
            module = value.__module__ if isinstance(value, type) else value.__name__
            if _in_library(module):
                return [module, value.__name__]
            self.modules.add(module)
            members = [item for item in vars(value).items() if callable(item[1]) or not item[0].startswith("__")]
            return [getattr(value, "__bases__", ()), members]
        return self._reduced(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        home = function.__globals__.get("__name__")  # `functools.wraps` overwrites `__module__`
        if _in_library(home):
            return [home, function.__qualname__, enclosed if "<locals>" in function.__code__.co_qualname else None]
        self.modules.add(function.__module__)
        used = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
        return [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, used, vars(function)]

    def _reduced(self, value: Any) -> list[Any]:
        """Any other object, as pickle takes it apart."""
        reducer = _Pickler.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except TypeError:  # pickling fails too, if the value is needed
            return []
        if isinstance(reduced, str):
            return [reduced]
        return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
