"""The JSON Schema of a spec, without the sections of plugins.

Most keys come from the fields that declare them. Those that are spelled out here are read in `spec/readers/`, since
what they mean depends on plugins or on other keys.
"""

from collections.abc import Mapping
from typing import Any

from alchemy_core.spec.keys.declarations import Schema, keys_of, mapping, schema_key
from alchemy_core.spec.settings.evaluation import EVALUATION, MAX_FILLERS
from alchemy_core.spec.settings.rules import Definition, Spelling
from alchemy_core.spec.settings.splits import ChainPool, ElementSettings, Noise, Split, TaskSettings
from alchemy_core.spec.sweeps import Sweep
from alchemy_core.spec.symbols import ATOMS, NAMES

VERSION = 1
PREDEFINED: dict[str, dict[str, Any]] = {
    "F1": {"primitive": "rot", "n": 13},
    "F2": {"primitive": "shift", "n": 1},
    "F3": {"primitive": "reverse"},
}

DIALECT = "https://json-schema.org/draft/2020-12/schema"

_ALPHABET = ATOMS.described("The atoms, as ranges (`0-999`, `A-F 0-9`) or a list (`[red, green]`).", default="A-Z")
_CHAIN = NAMES.described("The transformations to apply, from left to right: `[F1, F2]` or `F1 F2`.")
_CHAINS = {
    "chain": _CHAIN,
    "chains": mapping(
        "A list of chains, or a mapping that describes a pool of them.",
        keys_of(ChainPool),
        "array object",
        items=_CHAIN,
        minItems=1,
    ),
}
_TEMPLATE = mapping(
    "What the reasoning shows: a template's name, your own patterns, or a number of fillers.",
    {
        "step": schema_key(
            "string", "The pattern for each step but the last, with placeholders such as `{applied}` and `{after}`."
        ),
        "separator": schema_key("string", "The text between steps. Default: `{think}`."),
        "last": schema_key("string", "The pattern for the last step, which the answer follows. Default: empty."),
        "fillers": schema_key(
            "integer", "In place of patterns: the reasoning is this many `<filler>`.", minimum=0, maximum=MAX_FILLERS
        ),
    },
    "string object",
)
_EDITS = schema_key(
    "object null",
    "Mistakes or gaps in the trace that a record shows. Further keys are parameters of the mode.",
    properties={
        "mode": schema_key("string", "`slip`, `carry`, `retry`, `skip`, `swap`, or a plugin's edit."),
        "p": schema_key("number", "The probability that a shown step is edited.", minimum=0, maximum=1),
    },
)
_TASK = schema_key(
    "string object null",
    "A task that draws the problems, in place of chains. Further keys are its parameters.",
    properties={"name": schema_key("string", "The name of the task."), **keys_of(TaskSettings)},
)

SPLIT = {
    **keys_of(Split),
    "elements": mapping("The input elements.", {"alphabet": _ALPHABET, **keys_of(ElementSettings)}),
    "transformations": schema_key(
        "object",
        "Gives a name to a primitive with its parameters, or to a chain. `F1`, `F2` and `F3` are predefined.",
        additionalProperties=schema_key(
            "object",
            "A primitive and its parameters, or a chain that counts as one step.",
            properties={
                "primitive": schema_key("string", "Its name. Further keys are its parameters."),
                "chain": _CHAIN,
            },
        ),
    ),
    "arguments": schema_key(
        "object null",
        "Parameters that are drawn for each step and written in the prompt, as in `{F1: {n: 1-6}}`.",
        additionalProperties=schema_key(
            "object null",
            "Its parameters.",
            additionalProperties=schema_key("string array number null", "A range such as 1-9, a list, or `element`."),
        ),
    ),
    "definitions": schema_key(
        "object null",
        "Transformations whose function is drawn for each record, and shown in its prompt.",
        additionalProperties=mapping("How it is drawn and shown.", keys_of(Definition), "object null"),
    ),
    **_CHAINS,
    "task": _TASK,
    "files": schema_key(
        "string array null",
        "Record files to use in place of generated records. Paths are relative to the spec.",
        items={"type": ["string"]},
        minItems=1,
    ),
    "mix": schema_key(
        "array null",
        "A list of components that share `size` by weight.",
        minItems=1,
        items=mapping(
            "One component.",
            {
                "weight": schema_key("number", "The component's share, relative to the other weights.", minimum=0),
                "elements": mapping("Its input elements.", keys_of(ElementSettings)),
                **_CHAINS,
                "task": _TASK,
                "template": _TEMPLATE,
                "edits": _EDITS,
            },
            required=["weight"],
        ),
    ),
    "template": _TEMPLATE | {"default": "cot"},
    "edits": _EDITS,
    "notation": mapping(
        "How records are spelled: a notation's name, or your own patterns. Default: `published`.",
        keys_of(Spelling),
        "string object null",
    ),
    "noise": mapping("Random damage to the prompt. The label stays clean.", keys_of(Noise), "object null"),
}
"""The schema of each key that the top level and a split may have."""

SPEC: Schema = {
    "$schema": DIALECT,
    "title": f"Alchemy spec, version {VERSION}",
    **mapping(
        "A dataset, and optionally an experiment on it.",
        {
            "version": schema_key("integer", "The version of the spec format.", enum=[VERSION], default=VERSION),
            **SPLIT,
            "splits": schema_key(
                "object",
                "Named datasets, such as `train` and `test`. Each inherits the top-level keys that it does not set.",
                additionalProperties=mapping("A split.", SPLIT, "object null"),
                minProperties=1,
            ),
            "sweep": Sweep.schema(
                "Dotted keys with a list, a range or named values. Each combination is a variant. "
                "Under `recipe`, each name has several dotted keys, which change together."
            ),
            **EVALUATION,
        },
    ),
}


def with_keys(added: Mapping[str, Schema]) -> Schema:
    """`SPEC`, with the schemas of further top-level keys."""
    return SPEC | {"properties": SPEC["properties"] | added}


def identified(name: str, schema: Schema) -> Schema:
    """A schema as it is printed, with its dialect and its `$id`."""
    return {"$schema": DIALECT, "$id": f"urn:alchemy:schema:{name}:{VERSION}", **schema}
