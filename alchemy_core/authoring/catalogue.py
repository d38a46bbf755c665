"""The catalogue of loaded primitives and templates, each with an example that is computed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alchemy_core.api.discovery import Plugins
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Registry, load_plugins, summary
from alchemy_core.api.templates import Template
from alchemy_core.authoring.contract import LETTERS, example_call
from alchemy_core.data.dataset import Dataset
from alchemy_core.engine.calling import Caller
from alchemy_core.errors import AlchemyError
from alchemy_core.spec.load import restore
from alchemy_core.wording import quote

_ELEMENT = "CABBAGE"


def catalogue(plugins: Plugins = ()) -> dict[str, list[dict[str, Any]]]:
    registry = load_plugins(plugins)

    def entry(item: Primitive | Template, signature: str, example: str) -> dict[str, Any]:
        origin = registry.origins[item]
        where = " ".join(filter(None, (origin.plugin, origin.version)))
        return {
            "name": item.name,
            "signature": signature,
            "origin": where,
            "summary": summary(item),
            "example": example,
        }

    return {
        "primitives": [
            entry(own, _signature(own), _primitive_example(own))
            | {"vectorized": own.vectorized, "parameters": own.schema}
            for own in registry.primitives.values()
        ],
        "templates": [entry(own, own.name, _template_example(own, registry)) for own in registry.templates.values()],
    }


def _signature(primitive: Primitive) -> str:
    parameters = [
        f"{name}: {_type_name(key)}" + (f" = {quote(key['default'])}" if key.get("default") is not None else "")
        for name, key in primitive.schema["properties"].items()
    ]
    return primitive.name + (f"({', '.join(parameters)})" if parameters else "")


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


def _template_example(template: Template, registry: Registry) -> str:
    document = {"elements": {"length": 3}, "chain": ["F1", "F2", "F3"], "template": template.name}
    try:
        record = Dataset(restore(document, "example", registry))[28]
    except AlchemyError as error:
        return f"no example: {error}"
    return f"{record['input']} -> {record['output']}"
