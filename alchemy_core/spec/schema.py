"""The JSON Schemas of specs and records. The spec schema is also the one home of every default."""

from typing import Any

from alchemy_core.spec.checking import RANGE
from alchemy_core.spec.lab_schema import LAB
from alchemy_core.spec.schema_parts import SEED_BOUNDS, Schema, mapping, schema_key

VERSION = 1
MAX_LENGTH = 4096
MAX_DEPTH = 4096
MAX_LINE = 64_000_000
MAX_ATOMS = 100_000
MAX_SIZE = 10**15
MAX_CHAINS = 1_000_000
FIELDS = ("input", "output", "element", "transformation", "instruction", "reasoning", "answer")
NOISE_MODES = ("insert", "delete", "modify", "hybrid")
NOISE_DOMAINS = ("element", "transformation", "instruction", "all")
PREDEFINED: dict[str, dict[str, Any]] = {
    "F1": {"primitive": "rot", "n": 13},
    "F2": {"primitive": "shift", "n": 1},
    "F3": {"primitive": "reverse"},
}

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def _counts(description: str, most: int, **rules: Any) -> Schema:
    bounds = {"minimum": 1, "maximum": most, "pattern": RANGE}
    items = {"type": ["integer", "string"], **bounds}
    return schema_key("integer string array", description, items=items, minItems=1, uniqueItems=True, **bounds, **rules)


def _atoms(description: str, **rules: Any) -> Schema:
    atom = {"type": ["string", "number", "boolean", "null"]}
    return schema_key("string array", description, items=atom, minItems=1, maxItems=MAX_ATOMS, **rules)


def _names(description: str) -> Schema:
    return schema_key("string array", description, items={"type": ["string", "integer"]}, minItems=1)


def _part(description: str) -> Schema:
    bound = {"type": ["number"], "minimum": 0, "maximum": 1}
    return schema_key("array", description, items=bound, minItems=2, maxItems=2)


_ELEMENTS = {
    "length": _counts("Atoms in an input element: a number, a range such as 2-8, or a list.", MAX_LENGTH, default=4),
    "atoms": _atoms("Draw inputs from these atoms only; primitives still act on the whole alphabet."),
    "positions": schema_key(
        "array", "The atoms allowed at each position, in place of `atoms`.", items=_atoms("Atoms."), minItems=1
    ),
    "part": _part("A range, such as [0, 0.9], of one seeded ordering of all elements."),
}
_CHAIN = _names("Transformations, applied in written order: [F1, F2] or F1 F2.")
_CHAINS = {
    "chain": _CHAIN,
    "chains": mapping(
        "A list of chains, or all chains of some depths.",
        {
            "depth": _counts("Steps in a chain: a number, a range such as 1-100, or a list.", MAX_DEPTH),
            "of": _names("The transformations to chain. Default: all that are defined."),
            "steps": schema_key(
                "array",
                "A pool of transformations for each step, in place of `depth` and `of`.",
                items=_names("The transformations that this step may have."),
                minItems=1,
                maxItems=MAX_DEPTH,
            ),
            "balance": schema_key(
                "string null", "With `depth`, depths share the size equally, not chains.", enum=["depth", None]
            ),
            "count": schema_key(
                "integer null", "Use this many chains. Fewer are among more.", minimum=1, maximum=MAX_CHAINS
            ),
            "part": _part("A range of one seeded ordering of these chains."),
            "unlike": schema_key("string", "Drop each chain that computes the same function as a chain of this split."),
        },
        "array object",
        items=_CHAIN,
        minItems=1,
    ),
}
_TEMPLATE = mapping(
    "What the reasoning shows: a template's name, or a pattern for each step.",
    {
        "step": schema_key(
            "string",
            "Text with {number}, {applied}, {remaining}, {before}, {after}, {working}, {filler}, {think}, {answer}.",
        ),
        "separator": schema_key("string", "Text between steps. Default: {think}."),
        "last": schema_key("string", "The pattern for the last step, whose element is the answer. Default: none."),
    },
    "string object",
    required=["step"],
)
_EDITS = schema_key(
    "object null",
    "How the reasoning departs from the truth. Further keys are the parameters of the mode.",
    properties={
        "mode": schema_key("string", "slip, carry, retry, skip, swap, or a plugin's."),
        "p": schema_key("number", "The probability that a shown step is edited.", minimum=0, maximum=1),
    },
)

