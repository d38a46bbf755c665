"""Variables that are defined by each other, among some that the question does not need."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, task
from alchemy_plugins import explanations
from alchemy_plugins.tasks.arithmetic import check_arithmetic, compute, draw_operands, read_number, wrong_values
from alchemy_plugins.tasks.names import draw_names

REVISION = "0.1.0", "c41d08f7a65b93e2"  # change it with any edit that changes a record

_OPERATIONS = ("+", "-", "*")


class VariableRules(TaskRules):
    """Definitions of variables, and the values that the steps have given so far."""

    def __init__(self, text: str, *, modulus: int, plan: bool) -> None:
        *definitions, question = [part.split() for part in text.split(";")]
        if question[1:] != ["?"]:
            raise ValueError("it must end in a question, such as `; c ?`")

        self.modulus = modulus
        self.asked = question[0]
        self.wants_plan = plan
        self.terms = _read_definitions(definitions)
        """The words that define each variable: one operand, or two with an operator between them."""
        self.values: dict[str, int] = {}
        self.unsolved = dict.fromkeys(self._needed())
        """The variables that the question needs, and that have no value yet."""

    def allowed(self) -> Iterator[str]:
        if self.asked in self.values:
            return
        if self.wants_plan:
            yield " ".join(reversed(self.unsolved))
            return
        for name in self.unsolved:
            if self._is_ready(name):
                yield f"{name} = {self._value(name)}"

    def take(self, step: str) -> None:
        name, value = self._read(step)
        if value is not None:
            self.values[name] = value
            self.unsolved.pop(name, None)
        self.wants_plan = False

    def answer(self) -> str:
        return str(self.values[self.asked])

    def fault(self, step: str) -> StepFault | None:
        name, value = self._read(step)
        if self.wants_plan:
            if value is not None:
                return "not_ready"
            return None if self._is_plan(step.split()) else "miscomputed"

        if not self._is_ready(name):
            return "not_ready"
        if name not in self.unsolved:
            return "needless"
        return None if value == self._value(name) else "miscomputed"

    def tags(self) -> dict[str, int]:
        return {"steps": len(self.unsolved), "distractors": len(self.terms) - len(self.unsolved)}

    def chance(self) -> float:
        return 1 / self.modulus

    def mistake(self, step: str, rng: Random) -> str | None:
        """The same variable with a wrong value. A plan has no mistake."""
        name, value = self._read(step)
        if value is None:
            return None
        return f"{name} = {wrong_values(value, self.modulus, rng)[0]}"

    def false_start(self, step: str, rng: Random) -> str | None:
        """A name whose turn has not come."""
        if self.wants_plan:
            return None
        too_early = [name for name in self.terms if not self._is_ready(name)]
        return rng.choice(too_early) if too_early else None

    def _read(self, step: str) -> tuple[str, int | None]:
        """The name and value of a step. For a list of names, the first of them and None."""
        words = step.split()
        if len(words) == 3 and words[1] == "=" and words[0] in self.terms:
            return words[0], read_number(words[2], self.modulus)
        if words and all(word in self.terms for word in words):
            return words[0], None
        raise ValueError("a step is `name = value`, or a list of names")

    def _inputs(self, name: str) -> list[str]:
        """The variables in the definition of this one."""
        operands = self.terms[name][::2]
        return [operand for operand in operands if not operand.isdigit()]

    def _is_ready(self, name: str) -> bool:
        return all(variable in self.values for variable in self._inputs(name))

    def _value(self, name: str) -> int:
        """What a variable's definition gives, with the values so far."""
        term = self.terms[name]
        if len(term) == 1:
            return self._operand(term[0])
        left, operation, right = term
        return compute(self._operand(left), operation, self._operand(right), self.modulus)

    def _operand(self, word: str) -> int:
        return read_number(word, self.modulus) if word.isdigit() else self.values[word]

    def _is_plan(self, names: list[str]) -> bool:
        """Whether it has each needed name once, and after a variable that is defined by it."""
        wanted = {self.asked}
        for name in names:
            if name not in wanted:
                return False
            wanted.update(self._inputs(name))
        return sorted(names) == sorted(self.unsolved)

    def _needed(self) -> Iterator[str]:
        """The variables that the question needs, each after those that define it."""
        path = {self.asked: None}  # a stack in which a name is quick to find
        done = set()
        while path:
            name = next(reversed(path))
            if name not in self.terms:
                raise ValueError(f"{name} is not defined")

            pending = [variable for variable in self._inputs(name) if variable not in done]
            if not pending:
                path.popitem()
                done.add(name)
                yield name
            elif pending[0] in path:
                raise ValueError(f"{pending[0]} is defined by itself")
            else:
                path[pending[0]] = None


