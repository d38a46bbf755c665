"""One problem of a task: what it was drawn by, the form that it must have, and its usual steps."""

import re
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

from alchemy_core.errors import ParameterError, PluginError
from alchemy_core.plugin import ANSWER, BACK, THINK, Problem, TaskRules, as_json
from alchemy_core.spec import MAX_DEPTH
from alchemy_core.utils.wording import quote

_MARKS = (THINK, ANSWER, BACK)
_NUMBERS = (float, Real)  # the first is much quicker to check


class PosedProblem(NamedTuple):
    """A problem, with the parameters that it was drawn by."""

    problem: Problem
    parameters: Mapping[str, Any]

    @property
    def tags(self) -> dict[str, Any]:
        """The problem's own tags, and each parameter that is a number or a word."""
        parameters = {name: as_json(value) for name, value in self.parameters.items()}
        scalars = {name: value for name, value in parameters.items() if isinstance(value, str | float | int)}
        return {**scalars, **self.problem.tags}


class ProblemDescription(NamedTuple):
    """A problem's tags and the chance of guessing its answer. Its prompt may not tell them."""

    tags: Mapping[str, Any]
    chance: float | None


def usual_step(rules: TaskRules) -> str | None:
    """The first step that the rules allow next. None once the answer is due."""
    return next(iter(rules.allowed()), None)


def take_remaining_steps(rules: TaskRules) -> Iterator[str]:
    """Take the usual step again and again, until the answer is due."""
    for _ in range(MAX_DEPTH + 1):
        step = usual_step(rules)
        if step is None:
            return
        yield step
        rules.take(step)
    raise ValueError(f"it takes more than the {MAX_DEPTH:,} steps that a problem may have")


def normalized(problem: Problem) -> Problem:
    """A task's problem with text for numbers, and single spaces in its steps and answer. Refuses a malformed one."""
    if isinstance(problem.steps, str) or not isinstance(problem.text, str) or not problem.text.strip():
        raise PluginError("a Problem needs some text, and a list for its steps")

    # This runs for each record, so all lines are searched at once, in one string.
    lines = [*map(str, problem.steps), str(problem.answer)]
    joined = f" {' | '.join(lines)} "
    if "  " in joined or not joined.isprintable():
        lines = _with_plain_spaces(lines, judges_itself=bool(problem.accepts))

    has_mark = "<" in joined and any(mark in joined for mark in _MARKS)
    if "" in lines or problem.answer is None or has_mark:
        raise PluginError(f"no step or answer may be empty or hold {', '.join(_MARKS)}, but it gave {quote(lines)}")
    if len(lines) > MAX_DEPTH:
        raise ParameterError(f"a problem may have {MAX_DEPTH:,} steps at most")

    chance = problem.chance
    if chance is not None and not (isinstance(chance, _NUMBERS) and 0 <= chance <= 1):
        raise PluginError(f"a Problem's chance is a number from 0 to 1, but it gave {quote(chance)}")

    answer = lines.pop()
    text = problem.text.strip()
    return Problem(text, steps=lines, answer=answer, tags=problem.tags, accepts=problem.accepts, chance=problem.chance)


def _with_plain_spaces(lines: list[str], *, judges_itself: bool) -> list[str]:
    """Tidy the white space in the steps and in the answer, which is the last line.

    What only the task's own judge reads may have spaces and lines that matter, as a grid has.
    """
    lines = [line.strip() for line in lines]
    if judges_itself:
        single_lines = lines[:-1]
    else:
        lines = [re.sub(r"[^\S\n]+", " ", line) for line in lines]
        single_lines = lines

    if any("\n" in line for line in single_lines):
        raise PluginError(f"a step is one line, and so is an answer without `accepts`, but it gave {quote(lines)}")
    return lines
