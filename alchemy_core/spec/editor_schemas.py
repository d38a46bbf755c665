"""The schema of specs as `alchemy schema spec` prints it, with all that a schema can check by itself."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from alchemy_core.plugin import Primitive, Registry
from alchemy_core.spec.keys.declarations import Schema
from alchemy_core.spec.places import Keys
from alchemy_core.spec.schemas.spec_schema import PREDEFINED, SPEC, SPLIT, identified
from alchemy_core.spec.sections import sections_of
from alchemy_core.spec.settings.evaluation import INTERVENTIONS

_SCIENTIFIC = r"([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]{1,2}$"
"""YAML 1.1, and so PyYAML, takes `3e-4` for text."""


def editor_schema(registry: Registry) -> Schema:
    """A schema for an editor to check and complete a spec. Reading one checks more, and words its faults better."""
    schema = _unshared(SPEC)
    keys = schema["properties"]
    _name_plugins_of_split(keys, registry)
    _name_plugins_of_split(keys["splits"]["additionalProperties"]["properties"], registry)
    _allow_only(keys["metrics"]["items"], registry.metrics)
    _allow_only(keys["baselines"]["items"], registry.baselines)
    _allow_only(keys["interventions"]["items"], dict.fromkeys([*INTERVENTIONS, *registry.edits]))

    sections = sections_of(registry)
    keys |= _unshared(sections.schemas(sections.owners))
    for section in sections.used_in(sections.owners):
        for path, names in section.plugin_names(registry).items():
            if sections.owners[str(path[0])] is section:
                _allow_only(_schema_at(schema, path), names)

    keys["sweep"]["properties"] = {
        "template": _swept(keys["template"]),
        "notation": _swept(keys["notation"]),
        "edits.mode": _swept(keys["edits"]["properties"]["mode"]),
    }
    schema["anyOf"] = _ways_to_name_problems()
    schema["$defs"] = {"transformations": _unshared(_transformations(registry))}
    for part in list(_parts(schema)):
        _allow_scientific(part)
    return identified("spec", schema)


def _schema_at(schema: Schema, keys: Keys) -> Schema:
    """The schema of the value at these keys. A number stands for any item of a list."""
    for key in keys:
        schema = schema["items"] if isinstance(key, int) else schema["properties"][key]
    return schema


def _name_plugins_of_split(keys: Schema, registry: Registry) -> None:
    """`keys` are those of the top level, or of a split."""
    description = SPLIT["transformations"]["description"]
    keys["transformations"] = {"$ref": "#/$defs/transformations", "description": description}
    _allow_only(keys["notation"], registry.notations)
    _name_plugins_of_component(keys, registry)
    _name_plugins_of_component(keys["mix"]["items"]["properties"], registry)


def _name_plugins_of_component(keys: Schema, registry: Registry) -> None:
    _allow_only(keys["template"], registry.templates)
    _allow_only(keys["edits"]["properties"]["mode"], registry.edits)

    task = keys["task"]
    _allow_only(task, registry.tasks)
    _allow_only(task["properties"]["name"], registry.tasks)

    source = keys["elements"]["properties"]["source"]
    _allow_only(source, registry.elements)
    _allow_only(source["properties"]["name"], registry.elements)


def _ways_to_name_problems() -> list[Schema]:
    """A spec says where its problems come from at the top level, in its sweep, or in each split."""
    in_one_level = [{"required": [key]} for key in ("chain", "chains", "task", "mix", "files")]
    each_split = {"additionalProperties": {"type": "object", "anyOf": in_one_level}}
    in_each_split = {"required": ["splits"], "properties": {"splits": each_split}}
    return [*in_one_level, {"required": ["sweep"]}, in_each_split]


def _swept(key: Schema) -> Schema:
    """The values of a swept key, in a list or by name."""
    return {"type": ["array", "object"], "minItems": 1, "items": _unshared(key), "additionalProperties": _unshared(key)}


def _transformations(registry: Registry) -> Schema:
    """The schema of `transformations`, in which each primitive has its own parameters."""
    any_one = _unshared(SPLIT["transformations"]["additionalProperties"])
    _allow_only(any_one["properties"]["primitive"], registry.primitives)
    any_one["allOf"] = []
    for name, primitive in registry.primitives.items():
        names_it = {"properties": {"primitive": {"const": name}}, "required": ["primitive"]}
        any_one["allOf"].append({"if": names_it, "then": _parameters(primitive)})

    predefined = {}
    for name, given in PREDEFINED.items():
        built_in = cast(Primitive, registry.built_in(f"primitive {given['primitive']}"))
        is_built_in = {"properties": {"primitive": {"const": built_in.name}}, "not": {"required": ["chain"]}}
        predefined[name] = {
            "type": ["object"],
            "if": is_built_in,
            "then": _parameters(built_in),
            "else": {"$ref": "#/$defs/transformations/additionalProperties"},
        }
    return {"type": "object", "properties": predefined, "additionalProperties": any_one}


def _parameters(primitive: Primitive) -> Schema:
    schema = {
        "description": primitive.summary,
        "properties": {"primitive": {}, **_unshared(primitive.schema["properties"])},
        "additionalProperties": False,
    }
    for part in _parts(schema):
        if "string" in part.get("type", ()) and "enum" not in part:
            part["type"] += ["number", "boolean"]  # what YAML makes of atoms such as 7 and NO
    return schema


def _parts(schema: Any) -> Iterator[Schema]:
    """A schema, and all those within it that describe a value."""
    if not isinstance(schema, dict):
        return
    yield schema

    inner = [schema.get(keyword) for keyword in ("items", "additionalProperties", "then", "else")]
    for keyword in ("properties", "$defs"):
        inner += schema.get(keyword, {}).values()
    for keyword in ("prefixItems", "allOf"):
        inner += schema.get(keyword, ())
    for part in inner:
        yield from _parts(part)


def _allow_scientific(key: Schema) -> None:
    """Let a key that takes a number also take text such as `3e-4`."""
    types = key.get("type", ())
    if isinstance(types, str):
        types = [types]
    takes_numbers = "number" in types or "integer" in types
    if "string" in types or "enum" in key or not takes_numbers:
        return

    lowest: Any = key.get("minimum", key.get("exclusiveMinimum", -1))
    sign = "[-+]?" if lowest < 0 else r"\+?"
    key["type"] = [*types, "string"]
    key["pattern"] = f"^{sign}{_SCIENTIFIC}"


def _unshared(schema: Any) -> Any:
    """A deep copy in which a change to one part reaches no other, even if the original has one part twice."""
    if isinstance(schema, Mapping):
        return {keyword: _unshared(rule) for keyword, rule in schema.items()}
    if isinstance(schema, list):
        return [_unshared(item) for item in schema]
    return schema


def _allow_only(schema: Schema, names: Iterable[str]) -> None:
    """Change the schema of a key, so that where its value is text, it must be one of these names."""
    if schema["type"] == ["string"]:
        schema["enum"] = list(names)
    else:
        schema["if"] = {"type": "string"}
        schema["then"] = {"enum": list(names)}
