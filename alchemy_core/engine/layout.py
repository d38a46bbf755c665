"""Compiling a template, for one depth, into the words and slots of a record's fields."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from alchemy_core.api.registry import describe_failure
from alchemy_core.api.templates import ANSWER, THINK, Step, Template
from alchemy_core.wording import quote


@dataclass(frozen=True)
class Slot:
    """What varies between records: the element after `start` steps, its filler, or steps `start:stop`."""

    kind: Literal["element", "filler", "chain"]
    start: int
    stop: int = 0

    def __str__(self) -> str:
        return f"\0{self.kind}:{self.start}:{self.stop}\0"


Layout: TypeAlias = dict[str, tuple[str | Slot, ...]]

_SLOT = re.compile("\0(element|filler|chain):(\\d+):(\\d+)\0")


def compile_layout(template: Template, depth: int) -> Layout:
    """The seven fields, in their published order. A wrong template is a ValueError."""
    element, chain, answer = Slot("element", 0), Slot("chain", 0, depth), Slot("element", depth)
    reasoning = _reasoning(template, depth)
    instruction = THINK if reasoning else ANSWER
    return {
        "input": (element, chain, instruction),
        "output": (*reasoning, ANSWER, answer) if reasoning else (answer,),
        "element": (element,),
        "transformation": (chain,),
        "instruction": (instruction,),
        "reasoning": reasoning,
        "answer": (answer,),
    }


def _reasoning(template: Template, depth: int) -> tuple[str | Slot, ...]:
    steps = [
        Step(
            number=number,
            applied=str(Slot("chain", number - 1, number)),
            remaining=str(Slot("chain", number, depth)) if number < depth else "",
            before=str(Slot("element", number - 1)),
            after=str(Slot("element", number)),
            filler=str(Slot("filler", number)),
        )
        for number in range(1, depth + 1)
    ]
    try:
        text = template.function(steps)
    except Exception as error:
        raise ValueError(f"raised {describe_failure(error, template.function.__code__.co_filename)}") from None
    if not isinstance(text, str):
        raise ValueError(f"returned {quote(text)}, not text")
    pieces: list[str | Slot] = []
    for word in text.split():
        if match := _SLOT.fullmatch(word):
            pieces.append(Slot(match[1], int(match[2]), int(match[3])))  # type: ignore[arg-type]
        elif word.isprintable():
            pieces.append(word)
        else:
            shown = quote(_SLOT.sub("{...}", word))
            raise ValueError(f"writes {shown}; leave each placeholder whole, with spaces around it")
    return tuple(pieces)
