"""The JSON Schemas of specs and records. The spec schema is also the one home of every default."""

from typing import Any, TypeAlias

from alchemy_core.api.registry import Registry, summary

Schema: TypeAlias = dict[str, Any]

VERSION = 1
MAX_LENGTH = 4096
MAX_DEPTH = 256
MAX_ATOMS = 100_000
MAX_SIZE = 10**15
FIELDS = ("input", "output", "element", "transformation", "instruction", "reasoning", "answer")
NOISE_MODES = ("insert", "delete", "modify", "hybrid")
NOISE_DOMAINS = ("element", "transformation", "instruction", "all")

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def _key(kinds: str, description: str, **rules: Any) -> Schema:
    return {"type": kinds.split(), "description": description, **rules}


def _mapping(description: str, properties: Schema, kinds: str = "object", **rules: Any) -> Schema:
    return _key(kinds, description, properties=properties, additionalProperties=False, **rules)


def _choice(description: str, *options: str) -> Schema:
    return _key("string", description, enum=list(options), default=options[0])


def _counts(description: str, most: int, **rules: Any) -> Schema:
    bounds = {"minimum": 1, "maximum": most}
    items = {"type": ["integer"], **bounds}
    return _key("integer array", description, items=items, minItems=1, uniqueItems=True, **bounds, **rules)


def _atoms(description: str, **rules: Any) -> Schema:
    atom = {"type": ["string", "number", "boolean", "null"]}
    return _key("string array", description, items=atom, minItems=1, maxItems=MAX_ATOMS, **rules)


def _names(description: str) -> Schema:
    return _key("string array", description, items={"type": ["string", "integer"]}, minItems=1)


def _part(description: str) -> Schema:
    bound = {"type": ["number"], "minimum": 0, "maximum": 1}
    return _key("array", description, items=bound, minItems=2, maxItems=2)


_ELEMENTS = {
    "length": _counts("Atoms in an input element, or a list of lengths.", MAX_LENGTH, default=4),
    "atoms": _atoms("Draw inputs from these atoms only; primitives still act on the whole alphabet."),
    "positions": _key(
        "array", "The atoms allowed at each position, in place of `atoms`.", items=_atoms("Atoms."), minItems=1
    ),
    "part": _part("A range, such as [0, 0.9], of one seeded ordering of all elements."),
}
_CHAIN = _names("Transformations, applied in written order: [F1, F2] or F1 F2.")
_CHAINS = {
    "chain": _CHAIN,
    "chains": _mapping(
        "A list of chains, or all chains of some depths.",
        {
            "depth": _counts("Steps in a chain, or a list of depths.", MAX_DEPTH),
            "of": _names("The transformations to chain. Default: all that are defined."),
            "part": _part("A range of one seeded ordering of these chains."),
            "unlike": _key("string", "Drop each chain that computes the same function as a chain of this split."),
        },
        "array object",
        items=_CHAIN,
        minItems=1,
    ),
}
_SEED = {"minimum": 0, "maximum": 2**63 - 1}

SPLIT = {
    "seed": _key("integer", "Seeds sampling and noise. Only the top level's orders a `part`.", default=0, **_SEED),
    "elements": _mapping(
        "The input elements.",
        {"alphabet": _atoms("Ranges such as A-Z or 0-9, or a list of atoms.", default="A-Z"), **_ELEMENTS},
    ),
    "transformations": _key(
        "object",
        "Names for a primitive with its parameters, or for a chain. F1, F2 and F3 are predefined.",
        additionalProperties=_key(
            "object",
            "A primitive and its parameters, or a chain that counts as one step.",
            properties={"primitive": _key("string", "See `alchemy plugins list`."), "chain": _CHAIN},
        ),
    ),
    **_CHAINS,
    "mix": _key(
        "array null",
        "Components that share `size` by weight. Each overrides the elements and chains of its split.",
        minItems=1,
        items=_mapping(
            "One component.",
            {
                "weight": _key("number", "Its share, relative to the other weights.", minimum=0),
                "elements": _mapping("Its input elements.", _ELEMENTS),
                **_CHAINS,
            },
            required=["weight"],
        ),
    ),
    "size": _key(
        "integer null", "Draw this many distinct records, shuffled. Default: all.", minimum=1, maximum=MAX_SIZE
    ),
    "template": _mapping(
        "How the trace is spelled: a template's name, or a pattern for each step.",
        {
            "step": _key(
                "string", "Text with {number}, {applied}, {remaining}, {before}, {after}, {filler}, {think}, {answer}."
            ),
            "separator": _key("string", "Text between steps. Default: {think}."),
            "last": _key("string", "The pattern for the last step, whose element is the answer. Default: none."),
        },
        "string object",
        required=["step"],
        default="cot",
    ),
    "noise": _mapping(
        "Noise on the prompt.",
        {
            "mode": _key("string", "What happens to a token that is hit.", enum=list(NOISE_MODES), default="hybrid"),
            "p": _key("number", "The probability that a token is hit.", minimum=0, maximum=1),
            "domain": _key("string", "The field whose tokens can be hit.", enum=list(NOISE_DOMAINS), default="all"),
        },
        "object null",
    ),
}

