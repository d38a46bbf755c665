"""Variables that are defined by each other, among some that the question does not need."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, task
from alchemy_plugins import explanations
from alchemy_plugins.tasks.arithmetic import check_arithmetic, compute, number, operands, wrong_values
from alchemy_plugins.tasks.names import draw_names

REVISION = "0.1.0", "c41d08f7a65b93e2"  # change it with any edit that changes a record


class Evaluating(TaskRules):
    def __init__(self, text: str, *, modulus: int, plan: bool) -> None:
        *premises, question = (part.split() for part in text.split(";"))
        if question[1:] != ["?"]:
            raise ValueError("it must end in a question, such as `; c ?`")
        self.modulus = modulus
        self.query = question[0]
        self.wants_plan = plan
        self.terms = {words[0]: words[2:] for words in premises if words}
        for words in premises:
            if words[1:2] != ["="] or (len(words) != 3 and (len(words) != 5 or words[3] not in ("+", "-", "*"))):
                raise ValueError(f"expected a definition, such as `c = b + 1`, found {' '.join(words)!r}")
            if words[0].isdigit() or self.terms[words[0]] != words[2:]:
                raise ValueError(f"{words[0]} is a number, or is defined in two ways")
        self.values: dict[str, int] = {}
        self.open = dict.fromkeys(self._needed())

    def allowed(self) -> Iterator[str]:
        if self.query in self.values:
            return
        if self.wants_plan:
            yield " ".join(reversed(self.open))
        else:
            yield from (f"{name} = {self._value(name)}" for name in self.open if self._is_ready(name))

    def take(self, step: str) -> None:
        name, value = self._read(step)
        if value is not None:
            self.values[name] = value
            self.open.pop(name, None)
        self.wants_plan = False

    def answer(self) -> str:
        return str(self.values[self.query])

    def fault(self, step: str) -> StepFault | None:
        name, value = self._read(step)
        if self.wants_plan:
            return "not_ready" if value is not None else None if self._is_plan(step.split()) else "miscomputed"
        if not self._is_ready(name):
            return "not_ready"
        return "needless" if name not in self.open else None if value == self._value(name) else "miscomputed"

    def tags(self) -> dict[str, int]:
        return {"steps": len(self.open), "distractors": len(self.terms) - len(self.open)}

    def chance(self) -> float:
        return 1 / self.modulus

    def mistake(self, step: str, rng: Random) -> str | None:
        name, value = self._read(step)
        return None if value is None else f"{name} = {wrong_values(value, self.modulus, rng)[0]}"

    def false_start(self, step: str, rng: Random) -> str | None:
        """A name whose turn has not come."""
        early = [] if self.wants_plan else [name for name in self.terms if not self._is_ready(name)]
        return rng.choice(early) if early else None

    def _read(self, step: str) -> tuple[str, int | None]:
        words = step.split()
        if len(words) == 3 and words[1] == "=" and words[0] in self.terms:
            return words[0], number(words[2], self.modulus)
        if words and all(word in self.terms for word in words):
            return words[0], None
        raise ValueError("a step is `name = value`, or a list of names")

    def _inputs(self, name: str) -> list[str]:
        return [word for word in self.terms[name][::2] if not word.isdigit()]

    def _is_ready(self, name: str) -> bool:
        return all(word in self.values for word in self._inputs(name))

    def _value(self, name: str) -> int:
        words = self.terms[name]
        left, *right = (number(word, self.modulus) if word.isdigit() else self.values[word] for word in words[::2])
        return compute(left, words[1], right[0], self.modulus) if right else left

    def _is_plan(self, names: list[str]) -> bool:
        """Each needed name once, and after one that is defined by it."""
        asked = {self.query}
        for name in names:
            if name not in asked:
                return False
            asked.update(self._inputs(name))
        return sorted(names) == sorted(self.open)

    def _needed(self) -> Iterator[str]:
        """Each after those that it is defined by."""
        path = {self.query: None}
        done = set()
        while path:
            if (name := next(reversed(path))) not in self.terms:
                raise ValueError(f"{name} is not defined")
            if (first := next((word for word in self._inputs(name) if word not in done), None)) is None:
                done.add(path.popitem()[0])
                yield name
            elif first in path:
                raise ValueError(f"{first} is defined by itself")
            else:
                path[first] = None


@task(rules=Evaluating, explain=explanations.variables)
def variables(
    rng: Random,
    *,
    steps: int = 3,
    distractors: int = 0,
    order: Literal["shuffled", "forward", "backward"] = "shuffled",
    plan: bool = False,
    operations: Sequence[Literal["+", "-", "*"]] = ("+", "-", "*"),
    modulus: int = 11,
    names: int = 26,
) -> Problem:
    """Find the value of the variable before the question mark. All arithmetic is modulo the modulus.

    Each step gives the value of one variable that the question needs, as in `b = 9`, once those that it is defined by
    have theirs. With a plan, the first step lists the names that are needed, from the question back.
    """
    check_arithmetic(operations, modulus)
    if steps < 1 or distractors < 0:
        raise ParameterError("it takes 1 step or more, and 0 distractors or more")
    unused = draw_names(rng, steps + distractors, names)
    answer = rng.randrange(modulus)
    # From the answer back: a variable, its value, and the number of variables that it takes, with itself.
    waiting = [(unused.pop(), answer, steps)]
    needed = []
    premises = []
    trace = []
    while waiting:
        name, value, count = waiting.pop()
        term = str(value)
        if count > 1:
            operation = rng.choice(operations)
            on_left = rng.randrange(count)
            left, right = map(str, sides := operands(value, operation, modulus, rng))
            if on_left:
                waiting.append((left := unused.pop(), sides[0], on_left))
            if on_right := count - 1 - on_left:
                waiting.append((right := unused.pop(), sides[1], on_right))
            term = f"{left} {operation} {right}"
        needed.append(name)
        premises.append(f"{name} = {term}")
        trace.append(f"{name} = {value}")
    defined = needed[::-1]
    premises = premises[::-1]
    for name in unused:
        place = rng.randrange(len(defined) + 1)
        premises.insert(place, f"{name} = {_term(rng, defined, place, operations, modulus)}")
        defined.insert(place, name)
    if order == "shuffled":
        rng.shuffle(premises)
    text = " ; ".join([*(premises[::-1] if order == "backward" else premises), f"{needed[0]} ?"])
    return Problem(text, steps=[" ".join(needed)] * plan + trace[::-1], answer=str(answer), chance=1 / modulus)


def _term(rng: Random, defined: list[str], count: int, operations: Sequence[str], modulus: int) -> str:
    """For a distractor: one of the four shapes that needed variables have, over the first `count` names."""
    shape = rng.randrange(4) if count else 0
    left = defined[rng.randrange(count)] if shape & 1 else str(rng.randrange(modulus))
    if not shape:
        return left
    return f"{left} {rng.choice(operations)} {defined[rng.randrange(count)] if shape & 2 else rng.randrange(modulus)}"
