"""Checking a value against a JSON Schema, with messages for people."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from alchemy_core.spec.keys.coercion import RANGE
from alchemy_core.spec.keys.quick_check import surely_fits
from alchemy_core.spec.places import Fault
from alchemy_core.utils.wording import quote, suggest

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPES = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "string": "text",
    "array": "a list",
    "object": "a mapping",
}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
}


def check(value: Any, schema: Mapping[str, Any]) -> Iterator[Fault]:
    """Yield the keys and a message for everything that `schema` refuses."""
    if surely_fits(value, schema):
        return

    from jsonschema import Draft202012Validator  # slow to import, and most specs are right

    errors = list(Draft202012Validator(schema).iter_errors(value))
    mistyped = {tuple(error.absolute_path) for error in errors if error.validator == "type"}
    for error in errors:
        keys = tuple(error.absolute_path)
        if error.validator == "additionalProperties":
            yield from _unknown_keys(error, schema)
        elif error.validator == "type":
            yield keys, _type_message(error)
        elif keys not in mistyped:  # or the fault would only follow from the type
            yield keys, _message(error)


def _unknown_keys(error: "ValidationError", whole_schema: Mapping[str, Any]) -> Iterator[Fault]:
    schema: Any = error.schema
    if "patternProperties" in schema:
        yield tuple(error.absolute_path), error.message
        return

    known = schema.get("properties", {})
    given: Any = error.instance
    for name in given:
        if name not in known:
            yield (*error.absolute_path, name), f"unknown key; {_mend_for_key(name, known, whole_schema)}"


def _mend_for_key(name: str, known: Mapping[str, Any], whole_schema: Mapping[str, Any]) -> str:
    if ":" in name:
        return "put a space after the colon"
    for parent, schema in known.items():
        if isinstance(schema, Mapping) and name in schema.get("properties", ()):
            return f"it belongs under {parent}"
    if name in whole_schema.get("properties", ()):
        return "it belongs at the top level"
    return suggest(name, known)


def _counts_wanted(schema: Any) -> str:
    """What a key that takes ranges may be given. Not every one takes a list."""
    if "array" in schema["type"]:
        return "a whole number, a range such as 2-8, or a list such as [2, 4]"
    return "a whole number or a range such as 2-8"


def _type_message(error: "ValidationError") -> str:
    schema: Any = error.schema
    found = quote(error.instance)
    if schema.get("pattern") == RANGE:
        return f"expected {_counts_wanted(schema)}, found {found}"

    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    expected = " or ".join(_TYPES[name] for name in types if name in _TYPES)
    if error.instance == "":
        found = "nothing"
    return f"expected {expected or 'null'}, found {found}"


def _message(error: "ValidationError") -> str:
    keyword = str(error.validator)
    rule: Any = error.validator_value
    found = quote(error.instance)
    if keyword == "pattern" and rule == RANGE:
        return f"expected {_counts_wanted(error.schema)}, found {found}"
    if keyword == "enum":
        options = [str(option) for option in rule if option is not None]
        return f"{found} is not known; {suggest(str(error.instance), options)}"
    if keyword in _BOUNDS:
        return f"must be {_BOUNDS[keyword]} {rule:,}, found {found}"
    if keyword in ("minItems", "minProperties"):
        return "must not be empty" if rule == 1 else f"needs {rule} values, found {found}"
    if keyword == "maxItems":
        return f"may have at most {rule:,} values"
    if keyword == "uniqueItems":
        return f"has a value twice: {found}"
    return error.message
