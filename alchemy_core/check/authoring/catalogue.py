"""The catalogue of what the loaded plugins offer, each with an example that is computed."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from alchemy_core.check.authoring.baseline_checks import try_baseline
from alchemy_core.check.authoring.primitive_checks import alphabets_for, example_call
from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import rewards
from alchemy_core.plugin import (
    KINDS,
    BaselinePlugin,
    Edit,
    ElementSource,
    Metric,
    Notation,
    Offer,
    Plugins,
    Primitive,
    Registry,
    Task,
    Template,
    load_plugins,
    summary,
)
from alchemy_core.records import Caller, Dataset
from alchemy_core.spec import restore
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import decimal, quote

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
    return {table: [_entry(offer, registry) for offer in getattr(registry, table).values()] for table in KINDS}


def _entry(offer: Offer, registry: Registry) -> Entry:
    origin = registry.origins[offer]
    entry = Entry(
        name=offer.name,
        signature=offer.name
        + (
            _parameter_list(offer.parameters.schema)
            if isinstance(offer, Primitive | Edit | ElementSource | Task)
            else ""
        ),
        origin=" ".join(filter(None, (origin.plugin, origin.version))),
        summary=summary(offer),
        example=_example(offer, registry),
    )
    if isinstance(offer, Primitive):
        entry["vectorized"], entry["parameters"] = offer.vectorized, offer.schema
    return entry


def _example(offer: Offer, registry: Registry) -> str:
    match offer:
        case Primitive():
            return _primitive_example(offer)
        case Template() | Notation():
            return _record_example(_SPEC | {offer.kind: offer.name}, registry)
        case Metric():
            return _metric_example(offer, registry)
        case BaselinePlugin():
            return _baseline_example(offer, registry)
        case Task() if not offer.parameters.schema["required"]:
            return _record_example({"task": offer.name, "size": _RECORD + 1}, registry)
        case Edit():
            return _record_example(_SPEC | {"edits": {"mode": offer.name, "p": 1}}, registry)
        case ElementSource():
            elements = {"alphabet": list(alphabets_for(offer)[0]), "source": offer.name}
            return _record_example({"elements": elements, "chain": "F3", "size": _RECORD + 1}, registry)
    return ""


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
    caller = Caller(alphabets_for(primitive)[0])
    element = np.array([ord(letter) - ord("A") for letter in _ELEMENT]) % len(caller.alphabet)
    given = ", ".join(f"{name}: {quote(value)}" for name, value in primitive.example.items())
    try:
        result = caller.apply(example_call(primitive), element[None])
    except Exception as error:
        return f"no example: {error}"
    return f"{caller.spell(element)} -> {caller.spell(result[0])}" + (f" with {given}" if given else "")


def _metric_example(metric: Metric, registry: Registry) -> str:
    prompt = "A B C [F1] [F2] <think>"
    output = "N O P [F2] <answer> O P A"
    try:
        rulebook = Dataset(restore(_SPEC, "example", registry)).rulebook
        (value,) = rewards(rulebook, pa.table({"input": columns.strings([prompt])}), [output], metric)
    except AlchemyError as error:
        return f"no example: {error}"
    return f"{prompt} {output} -> {decimal(value)}"


def _baseline_example(plugin: BaselinePlugin, registry: Registry) -> str:
    try:
        answers = try_baseline(plugin, registry)
    except AlchemyError as error:
        return f"no example: {error}"
    problem = min(answers, key=len)
    return _arrow(problem, answers[problem])


def _record_example(document: Mapping[str, Any], registry: Registry) -> str:
    try:
        record = Dataset(restore(document, "example", registry))[_RECORD]
    except AlchemyError as error:
        return f"no example: {error}"
    return _arrow(record["input"], record["output"])


def _arrow(prompt: str, output: str) -> str:
    shown = prompt if len(prompt) < 80 else f"{prompt[:40]} ..."
    return f"{shown} -> {output}".replace("\n", "\\n")
