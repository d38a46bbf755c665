"""The frame of every explanation: rules, and then a worked example."""

from collections.abc import Sequence
from typing import NamedTuple


class Worked(NamedTuple):
    """A problem with its reply."""

    input: str
    output: str


def explanation(lines: Sequence[str], example: Worked | None) -> str:
    rules = ["\n".join(lines)] if lines else []
    if example is None:
        return "".join(rules)
    shown = [f"Example problem:\n{example.input}", f"Example reply:\n{example.output}"]
    return "\n\n".join([*rules, "Reply in exactly the form of this example.", *shown, "Your problem:"])
