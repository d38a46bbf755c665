"""Compiling a template, for some number of steps, into constant text and slots."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, cast, get_args

from alchemy_core.plugin import THINK, Step
from alchemy_core.records.text.placeholders import PER_RECORD, Placeholder, run, run_guarded
from alchemy_core.spec import Rules
from alchemy_core.utils.wording import quote

Kind = Literal["applied", "remaining", "before", "after", "filler", "working"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_SLOT = re.compile(f"\0({'|'.join(KINDS)}):(\\d+)\0")


class Slot(NamedTuple):
    """What varies between records: a field of `Step`, for the shown step at this place, counted from 1."""

    kind: Kind
    place: int

    @property
    def element(self) -> int | None:
        """If it holds an element, after how many shown steps."""
        return {"before": self.place - 1, "after": self.place}.get(self.kind)


@dataclass(frozen=True)
class Layout:
    """The reasoning, as parts to be joined with nothing between them."""

    parts: tuple[str | Slot, ...]

    @cached_property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot)]

    @cached_property
    def kinds(self) -> set[Kind]:
        return {slot.kind for slot in self.slots}

    @cached_property
    def elements(self) -> list[int]:
        """The steps whose elements it shows."""
        return sorted({slot.element for slot in self.slots if slot.element})

    @cached_property
    def touching(self) -> set[str]:
        """The characters that stand right beside a slot."""
        characters = set()
        for before, after in pairwise(self.parts):
            characters.add(before[-1] if isinstance(before, str) else after[0] if isinstance(after, str) else "")
        return {character for character in characters if not character.isspace()}


def compile_layout(rules: Rules, numbers: Sequence[int]) -> Layout:
    """The layout for the steps of these numbers. A wrong template is a ValueError."""
    text = separated(rules, run_guarded(rules.template, _placeholders(numbers)))
    parts: list[str | Slot] = []
    constants = _SLOT.split(text)
    for constant, kind, place in zip(constants[::3], constants[1::3], constants[2::3], strict=False):
        parts += [constant, Slot(cast(Kind, kind), int(place))]
    layout = Layout(tuple(part for part in (*parts, constants[-1]) if part))
    for word in " ".join(constants[::3]).split():
        if "\0" in word:
            raise ValueError(f"writes {quote(word)}; leave each placeholder whole, or, {PER_RECORD}")
        if any(unicodedata.category(character) == "Cc" for character in word):
            raise ValueError(f"writes {quote(word)}, which holds a control character")
    for character in sorted(layout.touching):
        if not character or character.isalnum() or any(character in atom for atom in rules.alphabet):
            beside = quote(character) if character else "another"
            raise ValueError(
                f"has a placeholder that touches {beside}, so its atoms cannot be read; put spaces around it"
            )
    return layout


def shows_numbers(rules: Rules, count: int) -> bool:
    """Whether the text depends on the steps' numbers, and not only on how many they are."""
    try:
        plain, raised = (run(rules.template, _placeholders(range(first, first + count))) for first in (1, 2))
    except ValueError:
        return True
    return plain != raised


def loses_line_breaks(rules: Rules, count: int) -> bool:
    """Whether a plugin's template writes some for so many steps, without having said that it would."""
    if rules.template.keeps_lines:
        return False
    return "\n" in run(replace(rules.template, keeps_lines=True), _placeholders(range(1, count + 1)))


def separated(rules: Rules, text: str) -> str:
    """With the notation's text between steps."""
    return text.replace(f" {THINK} ", rules.spelling.separator)


def _placeholders(numbers: Sequence[int]) -> list[Step]:
    steps = []
    for place, number in enumerate(numbers, 1):
        fields: dict[str, str] = {kind: Placeholder(f"\0{kind}:{place}\0") for kind in KINDS}
        if place == len(numbers):
            fields["remaining"] = ""
        steps.append(Step(number, **fields))
    return steps
