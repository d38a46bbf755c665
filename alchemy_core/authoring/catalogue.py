"""The catalogue of what the loaded plugins offer, each with an example that is computed."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np

from alchemy_core.api.discovery import Plugins
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Offer, Registry, load_plugins, summary
from alchemy_core.authoring.contract import LETTERS, example_call
from alchemy_core.data.dataset import Dataset
from alchemy_core.engine.calling import Caller
from alchemy_core.errors import AlchemyError
from alchemy_core.spec.load import restore
from alchemy_core.wording import quote

_ELEMENT = "CABBAGE"
_SPEC = {"elements": {"length": 3}, "chain": ["F1", "F2", "F3"]}
_RECORD = 28  # A B C


class Entry(TypedDict):
    name: str
    signature: str
    origin: str
    summary: str
    example: str
    vectorized: NotRequired[bool]
    parameters: NotRequired[Mapping[str, Any]]


def catalogue(plugins: Plugins = ()) -> dict[str, list[Entry]]:
    registry = load_plugins(plugins)

    def entry(offer: Offer, example: str, schema: Mapping[str, Any] | None = None) -> Entry:
        origin = registry.origins[offer]
        where = " ".join(filter(None, (origin.plugin, origin.version)))
        signature = offer.name + (_parameter_list(schema) if schema else "")
        return Entry(name=offer.name, signature=signature, origin=where, summary=summary(offer), example=example)

    def primitive_entry(primitive: Primitive) -> Entry:
        common = entry(primitive, _primitive_example(primitive), primitive.schema)
        return {**common, "vectorized": primitive.vectorized, "parameters": primitive.schema}

    def shown(**keys: object) -> str:
        return _record_example(_SPEC | keys, registry)

    return {
        "primitives": [primitive_entry(primitive) for primitive in registry.primitives.values()],
        "templates": [entry(template, shown(template=name)) for name, template in registry.templates.items()],
        "edits": [
            entry(edit, shown(edits={"mode": name, "p": 1}), edit.parameters.schema)
            for name, edit in registry.edits.items()
        ],
        "notations": [entry(notation, shown(notation=name)) for name, notation in registry.notations.items()],
        "architectures": [entry(architecture, "") for architecture in registry.architectures.values()],
    }


def _parameter_list(schema: Mapping[str, Any]) -> str:
    parameters = [
        f"{name}: {_type_name(key)}" + (f" = {quote(key['default'])}" if key.get("default") is not None else "")
        for name, key in schema["properties"].items()
    ]
    return f"({', '.join(parameters)})" if parameters else ""


def _type_name(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return " or ".join(map(quote, schema["enum"]))
    if "items" in schema:
        return f"list of {_type_name(schema['items'])}"
    return "mapping" if "additionalProperties" in schema else str(schema["type"][0])


def _primitive_example(primitive: Primitive) -> str:
    caller = Caller(LETTERS)
    given = ", ".join(f"{name}: {quote(value)}" for name, value in primitive.example.items())
    try:
        result = caller.apply(example_call(primitive), np.array([[LETTERS.index(atom) for atom in _ELEMENT]]))
    except Exception as error:
        return f"no example: {error}"
    return f"{' '.join(_ELEMENT)} -> {caller.spell(result[0])}" + (f" with {given}" if given else "")


def _record_example(document: Mapping[str, Any], registry: Registry) -> str:
    try:
        record = Dataset(restore(document, "example", registry))[_RECORD]
    except AlchemyError as error:
        return f"no example: {error}"
    prompt = record["input"] if len(record["input"]) < 80 else f"{record['input'][:40]} ..."
    return f"{prompt} -> {record['output']}".replace("\n", "\\n")
