"""Running a template, and the placeholders on which it runs once for many records.

A template that looks inside a placeholder would write false traces. Two things stop it. A `Placeholder` refuses to be
inspected. And since an f-string gives a plain string, a few records are also written with real text, and compared
(`ReasoningWriter.check_template`).
"""

import random
from collections.abc import Sequence
from typing import Any, NoReturn

from alchemy_core.plugin import Step, Template
from alchemy_core.utils.wording import quote

USE_PER_RECORD = "for real atoms and names, use @template(per_record=True)"

_RUNS = 4
_RUNS_FOR_MANY_STEPS = 2
_MANY_STEPS = 17


class _TreatedAsText(Exception):
    """A template has looked inside a placeholder."""


class Placeholder(str):
    """Stands for text that differs between records. It may be formatted, joined and tested for emptiness."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise _TreatedAsText

    def __eq__(self, other: object) -> bool:
        is_other_text = other is not self and isinstance(other, str) and len(other) > 0
        if is_other_text:
            self._refuse()
        return other is self

    def __ne__(self, other: object) -> bool:
        return not self == other

    def strip(self, characters: str | None = None, /) -> str:
        """Only white space may be stripped, of which the real text has none at its ends."""
        if characters and characters.strip():
            self._refuse()
        return self

    lstrip = rstrip = strip
    __hash__ = __getitem__ = __iter__ = __contains__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse


# Every other public method of `str` looks at the text.
for _method in vars(str).keys() - {"join", "format", "strip", "lstrip", "rstrip"}:
    if not _method.startswith("_"):
        setattr(Placeholder, _method, Placeholder._refuse)


def run_template(template: Template, steps: Sequence[Step]) -> str:
    """A template's text, with single spaces and none at the end of a line. A template that fails is a ValueError."""
    try:
        text = template.function(steps)
    except _TreatedAsText as error:
        _, _, authors_line = template.describe_failure(error).partition("\n")
        raise ValueError(f"treats a placeholder as text; {USE_PER_RECORD}\n{authors_line}") from None
    except Exception as error:
        raise ValueError(f"raised {template.describe_failure(error)}") from None
    if not isinstance(text, str):
        raise ValueError(f"returned {quote(text)}, not text")

    text = str(text)  # it may be a single placeholder
    if "\n" not in text:
        return " ".join(text.split())
    lines = [" ".join(line.split()) for line in text.split("\n")]
    return "\n".join(lines).strip()


def run_pure_template(template: Template, steps: Sequence[Step]) -> str:
    """Like `run_template`, but it runs a plugin's template a few times, and refuses one that is random."""
    if template.is_pattern:
        return run_template(template, steps)

    runs = _RUNS if len(steps) < _MANY_STEPS else _RUNS_FOR_MANY_STEPS
    texts = set()
    runs_that_drew = 0
    for _ in range(runs):
        state_before = random.getstate()
        texts.add(run_template(template, steps))
        if random.getstate() != state_before:
            runs_that_drew += 1

    # Another thread may draw from the global generator now and then, but not in every run.
    if len(texts) > 1 or runs_that_drew == runs:
        message = "is random, but a record must follow from its spec; for variety, use `mix` or `edits`"
        raise ValueError(message + template.definition_line)
    return texts.pop()
