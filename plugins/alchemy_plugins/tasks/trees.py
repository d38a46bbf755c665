"""The spec's own transformations, nested: the second element of a binary one is a problem in brackets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random
from typing import TYPE_CHECKING

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, primitive, task
from alchemy_plugins import explanations

if TYPE_CHECKING:  # it would import much that loading plugins does not need
    from alchemy_core import Transformations

REVISION = "0.1.0", "e90f6b3257ac18d4"  # change it with any edit that changes a record

MOST_NESTED = 100
MOST_STEPS = 4096

_UNARY_ITEMS = 2
"""The number of items in `A B [F1]`."""
_BINARY_ITEMS = 5
"""The number of items in `A B [F1] ( C D )`."""

# What may come next in a problem, as errors say it.
_ELEMENT = "an element"
_TRANSFORMATION = "a transformation"


@primitive(example={"other": ["B", "Z"]})
def append(element: list[str], *, other: list[str]) -> list[str]:
    """Write the second element after the first."""
    return [*element, *other]


class TreeRules(TaskRules):
    """A problem that is being worked out. Its state is a list of items: whole elements, transformations, brackets."""

    def __init__(self, text: str, transformations: Transformations) -> None:
        self.transformations = transformations
        self.items = _read_items(text, transformations)
        # The last step that was allowed, which need not be read again when it is taken.
        self._allowed_text = text
        self._allowed_items = self.items

    def allowed(self) -> Iterator[str]:
        for span in self._ready_spans():
            if not self._is_everything(span):
                result = _apply(self.transformations, self.items[span])
                self._allowed_items = self._replaced(span, result)
                self._allowed_text = " ".join(self._allowed_items)
                yield self._allowed_text

    def take(self, step: str) -> None:
        self.items = self._allowed_items if step == self._allowed_text else _read_items(step, self.transformations)

    def answer(self) -> str:
        if len(self.items) == 1:
            return self.items[0]
        return _apply(self.transformations, self.items)

    def fault(self, step: str) -> StepFault | None:
        if step in self.allowed():
            return None
        shape = self._shape(_read_items(step, self.transformations))
        spans = [span for span in self._ready_spans() if not self._is_everything(span)]
        if not spans:
            return "needless"  # the answer is due
        is_in_turn = any(shape == self._shape(self._replaced(span, "")) for span in spans)
        return "miscomputed" if is_in_turn else "not_ready"

    def tags(self) -> dict[str, int]:
        return {"steps": sum(item in self.transformations.names for item in self.items)}

    def chance(self) -> float:
        return _guessing_chance(self.transformations, self.answer())

    def mistake(self, step: str, rng: Random) -> str | None:
        """The same step, with one wrong atom in the new element."""
        spans_and_steps = zip(self._ready_spans(), self.allowed(), strict=False)
        span = next(span for span, allowed in spans_and_steps if allowed == step)
        atoms = _apply(self.transformations, self.items[span]).split()
        place = rng.randrange(len(atoms))
        atoms[place] = rng.choice([atom for atom in self.transformations.alphabet if atom != atoms[place]])
        return " ".join(self._replaced(span, " ".join(atoms)))

    def _ready_spans(self) -> Iterator[slice]:
        """Where each transformation stands with its elements, if those are worked out."""
        items = self.items
        names = self.transformations.names
        for place, item in enumerate(items):
            if item not in names:
                continue
            start = place - 1
            opens_problem = start == 0 or items[start - 1] == "("
            if not opens_problem or items[start] == ")":
                continue
            if names[item] not in self.transformations.binary:
                yield slice(start, start + _UNARY_ITEMS)
            elif items[start + _BINARY_ITEMS - 1] == ")":
                yield slice(start, start + _BINARY_ITEMS)

    def _is_everything(self, span: slice) -> bool:
        """Whether it is the last transformation, which gives the answer and takes no step."""
        return bool(span.stop - span.start == len(self.items))

    def _replaced(self, span: slice, element: str) -> list[str]:
        return [*self.items[: span.start], element, *self.items[span.stop :]]

    def _shape(self, items: list[str]) -> list[str]:
        """The transformations and brackets alone."""
        return [item for item in items if item in ("(", ")") or item in self.transformations.names]


def _read_items(text: str, transformations: Transformations) -> list[str]:
    """Split a well-formed problem into items. The atoms of an element are one item."""
    items: list[str] = []
    for are_atoms, words in groupby(text.split(), transformations.atoms.__contains__):
        if are_atoms:
            items.append(" ".join(words))
        else:
            items += words
    _check_order(items, transformations)
    return items


def _check_order(items: list[str], transformations: Transformations) -> None:
    """Raise a ValueError unless elements, transformations and brackets follow each other as they should."""
    depth = 0
    expected = _ELEMENT
    for item in items:
        if expected == _ELEMENT and item.partition(" ")[0] in transformations.atoms:
            expected = _TRANSFORMATION
        elif expected == item == "(":
            depth = _one_deeper(depth)
            expected = _ELEMENT
        elif expected == _TRANSFORMATION and item == ")" and depth > 0:
            depth -= 1
        elif expected == _TRANSFORMATION and transformations.names.get(item) in transformations.binary:
            expected = "("
        elif expected != _TRANSFORMATION or transformations.names.get(item) not in transformations.unary:
            raise ValueError(f"expected {expected}, found {item!r}")

    if depth or expected != _TRANSFORMATION:
        raise ValueError("the problem ends too soon")


def _one_deeper(depth: int) -> int:
    if depth == MOST_NESTED:
        raise ValueError(f"brackets may nest {MOST_NESTED} deep at most")
    return depth + 1


def _apply(transformations: Transformations, items: list[str]) -> str:
    """The result of one transformation, from its items: an element, its name, and perhaps a second in brackets."""
    name = transformations.names[items[1]]
    second = items[3] if len(items) >= _BINARY_ITEMS else ""
    return transformations.apply(name, items[0], second)


def _guessing_chance(transformations: Transformations, answer: str) -> float:
    """The chance of guessing an element of this answer's length."""
    return float(len(transformations.atoms)) ** -len(answer.split())


