"""A key is declared once, as a field of a dataclass. Its JSON Schema, typed value and stored form follow from that."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar, cast

from alchemy_core.plugin import as_json, convert, schema_of, without_none

Schema: TypeAlias = dict[str, Any]
Settings = TypeVar("Settings")

SEED_BOUNDS: Schema = {"minimum": 0, "maximum": 2**63 - 1}


@dataclass(frozen=True)
class Syntax:
    """How a value is written, where its type does not tell: `2-4` stands for `(2, 3, 4)`."""

    schema: Schema
    read: Callable[[Any], Any] = lambda value: value
    """Gets what the schema accepts, and raises a ValueError for what it cannot take."""

    def described(self, description: str, **rules: Any) -> Schema:
        return self.schema | {"description": description, **rules}


@dataclass(frozen=True)
class _Key:
    name: str | None
    syntax: Syntax | None
    rules: Schema
    implied: Any
    null: bool
    is_stored: bool


def key(
    description: str,
    syntax: Syntax | None = None,
    *,
    default: Any = MISSING,
    implied: Any = None,
    name: str | None = None,
    null: bool = True,
    is_stored: bool = True,
    **rules: Any,
) -> Any:
    """A field that a spec may set, by the field's name or by `name`. Its type, or else `syntax`, gives the schema.

    `rules` are further keywords of JSON Schema. A `default` is written into resolved specs and run records, and so
    into their hashes; a new key takes `implied` instead, which is left out. With `null=False`, a key whose type
    allows None may be omitted, but not set to null.
    """
    rules = {"description": description, **rules} | ({} if default is MISSING else {"default": as_json(default)})
    metadata = {"key": _Key(name, syntax, rules, implied, null, is_stored)}
    value = implied if default is MISSING else default
    if isinstance(value, dict):
        return field(default_factory=value.copy, metadata=metadata)
    return field(default=value, metadata=metadata)


def keys_of(settings: type) -> dict[str, Schema]:
    """The schema of each key that a class declares."""
    return {name: syntax.schema | key.rules for _, name, key, syntax in _declared(settings)}


def read_keys(
    settings: type[Settings],
    given: Mapping[str, Any],
    faults_at: Callable[[str], AbstractContextManager[Any]] = nullcontext,
    **others: Any,
) -> Settings:
    """The typed form of a checked mapping. `others` are the fields that the caller has worked out.

    `faults_at` takes the ValueError of a key that cannot be read, whose value is then empty.
    """
    values: dict[str, Any] = {}
    for attribute, name, _, syntax in _declared(cast(type, settings)):
        if name in given and attribute not in others:
            values[attribute] = ()
            with faults_at(name):
                values[attribute] = None if given[name] is None else syntax.read(given[name])
    return settings(**values, **others)


def stored_keys(settings: Any) -> dict[str, Any]:
    """The keys as JSON. Those that say nothing are left out, so that adding one changes no stored run's identity."""
    stored = {}
    for attribute, name, key, _ in _declared(settings.__class__):
        value = getattr(settings, attribute)
        has_null_default = key.rules.get("default", MISSING) is None
        if key.is_stored and (value != key.implied or has_null_default):
            stored[name] = as_json(value)
    return stored


@cache
def _declared(settings: Any) -> list[tuple[str, str, _Key, Syntax]]:
    """For each key: its field's name, its name in a spec, its declaration and its syntax."""
    declared = []
    for member in fields(settings):
        if key := member.metadata.get("key"):
            annotation = member.type if key.null else without_none(member.type)
            declared.append((member.name, key.name or member.name, key, key.syntax or _syntax_of(annotation)))
    return declared


def _syntax_of(annotation: Any) -> Syntax:
    """A class of settings is a mapping of its keys. Other types are written as the parameters of plugins are."""
    if is_dataclass(annotation) and isinstance(annotation, type):
        return Syntax(mapping("", keys_of(annotation)), partial(read_keys, annotation))
    return Syntax(schema_of(annotation), partial(convert, annotation=annotation))


def schema_key(kinds: str, description: str, **rules: Any) -> Schema:
    return {"type": kinds.split(), "description": description, **rules}


def mapping(description: str, properties: Schema, kinds: str = "object", **rules: Any) -> Schema:
    return schema_key(kinds, description, properties=properties, additionalProperties=False, **rules)


def defaults(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The default of each key of a mapping that has one."""
    return {name: of_key["default"] for name, of_key in schema["properties"].items() if "default" in of_key}


def without_default(schema: Mapping[str, Any]) -> Schema:
    return {keyword: rule for keyword, rule in schema.items() if keyword != "default"}


def unshared(schema: Any) -> Any:
    """A deep copy in which a change to one part reaches no other, even if the original has one part twice."""
    if isinstance(schema, Mapping):
        return {keyword: unshared(rule) for keyword, rule in schema.items()}
    if isinstance(schema, list):
        return [unshared(item) for item in schema]
    return schema


def allow_only(schema: Schema, names: Iterable[str]) -> None:
    """Change the schema of a key, so that where its value is text, it must be one of these names."""
    if schema["type"] == ["string"]:
        schema["enum"] = list(names)
    else:
        schema["if"] = {"type": "string"}
        schema["then"] = {"enum": list(names)}
