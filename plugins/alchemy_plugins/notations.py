"""The built-in notations. Patterns that one leaves out are the published ones."""

from collections.abc import Sequence

from alchemy_core import notation

REVISION = "0.1.0", "197b0a783982e2e8"  # change it with any edit that changes a record


@notation
def published(alphabet: Sequence[str]) -> dict[str, str]:
    """The format of DataAlchemy, with a space between all symbols."""
    return {}


@notation
def compact(alphabet: Sequence[str]) -> dict[str, str]:
    """The published format, with nothing between the atoms of an element."""
    return {"join": ""}


@notation
def prose(alphabet: Sequence[str]) -> dict[str, str]:
    """A question that a chat model can answer unaided, with the rules and the form of the answer."""
    form = "the final element between <answer> and </answer>, with spaces between its atoms."
    return {
        "input": "{rules}\n\nStart with the element {element}\nApply, from left to right: {chain}\n\n{instruction}",
        "think": f"Work step by step, with a line for each step. End with {form}",
        "direct": f"Show no working. Reply only with {form}",
        "separator": "\n",
        "output": "{reasoning}\n<answer>{answer}</answer>",
        "direct_output": "<answer>{answer}</answer>",
    }


@notation
def question(alphabet: Sequence[str]) -> dict[str, str]:
    """The question of prose without its rules, which --explain then states."""
    patterns = dict(prose.function(alphabet))
    return patterns | {"input": patterns["input"].removeprefix("{rules}\n\n")}
