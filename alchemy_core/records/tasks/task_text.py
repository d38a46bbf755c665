"""How the record of a task is spelled, and how its prompt and its steps are read back."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from alchemy_core.plugin import ANSWER, BACK, FILLER, THINK, Problem
from alchemy_core.spec import MAX_DEPTH, Showing

SEPARATOR = f" {THINK} "
"""What stands between two steps."""

_ENDING = re.compile(rf"\s\[(?P<name>[^\s\[\]]+)\]\s+(?P<instruction>{THINK}|{ANSWER})\Z")
_LONGEST_ENDING = 200
_MOST_PARAGRAPHS = 64


class ShownStep(NamedTuple):
    """One step as an output shows it."""

    text: str
    taken_back: str | None = None
    """The last attempt before it, if there was one."""


class TaskPrompt(NamedTuple):
    """A prompt that ends by naming a task, as in `2 + 3 [expressions] <think>`."""

    before: str
    """The problem's text, and any rules or examples that come first."""
    name: str
    thinks: bool
    """Whether it asks for a trace."""

    def possible_texts(self, *, has_lines: bool) -> Iterator[str]:
        """What the problem's text may be: all that stands before the name, or else its end.

        A text of one line is the last line. One that `has_lines` begins after a blank line.
        """
        yield self.before

        if has_lines:
            paragraphs = self.before.rsplit("\n\n", _MOST_PARAGRAPHS)
            for first in range(1, len(paragraphs)):
                yield "\n\n".join(paragraphs[first:]).strip()
        elif "\n" in self.before:
            _, _, last_line = self.before.rpartition("\n")
            yield last_line.strip()


def write_record(name: str, problem: Problem, reasoning: str) -> tuple[str, ...]:
    """The published fields of a problem of this task, in their order."""
    text = problem.text
    answer = problem.answer
    token = f"[{name}]"

    if reasoning:
        instruction = THINK
        output = f"{reasoning} {ANSWER} {answer}"
    else:
        instruction = ANSWER
        output = answer
    return f"{text} {token} {instruction}", output, text, token, instruction, reasoning, answer


def write_reasoning(problem: Problem, shows: Showing, fillers: int | None) -> str:
    """The problem's steps, or nothing, or fillers: the given number, or else as many as the steps have words."""
    if shows == "nothing":
        return ""
    reasoning = SEPARATOR.join(problem.steps)
    if shows == "steps":
        return reasoning
    return _filler(fillers or len(reasoning.split()))


def write_step(step: ShownStep) -> str:
    """A step as text, after any attempt that it takes back."""
    if step.taken_back is None:
        return step.text
    return f"{step.taken_back} {BACK} {step.text}"


def cut_trace(shown: Sequence[ShownStep], step: int, *, fillers: int) -> str:
    """The steps before this one, perhaps fillers for the others, and then the marker that forces an answer."""
    kept = [write_step(one) for one in shown[: step - 1]]
    if fillers:
        kept.append(_filler(fillers))
    return f"{SEPARATOR.join(kept)} {ANSWER}".lstrip()


def read_task_prompt(prompt: str) -> TaskPrompt | None:
    """Take a task's prompt apart. None if the prompt does not end as a task's does."""
    prompt = prompt.strip()
    ending = _ENDING.search(prompt, max(0, len(prompt) - _LONGEST_ENDING))
    if ending is None:
        return None
    return TaskPrompt(prompt[: ending.start()].rstrip(), ending["name"], ending["instruction"] == THINK)


def read_steps(reasoning: str) -> list[ShownStep]:
    """The steps of a reasoning, each with single spaces."""
    steps = []
    for piece in reasoning.split(THINK)[: 2 * MAX_DEPTH]:
        *attempts, last = (" ".join(attempt.split()) for attempt in piece.split(BACK))
        if attempts:
            steps.append(ShownStep(last, attempts[-1]))
        elif last:
            steps.append(ShownStep(last))
    return steps


def steps_of_label(label: str) -> list[str]:
    """The steps in the output of a task's record, without the attempts that it takes back."""
    reasoning, _, _ = label.rpartition(ANSWER)
    return [step.text for step in read_steps(reasoning)]


def _filler(count: int) -> str:
    return " ".join([FILLER] * count)
