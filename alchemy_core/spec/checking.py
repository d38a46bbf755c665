"""Giving text the types that a schema asks for, and gathering a spec's faults, each with its line."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from alchemy_core.errors import SpecError
from alchemy_core.spec.source import Keys, Places
from alchemy_core.utils.wording import quote, suggest

if TYPE_CHECKING:
    from jsonschema import ValidationError

RANGE = r"^\s*[0-9]+\s*-\s*[0-9]+\s*$"
"""The pattern of text that may stand where a whole number does."""

_NUMBER = re.compile(r"[-+]?(\d[\d_]{0,60}\.?\d{0,60}|\.\d{1,60})([eE][-+]?\d{1,2})?", re.ASCII)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS = {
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
_MOST_SHOWN = 30


@dataclass
class SpecFaults:
    """What is wrong with a spec. All of it is reported at once."""

    places: Places
    scope: Keys = ()
    """The split that is being read. A key that it inherits is blamed where it was written."""
    found: dict[str, int] = field(default_factory=dict)

    def add(self, keys: Keys, message: str) -> None:
        keys = self._as_written(keys)
        place = self.places.locate(keys)
        line = place.rpartition(":")[2]
        text = ": ".join(filter(None, (place, ".".join(map(str, keys)), message)))
        self.found[text] = int(line) if line.isdecimal() else 0

    def place(self, keys: Keys) -> str:
        return self.places.locate(self._as_written(keys))

    def extend(self, found: Iterable[tuple[Keys, str]], under: Keys = ()) -> None:
        for keys, message in found:
            self.add((*under, *keys), message)

    @contextmanager
    def at(self, *keys: str | int) -> Iterator[None]:
        """Note a ValueError of the block as a fault of these keys."""
        try:
            yield
        except ValueError as error:
            self.add(keys, str(error))

    def parameters(self, given: Any, schema: Mapping[str, Any], keys: Keys, owner: str) -> dict[str, Any]:
        """The parameters of a plugin's function, typed and with their defaults. Its schema is known only by now."""
        typed: dict[str, Any] = coerce(given, schema)
        for inner, message in check(typed, schema):
            self.add((*keys, *inner), f"{message} ({owner})")
        return defaults(schema) | typed

    def raise_all(self) -> None:
        if lines := sorted(self.found, key=self.found.__getitem__):
            rest = [f"... and {len(lines) - _MOST_SHOWN:,} more"] if len(lines) > _MOST_SHOWN else []
            raise SpecError("\n".join(lines[:_MOST_SHOWN] + rest))

    def _as_written(self, keys: Keys) -> Keys:
        scoped = (*self.scope, *keys)
        is_inherited = self._written(keys) > self._written(scoped) - len(self.scope)
        return keys if is_inherited else scoped

    def _written(self, keys: Keys) -> int:
        """How many of these keys, from the first, stand in the spec."""
        return next((count for count in range(len(keys), 0, -1) if keys[:count] in self.places.places), 0)


def coerce(value: Any, schema: Mapping[str, Any]) -> Any:
    """Read each piece of text as the type that its place wants. What does not fit is left for `check`."""
    kinds = schema.get("type", ())
    if isinstance(value, dict):
        other = schema.get("additionalProperties") or {}
        return {key: coerce(item, schema.get("properties", {}).get(key, other)) for key, item in value.items()}
    if isinstance(value, list):
        items = chain(schema.get("prefixItems", ()), repeat(schema.get("items", {})))
        return list(map(coerce, value, items))
    if not isinstance(value, str):
        return value
    # Atoms allow every scalar type for the sake of editors, and are always text.
    if "null" in kinds and "boolean" not in kinds and value.lower() in ("", "~", "null"):
        return None
    if "string" in kinds and schema.get("pattern") != RANGE:
        return value
    if "boolean" in kinds:
        return None if "null" in kinds and value in ("~", "null") else _BOOLEANS.get(value.lower(), value)
    if ("integer" in kinds or "number" in kinds) and _NUMBER.fullmatch(value):
        number = Decimal(value.replace("_", ""))
        return int(number) if "integer" in kinds and number == int(number) else float(number)
    return value


def defaults(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {name: key["default"] for name, key in schema["properties"].items() if "default" in key}


def check(value: Any, schema: Mapping[str, Any]) -> Iterator[tuple[Keys, str]]:
    """Yield the keys and a message for everything that `schema` refuses."""
    from jsonschema import Draft202012Validator  # slow to import, and some commands read no spec

    errors = list(Draft202012Validator(schema).iter_errors(value))
    mistyped = {tuple(error.absolute_path) for error in errors if error.validator == "type"}
    for error in errors:
        keys = tuple(error.absolute_path)
        if error.validator == "additionalProperties":
            assert isinstance(error.schema, Mapping)
            known = error.schema["properties"]
            for name in error.instance:
                if name not in known:
                    yield (*keys, name), f"unknown key; {_mend_key(name, known, schema)}"
        elif error.validator == "type" or keys not in mistyped:
            yield keys, _message(error)


def _mend_key(name: str, known: Mapping[str, Any], schema: Mapping[str, Any]) -> str:
    if ":" in name:
        return "put a space after the colon"
    homes = [home for home, key in known.items() if name in key.get("properties", ())]
    if homes:
        return f"it belongs under {homes[0]}"
    if name in schema["properties"]:
        return "it belongs at the top level"
    return suggest(name, known)


def _message(error: "ValidationError") -> str:
    rule: Any = error.validator_value
    found = quote(error.instance)
    match error.validator:
        case "type" if isinstance(error.schema, Mapping) and error.schema.get("pattern") == RANGE:
            return f"expected a whole number, a range or a list, found {found}"
        case "type":
            wanted = " or ".join(_KINDS[kind] for kind in ([rule] if isinstance(rule, str) else rule) if kind in _KINDS)
            return f"expected {wanted}, found {'nothing' if error.instance == '' else found}"
        case "pattern" if rule == RANGE:
            return f"expected a whole number, a range such as 2-8, or a list such as [2, 4], found {found}"
        case "enum":
            options = [str(option) for option in rule if option is not None]
            return f"{found} is not known; {suggest(str(error.instance), options)}"
        case str(bound) if bound in _BOUNDS:
            return f"must be {_BOUNDS[bound]} {rule:,}, found {found}"
        case "minItems" | "minProperties":
            return "must not be empty" if rule == 1 else f"needs {rule} values, found {found}"
        case "maxItems":
            return f"may have at most {rule:,} values"
        case "uniqueItems":
            return f"has a value twice: {found}"
    return error.message
