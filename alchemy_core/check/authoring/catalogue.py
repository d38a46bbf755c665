"""The catalogue that `alchemy plugins list` prints: every loaded plugin, with an example that is computed."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from alchemy_core.check.authoring.baseline_checks import try_baseline
from alchemy_core.check.authoring.trial_inputs import alphabets_for, example_call
from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import rewards
from alchemy_core.plugin import (
    KINDS,
    BaselinePlugin,
    Edit,
    ElementSource,
    Metric,
    Notation,
    Plugin,
    Plugins,
    Primitive,
    Registry,
    Task,
    Template,
    load_plugins,
)
from alchemy_core.records import Caller, Dataset
from alchemy_core.spec import restore
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import decimal, quote
from alchemy_core.version import __version__

_EXAMPLE_WORD = "CABBAGE"
_CHAIN = {"elements": {"length": 3}, "chain": ["F1", "F2", "F3"]}
_RECORD_INDEX = 28  # in that chain, the element A B C


class CatalogueEntry(TypedDict):
    """One plugin, as `plugins list --json` gives it. Only primitives have the last two keys."""

    name: str
    signature: str
    origin: str
    summary: str
    example: str
    vectorized: NotRequired[bool]
    parameters: NotRequired[Mapping[str, Any]]


def catalogue(plugins: Plugins = ()) -> dict[str, list[CatalogueEntry]]:
    """The entries of the installed and the given plugins, under `primitives`, `templates` and so on."""
    registry = load_plugins(plugins)
    entries = {}
    for plural in KINDS:
        of_kind = getattr(registry, plural).values()
        entries[plural] = [_entry(plugin, registry) for plugin in of_kind]
    return entries


def _entry(plugin: Plugin, registry: Registry) -> CatalogueEntry:
    try:
        example = _example(plugin, registry)
    except AlchemyError as error:
        example = f"no example: {error}"

    entry = CatalogueEntry(
        name=plugin.name,
        signature=_signature(plugin),
        origin=_origin(plugin, registry),
        summary=plugin.summary,
        example=example,
    )
    if isinstance(plugin, Primitive):
        entry["vectorized"] = plugin.vectorized
        entry["parameters"] = plugin.schema
    return entry


def _origin(plugin: Plugin, registry: Registry) -> str:
    """Its file, or its package with the installed version. That in a built-in's `Origin` may be an earlier one."""
    origin = registry.origins[plugin]
    version = __version__ if registry.is_built_in(plugin) else origin.version
    return f"{origin.plugin} {version}" if version else origin.plugin


def _signature(plugin: Plugin) -> str:
    """Its name and parameters, such as `rot(n: integer = 13)`."""
    if not isinstance(plugin, Primitive | Edit | ElementSource | Task):
        return plugin.name

    parameters = []
    for name, schema in plugin.parameters.schema["properties"].items():
        parameter = f"{name}: {_type_name(schema)}"
        if schema.get("default") is not None:
            parameter += f" = {quote(schema['default'])}"
        parameters.append(parameter)
    return f"{plugin.name}({', '.join(parameters)})" if parameters else plugin.name


def _type_name(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return " or ".join(map(quote, schema["enum"]))
    if "items" in schema:
        return f"list of {_type_name(schema['items'])}"
    if "additionalProperties" in schema:
        return "mapping"
    return str(schema["type"][0])


def _example(plugin: Plugin, registry: Registry) -> str:
    """What a plugin makes of one input, as `input -> output`. It is empty for the kinds that have none."""
    if isinstance(plugin, Primitive):
        return _primitive_example(plugin)
    if isinstance(plugin, Metric):
        return _metric_example(plugin, registry)
    if isinstance(plugin, BaselinePlugin):
        answers = try_baseline(plugin, registry)
        problem = min(answers, key=len)
        return _with_arrow(problem, answers[problem])

    spec = _example_spec(plugin)
    if spec is None:
        return ""
    record = Dataset(restore(spec, "example", registry))[_RECORD_INDEX]
    return _with_arrow(record["input"], record["output"])


def _example_spec(plugin: Plugin) -> dict[str, Any] | None:
    """A spec whose records show a plugin at work."""
    match plugin:
        case Template() | Notation():
            return _CHAIN | {plugin.kind: plugin.name}
        case Edit():
            return _CHAIN | {"edits": {"mode": plugin.name, "p": 1}}
        case Task() if not plugin.parameters.schema["required"]:
            return {"task": plugin.name, "size": _RECORD_INDEX + 1}
        case ElementSource():
            elements = {"alphabet": list(alphabets_for(plugin)[0]), "source": plugin.name}
            return {"elements": elements, "chain": "F3", "size": _RECORD_INDEX + 1}
    return None


def _primitive_example(primitive: Primitive) -> str:
    caller = Caller(alphabets_for(primitive)[0])
    letter_indices = np.array([ord(letter) - ord("A") for letter in _EXAMPLE_WORD])
    element = letter_indices % len(caller.alphabet)
    try:
        results = caller.apply(example_call(primitive), element[None])
    except Exception as error:
        return f"no example: {error}"

    example = f"{caller.spell(element)} -> {caller.spell(results[0])}"
    parameters = ", ".join(f"{name}: {quote(value)}" for name, value in primitive.example.items())
    return f"{example} with {parameters}" if parameters else example


def _metric_example(metric: Metric, registry: Registry) -> str:
    prompt = "A B C [F1] [F2] <think>"
    output = "N O P [F2] <answer> O P A"
    rulebook = Dataset(restore(_CHAIN, "example", registry)).rulebook
    records = pa.table({"input": columns.strings([prompt])})
    (value,) = rewards(rulebook, records, [output], metric)
    return f"{prompt} {output} -> {decimal(value)}"


def _with_arrow(prompt: str, output: str) -> str:
    """A prompt and its output on one line. A long prompt is cut."""
    shown = prompt if len(prompt) < 80 else f"{prompt[:40]} ..."
    return f"{shown} -> {output}".replace("\n", "\\n")
