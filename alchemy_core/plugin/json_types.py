"""Python annotations as JSON Schemas, and values between their JSON form and their annotated type."""

import types
import typing
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Annotated, Any, Literal

SCALAR_TYPES = {int: "integer", float: "number", bool: "boolean", str: "string", types.NoneType: "null"}


def schema_of(annotation: Any) -> dict[str, Any]:
    """The JSON Schema of a type. Raises a TypeError for a type that JSON cannot hold."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin is Annotated:
        return schema_of(arguments[0])
    if annotation in SCALAR_TYPES:
        return {"type": [SCALAR_TYPES[annotation]]}
    if origin is Literal:
        return _schema_of_choices(arguments)
    if _is_enum(annotation):
        return _schema_of_choices(list(annotation))

    required_type = without_none(annotation)
    if required_type is not None:
        return _allow_null(schema_of(required_type))
    return _schema_of_container(origin, arguments)


def _schema_of_choices(choices: Sequence[Any]) -> dict[str, Any]:
    values = as_json(choices)
    json_types = set()
    for value in values:
        json_types.update(schema_of(type(value))["type"])
    return {"type": sorted(json_types), "enum": values}


def _allow_null(schema: dict[str, Any]) -> dict[str, Any]:
    schema["type"].append("null")
    if "enum" in schema:
        schema["enum"].append(None)
    return schema


def _schema_of_container(origin: Any, arguments: tuple[Any, ...]) -> dict[str, Any]:
    if not arguments:
        raise TypeError("the type of the items is missing")
    if origin is tuple and arguments[-1] is not ...:
        items = [schema_of(argument) for argument in arguments]
        return {"type": ["array"], "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
    if origin in (list, tuple, Sequence):
        return {"type": ["array"], "items": schema_of(arguments[0])}
    if origin in (dict, Mapping) and arguments[0] is str:
        return {"type": ["object"], "additionalProperties": schema_of(arguments[1])}
    raise TypeError(f"JSON cannot hold a {origin}")


def as_json(value: Any) -> Any:
    """A value as JSON holds it: an enum by its value, and a tuple as a list."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return value


def convert(value: Any, annotation: Any) -> Any:
    """A JSON value as the annotated type. The schema of that type must have accepted it."""
    if value is None:
        return None

    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin is Annotated:
        return convert(value, arguments[0])
    if _is_enum(annotation):
        return annotation(value)
    if origin is Literal:
        return next((choice for choice in arguments if as_json(choice) == value), value)

    required_type = without_none(annotation)
    if required_type is not None:
        return convert(value, required_type)
    return _convert_items(value, origin, arguments)


def _convert_items(value: Any, origin: Any, arguments: tuple[Any, ...]) -> Any:
    """Convert the items of a container. Any other value stays as it is."""
    if origin is tuple and arguments[-1] is ...:
        return tuple(convert(item, arguments[0]) for item in value)
    if origin is tuple:
        return tuple(map(convert, value, arguments))
    if origin in (list, Sequence):
        return [convert(item, arguments[0]) for item in value]
    if origin in (dict, Mapping):
        return {key: convert(item, arguments[1]) for key, item in value.items()}
    return value


def without_none(annotation: Any) -> Any:
    """X for `X | None`, and None for anything else."""
    if typing.get_origin(annotation) not in (typing.Union, types.UnionType):
        return None
    others = [option for option in typing.get_args(annotation) if option is not types.NoneType]
    return others[0] if len(others) == 1 else None


def _is_enum(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Enum)
