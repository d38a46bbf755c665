"""The JSON Schema of the records in the eight published files."""

from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.spec.declarations import Schema
from alchemy_core.spec.schema import FIELDS, RECORD, identified

_CHAINS = ("F1", "F2", "F1 F1", "F1 F2", "F2 F1", "F2 F2", "F1 F1 F1", "F2 F2 F2")
_ELEMENT = "? ? ? ?"
"""In the form of a field, a question mark stands for any capital letter."""


def published_schema() -> Schema:
    """The form of every field, for each chain. No schema can compare one field with another, or compute a step."""
    chains = [_tokens(chain) for chain in _CHAINS]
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
    """The length shuts out a final line break, before which Python's `$` would match."""
    pattern = form.replace("[", r"\[").replace("]", r"\]").replace("?", "[A-Z]")
    return {"pattern": f"^{pattern}$", "maxLength": len(form)}
