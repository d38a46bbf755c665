"""Giving the text of a spec the types that its schema asks for."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

from alchemy_core.errors import PluginError

RANGE = r"^\s*[0-9]+\s*-\s*[0-9]+\s*$"
"""The pattern of text that may stand where a whole number does."""

_NUMBER = re.compile(r"[-+]?(\d[\d_]{0,60}\.?\d{0,60}|\.\d{1,60})([eE][-+]?\d{1,2})?", re.ASCII)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None}
_TYPE_NAMES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_COMBINERS = ("allOf", "anyOf", "oneOf")
_MOST_REFERENCES = 32


def coerce(value: Any, schema: Mapping[str, Any]) -> Any:
    """Read each piece of text as the type that its place wants. What does not fit is left for `check`."""
    return _coerce(value, schema, schema)


def typed_by_spelling(value: Any) -> Any:
    """Give values that no schema describes the types that their spelling suggests."""
    if isinstance(value, dict):
        return {key: typed_by_spelling(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed_by_spelling(item) for item in value]
    if not isinstance(value, str):
        return value
    if value.lower() in _CONSTANTS:
        return _CONSTANTS[value.lower()]
    number_type = "number" if "." in value else "integer"
    return coerce(value, {"type": [number_type]})


def _coerce(value: Any, given_schema: Any, root: Mapping[str, Any]) -> Any:
    """`root` is the schema in which a `$ref` is looked up."""
    if not isinstance(given_schema, Mapping):  # `true` and `false` are schemas too
        return value
    if "$id" in given_schema:
        root = given_schema
    schema = _with_branches(given_schema, root)

    if isinstance(value, dict):
        named = schema.get("properties", {})
        other = schema.get("additionalProperties")
        return {key: _coerce(item, named.get(key, other), root) for key, item in value.items()}
    if isinstance(value, list):
        of_items = chain(schema.get("prefixItems", ()), repeat(schema.get("items")))
        return [_coerce(item, of_item, root) for item, of_item in zip(value, of_items, strict=False)]
    if isinstance(value, str):
        return _coerce_text(value, schema)
    return value


def _coerce_text(text: str, schema: Mapping[str, Any]) -> Any:
    types = _types(schema)
    # Atoms allow every scalar type for the sake of editors, and are always text.
    if "null" in types and "boolean" not in types and text.lower() in ("", "~", "null"):
        return None
    if "string" in types and schema.get("pattern") != RANGE:
        return text
    if "boolean" in types and "null" in types and text in ("~", "null"):
        return None
    if "boolean" in types and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]

    if not (types & {"integer", "number"} and _NUMBER.fullmatch(text)):
        return text
    number = Decimal(text.replace("_", ""))
    is_whole = "integer" in types and number == int(number)
    return int(number) if is_whole else float(number)


def _types(schema: Mapping[str, Any]) -> set[str]:
    """The JSON types that a schema names, or else those of the values that it lists."""
    if "type" in schema:
        named = schema["type"]
        return {named} if isinstance(named, str) else set(named)
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    return {_TYPE_NAMES[type(value)] for value in values if type(value) in _TYPE_NAMES}


def _with_branches(schema: Mapping[str, Any], root: Mapping[str, Any], depth: int = 0) -> Mapping[str, Any]:
    """A schema joined with those that it refers to or combines, as a plugin's may. It allows the types of all."""
    branches = []
    for keyword in _COMBINERS:
        branches += [branch for branch in schema.get(keyword, ()) if isinstance(branch, Mapping)]
    if "$ref" in schema:
        branches.append(_referenced(schema["$ref"], root, depth))
    if not branches:
        return schema

    joined = dict(schema)
    for branch in branches:
        whole = _with_branches(branch, root, depth + 1)
        types = _types(joined) | _types(whole)
        properties = {**whole.get("properties", {}), **joined.get("properties", {})}
        joined = {**whole, **joined, "type": list(types), "properties": properties}
    return joined


def _referenced(reference: str, root: Mapping[str, Any], depth: int) -> Mapping[str, Any]:
    name = reference.removeprefix("#/$defs/")
    found = root.get("$defs", {}).get(name)
    if not isinstance(found, Mapping) or depth > _MOST_REFERENCES:
        raise PluginError(f"a section's schema refers to {reference}; it must lead to a schema in its own $defs")
    return found
