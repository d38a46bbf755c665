"""The `@primitive` decorator, which also turns keyword-only parameters into a JSON Schema."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError

Batch: TypeAlias = NDArray[np.int64]
"""A read-only `(records, length)` array of alphabet indices."""

Function: TypeAlias = Callable[..., Any]

_JSON_TYPES = {int: "integer", float: "number", bool: "boolean", str: "string", types.NoneType: "null"}


@dataclass(frozen=True, eq=False)
class Primitive:
    """A plugin's function. Calling it calls the function, so authors can test it as they wrote it."""

    name: str
    function: Function
    vectorized: bool
    schema: Mapping[str, Any]
    example: Mapping[str, Any]

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return self.function(*arguments, **parameters)


@overload
def primitive(function: Function, /) -> Primitive: ...
@overload
def primitive(
    *, vectorized: bool = False, example: Mapping[str, Any] | None = None
) -> Callable[[Function], Primitive]: ...
def primitive(
    function: Function | None = None, /, *, vectorized: bool = False, example: Mapping[str, Any] | None = None
) -> Primitive | Callable[[Function], Primitive]:
    """Make `function(element, alphabet, *, parameters)` a primitive; `example` holds parameters to show."""

    def decorate(function: Function) -> Primitive:
        return Primitive(function.__name__, function, vectorized, _parameter_schema(function), example or {})

    return decorate if function is None else decorate(function)


def _parameter_schema(function: Function) -> dict[str, Any]:
    name = function.__name__
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    keywords = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    if len(parameters) - len(keywords) != 2:
        raise PluginError(f"write the primitive as {name}(element, alphabet, *, parameter: int = 1, ...)")
    properties = {}
    for keyword in keywords:
        if keyword.name in ("primitive", "chain"):
            raise PluginError(f"{name}: specs use the key {keyword.name!r}, so give the parameter another name")
        annotation = type(keyword.default) if keyword.annotation is keyword.empty else keyword.annotation
        try:
            properties[keyword.name] = _schema_of(annotation)
        except TypeError:
            raise PluginError(
                f"{name}: annotate {keyword.name!r} as int, float, bool, str, a Literal, "
                "a list or dict of those, or one of them | None"
            ) from None
        if keyword.default is not keyword.empty:
            default = keyword.default
            properties[keyword.name]["default"] = list(default) if isinstance(default, tuple) else default
    required = [keyword.name for keyword in keywords if keyword.default is keyword.empty]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _schema_of(annotation: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in _JSON_TYPES:
        return {"type": [_JSON_TYPES[annotation]]}
    if origin is Literal:
        kinds = sorted({kind for value in arguments for kind in _schema_of(type(value))["type"]})
        return {"type": kinds, "enum": list(arguments)}
    if origin in (list, Sequence) and arguments:
        return {"type": ["array"], "items": _schema_of(arguments[0])}
    if origin in (dict, Mapping) and arguments[:1] == (str,):
        return {"type": ["object"], "additionalProperties": _schema_of(arguments[1])}
    if origin in (typing.Union, types.UnionType) and len(arguments) == 2 and types.NoneType in arguments:
        schema = _schema_of(next(option for option in arguments if option is not types.NoneType))
        schema["type"].append("null")
        schema.get("enum", []).append(None)
        return schema
    raise TypeError(annotation)
