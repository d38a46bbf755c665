"""The signature of a plugin's function: what Alchemy passes to it, and the keyword-only parameters that specs set."""

import collections.abc
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin.json_types import SCALAR_TYPES, as_json, convert, schema_of

T = TypeVar("T")


class PerRow(np.ndarray[Any, Any], Generic[T]):
    """Annotates a parameter of a vectorized primitive that takes an array, with one value for each record.

    `n: PerRow[int]` has the shape `(records,)`. `other: PerRow[list[str]]` is a second batch of alphabet indices.
    """


_USUAL_NAMES = vars(typing) | vars(collections.abc) | {"PerRow": PerRow}
"""What an annotation may name, even if its module imports that only for type checkers."""


class Parameters(NamedTuple):
    """The keyword-only parameters of one function. Specs give their values as JSON."""

    schema: Mapping[str, Any]
    annotations: Mapping[str, Any]
    per_row: frozenset[str]
    """The names of those that are annotated as `PerRow`."""

    def convert(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values as the function's annotations ask for them: enums and tuples in place of text and lists."""
        return {name: convert(value, self.annotations[name]) for name, value in values.items()}

    def convert_each(self, name: str, values: list[Any]) -> list[Any]:
        """The same for many values of one parameter."""
        annotation = self.annotations[name]
        if annotation in (*SCALAR_TYPES, list[str], list[int]):
            return values
        return [convert(value, annotation) for value in values]


class PluginSignature:
    """The signature of a function that is being decorated. Its errors tell the author how to write the function."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function = function
        self._name = name
        self.by_name = inspect.signature(function).parameters

        parameters = self.by_name.values()
        self.keyword_only = [parameter for parameter in parameters if parameter.kind is Parameter.KEYWORD_ONLY]
        self.others = [parameter for parameter in parameters if parameter.kind is not Parameter.KEYWORD_ONLY]
        """The positional parameters, `*args` and `**keywords`."""

    def require_star(self, passed: Sequence[str]) -> None:
        """Refuse a parameter that is meant for specs, but stands before the `*`. Alchemy gives those in `passed`."""
        positional = [parameter for parameter in self.others if parameter.kind <= Parameter.POSITIONAL_OR_KEYWORD]
        for place, parameter in enumerate(positional):
            if place == 0 or parameter.name in passed:
                continue
            is_scalar = parameter.annotation in (int, float, bool, "int", "float", "bool")
            if place >= len(passed) or is_scalar or has_default(parameter):
                before = [earlier.name for earlier in positional[:place]]
                after = [str(later) for later in positional[place:]]
                raise PluginError(
                    f"a `*` is missing before {parameter.name}: specs set only the parameters after it. "
                    f"Write def {self._name}({', '.join([*before, '*', *after])})"
                )

    def spec_parameters(self, reserved: Sequence[str] = (), passed: Sequence[str] = ()) -> Parameters:
        """The parameters that a spec sets.

        `reserved` are the keys that stand beside them in a spec. `passed` are parameters that Alchemy gives itself.
        """
        keywords = [keyword for keyword in self.keyword_only if keyword.name not in passed]
        properties = {}
        annotations = {}
        per_row = set()
        for keyword in keywords:
            self._check_name(keyword, reserved)
            annotation, is_per_row = self._value_type(keyword)
            annotations[keyword.name] = annotation
            properties[keyword.name] = self._schema_with_default(keyword, annotation)
            if is_per_row:
                per_row.add(keyword.name)

        required = [keyword.name for keyword in keywords if not has_default(keyword)]
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        return Parameters(schema, annotations, frozenset(per_row))

    def _check_name(self, keyword: Parameter, reserved: Sequence[str]) -> None:
        if keyword.name in reserved:
            raise PluginError(f"{self._name}: specs use the key {keyword.name!r}, so give the parameter another name")
        if keyword.name == "alphabet" and keyword.annotation is Parameter.empty and not has_default(keyword):
            raise PluginError(f"{self._name}: to get the spec's alphabet, put `alphabet` before the `*`")

    def _value_type(self, keyword: Parameter) -> tuple[Any, bool]:
        """The type of one value of a parameter, and whether the parameter takes a value for each record."""
        try:
            annotation = self._annotation(keyword)
            is_per_row = typing.get_origin(annotation) is PerRow
            if is_per_row:
                annotation = typing.get_args(annotation)[0]
            allows_none = "null" in schema_of(annotation)["type"]
            if keyword.default is None and not allows_none:
                annotation = annotation | None
        except (TypeError, NameError):
            raise PluginError(
                f"{self._name}: annotate {keyword.name!r} as int, float, bool, str, a Literal or Enum, "
                "a list, tuple or dict of those, such as list[int], or one of them | None"
            ) from None
        return annotation, is_per_row

    def _annotation(self, keyword: Parameter) -> Any:
        """A keyword's annotation. Those of other parameters are never evaluated, so they may name anything."""
        if keyword.annotation is Parameter.empty:
            return type(keyword.default)
        if not isinstance(keyword.annotation, str):
            return keyword.annotation
        module_names = getattr(unwrap(self._function), "__globals__", {})
        return eval(keyword.annotation, _USUAL_NAMES | module_names)

    def _schema_with_default(self, keyword: Parameter, annotation: Any) -> dict[str, Any]:
        schema = schema_of(annotation)
        if has_default(keyword):
            schema["default"] = as_json(keyword.default)
            if not _fits_schema(schema["default"], schema):
                raise PluginError(
                    f"{self._name}: the default of {keyword.name!r}, {keyword.default!r}, is not of its type"
                )
        return schema


def _fits_schema(default: Any, schema: Mapping[str, Any]) -> bool:
    """Whether a default would be read back from a manifest. Text is let through, and so are lists' items."""
    if "enum" in schema:
        return default in schema["enum"]
    if isinstance(default, bool):
        return "boolean" in schema["type"]
    if isinstance(default, int | float):
        is_whole = default % 1 == 0
        return "number" in schema["type"] or ("integer" in schema["type"] and is_whole)
    return True


def has_default(parameter: Parameter) -> bool:
    return parameter.default is not Parameter.empty


def takes_one_argument(function: Callable[..., Any]) -> bool:
    """Whether it can be called with one positional argument and nothing else."""
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    return True


def unwrap(function: Callable[..., Any]) -> Any:
    """The function that its author wrote, behind decorators, `functools.partial` and callable objects."""
    inner: Any = inspect.unwrap(function)
    inner = getattr(inner, "func", inner)
    return inner if hasattr(inner, "__code__") else type(inner).__call__
