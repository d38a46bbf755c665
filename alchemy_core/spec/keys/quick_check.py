"""A quick way to accept a value that fits its schema.

Importing jsonschema takes a tenth of a short command, and nearly every spec is right. Whatever is not accepted here
goes to jsonschema, which has the last word and finds the faults.
"""

import operator
import re
from collections.abc import Mapping
from typing import Any

_JSON_TYPES = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_ANNOTATIONS = {"$schema", "title", "description", "default", "examples"}


def surely_fits(value: Any, schema: Mapping[str, Any] | bool) -> bool:
    """Whether jsonschema would certainly accept the value. A keyword that is not known here gives False."""
    if isinstance(schema, bool):
        return schema
    if type(value) not in _JSON_TYPES:
        return False
    return all(_obeys(value, keyword, schema) for keyword in schema.keys() - _ANNOTATIONS)


def _obeys(value: Any, keyword: str, schema: Mapping[str, Any]) -> bool:
    """Whether the value obeys one keyword of the schema. A keyword for another type than the value's is obeyed."""
    rule = schema[keyword]
    if keyword == "type":
        allowed = [rule] if isinstance(rule, str) else rule
        return not _JSON_TYPES[type(value)].isdisjoint(allowed)
    if keyword == "enum":
        return _is_scalar(value) and any(type(option) is type(value) and option == value for option in rule)
    if keyword in _BOUNDS:
        return type(value) not in (int, float) or _BOUNDS[keyword](value, rule)
    if keyword == "pattern":
        return not isinstance(value, str) or re.search(rule, value) is not None
    if keyword in ("items", "minItems", "maxItems", "uniqueItems"):
        return not isinstance(value, list) or _list_obeys(value, keyword, rule)
    if keyword in ("properties", "additionalProperties", "required", "minProperties"):
        return not isinstance(value, dict) or _mapping_obeys(value, keyword, schema)
    return False


def _list_obeys(items: list[Any], keyword: str, rule: Any) -> bool:
    if keyword == "items":
        return all(surely_fits(item, rule) for item in items)
    if keyword == "minItems":
        return bool(len(items) >= rule)
    if keyword == "maxItems":
        return bool(len(items) <= rule)
    return all(map(_is_scalar, items)) and len(set(items)) == len(items)


def _mapping_obeys(mapping: dict[str, Any], keyword: str, schema: Mapping[str, Any]) -> bool:
    rule = schema[keyword]
    if keyword == "properties":
        return all(surely_fits(mapping[name], rule[name]) for name in mapping if name in rule)
    if keyword == "additionalProperties":
        named = schema.get("properties", ())
        return all(surely_fits(mapping[name], rule) for name in mapping if name not in named)
    if keyword == "required":
        return all(name in mapping for name in rule)
    return bool(len(mapping) >= rule)


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, bool | int | float | str)
