"""The `@template` decorator, and the placeholders from which a template spells a trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

THINK, ANSWER, UNKNOWN, FILLER = MARKERS = ("<think>", "<answer>", "<unk>", "<filler>")


@dataclass(frozen=True)
class Step:
    """One step of a chain.

    A template runs once for each depth, not for each record, so all fields but `number` are placeholders:
    opaque text to put between spaces, which the engine fills in later.
    """

    number: int
    applied: str
    """The transformation of this step."""
    remaining: str
    """The transformations still to come; empty at the last step."""
    before: str
    """The element that goes into this step."""
    after: str
    """The element that comes out of it."""
    filler: str
    """One `<filler>` for each atom of `after`."""


@dataclass(frozen=True, eq=False)
class Template:
    """A function from the steps of a chain to the text of `reasoning`."""

    name: str
    function: Callable[[Sequence[Step]], str]


def template(function: Callable[[Sequence[Step]], str]) -> Template:
    """Make `function(steps)` a template."""
    return Template(function.__name__, function)
