"""The JSON Schemas of a record: of any, and of one from the eight published files."""

from alchemy_core.plugin import ANSWER, THINK, UNKNOWN
from alchemy_core.spec.keys.declarations import Schema, mapping, schema_key
from alchemy_core.spec.schemas.spec_schema import DIALECT, VERSION, identified

MAX_LINE = 64_000_000
FIELDS = ("input", "output", "element", "transformation", "instruction", "reasoning", "answer")

_PUBLISHED_CHAINS = ("F1", "F2", "F1 F1", "F1 F2", "F2 F1", "F2 F2", "F1 F1 F1", "F2 F2 F2")
_ELEMENT = "? ? ? ?"
"""In the form of a field, a question mark stands for any capital letter."""

RECORD: Schema = {
    "$schema": DIALECT,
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
"""The keys and their types. `validate` needs no more, since it recomputes the rest."""


def record_schema() -> Schema:
    """The schema that `alchemy schema record` prints. It also checks that `instruction` holds only markers."""
    markers = f"^(({THINK}|{ANSWER}|{UNKNOWN})( |$))*$"
    line_break = {"pattern": "\n"}  # in Python, $ also matches before a final one
    instruction = RECORD["properties"]["instruction"] | {"pattern": markers, "not": line_break}
    properties = RECORD["properties"] | {"instruction": instruction}
    return identified("record", RECORD | {"properties": properties})


def published_schema() -> Schema:
    """The form of each field of a published record. No schema can compare two fields, or compute a step."""
    chains = [_tokens(chain) for chain in _PUBLISHED_CHAINS]
    properties = {name: {"type": "string", "description": RECORD["properties"][name]["description"]} for name in FIELDS}
    properties["element"] |= _in_form(_ELEMENT)
    properties["answer"] |= _in_form(_ELEMENT)
    properties["transformation"]["enum"] = [" ".join(chain) for chain in chains]
    properties["instruction"] |= {"description": f"{THINK} if there is reasoning.", "enum": [THINK, ANSWER]}
    schema = {
        "title": "A record of the published DataAlchemy files",
        "description": "One line of a file. Whether its letters are the right ones is left to `alchemy validate`.",
        "type": "object",
        "properties": properties,
        "required": list(FIELDS),
        "additionalProperties": False,
        "allOf": [_case(chain) for chain in chains],
    }
    return identified("published", schema)


def _tokens(chain: str) -> list[str]:
    return [f"[{name}]" for name in chain.split()]


def _case(chain: list[str]) -> Schema:
    """What a record with this chain looks like."""
    transformation = " ".join(chain)
    steps = [" ".join([_ELEMENT, *chain[done:]]) for done in range(1, len(chain))]
    reasoning = f" {THINK} ".join(steps)
    instruction = THINK if steps else ANSWER
    output = f"{reasoning} {ANSWER} {_ELEMENT}" if steps else _ELEMENT
    return {
        "if": {"properties": {"transformation": {"const": transformation}}, "required": ["transformation"]},
        "then": {
            "properties": {
                "input": _in_form(f"{_ELEMENT} {transformation} {instruction}"),
                "output": _in_form(output),
                "instruction": {"const": instruction},
                "reasoning": _in_form(reasoning),
            }
        },
    }


def _in_form(form: str) -> Schema:
    """The schema of text of this form. Its length shuts out a final line break, before which Python's `$` matches."""
    pattern = form.replace("[", r"\[").replace("]", r"\]").replace("?", "[A-Z]")
    return {"pattern": f"^{pattern}$", "maxLength": len(form)}