def _read_definitions(definitions: list[list[str]]) -> dict[str, list[str]]:
    """The words after the `=` of each definition, by the name before it."""
    terms: dict[str, list[str]] = {}
    for words in definitions:
        has_term = len(words) == 3 or (len(words) == 5 and words[3] in _OPERATIONS)
        if not has_term or words[1] != "=":
            raise ValueError(f"expected a definition, such as `c = b + 1`, found {' '.join(words)!r}")

        name = words[0]
        term = words[2:]
        if name.isdigit() or terms.setdefault(name, term) != term:
            raise ValueError(f"{name} is a number, or is defined in two ways")
    return terms


@task(rules=VariableRules, explain=explanations.variables)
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

    drawer = _DefinitionDrawer(rng, operations, modulus, draw_names(rng, steps + distractors, names))
    answer = rng.randrange(modulus)
    values = drawer.define_needed(answer, steps)
    drawer.define_distractors()

    definitions = drawer.definitions
    if order == "shuffled":
        rng.shuffle(definitions)
    elif order == "backward":
        definitions.reverse()
    asked = next(iter(values))
    text = " ; ".join([*definitions, f"{asked} ?"])

    trace = [f"{name} = {value}" for name, value in reversed(values.items())]
    if plan:
        trace.insert(0, " ".join(values))
    return Problem(text, steps=trace, answer=str(answer), chance=1 / modulus)


class _DefinitionDrawer:
    """Draws the definitions of one problem. Each stands after those of the variables that it uses."""

    def __init__(self, rng: Random, operations: Sequence[str], modulus: int, names: list[str]) -> None:
        self._rng = rng
        self._operations = operations
        self._modulus = modulus
        self._unused_names = names
        self._defined_names: list[str] = []
        self.definitions: list[str] = []

    def define_needed(self, answer: int, count: int) -> dict[str, int]:
        """Define so many variables, from the answer back. Returns their values in that order."""
        values = {}
        waiting = [(self._unused_names.pop(), answer, count)]
        while waiting:
            name, value, size = waiting.pop()  # `size` counts the variables that it needs, with itself
            values[name] = value
            if size == 1:
                self.definitions.append(f"{name} = {value}")
                continue

            operation = self._rng.choice(self._operations)
            left_size = self._rng.randrange(size)
            right_size = size - 1 - left_size
            left_value, right_value = draw_operands(value, operation, self._modulus, self._rng)
            left = str(left_value)
            right = str(right_value)
            if left_size:
                left = self._unused_names.pop()
                waiting.append((left, left_value, left_size))
            if right_size:
                right = self._unused_names.pop()
                waiting.append((right, right_value, right_size))
            self.definitions.append(f"{name} = {left} {operation} {right}")

        self.definitions.reverse()
        self._defined_names = list(reversed(values))
        return values

    def define_distractors(self) -> None:
        """Define each name that is left, at a random place among the others."""
        for name in self._unused_names:
            place = self._rng.randrange(len(self._defined_names) + 1)
            self.definitions.insert(place, f"{name} = {self._distracting_term(place)}")
            self._defined_names.insert(place, name)

    def _distracting_term(self, place: int) -> str:
        """A term over the names before this place. It has one of the four shapes that needed variables have."""
        shape = self._rng.randrange(4) if place else 0
        left_is_name = shape in (1, 3)
        right_is_name = shape in (2, 3)
        left = self._draw_operand(place, is_name=left_is_name)
        if not (left_is_name or right_is_name):
            return left

        operation = self._rng.choice(self._operations)
        right = self._draw_operand(place, is_name=right_is_name)
        return f"{left} {operation} {right}"

    def _draw_operand(self, place: int, *, is_name: bool) -> str:
        if is_name:
            return self._defined_names[self._rng.randrange(place)]
        return str(self._rng.randrange(self._modulus))
