"""The `@template` decorator, and the steps from which a template writes the reasoning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import TypeAlias, overload

from alchemy_core.plugin.decorators.base import Plugin, plugin_name

THINK = "<think>"
ANSWER = "<answer>"
UNKNOWN = "<unk>"
FILLER = "<filler>"
MARKERS = (THINK, ANSWER, UNKNOWN, FILLER)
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


TemplateFunction: TypeAlias = Callable[[Sequence[Step]], str]


@dataclass(frozen=True, eq=False)
class Template(Plugin):
    """A function from the steps of a chain to the text of `reasoning`."""

    kind = "template"
    function: TemplateFunction
    per_record: bool = False
    allows_lines: bool = False
    """Whether it may write line breaks."""
    is_pattern: bool = False
    """Whether it comes from a spec, and so runs no code of a user's."""
    fillers: int | None = None
    """For `template: {fillers: N}`, that number."""

    def on_single_line(self) -> "Template":
        """The same template, with a space for each line break that it writes."""

        @wraps(self.function)
        def write(steps: Sequence[Step]) -> str:
            text = self.function(steps)
            return str(text).replace("\n", " ") if isinstance(text, str) else text

        return replace(self, function=write)


@overload
def template(
    function: TemplateFunction, *, name: str | None = None, per_record: bool = False, lines: bool = False
) -> Template: ...
@overload
def template(
    *, name: str | None = None, per_record: bool = False, lines: bool = False
) -> Callable[[TemplateFunction], Template]: ...
def template(
    function: TemplateFunction | None = None, *, name: str | None = None, per_record: bool = False, lines: bool = False
) -> Template | Callable[[TemplateFunction], Template]:
    """Make `function(steps)` a template, which returns the reasoning. The last step's element is the answer.

    With `per_record`, it runs for each record on real atoms and names. That is slower, and may look at the text.
    With that or with `lines`, it may write line breaks.
    """

    def decorate(function: TemplateFunction) -> Template:
        return Template(plugin_name(function, name, "template"), function, per_record, allows_lines=per_record or lines)

    return decorate if function is None else decorate(function)
