"""The pieces from which the schemas are built."""

from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]


def schema_key(kinds: str, description: str, **rules: Any) -> Schema:
    return {"type": kinds.split(), "description": description, **rules}


def mapping(description: str, properties: Schema, kinds: str = "object", **rules: Any) -> Schema:
    return schema_key(kinds, description, properties=properties, additionalProperties=False, **rules)


def choice(description: str, *options: str) -> Schema:
    return schema_key("string", description, enum=list(options), default=options[0])


SEED_BOUNDS = {"minimum": 0, "maximum": 2**63 - 1}
