"""Running a template, and refusing one that would write false traces."""

import linecache
import random
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any, NoReturn

from alchemy_core.plugin import Step, Template, definition_line, describe_failure, source_file
from alchemy_core.utils.wording import quote

PER_RECORD = "for real atoms and names, use @template(per_record=True)"
_RUNS = 4
_SHORT = 16


class _TreatedAsText(Exception):
    pass


class Placeholder(str):
    """Stands for text that differs between records. It may be formatted, joined and tested for emptiness."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise _TreatedAsText

    def __eq__(self, other: object) -> bool:
        if self is not other and isinstance(other, str) and len(other):
            self._refuse()
        return self is other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def strip(self, characters: str | None = None, /) -> str:
        return self._refuse() if characters and characters.strip() else self

    lstrip = rstrip = strip
    __hash__ = __getitem__ = __iter__ = __contains__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


for _method in vars(str):
    if not _method.startswith("_") and _method not in (*vars(Placeholder), "join", "format"):
        setattr(Placeholder, _method, Placeholder._refuse)


def run(template: Template, steps: Sequence[Step]) -> str:
    """Its text, with single spaces and none at the end of a line. A template that fails is a ValueError."""
    try:
        text = template.function(steps)
    except _TreatedAsText as error:
        line = describe_failure(error, source_file(template)).partition("\n")[2]
        raise ValueError(f"treats a placeholder as text; {PER_RECORD}\n{line}") from None
    except Exception as error:
        raise ValueError(f"raised {describe_failure(error, source_file(template))}") from None
    if not isinstance(text, str):
        raise ValueError(f"returned {quote(text)}, not text")
    text = str(text)  # it may be a single placeholder
    lines = text.split("\n") if template.keeps_lines else [text]
    return "\n".join(" ".join(line.split()) for line in lines).strip()


def run_guarded(template: Template, steps: Sequence[Step]) -> str:
    """The same, once the template is known to give one text for these steps."""
    if template.is_pattern:
        return run(template, steps)
    texts = set()
    draws = 0
    runs = _RUNS if len(steps) <= _SHORT else 2
    for _ in range(runs):
        state = random.getstate()
        texts.add(run(template, steps))
        draws += random.getstate() != state
    if len(texts) > 1 or draws == runs:
        where = _line_that_draws(template, steps) if draws else definition_line(template)
        raise ValueError(f"is random, but a record must follow from its spec; for variety, use `mix` or `edits`{where}")
    return texts.pop()


def _line_that_draws(template: Template, steps: Sequence[Step]) -> str:
    """The last line that its author's code begins while Python's generator is untouched."""
    state = random.getstate()
    file = source_file(template)
    lines = [0]

    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != file:
            return None
        if random.getstate() == state:
            lines.append(frame.f_lineno)
        return watch

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        template.function(steps)
    finally:
        sys.settrace(previous)
    return f"\n  {file}:{lines[-1]}: {linecache.getline(file or '', lines[-1]).strip()}"
