"""Declaring a key of a spec as a field of a dataclass, from which its schema, type and stored form follow."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import field, fields, is_dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from alchemy_core.plugin import as_json, convert, schema_of, without_none

Schema: TypeAlias = dict[str, Any]
Settings = TypeVar("Settings")

SEED_BOUNDS: Schema = {"minimum": 0, "maximum": 2**63 - 1}


class Syntax(NamedTuple):
    """How a value is written, where its type does not tell: `2-4` stands for `(2, 3, 4)`."""

    schema: Schema
    read: Callable[[Any], Any] = lambda value: value
    """Gets what the schema accepts, and raises a ValueError for what it cannot take."""

    def described(self, description: str, **rules: Any) -> Schema:
        """The schema, with a description and further keywords."""
        return self.schema | {"description": description, **rules}


class _Key(NamedTuple):
    """A declared key of a class of settings."""

    attribute: str
    name: str
    """Its name in a spec."""
    syntax: Syntax
    schema: Schema
    is_stored: bool


def key(
    description: str,
    syntax: Syntax | None = None,
    *,
    default: Any = None,
    name: str | None = None,
    null: bool = True,
    is_stored: bool = True,
    **rules: Any,
) -> Any:
    """A field that a spec may set, by the field's name or by `name`. Its type, or else `syntax`, gives the schema.

    `rules` are further keywords of JSON Schema. With `null=False`, a key whose type allows None may be omitted, but
    not set to null. With `is_stored=False`, `stored_keys` leaves it out.
    """
    keywords = {"description": description, **rules}
    if default not in (None, (), {}, "") and not is_dataclass(default):
        keywords["default"] = as_json(default)

    metadata = {"keywords": keywords, "syntax": syntax, "name": name, "null": null, "is_stored": is_stored}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def keys_of(settings: type) -> dict[str, Schema]:
    """The schema of each key that a class declares."""
    return {declared.name: declared.schema for declared in _declared_keys(settings)}


def read_keys(
    settings: type[Settings],
    given: Mapping[str, Any],
    faults_at: Callable[[str], AbstractContextManager[Any]] = nullcontext,
    **others: Any,
) -> Settings:
    """Make settings from a mapping that their schema has accepted. `others` are fields that the caller has worked out.

    `faults_at` takes the ValueError of a key that cannot be read, whose value is then empty.
    """
    values: dict[str, Any] = {}
    for declared in _declared_keys(cast(type, settings)):
        if declared.name not in given or declared.attribute in others:
            continue
        written = given[declared.name]
        values[declared.attribute] = ()
        with faults_at(declared.name):
            values[declared.attribute] = None if written is None else declared.syntax.read(written)
    return settings(**values, **others)


def stored_keys(settings: Any) -> dict[str, Any]:
    """The values of the keys, as JSON."""
    stored = {}
    for declared in _declared_keys(settings.__class__):
        if declared.is_stored:
            stored[declared.name] = as_json(getattr(settings, declared.attribute))
    return stored


@cache
def _declared_keys(settings: Any) -> list[_Key]:
    keys = []
    for member in fields(settings):
        options = member.metadata
        if "keywords" not in options:
            continue
        annotation = member.type if options["null"] else without_none(member.type)
        syntax = options["syntax"] or _syntax_of(annotation)
        schema = syntax.schema | options["keywords"]
        keys.append(_Key(member.name, options["name"] or member.name, syntax, schema, options["is_stored"]))
    return keys


def _syntax_of(annotation: Any) -> Syntax:
    """A class of settings is written as a mapping of its keys, and other types as the parameters of plugins are."""
    if is_dataclass(annotation) and isinstance(annotation, type):
        return Syntax(mapping("", keys_of(annotation)), partial(read_keys, annotation))
    return Syntax(schema_of(annotation), partial(convert, annotation=annotation))


def schema_key(types: str, description: str, **rules: Any) -> Schema:
    """The schema of a key. `types` are JSON types with spaces between them, such as "string null"."""
    return {"type": types.split(), "description": description, **rules}


def mapping(description: str, properties: Schema, types: str = "object", **rules: Any) -> Schema:
    """The schema of a mapping that has these keys and no others."""
    return schema_key(types, description, properties=properties, additionalProperties=False, **rules)


def defaults(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The default of each key of a mapping that has one."""
    return {name: of_key["default"] for name, of_key in schema["properties"].items() if "default" in of_key}
