"""The spec's own transformations, nested: the second element of a binary one is a problem in brackets."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, Transformations, primitive, task
from alchemy_plugins import explanations

REVISION = "0.1.0", "e90f6b3257ac18d4"  # change it with any edit that changes a record

MOST_NESTED = 100


@primitive(example={"other": ["B", "Z"]})
def append(element: list[str], *, other: list[str]) -> list[str]:
    """Write the second element after the first."""
    return [*element, *other]


class Applying(TaskRules):
    """The state is a list of items: whole elements, transformations and brackets."""

    def __init__(self, text: str, transformations: Transformations) -> None:
        self.spec = transformations
        self.items = self._read(text)
        self._offered = text, self.items  # the last allowed step, which need not be read again

    def allowed(self) -> Iterator[str]:
        for start, stop in _ready(self.spec, self.items):
            if stop - start < len(self.items):
                items = _with(self.items, start, stop, _result(self.spec, self.items[start:stop]))
                self._offered = " ".join(items), items
                yield self._offered[0]

    def take(self, step: str) -> None:
        self.items = self._offered[1] if step == self._offered[0] else self._read(step)

    def answer(self) -> str:
        return _result(self.spec, self.items) if len(self.items) > 1 else self.items[0]

    def fault(self, step: str) -> StepFault | None:
        if step in self.allowed():
            return None
        shape = self._shape(self._read(step))
        spans = list(_ready(self.spec, self.items))
        if spans in ([], [(0, len(self.items))]):
            return "needless"  # the answer is due
        is_in_turn = any(shape == self._shape(_with(self.items, *span, "")) for span in spans)
        return "miscomputed" if is_in_turn else "not_ready"

    def tags(self) -> dict[str, int]:
        return {"steps": sum(item in self.spec.names for item in self.items)}

    def chance(self) -> float:
        return _chance(self.spec, self.answer())

    def mistake(self, step: str, rng: Random) -> str | None:
        """One atom of the new element is another."""
        spans = zip(_ready(self.spec, self.items), self.allowed(), strict=False)
        start, stop = next(span for span, allowed in spans if allowed == step)
        atoms = _result(self.spec, self.items[start:stop]).split()
        place = rng.randrange(len(atoms))
        atoms[place] = rng.choice([atom for atom in self.spec.alphabet if atom != atoms[place]])
        return " ".join(_with(self.items, start, stop, " ".join(atoms)))

    def _shape(self, items: list[str]) -> list[str]:
        return [item for item in items if item in ("(", ")") or item in self.spec.names]

    def _read(self, text: str) -> list[str]:
        items: list[str] = []
        for is_element, run in groupby(text.split(), self.spec.atoms.__contains__):
            words = list(run)
            items += [" ".join(words)] if is_element else words
        depth = 0
        wanted = "an element"
        for item in items:
            name = self.spec.names.get(item)
            if wanted == "an element" and item.partition(" ")[0] in self.spec.atoms:
                wanted = "a transformation"
            elif wanted == item == "(":
                depth = depth + 1
                wanted = "an element"
            elif wanted == "a transformation" and depth and item == ")":
                depth -= 1
            elif wanted == "a transformation" and (name in self.spec.unary or name in self.spec.binary):
                wanted = "(" if name in self.spec.binary else wanted
            else:
                raise ValueError(f"expected {wanted}, found {item!r}")
            if depth > MOST_NESTED:
                raise ValueError(f"brackets may nest {MOST_NESTED} deep at most")
        if depth or wanted != "a transformation":
            raise ValueError("the problem ends too soon")
        return items


def _ready(spec: Transformations, items: list[str]) -> Iterator[tuple[int, int]]:
    """Where each transformation stands with its elements, if those are worked out."""
    for start, item in enumerate(items):
        if item in spec.names and (start == 1 or items[start - 2] == "(") and items[start - 1] != ")":
            if spec.names[item] not in spec.binary:
                yield start - 1, start + 1
            elif items[start + 3] == ")":
                yield start - 1, start + 4


def _result(spec: Transformations, items: list[str]) -> str:
    return spec.apply(spec.names[items[1]], items[0], *items[3:4])


def _chance(spec: Transformations, answer: str) -> float:
    """Of guessing an element of this length."""
    return float(len(spec.atoms)) ** -len(answer.split())


def _with(items: list[str], start: int, stop: int, element: str) -> list[str]:
    return [*items[:start], element, *items[stop:]]


@task(rules=Applying, explain=explanations.trees)
def trees(rng: Random, transformations: Transformations, *, steps: int = 3, of: Sequence[str] | None = None) -> Problem:
    """Apply the transformations to the element before them, from left to right.

    What stands in round brackets after a transformation is its second element. At each step, apply one transformation
    whose elements are worked out, and write the whole problem again. The last transformation gives the answer.
    """
    spec = transformations
    usable = (*spec.unary, *spec.binary)
    if not (names := usable if of is None else of) or not {*names}.issubset(usable):
        raise ParameterError(f"`of` takes some of {', '.join(usable)}; others draw more than a second element")
    if not 1 <= steps <= 4096 or "(" in spec.atoms or ")" in spec.atoms:
        raise ParameterError("it takes from 1 to 4,096 steps, and an alphabet without round brackets")
    # From the last transformation back: the items that are settled, and a number of steps for each open problem.
    items: list[str] = []
    waiting: list[str | int] = [steps]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str) or not item:
            items.append(item or spec.draw(rng))
        elif (name := rng.choice(names)) in spec.binary:
            inside = rng.randrange(item)
            waiting += ")", inside, "(", f"[{name}]", item - 1 - inside
        else:
            waiting += f"[{name}]", item - 1
    texts = [" ".join(items)]
    done = []
    for place, item in enumerate(items, 1):
        done.append(item)
        if size := 5 if item == ")" else 2 if spec.names.get(item) in spec.unary else 0:
            done[-size:] = [_result(spec, done[-size:])]
            texts.append(" ".join(done + items[place:]))
    return Problem(texts[0], steps=texts[1:-1], answer=texts[-1], chance=_chance(spec, texts[-1]))