_TRAINING = {
    "split": _key("string", "The split to train on.", default="train"),
    "steps": _key("integer", "Optimiser steps.", minimum=1, default=1000),
    "epochs": _key("number", "Passes over the split, in place of `steps`.", exclusiveMinimum=0),
    "batch_size": _key("integer", "Records in a step, over all processes.", minimum=1, maximum=2**20, default=32),
    "optimizer": _choice("The optimiser.", "adamw", "sgd"),
    "lr": _key("number", "The peak learning rate.", exclusiveMinimum=0, default=8e-3),
    "schedule": _choice("The learning rate after warm-up.", "cosine", "linear", "constant"),
    "warmup": _key("number", "The share of steps spent warming up.", minimum=0, maximum=1, default=0.1),
    "weight_decay": _key("number", "Weight decay of matrices.", minimum=0, default=0.01),
    "clip": _key("number", "The largest gradient norm.", exclusiveMinimum=0, default=1.0),
    "loss": _choice("The tokens that the loss is on.", "output", "all"),
    "padding": _choice("Pad to the batch's longest, to the context, or join and cut.", "none", "context", "group"),
    "validation": _key("string null", "A split whose loss picks the weights that are kept.", default=None),
    "patience": _key("integer null", "Stop after so many checks with no better validation.", minimum=1, default=None),
    "check_every": _key("integer", "Steps between logging, validating and saving.", minimum=1, default=50),
}  # fmt: skip

LAB = {
    "seeds": _key(
        "array",
        "One run for each. They seed the weights, the order of records and sampled decoding.",
        items={"type": ["integer"], **_SEED},
        minItems=1,
        uniqueItems=True,
        default=[0],
    ),
    "model": _mapping(
        "The model to train.",
        {
            "pretrained": _key("string null", "A checkpoint folder or Hub model to start from.", default=None),
            "architecture": _choice("LLaMA has rotary positions.", "gpt2", "llama"),
            "layers": _key("integer", "Transformer blocks.", minimum=1, default=4),
            "width": _key("integer", "The hidden size.", minimum=2, default=32),
            "heads": _key("integer", "Attention heads.", minimum=1, default=4),
            "context": _key("integer", "The most tokens that a record may have.", minimum=2, default=256),
            "positions": _key(
                "string",
                "Default: learned for gpt2, which also takes none; rotary for llama.",
                enum=["learned", "none", "rotary"],
            ),
            "init": _key("number", "The spread of the first weights. Default: 0.8 / sqrt(width).", exclusiveMinimum=0),
            "dropout": _key("number", "Dropout in training.", minimum=0, exclusiveMaximum=1, default=0.0),
            "tokenizer": _choice("One token for each symbol, or BPE trained on the data.", "symbols", "bpe"),
        },
    ),
    "training": _mapping("How to train.", _TRAINING),
    "finetune": _mapping(
        "A second training, on another split. It inherits from `training`, but its loss is on the output.",
        {name: {rule: value for rule, value in key.items() if rule != "default"} for name, key in _TRAINING.items()},
        "object null",
    ),
    "decoding": _mapping(
        "How to predict.",
        {
            "temperature": _key("number", "0 is greedy.", minimum=0, default=0.0),
            "top_k": _key("integer null", "Sample from the k likeliest tokens.", minimum=1, default=None),
            "top_p": _key("number", "Sample from this much probability.", exclusiveMinimum=0, maximum=1, default=1.0),
            "max_new_tokens": _key(
                "integer null", "Default: twice the tokens of the label, and 16 more.", minimum=1, default=None
            ),
        },
    ),
}

SPEC: Schema = {
    "$schema": _DIALECT,
    "title": f"Alchemy spec, version {VERSION}",
    **_mapping(
        "A dataset, and optionally an experiment on it.",
        {
            "version": _key("integer", "The version of the spec format.", enum=[VERSION], default=VERSION),
            **SPLIT,
            "splits": _key(
                "object",
                "Named splits. Each inherits from the top level and overrides what it names.",
                additionalProperties=_mapping("A split.", SPLIT, "object null"),
                minProperties=1,
            ),
            "sweep": _key(
                "object",
                "Dotted keys, each with a list of values. Every combination is one variant.",
                additionalProperties=_key("array", "The values.", minItems=1),
            ),
            **LAB,
        },
    ),
}

# The reader's fast path relies on this schema speaking of keys and types alone.
RECORD: Schema = {
    "$schema": _DIALECT,
    "title": f"Alchemy record, version {VERSION}",
    **_mapping(
        "One line of a dataset.",
        {
            "input": _key("string", "The prompt: element, transformation and instruction, joined by spaces."),
            "output": _key("string", "The reasoning, <answer> and the answer; with no reasoning, the answer."),
            "element": _key("string", "The input element: atoms, joined by spaces."),
            "transformation": _key("string", "The chain, such as [F1] [F2]."),
            "instruction": _key("string", "<think> where there is reasoning, and otherwise <answer>."),
            "reasoning": _key("string", "The trace, which may be empty."),
            "answer": _key("string", "The element after the whole chain."),
        },
        required=list(FIELDS),
    ),
}


def editor_schema(registry: Registry) -> Schema:
    """The spec schema, with the loaded primitives and their parameters added for an editor to complete."""
    definition = SPLIT["transformations"]["additionalProperties"]
    cases = [
        {
            "if": {"properties": {"primitive": {"const": name}}, "required": ["primitive"]},
            "then": {"description": summary(primitive), "properties": primitive.schema["properties"]},
        }
        for name, primitive in registry.primitives.items()
    ]
    names = {"primitive": definition["properties"]["primitive"] | {"examples": list(registry.primitives)}}
    definition = definition | {"properties": definition["properties"] | names, "allOf": cases}
    completed = {
        "transformations": SPLIT["transformations"] | {"additionalProperties": definition},
        "template": SPLIT["template"] | {"examples": list(registry.templates)},
    }
    return SPEC | {"properties": SPEC["properties"] | completed}
