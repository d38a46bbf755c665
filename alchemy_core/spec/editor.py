"""The schemas as they are printed, with all that a schema can check by itself."""

from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Registry, summary
from alchemy_core.api.templates import ANSWER, THINK, UNKNOWN
from alchemy_core.spec.declaring import Schema
from alchemy_core.spec.schema import PREDEFINED, RECORD, SPEC, SPLIT, spec_schema


def editor_schema(registry: Registry) -> Schema:
    """For an editor to check and complete a spec. Reading one checks more, and words its faults better."""
    edits = SPLIT["edits"]
    mode = edits["properties"]["mode"] | {"examples": list(registry.edits)}
    task = SPLIT["task"]
    name = task["properties"]["name"] | {"examples": list(registry.tasks)}
    completed = {
        "transformations": {"$ref": "#/$defs/transformations", "description": SPLIT["transformations"]["description"]},
        "template": SPLIT["template"] | {"examples": list(registry.templates)},
        "notation": SPLIT["notation"] | {"examples": list(registry.notations)},
        "task": task | {"properties": task["properties"] | {"name": name}},
        "edits": edits | {"properties": edits["properties"] | {"mode": mode}},
    }
    splits = SPEC["properties"]["splits"]
    split = splits["additionalProperties"] | {"properties": SPLIT | completed}
    has_chains = [{"required": [key]} for key in ("chain", "chains", "task", "mix", "files")]
    each_split_has = {"splits": {"additionalProperties": {"type": "object", "anyOf": has_chains}}}
    return SPEC | {
        "properties": spec_schema(registry)["properties"]
        | completed
        | {"splits": splits | {"additionalProperties": split}},
        "anyOf": [*has_chains, {"required": ["sweep"]}, {"required": ["splits"], "properties": each_split_has}],
        "$defs": {"transformations": _transformations(registry)},
    }


def record_schema() -> Schema:
    """`validate` needs only the keys and types of this, since it recomputes the rest."""
    instruction = RECORD["properties"]["instruction"] | {"pattern": f"^(({THINK}|{ANSWER}|{UNKNOWN})( |$))*$"}
    return RECORD | {"properties": RECORD["properties"] | {"instruction": instruction}}


def _transformations(registry: Registry) -> Schema:
    any_one = SPLIT["transformations"]["additionalProperties"]
    names = any_one["properties"]["primitive"] | {"examples": list(registry.primitives)}
    cases = [
        {
            "if": {"properties": {"primitive": {"const": name}}, "required": ["primitive"]},
            "then": _parameters(primitive),
        }
        for name, primitive in registry.primitives.items()
    ]
    is_fresh = {"anyOf": [{"required": ["primitive"]}, {"required": ["chain"]}]}
    adjusted = {
        name: {"if": is_fresh, "else": _parameters(registry.primitives[given["primitive"]])}
        for name, given in PREDEFINED.items()
        if given["primitive"] in registry.primitives
    }
    each = any_one | {"properties": any_one["properties"] | {"primitive": names}, "allOf": cases}
    return {"type": "object", "properties": adjusted, "patternProperties": {"": each}}


def _parameters(primitive: Primitive) -> Schema:
    properties = {"primitive": {}, **primitive.schema["properties"]}
    return {"description": summary(primitive), "properties": properties, "additionalProperties": False}
