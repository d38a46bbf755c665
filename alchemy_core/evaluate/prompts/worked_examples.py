"""The frame of every explanation: rules, and then a worked example."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class WorkedExample:
    """A problem with its reply."""

    input: str
    output: str


def explanation(lines: Sequence[str], example: WorkedExample | None) -> str:
    """Join the lines that state the rules with an example, if there is one."""
    paragraphs = ["\n".join(lines)] if lines else []
    if example is not None:
        paragraphs += [
            "Reply in exactly the form of this example.",
            f"Example problem:\n{example.input}",
            f"Example reply:\n{example.output}",
            "Your problem:",
        ]
    return "\n\n".join(paragraphs)
