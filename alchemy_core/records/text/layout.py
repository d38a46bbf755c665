"""Compiling a template, for some number of steps, into a layout of constant text and slots."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, cast, get_args

from alchemy_core.plugin import THINK, Step, Template
from alchemy_core.records.text.placeholders import USE_PER_RECORD, Placeholder, run_pure_template, run_template
from alchemy_core.spec import Rules
from alchemy_core.utils.wording import quote

SlotKind = Literal["applied", "remaining", "before", "after", "filler", "working"]
"""The name of a field of `Step`."""
SLOT_KINDS: tuple[SlotKind, ...] = get_args(SlotKind)

_PLACEHOLDER = re.compile(f"\0(?P<kind>{'|'.join(SLOT_KINDS)}):(?P<place>\\d+)\0")


class Slot(NamedTuple):
    """A part of the reasoning that varies between records: one field of one step."""

    kind: SlotKind
    place: int
    """Which of the shown steps it belongs to, counted from 1."""

    @property
    def element(self) -> int | None:
        """After how many shown steps its element stands. None if it holds no element."""
        if self.kind == "after":
            return self.place
        if self.kind == "before":
            return self.place - 1
        return None


@dataclass(frozen=True)
class Layout:
    """The reasoning of many records, as constant texts and slots, to be joined with nothing between them."""

    parts: tuple[str | Slot, ...]

    @cached_property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot)]

    @cached_property
    def constants(self) -> list[str]:
        return [part for part in self.parts if isinstance(part, str)]

    @cached_property
    def kinds(self) -> set[SlotKind]:
        """The kinds of slot that it has."""
        return {slot.kind for slot in self.slots}

    @cached_property
    def elements(self) -> list[int]:
        """The steps whose elements it shows."""
        return sorted({slot.element for slot in self.slots if slot.element})

    @property
    def has_line_breaks(self) -> bool:
        return any("\n" in text for text in self.constants)

    @cached_property
    def touching(self) -> set[str]:
        """The characters, other than white space, that stand right beside a slot. Another slot counts as ""."""
        characters = set()
        for before, after in pairwise(self.parts):
            if isinstance(before, str):
                characters.add(before[-1])
            elif isinstance(after, str):
                characters.add(after[0])
            else:
                characters.add("")
        return {character for character in characters if not character.isspace()}


def compile_layout(rules: Rules, numbers: Sequence[int]) -> Layout:
    """The layout for the steps of these numbers. A wrong template is a ValueError."""
    text = run_pure_template(rules.template, _placeholder_steps(numbers))
    text = with_separators(rules, text)

    parts: list[str | Slot] = []
    cursor = 0
    for placeholder in _PLACEHOLDER.finditer(text):
        parts.append(text[cursor : placeholder.start()])
        parts.append(Slot(cast(SlotKind, placeholder["kind"]), int(placeholder["place"])))
        cursor = placeholder.end()
    parts.append(text[cursor:])

    layout = Layout(tuple(part for part in parts if part))
    _check_constants(layout)
    _check_slots_can_be_read(layout, rules.alphabet)
    return layout


def shows_numbers(rules: Rules, count: int) -> bool:
    """Whether the text of so many steps depends on their numbers, and not only on how many they are."""
    try:
        from_one = run_template(rules.template, _placeholder_steps(range(1, count + 1)))
        from_two = run_template(rules.template, _placeholder_steps(range(2, count + 2)))
    except ValueError:
        return True
    return from_one != from_two


def writes_line_breaks(template: Template, count: int) -> bool:
    """Whether a template itself writes a line break for so many steps."""
    try:
        return "\n" in run_template(template, _placeholder_steps(range(1, count + 1)))
    except ValueError:  # no record has so many, or its dataset would have been refused
        return False


def with_separators(rules: Rules, text: str) -> str:
    """A template's text with the notation's separator between its steps, in place of `<think>`."""
    return text.replace(f" {THINK} ", rules.spelling.separator)


def _placeholder_steps(numbers: Sequence[int]) -> list[Step]:
    """Steps of these numbers, whose other fields are placeholders."""
    steps = []
    for place, number in enumerate(numbers, 1):
        fields: dict[str, str] = {kind: Placeholder(f"\0{kind}:{place}\0") for kind in SLOT_KINDS}
        if place == len(numbers):
            fields["remaining"] = ""
        steps.append(Step(number, **fields))
    return steps


def _check_constants(layout: Layout) -> None:
    """Refuse the remains of a placeholder, and other control characters."""
    for word in " ".join(layout.constants).split():
        if "\0" in word:
            raise ValueError(f"writes {quote(word)}; leave each placeholder whole, or, {USE_PER_RECORD}")
        if any(unicodedata.category(character) == "Cc" for character in word):
            raise ValueError(f"writes {quote(word)}, which holds a control character")


def _check_slots_can_be_read(layout: Layout, alphabet: Sequence[str]) -> None:
    """Refuse a slot that touches something which could be taken for a part of it."""
    for character in sorted(layout.touching):
        if not character or character.isalnum() or any(character in atom for atom in alphabet):
            beside = quote(character) if character else "another"
            message = f"has a placeholder that touches {beside}, so its atoms cannot be read"
            raise ValueError(f"{message}; put spaces around it")
