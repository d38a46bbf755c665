"""The `@template` decorator, and the steps from which a template writes the reasoning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, overload

from alchemy_core.plugin.decorators.base import Offer, name_of

THINK, ANSWER, UNKNOWN, FILLER = MARKERS = ("<think>", "<answer>", "<unk>", "<filler>")
BACK = "<back>"
"""Takes back what stands before it. It is no marker, since an alphabet may have it."""


@dataclass(frozen=True)
class Step:
    """One step of a chain.

    A template runs once for many records, so all fields but `number` are placeholders: opaque text to format, join
    or concatenate, which the engine fills in later. Under `@template(per_record=True)` they are the real text.

    applied: the transformation of this step, with its arguments.
    remaining: those still to come; empty at the last step.
    before: the element that goes into this step.
    after: the element that comes out of it.
    filler: one `<filler>` for each atom of `after`.
    working: the lines that the primitive yielded, if any, with semicolons between them.
    """

    number: int
    applied: str = field(hash=False)
    remaining: str = field(hash=False)
    before: str = field(hash=False)
    after: str = field(hash=False)
    filler: str = field(hash=False)
    working: str = field(default="", hash=False)


Spell: TypeAlias = Callable[[Sequence[Step]], str]


@dataclass(frozen=True, eq=False)
class Template(Offer):
    """A function from the steps of a chain to the text of `reasoning`."""

    kind = "template"
    function: Spell
    per_record: bool = False
    keeps_lines: bool = False
    """Otherwise a line break is refused, but counts as a space in stored records."""
    is_pattern: bool = False
    """It comes from a spec, and so runs no code of a user's."""


@overload
def template(
    function: Spell, *, name: str | None = None, per_record: bool = False, lines: bool = False
) -> Template: ...
@overload
def template(
    *, name: str | None = None, per_record: bool = False, lines: bool = False
) -> Callable[[Spell], Template]: ...
def template(
    function: Spell | None = None, *, name: str | None = None, per_record: bool = False, lines: bool = False
) -> Template | Callable[[Spell], Template]:
    """Make `function(steps)` a template, which returns the reasoning. The last step's element is the answer.

    With `per_record`, it runs for each record on real atoms and names. That is slower, and may look at the text.
    With that or with `lines`, it may write line breaks.
    """

    def decorate(function: Spell) -> Template:
        return Template(name_of(function, name, "template"), function, per_record, keeps_lines=per_record or lines)

    return decorate if function is None else decorate(function)
