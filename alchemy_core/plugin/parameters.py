"""From the keyword-only parameters of a plugin's function to a JSON Schema, and from JSON values back to them."""

import collections.abc
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np

from alchemy_core.errors import PluginError

T = TypeVar("T")

_JSON_TYPES = {int: "integer", float: "number", bool: "boolean", str: "string", types.NoneType: "null"}


class PerRow(np.ndarray[Any, Any], Generic[T]):
    """Annotates a parameter of a vectorized primitive that takes an array, with one value for each record.

    `n: PerRow[int]` has the shape `(records,)`. `other: PerRow[list[str]]` is a second batch of alphabet indices.
    """


@dataclass(frozen=True)
class Parameters:
    """The keyword-only parameters of one function. Specs give their values as JSON."""

    schema: Mapping[str, Any]
    annotations: Mapping[str, Any]
    per_row: frozenset[str]

    def convert(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values as the function's annotations ask for them: enums and tuples in place of text and lists."""
        return {name: convert(value, self.annotations[name]) for name, value in values.items()}

    def convert_each(self, name: str, values: list[Any]) -> list[Any]:
        """The same for many values of one parameter."""
        annotation = self.annotations[name]
        is_as_given = annotation in (*_JSON_TYPES, list[str], list[int])
        return values if is_as_given else [convert(value, annotation) for value in values]


def parameters_of(
    function: Callable[..., Any], name: str, reserved: Sequence[str], ours: Sequence[str] = ()
) -> Parameters:
    """`reserved` are the keys that stand beside the parameters in a spec. `ours` are parameters that no spec gives."""
    named = inspect.signature(function).parameters.values()
    keywords = [p for p in named if p.kind is p.KEYWORD_ONLY and p.name not in ours]
    properties = {}
    annotations = {}
    per_row = set()
    for keyword in keywords:
        if keyword.name in reserved:
            raise PluginError(f"{name}: specs use the key {keyword.name!r}, so give the parameter another name")
        if keyword.name == "alphabet" and keyword.annotation is keyword.default is keyword.empty:
            raise PluginError(f"{name}: to get the spec's alphabet, put `alphabet` before the `*`")
        try:
            annotation = _annotation_of(keyword, function)
            if typing.get_origin(annotation) is PerRow:
                per_row.add(keyword.name)
                annotation = typing.get_args(annotation)[0]
            if keyword.default is None and "null" not in schema_of(annotation)["type"]:
                annotation = annotation | None
            properties[keyword.name] = schema_of(annotation)
        except (TypeError, NameError):
            raise PluginError(
                f"{name}: annotate {keyword.name!r} as int, float, bool, str, a Literal or Enum, "
                "a list, tuple or dict of those, such as list[int], or one of them | None"
            ) from None
        annotations[keyword.name] = annotation
        if keyword.default is not keyword.empty:
            properties[keyword.name]["default"] = as_json(keyword.default)
            if not _fits(properties[keyword.name]["default"], properties[keyword.name]):
                raise PluginError(f"{name}: the default of {keyword.name!r}, {keyword.default!r}, is not of its type")
    required = [keyword.name for keyword in keywords if keyword.default is keyword.empty]
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Parameters(schema, annotations, frozenset(per_row))


def _fits(value: Any, schema: Mapping[str, Any]) -> bool:
    """Whether a default would be read back from a manifest. Text is let through, and so are lists' items."""
    if "enum" in schema:
        return value in schema["enum"]
    if isinstance(value, bool):
        return "boolean" in schema["type"]
    if isinstance(value, int | float):
        return "number" in schema["type"] or ("integer" in schema["type"] and value % 1 == 0)
    return True


def require_star(function: Callable[..., Any], name: str, given: Sequence[str]) -> None:
    """Refuse a parameter that is meant for specs, but stands before the `*`. `given` are those that Alchemy passes."""
    positional = [p for p in inspect.signature(function).parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    for place, parameter in enumerate(positional):
        if place == 0 or parameter.name in given:
            continue
        is_scalar = parameter.annotation in (int, float, bool, "int", "float", "bool")
        if place >= len(given) or is_scalar or parameter.default is not parameter.empty:
            before = [p.name for p in positional[:place]]
            after = [str(p) for p in positional[place:]]
            raise PluginError(
                f"a `*` is missing before {parameter.name}: specs set only the parameters after it. "
                f"Write def {name}({', '.join([*before, '*', *after])})"
            )


def as_json(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else value


def underlying(function: Callable[..., Any]) -> Any:
    """The function that its author wrote, behind decorators, `functools.partial` and callable objects."""
    inner: Any = inspect.unwrap(function)
    inner = getattr(inner, "func", inner)
    return inner if hasattr(inner, "__code__") else type(inner).__call__


def _annotation_of(keyword: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """Only keywords' annotations are evaluated, so the others may use names imported under TYPE_CHECKING."""
    if keyword.annotation is keyword.empty:
        return type(keyword.default)
    if not isinstance(keyword.annotation, str):
        return keyword.annotation
    usual = vars(typing) | vars(collections.abc) | {"PerRow": PerRow}
    return eval(keyword.annotation, usual | getattr(underlying(function), "__globals__", {}))


def schema_of(annotation: Any) -> dict[str, Any]:
    """Raises a TypeError for a type that JSON cannot hold."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin is Annotated:
        return schema_of(arguments[0])
    if annotation in _JSON_TYPES:
        return {"type": [_JSON_TYPES[annotation]]}
    if origin is Literal or _is_enum(annotation):
        values = as_json(arguments or list(annotation))
        return {"type": sorted({kind for value in values for kind in schema_of(type(value))["type"]}), "enum": values}
    if origin is tuple and arguments and arguments[-1] is not ...:
        items = [schema_of(argument) for argument in arguments]
        return {"type": ["array"], "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
    if origin in (list, tuple, Sequence) and arguments:
        return {"type": ["array"], "items": schema_of(arguments[0])}
    if origin in (dict, Mapping) and arguments[:1] == (str,):
        return {"type": ["object"], "additionalProperties": schema_of(arguments[1])}
    if (inner := without_none(annotation)) is not None:
        schema = schema_of(inner)
        schema["type"].append("null")
        schema.get("enum", []).append(None)
        return schema
    raise TypeError(annotation)


def convert(value: Any, annotation: Any) -> Any:
    """A value that the schema of this type accepts, as that type."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if value is None:
        return None
    if origin is Annotated:
        return convert(value, arguments[0])
    if (inner := without_none(annotation)) is not None:
        return convert(value, inner)
    if _is_enum(annotation):
        return annotation(value)
    if origin is Literal:
        return next((option for option in arguments if as_json(option) == value), value)
    if origin is tuple:
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(map(convert, value, kinds))
    if origin in (list, Sequence):
        return [convert(item, arguments[0]) for item in value]
    if origin in (dict, Mapping):
        return {key: convert(item, arguments[1]) for key, item in value.items()}
    return value


def _is_enum(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Enum)


def without_none(annotation: Any) -> Any:
    """X for `X | None`, and None for anything else."""
    options = typing.get_args(annotation)
    if typing.get_origin(annotation) in (typing.Union, types.UnionType) and types.NoneType in options:
        others = [option for option in options if option is not types.NoneType]
        return others[0] if len(others) == 1 else None
    return None