@task(rules=TreeRules, explain=explanations.trees)
def trees(rng: Random, transformations: Transformations, *, steps: int = 3, of: Sequence[str] | None = None) -> Problem:
    """Apply the transformations to the element before them, from left to right.

    What stands in round brackets after a transformation is its second element. At each step, apply one transformation
    whose elements are worked out, and write the whole problem again. The last transformation gives the answer.
    """
    usable = (*transformations.unary, *transformations.binary)
    names = usable if of is None else of
    if not names or not set(names).issubset(usable):
        raise ParameterError(f"`of` takes some of {', '.join(usable)}; others draw more than a second element")
    if not 1 <= steps <= MOST_STEPS or "(" in transformations.atoms or ")" in transformations.atoms:
        raise ParameterError(f"it takes from 1 to {MOST_STEPS:,} steps, and an alphabet without round brackets")

    items = _draw_items(rng, transformations, names, steps)
    *trace, answer = _work_out(transformations, items)
    return Problem(" ".join(items), steps=trace, answer=answer, chance=_guessing_chance(transformations, answer))


def _draw_items(rng: Random, transformations: Transformations, names: Sequence[str], steps: int) -> list[str]:
    """Draw a problem with so many transformations, from its last one back."""
    items: list[str] = []
    # A stack of items that are settled, and of inner problems that are still open, each as its number of steps.
    waiting: list[str | int] = [steps]
    while waiting:
        top = waiting.pop()
        if isinstance(top, str):
            items.append(top)
            continue
        if top == 0:
            items.append(transformations.draw(rng))
            continue

        name = rng.choice(names)
        if name in transformations.binary:
            steps_inside = rng.randrange(top)
            waiting += [")", steps_inside, "(", f"[{name}]", top - 1 - steps_inside]
        else:
            waiting += [f"[{name}]", top - 1]
    return items


def _work_out(transformations: Transformations, items: list[str]) -> list[str]:
    """The text of the problem after each of its transformations, from left to right. The last is the answer."""
    texts = []
    done: list[str] = []
    for count, item in enumerate(items, 1):
        done.append(item)
        if item == ")":
            size = _BINARY_ITEMS
        elif transformations.names.get(item) in transformations.unary:
            size = _UNARY_ITEMS
        else:
            continue
        done[-size:] = [_apply(transformations, done[-size:])]
        texts.append(" ".join(done + items[count:]))
    return texts
