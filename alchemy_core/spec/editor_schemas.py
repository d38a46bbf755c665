"""The schemas as they are printed, with all that a schema can check by itself."""

from collections.abc import Iterator
from typing import Any, cast

from alchemy_core.plugin import ANSWER, THINK, UNKNOWN, Primitive, Registry, summary
from alchemy_core.spec.declarations import Schema, allow_only, unshared
from alchemy_core.spec.evaluation import INTERVENTIONS
from alchemy_core.spec.schema import PREDEFINED, RECORD, SPEC, SPLIT, identified
from alchemy_core.spec.sections import sections_of

_SCIENTIFIC = r"([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]{1,2}$"
"""YAML 1.1, and so PyYAML, takes `3e-4` for text."""


def editor_schema(registry: Registry) -> Schema:
    """For an editor to check and complete a spec. Reading one checks more, and words its faults better."""
    schema = unshared(SPEC)
    keys = schema["properties"]
    for split in (keys, keys["splits"]["additionalProperties"]["properties"]):
        split["transformations"] = {
            "$ref": "#/$defs/transformations",
            "description": SPLIT["transformations"]["description"],
        }
        allow_only(split["notation"], registry.notations)
        _name_plugins_of_records(split, registry)
        _name_plugins_of_records(split["mix"]["items"]["properties"], registry)
    _name_plugins_of_evaluation(keys, registry)
    sections = sections_of(registry)
    for section in sections.used_in(sections.owners):
        keys |= unshared(sections.owned_by(section, section.editor_schemas(registry)))
    keys["sweep"]["properties"] = {
        "template": _swept(keys["template"]),
        "notation": _swept(keys["notation"]),
        "edits.mode": _swept(keys["edits"]["properties"]["mode"]),
    }

    has_chains = [{"required": [key]} for key in ("chain", "chains", "task", "mix", "files")]
    each_split_has = {"splits": {"additionalProperties": {"type": "object", "anyOf": has_chains}}}
    schema["anyOf"] = [*has_chains, {"required": ["sweep"]}, {"required": ["splits"], "properties": each_split_has}]
    schema["$defs"] = {"transformations": unshared(_transformations(registry))}
    for part in list(_parts(schema)):
        _allow_scientific(part)
    return identified("spec", schema)


def record_schema() -> Schema:
    """`validate` needs only the keys and types of this, since it recomputes the rest."""
    markers = f"^(({THINK}|{ANSWER}|{UNKNOWN})( |$))*$"
    no_line_break = {"pattern": "\n"}  # in Python, $ also matches before a final one
    instruction = RECORD["properties"]["instruction"] | {"pattern": markers, "not": no_line_break}
    return identified("record", RECORD | {"properties": RECORD["properties"] | {"instruction": instruction}})


def _name_plugins_of_records(keys: Schema, registry: Registry) -> None:
    """`keys` are those of a split, or of a component of its mix."""
    allow_only(keys["template"], registry.templates)
    allow_only(keys["edits"]["properties"]["mode"], registry.edits)
    for key, names in ((keys["task"], registry.tasks), (keys["elements"]["properties"]["source"], registry.elements)):
        allow_only(key, names)
        allow_only(key["properties"]["name"], names)


def _name_plugins_of_evaluation(keys: Schema, registry: Registry) -> None:
    allow_only(keys["metrics"]["items"], registry.metrics)
    allow_only(keys["baselines"]["items"], registry.baselines)
    allow_only(keys["interventions"]["items"], dict.fromkeys([*INTERVENTIONS, *registry.edits]))


def _swept(key: Schema) -> Schema:
    """The values of a swept key, in a list or by name."""
    return {"type": ["array", "object"], "minItems": 1, "items": unshared(key), "additionalProperties": unshared(key)}


def _transformations(registry: Registry) -> Schema:
    any_one = unshared(SPLIT["transformations"]["additionalProperties"])
    allow_only(any_one["properties"]["primitive"], registry.primitives)
    cases = [
        {"if": _names_primitive(name), "then": _parameters(primitive)}
        for name, primitive in registry.primitives.items()
    ]
    other = any_one | {"allOf": cases}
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
    return {"type": "object", "properties": predefined, "additionalProperties": other}


def _names_primitive(name: str) -> Schema:
    return {"properties": {"primitive": {"const": name}}, "required": ["primitive"]}


def _parameters(primitive: Primitive) -> Schema:
    schema = {
        "description": summary(primitive),
        "properties": {"primitive": {}, **unshared(primitive.schema["properties"])},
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
    kinds = key.get("type", ())
    if isinstance(kinds, str):
        kinds = [kinds]
    if "string" in kinds or "enum" in key or not ("number" in kinds or "integer" in kinds):
        return
    lowest: Any = key.get("minimum", key.get("exclusiveMinimum", -1))
    sign = "[-+]?" if lowest < 0 else r"\+?"
    key["type"] = [*kinds, "string"]
    key["pattern"] = f"^{sign}{_SCIENTIFIC}"
