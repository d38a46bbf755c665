"""Pickling a function from a notebook, with all of the author's code and values that it uses.

Its digest is the hash of such a pickle, so whatever reaches a worker counts. Libraries are only named.
"""

import hashlib
import io
import marshal
import re
import sys
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from alchemy_core.plugin.user_code.helper_modules import is_library

_CachedFunction = type(cache(len))
_TRACKING_ID = re.compile("[0-9a-f]{32}")


def pickle_by_value(value: object) -> bytes:
    """Bytes from which any process can rebuild a value, without the author's modules."""
    return _dump(_ByValuePickler, value)


def pickle_digest(value: object) -> str:
    """A hash that changes with anything that the value uses, and is the same in another session."""
    return hashlib.sha256(_dump(_RepeatablePickler, value)).hexdigest()[:16]


class _ByValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Copies the author's functions, classes and modules, where cloudpickle would name those that it can import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.registered_modules: list[ModuleType] = []
        """Those that this pickler told cloudpickle to copy."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, and errors could then show no line
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CachedFunction) and not _is_library_module(value.__module__):
            return _with_cache, (value.__wrapped__, value.cache_parameters())

        if isinstance(value, ModuleType):
            self._copy_module(value.__name__)
        elif isinstance(value, FunctionType | type):
            self._copy_module(value.__module__)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented:
            return _without_tracking_id(reduced)
        return reduced

    def _copy_module(self, name: str) -> None:
        if name not in sys.modules or _is_library_module(name):
            return
        if name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self.registered_modules.append(sys.modules[name])


class _RepeatablePickler(_ByValuePickler):
    """Leaves out what differs between two sessions that run the same cells. Its pickles are only hashed."""

    def persistent_id(self, value: Any) -> Any:
        if type(value) in (set, frozenset):  # their order changes
            return type(value), sorted(value, key=repr)
        if type(value) is str:  # equal strings may or may not be one object
            return value.encode(errors="surrogatepass")
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            unplaced = value.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
            return self.dispatch_table[CodeType](unplaced)

        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            # cloudpickle adds the path of the module, and those submodules of libraries that are imported so far.
            make_function = reduced[0]
            attributes, slots = reduced[2]
            slots.pop("_cloudpickle_submodules", None)
            return make_function, (value.__code__,), (attributes, slots)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            attributes, _ = reduced[2]
            attributes.pop("__firstlineno__", None)  # Python 3.13 keeps the line on which a class begins
        return reduced


def _dump(pickler_class: type[_ByValuePickler], value: object) -> bytes:
    file = io.BytesIO()
    pickler = pickler_class(file)
    try:
        pickler.dump(value)
    finally:
        for module in pickler.registered_modules:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def _without_tracking_id(reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """Drop the random id that cloudpickle gives a class. By it, loading would overwrite the author's own class."""
    make_class, arguments, *state = reduced
    arguments = tuple(None if _is_tracking_id(argument) else argument for argument in arguments)
    return make_class, arguments, *state


def _is_tracking_id(argument: object) -> bool:
    return isinstance(argument, str) and _TRACKING_ID.fullmatch(argument) is not None


def _with_cache(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Callable[..., Any]:
    """Rebuild a function under `@cache`. cloudpickle would only name it, and a worker cannot look into a notebook."""
    cached: Callable[..., Any] = lru_cache(**parameters)(function)
    return cached


def _is_library_module(name: str) -> bool:
    path = getattr(sys.modules.get(name), "__file__", None)
    return name != "__main__" and is_library(name, path)