SPLIT = {
    "seed": schema_key(
        "integer", "Seeds sampling and noise. Only the top level's orders a `part`.", default=0, **SEED_BOUNDS
    ),
    "elements": mapping(
        "The input elements.",
        {"alphabet": _atoms("Ranges such as A-Z or 0-9, or a list of atoms.", default="A-Z"), **_ELEMENTS},
    ),
    "transformations": schema_key(
        "object",
        "Names for a primitive with its parameters, or for a chain. F1, F2 and F3 are predefined.",
        additionalProperties=schema_key(
            "object",
            "A primitive and its parameters, or a chain that counts as one step.",
            properties={"primitive": schema_key("string", "See `alchemy plugins list`."), "chain": _CHAIN},
        ),
    ),
    "arguments": schema_key(
        "object null",
        "For each transformation, the parameters that are drawn for each step and written after it.",
        additionalProperties=schema_key(
            "object null",
            "Its parameters.",
            additionalProperties=schema_key("string array number null", "A range such as 1-9, a list, or `element`."),
        ),
    ),
    "definitions": schema_key(
        "object null",
        "Transformations whose function is drawn for each record, and shown in its prompt.",
        additionalProperties=mapping(
            "How it is drawn and shown.",
            {
                "show": schema_key("string", "Default: table.", enum=["table", "examples"]),
                "examples": schema_key("integer null", "How many are shown. Default: 4.", minimum=1, maximum=1024),
                "part": _part("A range of one seeded ordering of the family's functions."),
                "count": schema_key(
                    "integer null", "Use this many functions. Default: all.", minimum=1, maximum=MAX_SIZE
                ),
            },
            "object null",
        ),
    ),
    **_CHAINS,
    "files": schema_key(
        "string array null",
        "Record files in place of chains, relative to the spec.",
        items={"type": ["string"]},
        minItems=1,
    ),
    "mix": schema_key(
        "array null",
        "Components that share `size` by weight. Each may have its own elements, chains, template and edits.",
        minItems=1,
        items=mapping(
            "One component.",
            {
                "weight": schema_key("number", "Its share, relative to the other weights.", minimum=0),
                "elements": mapping("Its input elements.", _ELEMENTS),
                **_CHAINS,
                "template": _TEMPLATE,
                "edits": _EDITS,
            },
            required=["weight"],
        ),
    ),
    "size": schema_key(
        "integer null", "Draw this many distinct records, shuffled. Default: all.", minimum=1, maximum=MAX_SIZE
    ),
    "template": _TEMPLATE | {"default": "cot"},
    "edits": _EDITS,
    "notation": mapping(
        "How records are spelled: a notation's name, or patterns. Default: published.",
        {
            "join": schema_key("string", "Text between the atoms of an element."),
            "transformation": schema_key("string", "One word with {name}."),
            "input": schema_key("string", "Text with {element} and {chain}, and perhaps {instruction} and {rules}."),
            "think": schema_key("string", "The {instruction} where there is reasoning."),
            "direct": schema_key("string", "The {instruction} where there is none."),
            "separator": schema_key("string", "Text in place of the <think> between steps."),
            "output": schema_key("string", "Text with {reasoning} and {answer}."),
            "direct_output": schema_key("string", "Text with {answer}, where there is no reasoning."),
        },
        "string object null",
    ),
    "noise": mapping(
        "Noise on the prompt.",
        {
            "mode": schema_key(
                "string", "What happens to a token that is hit.", enum=list(NOISE_MODES), default="hybrid"
            ),
            "p": schema_key("number", "The probability that a token is hit.", minimum=0, maximum=1),
            "domain": schema_key(
                "string", "The field whose tokens can be hit.", enum=list(NOISE_DOMAINS), default="all"
            ),
        },
        "object null",
    ),
}

SPEC: Schema = {
    "$schema": _DIALECT,
    "title": f"Alchemy spec, version {VERSION}",
    **mapping(
        "A dataset, and optionally an experiment on it.",
        {
            "version": schema_key("integer", "The version of the spec format.", enum=[VERSION], default=VERSION),
            **SPLIT,
            "splits": schema_key(
                "object",
                "Named splits. Each inherits from the top level and overrides what it names.",
                additionalProperties=mapping("A split.", SPLIT, "object null"),
                minProperties=1,
            ),
            "sweep": schema_key(
                "object",
                "Dotted keys, each with a list of values. Every combination is one variant.",
                additionalProperties=schema_key("array", "The values.", minItems=1),
            ),
            **LAB,
        },
    ),
}

RECORD: Schema = {
    "$schema": _DIALECT,
    "title": f"Alchemy record, version {VERSION}",
    **mapping(
        "One line of a dataset.",
        {
            "input": schema_key("string", "The prompt: element, transformation and instruction, joined by spaces."),
            "output": schema_key("string", "The reasoning, <answer> and the answer; with no reasoning, the answer."),
            "element": schema_key("string", "The input element: atoms, joined by spaces."),
            "transformation": schema_key("string", "The chain, such as [F1] [F2]."),
            "instruction": schema_key(
                "string", "<think> where there is reasoning, and otherwise <answer>. Noise may drop it, or add <unk>."
            ),
            "reasoning": schema_key("string", "The trace, which may be empty."),
            "answer": schema_key("string", "The element after the whole chain."),
        },
        required=list(FIELDS),
    ),
    "additionalProperties": True,
}
